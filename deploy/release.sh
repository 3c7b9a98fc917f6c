#!/usr/bin/env bash
# Builds dist/matchspool-VERSION-TARGET.tar.gz for x86-64 Linux, with its checksum, and prints its path. The archive
# holds the binary, the C libraries and their headers, the deployment files and the manual. It needs Debian and micromamba.
source "$(dirname "$0")/packing.sh"

# Apart, or the libraries would get the features that only the binary needs.
cargo_for "$OLD_LINUX" build --profile dist --locked --package matchspool
cargo_for "$OLD_LINUX" build --profile dist --locked --package matchspool-ffi
built=$CROSS/$OLD_LINUX/dist
check_glibc "$built/matchspool" "$built/libmatchspool.so" >&2

name=matchspool-$VERSION-$OLD_LINUX
mkdir -p "$STAGE/$name/bin"
cp "$built/matchspool" "$STAGE/$name/bin"
client-sdk/ffi/install.sh "$STAGE/$name" "$built"
pack "$name" LICENSE README.md deploy docs examples
