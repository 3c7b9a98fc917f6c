# shellcheck shell=bash
# Installers for the scripts in .ci/peers, which source this file. What is not a system package goes under $PEERS.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PEERS=${PEERS:-$PWD/target/peers}
mkdir -p "$PEERS"

# debian PACKAGE...
debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

# conda_forge NAME PACKAGE...: puts the packages' programs on the PATH, from an environment called NAME.
conda_forge() {
  local prefix=$PEERS/$1
  shift
  [ -d "$prefix/bin" ] || micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
  export PATH=$prefix/bin:$PATH CONDA_PREFIX=$prefix
}

# python_packages PACKAGE...: puts a Python that has them on the PATH.
python_packages() {
  [ -d "$PEERS/python" ] || python3 -m venv "$PEERS/python"
  "$PEERS/python/bin/pip" install -q --disable-pip-version-check "$@"
  PATH=$PEERS/python/bin:$PATH
}

# peer_tests FILTER...: runs the ignored black-box tests that match. Finding none is a failure.
peer_tests() {
  local log=$PEERS/tests.log
  cargo test --workspace --test blackbox -- --ignored "$@" 2>&1 | tee "$log"
  ! grep -q '^running 0 tests' "$log"
}

# debian_trixie PACKAGE...: puts the programs of Debian 13's packages on the PATH, unpacked but not installed. It
# fetches no dependencies, so it suits programs that are linked statically.
debian_trixie() {
  local root=$PEERS/trixie package mirror
  local apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)" -o "Dir::Etc::SourceList=$root/sources.list"
    -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root/cache")
  PATH=$root/usr/bin:$root/usr/sbin:$PATH
  for package; do
    # Some packages have a link here, to the folder of one that they depend on.
    [[ ! -d $root/usr/share/doc/$package && ! -L $root/usr/share/doc/$package ]] || continue
    if [ ! -f "$root/updated" ]; then
      mkdir -p "$root/lists/partial" "$root/cache"
      mirror=$(sed -n 's/^URIs: *//p' /etc/apt/sources.list.d/debian.sources | head -n 1)
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$root/sources.list"
      "${apt[@]}" update
      touch "$root/updated"
    fi
    (cd "$root/cache" && "${apt[@]}" download "$package")
    dpkg-deb --extract "$root/cache/${package}_"*.deb "$root"
  done
}

# base_libraries: has deploy/stand-ins.sh make the images' base from Debian 13's libraries, as the real one is made.
base_libraries() {
  debian_trixie libc6 libgcc-s1
  export BASE_ROOT=$PEERS/trixie
}

# rotel: puts rotel-agent on the PATH.
rotel() {
  python_packages rotel==0.0.1a15
  PATH=$(dirname "$(find "$PEERS/python" -name rotel-agent)"):$PATH
}

# released: puts the released binary on the PATH as matchspool-released, and leaves its source in $PEERS/released. It is
# built from this repository's history.
released() {
  local source=$PEERS/released
  if [ ! -x "$source/bin/matchspool-released" ]; then
    mkdir -p "$source/bin"
    git archive dabb69a | tar -x -C "$source"
    cargo build --release --locked --package matchspool --manifest-path "$source/Cargo.toml" --target-dir "$source/target"
    cp "$source/target/release/matchspool" "$source/bin/matchspool-released"
  fi
  PATH=$source/bin:$PATH
}
