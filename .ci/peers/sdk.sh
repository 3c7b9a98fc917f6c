#!/usr/bin/env bash
# The C ABI under cbindgen, a C++ compiler, pkg-config and CMake, all C under Cppcheck, the game module in OpenArena, the
# SDK and the dashboard behind nginx, and `watch` in namespaces of its own.
source "$(dirname "$0")/../install.sh"
cargo install -q --debug --locked --root "$PEERS/cbindgen" cbindgen@0.29.4 &
debian cmake cppcheck g++ make nginx-light openarena-server pkg-config
wait $!

(cd client-sdk/ffi && "$PEERS/cbindgen/bin/cbindgen" --quiet | diff -u include/matchspool.h -)
git ls-files -z '*.c' | xargs -0 cppcheck --quiet --std=c99 --enable=warning,style,performance,portability \
  --error-exitcode=1 -I client-sdk/ffi/include
PATH=$PATH:/usr/sbin peer_tests bindings::cpp:: c_abi:: nginx:: openarena:: watch::
