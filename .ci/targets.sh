# shellcheck shell=bash
# Toolchains for the systems that the SDK is released for, and ways to run what they build. Source it after install.sh.

OLD_LINUX=x86_64-unknown-linux-gnu
ARM64=aarch64-unknown-linux-gnu
WINDOWS=x86_64-pc-windows-gnu
OLDEST_GLIBC=2.17
# In the usual folder, building a standard library would have Cargo build everything for the host again.
CROSS=${CARGO_TARGET_DIR:-$PWD/target}/cross

# cargo_for TARGET COMMAND [ARGUMENT...]: runs Cargo for that target. What it builds for Linux is linked with the oldest
# glibc. Where Rust has no standard library for the target, one is built from its source.
cargo_for() (
  local target=$1 command=$2 flags=()
  local prefix=CARGO_TARGET_${target//-/_}
  prefix=${prefix^^}
  case $target in
    "$OLD_LINUX" | "$ARM64")
      local compiler=${target%%-*}-linux-gnu-gcc old_flags
      [ "$target" = "$OLD_LINUX" ] || debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      read -ra old_flags < <(old_glibc_flags "$target")
      export "CC_${target//-/_}=$compiler" "CFLAGS_${target//-/_}=${old_flags[*]}" "${prefix}_LINKER=$compiler"
      export "${prefix}_RUSTFLAGS=${old_flags[*]/#/-Clink-arg=}"
      ;;
    "$WINDOWS") debian gcc-mingw-w64-x86-64-posix ;;
    *) echo "error: there is no toolchain for $target" >&2 && exit 2 ;;
  esac
  if [ ! -d "$(rustc --print target-libdir --target "$target")" ]; then
    conda_forge rust-source rust=1.95.0 rust-src=1.95.0
    export RUSTC_BOOTSTRAP=1
    flags=(-Zbuild-std)
  fi
  cargo "$command" --target-dir "$CROSS" --target "$target" "${flags[@]}" "${@:3}"
)

# old_glibc TARGET: prints the root folder of a system that has the oldest glibc.
old_glibc() {
  (conda_forge old-glibc libgcc sysroot_linux-{64,aarch64}="$OLDEST_GLIBC")
  echo "$PEERS/old-glibc/${1%%-*}-conda-linux-gnu/sysroot"
}

# old_glibc_flags TARGET: prints the flags with which GCC takes that system's headers and libraries before its own. The
# libgcc_s that comes with GCC wants a newer glibc, and is not the one that such a system would load.
old_glibc_flags() {
  local root
  root=$(old_glibc "$1")
  echo "--sysroot=$root -isystem$root/usr/include -B$root/usr/lib64 -L$root/lib64 -L$root/usr/lib64 -Wl,--allow-shlib-undefined"
}

# check_glibc FILE...: fails if a program or a shared library needs more than the oldest glibc, or has a search path.
check_glibc() {
  local file newest
  for file; do
    newest=$(readelf --wide --version-info "$file" | grep -o 'Name: GLIBC_[A-Z0-9_.]*' | cut -d_ -f2- | sort -V | tail -n 1)
    if [ "$(printf '%s\n' "$newest" "$OLDEST_GLIBC" | sort -V | tail -n 1)" != "$OLDEST_GLIBC" ]; then
      echo "error: $file needs glibc $newest" >&2
      return 1
    fi
    if readelf --dynamic "$file" | grep -E 'RPATH|RUNPATH' >&2; then
      echo "error: $file has a search path" >&2
      return 1
    fi
    echo "ok: $file needs glibc $newest"
  done
}

# with_qemu: has Cargo run programs for ARM64 under qemu-user, with Debian's glibc.
with_qemu() {
  debian libc6-arm64-cross libgcc-s1-arm64-cross qemu-user
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
}

# with_wine: has Cargo run programs for Windows under Wine, and puts that on the PATH as `wine64`.
with_wine() {
  # Without the preloader, a process now and then fails to start, since its heap lies where Wine must map a page.
  debian gcc-mingw-w64-x86-64-posix wine64 wine64-preloader
  PATH=$PATH:/usr/lib/wine
  # Without its debugger, a program that crashes ends at once.
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine64 WINEPREFIX=$PEERS/wine WINEDEBUG=-all \
    WINEDLLOVERRIDES='winedbg.exe,mscoree,mshtml=d'
  [ -d "$WINEPREFIX" ] || wine64 wineboot --init 2>/dev/null
  x86_64-w64-mingw32-gcc -shared -O2 -Wall -Werror tests/peers/process_prng.c \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
}

# with_dotnet: puts .NET and Mono on the PATH.
with_dotnet() {
  # Only the package for developers has the facade through which Mono loads netstandard2.0.
  debian mono-devel
  conda_forge dotnet dotnet-sdk=10
  export DOTNET_ROOT=$CONDA_PREFIX/lib/dotnet DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_HOME=$PEERS/dotnet \
    DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false
  PATH=$DOTNET_ROOT:$PATH
}

# test_csharp FEED: builds the example and the tests' games from the package in that folder, and plays them.
test_csharp() {
  local games=$PEERS/csharp game
  rm -rf "$games"
  local build=(dotnet build --nologo --verbosity quiet --configuration Release --source "$1" --packages "$games/packages")
  for game in Example Tests; do
    "${build[@]}" "client-sdk/csharp/$game" --artifacts-path "$games/build/$game" --output "$games/dotnet"
    "${build[@]}" client-sdk/csharp/Mono "-p:Game=$game" --artifacts-path "$games/build/mono-$game" --output "$games/mono"
  done
  CSHARP_GAMES=$games peer_tests bindings::csharp::
}

# test_platforms FOLDER: tests the C libraries that are installed in FOLDER/TARGET, for each of the three targets.
test_platforms() {
  debian cmake g++ g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix make
  with_qemu
  with_wine
  check_glibc "$1"/{"$OLD_LINUX","$ARM64"}/lib/libmatchspool.so
  OLD_GLIBC=$(old_glibc "$OLD_LINUX") OLD_GLIBC_FLAGS=$(old_glibc_flags "$OLD_LINUX") INSTALLED_SDKS=$1 peer_tests platforms::
}
