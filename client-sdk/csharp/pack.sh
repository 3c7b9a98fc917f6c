#!/bin/sh
# Makes Matchspool.VERSION.nupkg in OUTPUT, with the native library of each system that is given.
# usage: pack.sh OUTPUT RUNTIME=LIBRARY...    as in linux-x64=target/dist/libmatchspool.so or win-x64=matchspool.dll
set -eu
here=$(cd "$(dirname "$0")" && pwd)
[ $# -ge 2 ] || { sed -n '2,3s/^# //p' "$0" >&2; exit 2; }
output=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for library; do
  mkdir -p "$scratch/runtimes/${library%%=*}/native"
  cp "${library#*=}" "$scratch/runtimes/${library%%=*}/native/"
done
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")
dotnet pack "$here/Matchspool" --nologo --verbosity quiet --output "$output" --artifacts-path "$scratch/build" \
  "-p:Version=$version" "-p:Runtimes=$scratch/runtimes"
