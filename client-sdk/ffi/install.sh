#!/bin/sh
# Installs the header, both libraries and the pkg-config file under PREFIX, which can be moved afterwards.
# usage: install.sh PREFIX [BUILT]    BUILT is the folder of libraries that are built already; else it builds them.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
prefix=${1:?usage: install.sh PREFIX [BUILT]}
built=${2:-}

if [ -z "$built" ]; then
  target=${CARGO_TARGET_DIR:-$here/../../target}
  cargo build --profile dist --locked --manifest-path "$here/Cargo.toml" --target-dir "$target"
  built=$target/dist
fi

mkdir -p "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$here/include/matchspool.h" "$prefix/include/"
install -m 644 "$built/libmatchspool.a" "$prefix/lib/"
if [ -e "$built/libmatchspool.dylib" ]; then shared=dylib; else shared=so; fi
install "$built/libmatchspool.$shared" "$prefix/lib/"

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")
sed "s/@VERSION@/$version/" "$here/matchspool.pc.in" >"$prefix/lib/pkgconfig/matchspool.pc"
