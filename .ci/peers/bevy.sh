#!/usr/bin/env bash
# The plugin for Bevy, which is a workspace of its own, in headless apps.
source "$(dirname "$0")/../install.sh"
plugin=(--manifest-path client-sdk/bevy/Cargo.toml)

cargo fmt "${plugin[@]}" --check
cargo clippy "${plugin[@]}" --target-dir target/bevy --locked --all-targets -- -D warnings
cargo build "${plugin[@]}" --target-dir target/bevy --locked --examples
BEVY_APPS=$PWD/target/bevy/debug/examples peer_tests bindings::bevy::
