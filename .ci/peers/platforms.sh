#!/usr/bin/env bash
# The SDK for Windows under Wine, for ARM64 under qemu, and on the oldest glibc: its own tests, and then C and C++ games.
source "$(dirname "$0")/../install.sh"
source .ci/targets.sh
with_qemu
with_wine

lint=(clippy --locked -p matchspool-sdk -p matchspool-ffi --all-targets -- -D warnings)
cargo_for "$ARM64" "${lint[@]}"
# With MinGW, Clippy does not see that a thread-local is `const` already.
cargo_for "$WINDOWS" "${lint[@]}" -A clippy::missing_const_for_thread_local
cargo_for "$WINDOWS" test --locked -p matchspool-sdk --lib --tests
# Unoptimized, these take several times as long under qemu as optimizing does.
cargo_for "$ARM64" test --locked --release -p matchspool-sdk --lib --tests
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/.ci/arm64-kernel.sh \
  cargo_for "$ARM64" test --locked --release -p matchspool-sdk --test sdk

for target in "$OLD_LINUX" "$ARM64" "$WINDOWS"; do
  cargo_for "$target" build --locked -p matchspool-ffi
  client-sdk/ffi/install.sh "$PEERS/sdk/$target" "$CROSS/$target/debug"
done
test_platforms "$PEERS/sdk"
