#!/bin/sh
# Installs the headers, both libraries and the files for pkg-config and CMake under PREFIX, which can be moved afterwards.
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

mkdir -p "$prefix/include" "$prefix/lib/pkgconfig" "$prefix/lib/cmake/matchspool"
install -m 644 "$here/include/matchspool.h" "$here/include/matchspool.hpp" "$prefix/include/"
install -m 644 "$built/libmatchspool.a" "$prefix/lib/"

# Each system has its own shared library, and its own needs for the static one.
if [ -e "$built/matchspool.dll" ]; then
  mkdir -p "$prefix/bin"
  install "$built/matchspool.dll" "$prefix/bin/"
  install -m 644 "$built/libmatchspool.dll.a" "$prefix/lib/"
  system_libraries='-ladvapi32 -lbcrypt -ldbghelp -lntdll -luserenv -lws2_32'
elif [ -e "$built/libmatchspool.dylib" ]; then
  install "$built/libmatchspool.dylib" "$prefix/lib/"
  system_libraries='-Wl,-framework,CoreFoundation -Wl,-framework,Security'
else
  install "$built/libmatchspool.so" "$prefix/lib/"
  system_libraries='-Wl,--eh-frame-hdr -lpthread -ldl -lm'
fi

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")
fill_in() { sed -e "s/@VERSION@/$version/" -e "s/@SYSTEM_LIBRARIES@/$system_libraries/" "$here/$1" >"$prefix/lib/$2"; }
fill_in matchspool.pc.in pkgconfig/matchspool.pc
fill_in cmake/matchspool-config.cmake.in cmake/matchspool/matchspool-config.cmake
fill_in cmake/matchspool-config-version.cmake.in cmake/matchspool/matchspool-config-version.cmake
