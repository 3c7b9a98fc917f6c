#!/usr/bin/env bash
# Builds dist/matchspool-VERSION-TARGET.tar.gz for this machine, with its checksum, and prints its path. The archive
# holds the binary, the C libraries and their header, the deployment files and the manual.
set -euo pipefail
cd "$(dirname "$0")/.."

# Apart, or the libraries would get the features that only the binary needs.
cargo build --profile dist --locked --package matchspool
cargo build --profile dist --locked --package matchspool-ffi

built=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/dist
name=$("$built/matchspool" --version | tr ' ' -)-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p dist "$stage/$name/bin"
cp "$built/matchspool" "$stage/$name/bin"
client-sdk/ffi/install.sh "$stage/$name" "$built"
# Only what is tracked, so that no local secret gets in.
git ls-files -z LICENSE README.md deploy docs examples | tar --create --null --files-from=- |
  tar --extract --directory="$stage/$name"

tar --create --directory="$stage" --sort=name --owner=0 --group=0 --numeric-owner \
  --mtime="@$(git log -1 --format=%ct)" "$name" | gzip --no-name >"dist/$name.tar.gz"
(cd dist && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
