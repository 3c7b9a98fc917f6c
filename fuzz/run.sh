#!/usr/bin/env bash
# Fuzzes each TARGET in turn, on stable Rust. Usage: fuzz/run.sh SECONDS TARGET...
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:?usage: fuzz/run.sh SECONDS TARGET...}
shift

coverage=(level=4 inline-8bit-counters pc-table trace-compares)
export RUSTFLAGS="--cfg fuzzing -Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}"
host=$(rustc --print host-tuple)

# The product's own versions of its dependencies are the ones to test.
cp ../Cargo.lock .
cargo build --release --target "$host"

for target in "$@"; do
  case $target in
    batch | log) seeds=("seeds/$target") ;;
    report) seeds=(../examples/reports) ;;
    spool) seeds=(../client-sdk/tests/fixtures) ;;
    *) seeds=() ;;
  esac
  mkdir -p "corpus/$target" artifacts
  "target/$host/release/$target" -max_total_time="$seconds" -max_len=4096 -timeout=20 -dict=tokens.dict \
    -artifact_prefix="artifacts/$target-" "corpus/$target" "${seeds[@]}"
done
