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

# Real programs, made small, with each kind of debug information. The unwinder's end with registers that point into their code.
make_programs() {
  local build=(cc -O2 -fPIC -shared -I../client-sdk/ffi/include ../tests/programs/interruptions.c
    "-Wl,--build-id,-z,noseparate-code,-z,max-page-size=16,-z,common-page-size=16")
  mkdir -p corpus/symbols corpus/unwind
  for kind in -gdwarf-4 -gdwarf-5 -gz -flto; do
    "${build[@]}" -g "$kind" -o "corpus/symbols/seed$kind"
  done
  cp ../tests/fixtures/v4-cluster/symbols.binpb corpus/symbols
  "${build[@]}" -s -o corpus/unwind/seed
  printf '\x00\x09%.0s' {1..17} >>corpus/unwind/seed
  # This one keeps a frame pointer, whose register is unknown.
  "${build[@]}" -s -fno-omit-frame-pointer -o corpus/unwind/seed-waiting
  { printf '\xff\xff' && printf '\x00\x09%.0s' {1..10}; } >>corpus/unwind/seed-waiting
}
make_programs

for target in "$@"; do
  max_bytes=4096
  case $target in
    batch | log) seeds=("seeds/$target") ;;
    report) seeds=(../examples/reports) ;;
    spool) seeds=(../client-sdk/tests/fixtures) ;;
    symbols | unwind) seeds=() max_bytes=16384 ;;
    *) seeds=() ;;
  esac
  mkdir -p "corpus/$target" artifacts
  "target/$host/release/$target" -max_total_time="$seconds" -max_len="$max_bytes" -timeout=20 -dict=tokens.dict \
    -artifact_prefix="artifacts/$target-" "corpus/$target" "${seeds[@]}"
done
