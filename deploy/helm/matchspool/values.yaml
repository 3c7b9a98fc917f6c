# A Secret with the keys api-key, link-key, admin-token, webhook-secret and namespace:
#   matchspool keygen --dir secrets && kubectl create secret generic matchspool --from-file=secrets
# Left empty, the chart makes one and keeps it. That needs `helm install`: what runs `helm template`, as Argo CD does,
# would make new keys at every sync.
existingSecret: ""

# The text of matchspool.toml, for both services. It goes into a ConfigMap, so name secrets by key_env or key_file,
# and give each to the service that needs it: see envFrom and volumes below.
config: ""
# The text of a scoring rules file.
rules: ""

# The dashboard's address as people reach it, such as https://ops.example.org/matchspool. Alerts link to it.
publicUrl: ""
# The path that the dashboard and the API are under. It is the path of publicUrl by default.
basePath: ""
# The addresses and networks, such as 10.42.0.0/16, whose X-Forwarded-For both services believe. An Ingress needs them.
trustedProxies: []
# The header in which a trusted proxy names the signed-in user, such as X-Forwarded-User.
userHeader: ""
# The labels of game servers, such as region, that become attributes of the metrics.
metricLabels: []

tls:
  # A kubernetes.io/tls Secret, which puts every listener behind TLS. It must name the aggregator's Service,
  # RELEASE-aggregator, and whatever game servers dial. Renewals need no restart.
  secretName: ""
  # Whether that Secret has a ca.crt to trust besides the system's authorities.
  hasCa: false
  # Whether its certificate also names RELEASE-aggregator-pods. Collectors dial that name when the aggregator's
  # Service is a LoadBalancer or a NodePort, unless they use NATS.
  namesPodsService: false
  # Without TLS the services speak plain text within the cluster. This allows it on a LoadBalancer or NodePort too,
  # and allows an Ingress without a tlsSecretName.
  allowExternalPlaintext: false

nats:
  # Such as nats://nats:4222. Collectors then forward to JetStream, and there can be several aggregators.
  url: ""

# Each listener has an Ingress of its own, since controllers take the protocol and the sign-on from an Ingress's
# annotations. With tls.secretName, those must also tell the controller to speak TLS to the pods.
ingress:
  # The cluster's default class if empty.
  className: ""
  # The dashboard and the API, under basePath.
  dashboard:
    enabled: false
    # The host of publicUrl by default.
    host: ""
    # A kubernetes.io/tls Secret for that host.
    tlsSecretName: ""
    annotations: {}
  # The SDK's streams. The controller must speak HTTP/2 to the collectors, and should not limit a request's size.
  grpc:
    enabled: false
    host: ""
    tlsSecretName: ""
    annotations: {}
  # HTTP ingest, without the collectors' /metrics and /admin.
  http:
    enabled: false
    host: ""
    tlsSecretName: ""
    annotations: {}

# Has the Prometheus Operator scrape every pod, under the job "matchspool". The pods then lose their prometheus.io
# annotations, so that none is scraped twice.
serviceMonitor:
  enabled: false
  # The labels by which your Prometheus selects ServiceMonitors, such as {release: prometheus}.
  labels: {}
  # Such as 15s. It is Prometheus's own by default.
  interval: ""
  # With tls.secretName, Prometheus expects the name RELEASE-aggregator, and trusts the Secret's ca.crt if tls.hasCa.
  # This replaces both.
  tlsConfig: {}

# Refuses connections to the pods from all but those listed. Each list holds a NetworkPolicy's peers, such as
# {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: games}}} or {ipBlock: {cidr: 203.0.113.0/24}}.
# An empty list admits nobody. Connections that the pods make are not limited.
networkPolicy:
  enabled: false
  # These may send to the collectors without an Ingress. {podSelector: {}} is every pod of this namespace.
  gameServers: []
  # These may reach the dashboard and the API without an Ingress. `kubectl port-forward` needs no entry.
  dashboardUsers: []
  # These may reach each port that has an Ingress.
  ingressControllers: []
  # These may reach the two ports that serve /metrics.
  scrapers: []
  # These may reach the aggregator's intake, as this release's own collectors always may.
  otherCollectors: []

imagePullSecrets: []

collector:
  replicas: 2
  image:
    repository: matchspool-collector
    # The chart's appVersion by default.
    tag: ""
    pullPolicy: IfNotPresent
  storage:
    # A backup needs room for a copy of the file.
    size: 20Gi
    className: ""
  # Keep it under half of the volume.
  quota: 8GiB
  # How long a pod that is told to stop may take to hand on its backlog.
  drainSeconds: 60
  service:
    type: ClusterIP
    annotations: {}
  maxUnavailable: 1
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  # Any other setting, such as {name: MATCHSPOOL_MAX_STREAM_AGE, value: 10m}.
  env: []
  # Secrets that only the collectors get, such as the projects' keys. As variables: [{secretRef: {name: keys}}].
  envFrom: []
  # Or as files: [{name: keys, secret: {secretName: keys}}] here, and [{name: keys, mountPath: /keys}] below.
  volumes: []
  volumeMounts: []
  # The chart selects its pods by app.kubernetes.io/name, instance and component, so those three cannot be set.
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # By default the pods prefer different nodes.
  affinity: {}

aggregator:
  # More than one needs nats.url.
  replicas: 1
  image:
    repository: matchspool-aggregator
    tag: ""
    pullPolicy: IfNotPresent
  storage:
    size: 80Gi
    className: ""
  quota: 32GiB
  service:
    type: ClusterIP
    annotations: {}
    # A LoadBalancer or NodePort has only the dashboard's port. This adds the intake, for collectors in other clusters.
    exposeIntake: false
  maxUnavailable: 1
  resources:
    # A memory limit must also leave room for SQL: two queries of 1 GiB each, by default.
    requests: {cpu: 500m, memory: 512Mi}
  # For Parquet files in S3, through which several aggregators also divide the work, give MATCHSPOOL_OBJECT_STORE here, and a Secret with the AWS_* variables in envFrom.
  env: []
  # Secrets that only the aggregators get, such as those of sinks and tokens, in the same way as for the collectors.
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
