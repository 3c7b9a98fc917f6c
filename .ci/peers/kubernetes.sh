#!/usr/bin/env bash
# The Helm chart and deploy/kubernetes on a real API server, in namespaces that enforce the `restricted` Pod Security
# level. That level judges only Pods, so the real StatefulSet controller runs too, and makes them. No node runs them.
# shellcheck disable=SC2016 # The variables in single quotes are jq's.
source "$(dirname "$0")/../install.sh"
conda_forge kubernetes kubernetes-server kubernetes-client etcd kubernetes-helm
debian jq openssl

chart=deploy/helm/matchspool
fixtures=deploy/helm/tests
# The variables that the chart sets only when its values ask for them.
optional='PUBLIC_URL|BASE_PATH|TRUSTED_PROXIES|USER_HEADER|METRIC_LABELS'
scratch=$(mktemp -d)
servers=()
export KUBECONFIG=$scratch/kubeconfig KUBECACHEDIR=$scratch/cache
# These would send Helm to another cluster than that of KUBECONFIG.
unset "${!HELM_@}"

clean_up() {
  [ $? = 0 ] || tail -n 5 "$scratch"/*.log
  # Their data goes with them, and an API server that is asked to stop waits long for its etcd.
  [ ${#servers[@]} = 0 ] || kill -KILL "${servers[@]}" || true
  rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $*"
    sleep 0.2
  done
}

# expect WHAT ACTUAL LINE...
expect() {
  diff <(printf '%s\n' "${@:3}") <(echo "$2") >&2 || fail "$1: < was expected, and > was found"
  echo "ok: $1"
}

# refused TEXT COMMAND...: the command must fail, and say the text.
refused() {
  local output
  ! output=$("${@:2}" 2>&1) || fail "this was not refused: ${*:2}"
  [[ $output == *"$1"* ]] || fail "this was refused without saying \"$1\": ${*:2}: $output"
  echo "ok: refused: $1"
}

# query RESOURCES FILTER: prints, sorted, what the jq filter makes of each object.
query() { kubectl get "$1" --output json | jq --raw-output "(.items // [.])[] | $2" | LC_ALL=C sort; }

serve() {
  "$@" >"$scratch/$1.log" 2>&1 &
  servers+=($!)
  disown
}

start_cluster() {
  # An address of its own keeps this run off the ports of any other.
  local host=127.$((RANDOM % 254 + 1)).$((RANDOM % 256)).$((RANDOM % 254 + 1)) token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$scratch/tokens.csv"
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext "subjectAltName=IP:$host" \
    -keyout "$scratch/key.pem" -out "$scratch/cert.pem" 2>/dev/null
  {
    kubectl config set-cluster test --server "https://$host:6443" --certificate-authority "$scratch/cert.pem"
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
  } >/dev/null

  serve etcd --data-dir "$scratch/etcd" --{listen,advertise}-client-urls="http://$host:2379" \
    --{listen,initial-advertise}-peer-urls="http://$host:2380" --initial-cluster "default=http://$host:2380"
  serve kube-apiserver --etcd-servers "http://$host:2379" --{bind,advertise}-address="$host" \
    --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 --token-auth-file "$scratch/tokens.csv" \
    --tls-cert-file "$scratch/cert.pem" --{tls-private,service-account,service-account-signing}-key-file="$scratch/key.pem" \
    --service-account-issuer "https://$host:6443"
  eventually kubectl get --raw /readyz
  serve kube-controller-manager --kubeconfig "$KUBECONFIG" --controllers statefulset,serviceaccount \
    --leader-elect=false --secure-port 0
  kubectl apply --filename "$fixtures/stand-in-crds.yaml" >/dev/null
  eventually kubectl wait --for condition=Established --filename "$fixtures/stand-in-crds.yaml"
}

# enter NAME: makes a namespace that enforces `restricted`, in which the next commands work.
enter() {
  echo "-- $1"
  {
    kubectl create namespace "$1"
    kubectl label namespace "$1" pod-security.kubernetes.io/enforce=restricted
    kubectl config set-context --current --namespace "$1"
  } >/dev/null
  eventually kubectl get serviceaccount default
}

# deploy CHART [FLAG...]: installs or upgrades the release.
deploy() { helm upgrade --install matchspool "$@" >/dev/null; }

await_pods() {
  eventually kubectl get pods "${@/#/matchspool-}"
  echo "ok: admitted: $*"
}

has_event() { query events .message | grep --fixed-strings "$1"; }

service_ports() { query services '"\(.metadata.name) \(.spec.type) \([.spec.ports[].port] | join(","))"'; }

# variables ROLE PATTERN: the variables of that service whose names match.
variables() {
  query "statefulset/matchspool-$1" \
    ".spec.template.spec.containers[].env[] | select(.name | test(\"$2\")) | \"\(.name)=\(.value)\""
}

# trace FILTER: prints, sorted, what the jq filter makes of the namespace. It can follow selectors with these functions.
trace() {
  kubectl get pods,services,ingresses,networkpolicies,servicemonitors --output json | jq --raw-output '
    .items as $all
    | def every($kind): $all[] | select(.kind == $kind);
      def selected($kind; $labels): every($kind) | select(.metadata.labels as $own | $own + $labels == $own);
      def listening($port): .metadata.name as $pod | .spec.containers[].ports[]
        | select(.name == $port or .containerPort == $port) | "\($pod):\(.containerPort)";
      def behind($port): (.spec.ports[] | select(.name == $port).targetPort) as $target
        | selected("Pod"; .spec.selector) | listening($target);
    '"$1" | sed 's/matchspool-//g' | LC_ALL=C sort
}

# Each port of each pod that a NetworkPolicy opens, and to whom.
openings() {
  trace 'every("NetworkPolicy").spec | .podSelector.matchLabels as $pods | .ingress[]
    | [(.from // [{}])[] | .ipBlock.cidr // .namespaceSelector.matchLabels.team
        // (.podSelector // empty | selected("Pod"; .matchLabels).metadata.name) // "everyone"] as $peers
    | .ports[].port as $port | selected("Pod"; $pods) | "\(listening($port)) from \($peers[])"'
}

check_defaults() {
  enter defaults
  deploy "$chart"
  await_pods aggregator-0 collector-{0,1}
  expect "nothing optional is made" "$(query configmaps,ingresses,networkpolicies,servicemonitors .kind)" ConfigMap
  expect "nothing optional is set" "$(variables aggregator "$optional|QUOTA")" MATCHSPOOL_STATE_QUOTA=32GiB
  expect "collectors dial the aggregator's Service" "$(variables collector "$optional|FORWARD")" \
    MATCHSPOOL_FORWARD_TO=http://matchspool-aggregator:7420

  deploy "$chart" --set networkPolicy.enabled=true --set 'networkPolicy.gameServers[0].ipBlock.cidr=192.0.2.0/24'
  expect "an empty list of peers admits nobody" "$(openings)" \
    "aggregator-0:7420 from collector-"{0,1} collector-{0,1}:{7410,7411}" from 192.0.2.0/24"
}

check_everything() {
  enter everything
  helm template matchspool "$chart" --values "$fixtures/everything.yaml" |
    kubectl create --dry-run=server --validate=strict --filename - >/dev/null
  deploy "$chart" --values "$fixtures/everything.yaml"
  await_pods {aggregator,collector}-{0,1}

  expect "pods have their labels" "$(query pods '"\(.metadata.name) \(.metadata.labels["cost-centre"])"')" \
    matchspool-aggregator-{0,1}" 43" matchspool-collector-{0,1}" 42"
  expect "the aggregator has its settings" "$(variables aggregator "$optional")" \
    MATCHSPOOL_{METRIC_LABELS=region\,fleet,PUBLIC_URL=https://ops.example.org/matchspool/} \
    MATCHSPOOL_{TRUSTED_PROXIES=10.42.0.0/16\,fd00::1,USER_HEADER=X-Forwarded-User}
  expect "the collector has its settings" "$(variables collector "$optional")" \
    MATCHSPOOL_TRUSTED_PROXIES=10.42.0.0/16,fd00::1
  expect "each service has the one config file, and its own secrets" "$(query statefulsets '.spec.template.spec
      | [.containers[].volumeMounts[].name] as $mounted | .containers[].name + " " + ([.containers[].envFrom[].secretRef.name,
        (.volumes[] | select(.name | IN($mounted[])) | .configMap.name // .secret.secretName)] | join(" "))')" \
    "aggregator aggregator-variables matchspool keys tls aggregator-files" \
    "collector collector-variables matchspool keys tls collector-files"
  expect "the LoadBalancer has no intake port" "$(service_ports)" \
    "matchspool-aggregator LoadBalancer 7421" "matchspool-aggregator-pods ClusterIP 7421,7420" \
    "matchspool-collector NodePort 7410,7411" "matchspool-collector-pods ClusterIP 7410,7411"

  expect "each Ingress leads to its listener" "$(trace 'every("Ingress").spec.rules[] | .host as $host | .http.paths[]
      | .path as $path | .backend.service as $backend | every("Service") | select(.metadata.name == $backend.name)
      | "\($host)\($path) \(behind($backend.port.name))"')" \
    "ops.example.org/matchspool aggregator-"{0,1}:7421 \
    reports.example.org/{api/v1,index.php,openapi.json,v1}" collector-"{0,1}:7411 \
    telemetry.example.org/{matchspool.v1.Ingest,opentelemetry.proto.collector.logs.v1.Logs}"Service collector-"{0,1}:7410
  expect "each pod is scraped once, under the alerts' job" "$(trace 'every("ServiceMonitor").spec as $monitor
      | selected("Service"; $monitor.selector.matchLabels) | $monitor.endpoints[] as $endpoint
      | "\(.metadata.labels[$monitor.jobLabel]) \($endpoint.scheme)://\(behind($endpoint.port))\($endpoint.path)"')" \
    "matchspool https://"{aggregator-{0,1}:7421,collector-{0,1}:7411}/metrics
  expect "no annotation has a pod scraped again" "$(query pods '.metadata.annotations["prometheus.io/scrape"]' | uniq)" null
  expect "each port is open to those who need it" "$(openings)" \
    aggregator-{0,1}:{"7420 from "{198.51.100.0/24,collector-{0,1}},"7421 from "{203.0.113.0/24,edge,monitoring}} \
    collector-{0,1}:{"7410 from "{edge,games},"7411 from "{edge,games,monitoring}}

  deploy "$chart" --values "$fixtures/everything.yaml" --set basePath=/ops,aggregator.service.exposeIntake=true
  expect "the base path moves the dashboard" \
    "$(variables aggregator BASE_PATH && query ingress/matchspool-dashboard '.spec.rules[].http.paths[].path')" \
    MATCHSPOOL_BASE_PATH=/ops /ops
  expect "the intake is exposed when that is asked for" "$(service_ports | head -n 1)" \
    "matchspool-aggregator LoadBalancer 7421,7420"
}

# What an upgrade must leave alone: the keys, the StatefulSets, and the Services with their addresses.
lasting() {
  query secret/matchspool '.data | tojson | @base64' | sha256sum
  query statefulsets,services '[.metadata.uid, .spec.clusterIP, (.spec.ports[]? | select(.name != "intake").nodePort)] | tojson'
}

# The archive is chart 0.1.0 as it was released. With --reuse-values, the chart gets that one's defaults and not its own.
check_upgrade() {
  local before
  enter upgrade
  deploy "$fixtures/matchspool-0.1.0.tgz"
  before=$(lasting && query statefulsets .metadata.generation)
  deploy "$chart" --reuse-values
  expect "an upgrade moves nothing and restarts nothing" "$(lasting && query statefulsets .metadata.generation)" "$before"
  before=$(lasting)
  deploy "$chart" --reuse-values --values "$fixtures/everything.yaml" \
    --set existingSecret=,collector.service.type=ClusterIP,aggregator.service.type=ClusterIP
  expect "everything can be switched on in place" "$(lasting)" "$before"

  enter upgrade-with-load-balancer
  deploy "$fixtures/matchspool-0.1.0.tgz" --set aggregator.service.type=LoadBalancer,tls.secretName=tls
  before=$(lasting)
  refused "set tls.namesPodsService" deploy "$chart" --reuse-values
  deploy "$chart" --reuse-values --set tls.namesPodsService=true
  expect "the LoadBalancer stays where it is" "$(lasting)" "$before"
  expect "it loses the intake port" "$(service_ports | head -n 2)" \
    "matchspool-aggregator LoadBalancer 7421" "matchspool-aggregator-pods ClusterIP 7421,7420"
  expect "collectors dial the Service that has it" "$(variables collector FORWARD)" \
    MATCHSPOOL_FORWARD_TO=https://matchspool-aggregator-pods:7420
}

# fleet_pod FILTER: makes the Pod of the Fleet's template, after the jq filter has changed it.
fleet_pod() {
  kubectl get fleet arena --output json |
    jq '.spec.template.spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: "arena-0"}} | '"$1" |
    kubectl create --validate=strict --filename -
}

check_game_servers() {
  enter games
  kubectl create --validate=strict --filename deploy/kubernetes
  # The manual warns of this: Agones adds a host port for every port policy but None.
  refused 'violates PodSecurity "restricted:latest": hostPort' \
    fleet_pod '.spec.containers[0].ports = [{containerPort: 27960, hostPort: 7000}]'
  fleet_pod .
}

check_that_pods_can_be_refused() {
  enter refused
  deploy "$chart" --set 'collector.volumes[0].name=node,collector.volumes[0].hostPath.path=/srv' 2>"$scratch/warning.log"
  await_pods aggregator-0
  eventually has_event 'violates PodSecurity "restricted:latest": restricted volume types'
  expect "a pod that breaks the policy is not made" "$(query pods .metadata.name)" matchspool-aggregator-0
}

# mistake TEXT SETTINGS: the settings spoil the values that have everything, and the chart must say the text.
mistake() { refused "$1" helm template matchspool "$chart" --values "$fixtures/everything.yaml" --set "$2"; }

check_values() {
  helm lint --quiet --strict "$chart"
  helm lint --quiet --strict "$chart" --values "$fixtures/everything.yaml"
  mistake "needs nats.url" nats.url=
  mistake "service.type LoadBalancer would take plain text" tls.secretName=,collector.service.type=ClusterIP
  mistake "podLabels cannot set app.kubernetes.io/component" 'collector.podLabels.app\.kubernetes\.io/component=aggregator'
  mistake "an Ingress needs trustedProxies" trustedProxies=null,userHeader=
  mistake "userHeader needs trustedProxies" trustedProxies=null,ingress=null
  mistake "ingress.dashboard needs a host" publicUrl=
  mistake "ingress.grpc would take plain text" ingress.grpc.tlsSecretName=
  mistake "both have /api/v1" publicUrl=https://reports.example.org
  mistake "no game server could reach" networkPolicy.gameServers=null,ingress=null
  mistake "nobody could use the collectors' Service" networkPolicy.gameServers=null
  mistake "nobody could use the aggregator's Service" networkPolicy.dashboardUsers=null,networkPolicy.otherCollectors=null
  mistake "set networkPolicy.ingressControllers" networkPolicy.ingressControllers=null
  mistake "set networkPolicy.scrapers" networkPolicy.scrapers=null
  mistake publicUrl publicUrl=ops.example.org
  mistake exposeIntake collector.service.exposeIntake=true
}

check_values
start_cluster
check_defaults
check_everything
check_upgrade
check_game_servers
check_that_pods_can_be_refused
echo "The chart works."
