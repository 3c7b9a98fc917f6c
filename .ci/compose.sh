#!/usr/bin/env bash
# Builds the images, runs deploy/compose.yaml with every service but Grafana, and checks what the manual says of them.
# usage: .ci/compose.sh FILE    where FILE is what deploy/stand-ins.sh printed
set -euo pipefail
images=$(realpath "$1")
cd "$(dirname "$0")/../deploy"

export COMPOSE_PROJECT_NAME=matchspool-test-$$ TAG=test-$$ COMPOSE_PROFILES=monitoring,cluster DOCKER_BUILDKIT=0
export {API,GRPC,HTTP,VICTORIA_METRICS}_PORT=0 CLUSTER_API_PORT_{1,2}=0

compose() { docker-compose --env-file "$images" --progress quiet "$@"; }
inspect() { docker inspect --format "$2" "$(compose ps --all --quiet "$1")"; }
is_healthy() { [ "$(inspect "$1" '{{.State.Health.Status}}')" = healthy ]; }
status_of() { curl --silent --output /dev/null --write-out '%{http_code}' "$@"; }

# api SERVICE PATH JQ_TEST
api() {
  curl --silent --fail --max-time 10 --user "any:$token" "http://$(compose port "$1" 7421)/api/v1/$2" | jq -e "$3"
}

# metric QUERY: whether VictoriaMetrics has a series for it.
metric() {
  curl --silent --fail --max-time 10 "http://$(compose port victoria-metrics 8428)/api/v1/query" \
    --data-urlencode "query=$1" --data nocache=1 --data latency_offset=1ms | jq -e '.data.result != []'
}

eventually() {
  local deadline=$((SECONDS + ${PATIENCE:-120}))
  until "$@" >/dev/null; do
    [ $SECONDS -lt $deadline ] || { echo "error: gave up waiting for: $*" >&2 && return 1; }
    sleep 0.5
  done
  echo "ok: $*"
}

clean_up() {
  [ $? = 0 ] || compose logs --tail 20
  compose down --volumes --timeout 0
  docker image rm --force matchspool-{collector,aggregator}:"$TAG" >/dev/null
}
trap clean_up EXIT
trap 'echo "error: line $LINENO failed" >&2' ERR

compose config --format json | jq -e '[.services[].ports[]?.host_ip] | unique == ["127.0.0.1"]' >/dev/null
compose build secrets >/dev/null
compose build aggregator >/dev/null
compose up --detach game cluster-game victoria-metrics
token=$(compose run --rm -T secrets --show | sed -n 's/^MATCHSPOOL_ADMIN_TOKEN=//p')
[ ${#token} -ge 32 ]
[[ $(compose logs) != *"$token"* ]]

# NATS servers that dial one another at the same moment can close both connections, and stay without that route.
if ! PATIENCE=45 eventually is_healthy cluster-aggregator-1; then
  [[ $(compose logs cluster-aggregator-1) == *"no suitable peers"* ]]
  for server in nats-{1,2,3}; do compose restart --no-deps --timeout 1 "$server"; done
fi
for service in collector aggregator cluster-{collector,aggregator}-{1,2}; do
  eventually is_healthy "$service"
  [ "$(inspect "$service" '{{.Config.User}} {{.HostConfig.ReadonlyRootfs}}')" = "65532:65532 true" ]
done
[ "$(status_of "http://$(compose port aggregator 7421)/")" = 401 ]
[ "$(status_of --user "any:$token" "http://$(compose port aggregator 7421)/")" = 200 ]
for service in aggregator cluster-aggregator-{1,2}; do
  eventually api "$service" matches '.items != []'
done
eventually metric 'matchspool_collector_batches_total > 0 and matchspool_collector_namespace_mismatches_total == 0'

# `watch` is PID 1 here. It reports how the game died, and exits as the game did.
crash=(watch -- /usr/local/bin/matchspool simulate --server-id doomed --crash-after 1)
compose run --rm -T --no-deps game "${crash[@]}" && code=0 || code=$?
[ "$code" = 134 ]
eventually api aggregator crashes '.items | length == 1 and (.[0] | tostring | contains("SIGABRT"))'

compose exec -T cluster-collector-1 /usr/local/bin/matchspool drain --timeout 2m

compose stop game collector aggregator
for service in game collector aggregator; do
  [ "$(inspect "$service" '{{.State.ExitCode}}')" = 0 ]
done

# The data and the secrets outlast the containers, and a clean stop was no crash.
compose rm --force game collector aggregator secrets
compose up --detach aggregator
eventually api aggregator crashes '.items | length == 1'
api aggregator ledger '.items != [] and all(.items[]; .balanced and .dropped == 0)' >/dev/null
echo "Compose works."
