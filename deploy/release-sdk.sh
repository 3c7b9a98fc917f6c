#!/usr/bin/env bash
# Builds dist/matchspool-sdk-VERSION-TARGET.tar.gz for x86-64 Linux, ARM64 Linux and Windows, and one NuGet package with
# all three libraries. It prints their paths, and needs Debian and micromamba.
source "$(dirname "$0")/packing.sh"
with_dotnet

for target in "$OLD_LINUX" "$ARM64" "$WINDOWS"; do
  cargo_for "$target" build --profile dist --locked --package matchspool-ffi
  [ "$target" = "$WINDOWS" ] || check_glibc "$CROSS/$target/dist/libmatchspool.so" >&2
  client-sdk/ffi/install.sh "$STAGE/matchspool-sdk-$VERSION-$target" "$CROSS/$target/dist"
  pack "matchspool-sdk-$VERSION-$target" LICENSE docs
done

client-sdk/csharp/pack.sh dist "linux-x64=$CROSS/$OLD_LINUX/dist/libmatchspool.so" \
  "linux-arm64=$CROSS/$ARM64/dist/libmatchspool.so" "win-x64=$CROSS/$WINDOWS/dist/matchspool.dll" >&2
publish "Matchspool.$VERSION.nupkg"
