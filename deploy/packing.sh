# shellcheck shell=bash
# What release.sh and release-sdk.sh share. Each puts the content of an archive in a folder under $STAGE.
source "$(dirname "${BASH_SOURCE[0]}")/../.ci/install.sh"
source .ci/targets.sh

# shellcheck disable=SC2034 # It is for those two.
VERSION=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
STAGE=$(mktemp -d)
trap 'rm -rf "$STAGE"' EXIT
mkdir -p dist

# pack NAME PATH...: makes dist/NAME.tar.gz of that folder and these paths of the checkout, and prints its path.
pack() {
  local name=$1
  # Only what is tracked, so that no local secret gets in.
  git ls-files -z "${@:2}" | tar --create --null --files-from=- | tar --extract --directory="$STAGE/$name"
  tar --create --directory="$STAGE" --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$(git log -1 --format=%ct)" "$name" | gzip --no-name >"dist/$name.tar.gz"
  publish "$name.tar.gz"
}

# publish FILE: gives that file in dist its checksum, and prints its path.
publish() {
  (cd dist && sha256sum "$1" >"$1.sha256")
  echo "dist/$1"
}
