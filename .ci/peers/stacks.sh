#!/usr/bin/env bash
# Stacks against gdb's, those of C++, and those in a container.
source "$(dirname "$0")/../install.sh"
debian cppcheck g++ gdb

rustfmt --edition 2024 --check tests/programs/bugs.rs
# The header's texts, times and values are meant to be made without being named.
git ls-files -z '*.cpp' | xargs -0 cppcheck --quiet --std=c++17 --enable=warning,style,performance,portability \
  --inline-suppr --suppress='noExplicitConstructor:*/matchspool.hpp' --error-exitcode=1 -I client-sdk/ffi/include
peer_tests stacks::
