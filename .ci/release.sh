#!/usr/bin/env bash
# Every way to install the committed tree, each tried outside the checkout. It takes several builds with LTO, so it
# is run before a release and not by .ci/run.
#
# usage: .ci/release.sh [install] [archive] [platforms] [sdk] [bevy] [package] [images] [upgrade]    all by default
source "$(dirname "$0")/install.sh"
source .ci/targets.sh
[ $# -gt 0 ] || set -- install archive platforms sdk bevy package images upgrade
checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
scratch=$(mktemp -d)
service=
trap '[ -z "$service" ] || kill "$service"; rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/clone"

# start BINARY COMMAND: runs it on free ports, and sets $grpc and $api.
start() {
  : >"$scratch/log"
  "$@" --{grpc,http,api}-listen=127.0.0.1:0 --data-dir "$(mktemp -d -p "$scratch")" >"$scratch/log" 2>&1 &
  service=$!
  local deadline=$((SECONDS + 60))
  until [ "$(grep -c listening "$scratch/log")" -ge 3 ]; do
    [ $SECONDS -lt $deadline ]
    sleep 0.1
  done
  grpc=$(sed -n 's/.*listener="grpc" url="\(.*\)"/\1/p' "$scratch/log")
  api=$(sed -n 's/.*listener="api" url="\(.*\)"/\1/p' "$scratch/log")
}

stop() {
  kill "$service"
  wait "$service"
  service=
}

# shows PATH TEXT: waits for a page of the running service to contain the text.
shows() {
  for _ in {1..240}; do
    [[ $(curl --silent --fail "$api$1") != *"$2"* ]] || return 0
    sleep 0.5
  done
  echo "error: $1 never showed $2" >&2
  return 1
}

demo_runs() {
  start "$1" demo --log info
  shows /api/v1/matches matchId
  shows / '</html>'
  stop
}

check_install() {
  # In the shared target folder, Cargo would take what was built from the checkout for the clone.
  CARGO_TARGET_DIR=$scratch/target cargo install --profile dist --locked --git "file://$scratch/clone" \
    --root "$scratch/installed" matchspool
  demo_runs "$scratch/installed/bin/matchspool"
}

check_archive() {
  tar --extract --file "$checkout/$("$checkout/deploy/release.sh")" --strip-components 1
  demo_runs bin/matchspool
  printf '#include <matchspool.h>\nint main(void) { return !matchspool_version(); }\n' >game.c
  cc game.c -Iinclude -Llib -lmatchspool -o shared && LD_LIBRARY_PATH=lib ./shared
  cc game.c -Iinclude lib/libmatchspool.a -lm -o static && ./static

  # `watch` runs beside the game, so the binary is for an old Linux too.
  local root status=0
  root=$(old_glibc "$OLD_LINUX")
  MATCHSPOOL_API_KEY="a key for this check only" "$root/lib64/ld-linux-x86-64.so.2" --library-path "$root/lib64:$PEERS/old-glibc/lib" bin/matchspool watch \
    --endpoint http://127.0.0.1:1 --deliver-time 1s -- sh -c 'exit 7' || status=$?
  [ $status = 7 ]
}

# The tests of .ci/peers/platforms.sh and csharp.sh again, with what is released.
check_platforms() {
  local file target
  mkdir feed
  "$checkout/deploy/release-sdk.sh" >files
  while read -r file; do
    case $file in
      *.nupkg) cp "$checkout/$file" feed ;;
      *) tar --extract --file "$checkout/$file" ;;
    esac
  done <files
  for target in "$OLD_LINUX" "$ARM64" "$WINDOWS"; do mv matchspool-sdk-*-"$target" "$target"; done
  cd "$checkout"
  test_platforms "$scratch/platforms"
  with_dotnet
  test_csharp "$scratch/platforms/feed"
}

check_bevy() {
  cargo init --quiet --name game --vcs none
  cargo add --quiet --git "file://$scratch/clone" matchspool-bevy
  cargo add --quiet bevy@0.19 --no-default-features --features std
  cp "$scratch/clone/client-sdk/bevy/examples/headless.rs" src/main.rs
  MATCHSPOOL_ENABLED=0 cargo run --target-dir "$CARGO_TARGET_DIR/bevy"
}

check_sdk() {
  cargo init --quiet --name game --vcs none
  cargo add --quiet --git "file://$scratch/clone" matchspool-sdk
  cat >src/main.rs <<'END'
use matchspool_sdk::{Config, Telemetry};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let frame = Duration::from_millis(10);
    let telemetry = Telemetry::start(Config::from_env()?.server_id("outsider").heartbeat_interval(frame * 10))?;
    let mut recorder = telemetry.recorder();
    for _ in 0..100 {
        std::thread::sleep(frame);
        recorder.tick(frame);
    }
    Ok(telemetry.flush(Duration::from_secs(60))?)
}
END
  cargo build --locked --manifest-path "$checkout/Cargo.toml"
  local -x MATCHSPOOL_API_KEY="a key for this check only"
  start "$CARGO_TARGET_DIR/debug/matchspool" serve
  MATCHSPOOL_ENDPOINT=$grpc cargo run
  shows /api/v1/ledger '"kind":"heartbeat"'
  shows /api/v1/servers outsider
  stop
}

check_package() {
  cargo package --locked --manifest-path "$scratch/clone/Cargo.toml" -p matchspool-proto -p matchspool-sdk
}

check_images() {
  conda_forge deploy docker-compose
  debian jq
  debian_trixie nats-server victoria-metrics
  base_libraries
  "$scratch/clone/deploy/stand-ins.sh" base rust nats victoria-metrics >images.env
  "$scratch/clone/.ci/compose.sh" images.env
}

# A cluster of the released binary, whose services are replaced one by one.
check_upgrade() {
  cd "$checkout"
  debian_trixie nats-server
  conda_forge minio minio-server
  released
  peer_tests cluster::upgrade
}

for check; do
  mkdir "$scratch/$check"
  cd "$scratch/$check"
  "check_$check"
  echo "== $check works"
done
