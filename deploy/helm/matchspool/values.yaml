# A Secret with the keys api-key, link-key, admin-token, webhook-secret and namespace:
#   matchspool keygen --dir secrets && kubectl create secret generic matchspool --from-file=secrets
# Left empty, the chart makes one and keeps it. That needs `helm install`: what runs `helm template`, as Argo CD does,
# would make new keys at every sync.
existingSecret: ""

# The text of matchspool.toml, for both services. It goes into a ConfigMap, so name secrets by key_env or key_file.
config: ""
# The text of a scoring rules file.
rules: ""

tls:
  # A kubernetes.io/tls Secret, which puts every listener behind TLS. It must name the aggregator's Service,
  # RELEASE-aggregator, and whatever game servers dial. Renewals need no restart.
  secretName: ""
  # Whether that Secret has a ca.crt to trust besides the system's authorities.
  hasCa: false
  # Without TLS the services speak plain text within the cluster. This allows it on a LoadBalancer or NodePort too.
  allowExternalPlaintext: false

nats:
  # Such as nats://nats:4222. Collectors then forward to JetStream, and there can be several aggregators.
  url: ""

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
  envFrom: []
  volumes: []
  volumeMounts: []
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
  maxUnavailable: 1
  resources:
    # A memory limit must also leave room for SQL: two queries of 1 GiB each, by default.
    requests: {cpu: 500m, memory: 512Mi}
  # For Parquet files in S3, give MATCHSPOOL_OBJECT_STORE here, and a Secret with the AWS_* variables in envFrom.
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
