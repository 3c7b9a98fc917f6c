# A trial on one machine. Ports are published on loopback alone, and the secrets are made at the first start.
#
#   docker compose up                        a collector, an aggregator and a simulated game server
#   docker compose --profile monitoring up   adds VictoriaMetrics and Grafana
#   docker compose --profile cluster up      adds two collectors and two aggregators on three NATS nodes
#   docker compose run --rm secrets --show   prints the keys, and the admin token that the dashboard asks for

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  args: [RUST_IMAGE, BASE_IMAGE, PREBUILT]

x-environment: &environment
  MATCHSPOOL_ALLOW_PLAINTEXT: "true"
  MATCHSPOOL_NAMESPACE_FILE: /secrets/namespace
  MATCHSPOOL_API_KEY_FILE: /secrets/api-key

x-service-environment: &service-environment
  <<: *environment
  MATCHSPOOL_LINK_KEY_FILE: /secrets/link-key
  MATCHSPOOL_ADMIN_TOKEN_FILE: /secrets/admin-token
  MATCHSPOOL_WEBHOOK_SECRET_FILE: /secrets/webhook-secret

x-collector-image: &collector-image
  <<: *hardened
  image: matchspool-collector:${TAG:-local}
  pull_policy: never

x-aggregator-image: &aggregator-image
  <<: *hardened
  image: matchspool-aggregator:${TAG:-local}
  pull_policy: never

x-after-secrets: &after-secrets
  secrets: {condition: service_completed_successfully}

x-game: &game
  <<: *collector-image
  command: [watch, --, /usr/local/bin/matchspool, simulate]
  healthcheck: {disable: true}

x-nats: &nats
  <<: *hardened
  image: ${NATS_IMAGE:-nats:2.10}
  profiles: [cluster]
  networks: [nats]
  command: [--config, /etc/nats.conf]

x-cluster-member: &cluster-member
  profiles: [cluster]
  networks: [default, nats]
  depends_on:
    <<: *after-secrets
    nats-1: {condition: service_started}
    nats-2: {condition: service_started}
    nats-3: {condition: service_started}
  environment:
    <<: *service-environment
    MATCHSPOOL_FORWARD_TO: &nats-urls nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    MATCHSPOOL_CONSUME: *nats-urls

services:
  secrets:
    <<: *collector-image
    build: {<<: *build, target: collector}
    entrypoint: [/usr/local/bin/matchspool, keygen, --dir, /data]
    healthcheck: {disable: true}
    network_mode: none
    restart: "no"
    volumes: ["secrets:/data"]

  aggregator:
    <<: *aggregator-image
    build: {<<: *build, target: aggregator}
    depends_on: *after-secrets
    environment: *service-environment
    ports: ["127.0.0.1:${API_PORT:-7421}:7421"]
    volumes: ["aggregator:/data", "secrets:/secrets:ro"]

  collector:
    <<: *collector-image
    # So that it stops first, and can hand on its queue.
    depends_on:
      <<: *after-secrets
      aggregator: {condition: service_started}
    environment:
      <<: *service-environment
      MATCHSPOOL_FORWARD_TO: http://aggregator:7420
    ports: ["127.0.0.1:${GRPC_PORT:-7410}:7410", "127.0.0.1:${HTTP_PORT:-7411}:7411"]
    stop_grace_period: 15s
    volumes: ["collector:/data", "secrets:/secrets:ro"]

  game:
    <<: *game
    depends_on:
      collector: {condition: service_started}
    environment:
      <<: *environment
      MATCHSPOOL_ENDPOINT: http://collector:7410
    volumes: ["game:/data", "secrets:/secrets:ro"]

  victoria-metrics:
    <<: *hardened
    image: ${VICTORIA_METRICS_IMAGE:-victoriametrics/victoria-metrics:v1.112.0}
    profiles: [monitoring]
    command:
      - -storageDataPath=/storage
      - -promscrape.config=/etc/scrape.yaml
      - -opentelemetry.usePrometheusNaming
    ports: ["127.0.0.1:${VICTORIA_METRICS_PORT:-8428}:8428"]
    volumes: ["victoria-metrics:/storage", "./compose/scrape.yaml:/etc/scrape.yaml:ro"]

  grafana:
    <<: *hardened
    image: ${GRAFANA_IMAGE:-grafana/grafana:11.6.0}
    profiles: [monitoring]
    depends_on: [victoria-metrics]
    # Anyone on this machine can look, and there is no account with a known password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    tmpfs: [/tmp]
    volumes:
      - grafana:/var/lib/grafana
      - ./compose/grafana-datasources.yaml:/etc/grafana/provisioning/datasources/matchspool.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/matchspool.yaml:ro
      - ./grafana:/etc/grafana/matchspool:ro

  nats-1:
    <<: *nats
    environment: {NODE: nats-1}
    volumes: ["nats-1:/storage", "./compose/nats.conf:/etc/nats.conf:ro"]
  nats-2:
    <<: *nats
    environment: {NODE: nats-2}
    volumes: ["nats-2:/storage", "./compose/nats.conf:/etc/nats.conf:ro"]
  nats-3:
    <<: *nats
    environment: {NODE: nats-3}
    volumes: ["nats-3:/storage", "./compose/nats.conf:/etc/nats.conf:ro"]

  cluster-aggregator-1:
    <<: [*aggregator-image, *cluster-member]
    ports: ["127.0.0.1:${CLUSTER_API_PORT_1:-7521}:7421"]
    volumes: ["cluster-aggregator-1:/data", "secrets:/secrets:ro"]
  cluster-aggregator-2:
    <<: [*aggregator-image, *cluster-member]
    ports: ["127.0.0.1:${CLUSTER_API_PORT_2:-7522}:7421"]
    volumes: ["cluster-aggregator-2:/data", "secrets:/secrets:ro"]

  cluster-collector-1:
    <<: [*collector-image, *cluster-member]
    stop_grace_period: 15s
    volumes: ["cluster-collector-1:/data", "secrets:/secrets:ro"]
  cluster-collector-2:
    <<: [*collector-image, *cluster-member]
    stop_grace_period: 15s
    volumes: ["cluster-collector-2:/data", "secrets:/secrets:ro"]

  cluster-game:
    <<: *game
    profiles: [cluster]
    depends_on: [cluster-collector-1, cluster-collector-2, cluster-aggregator-1, cluster-aggregator-2]
    environment:
      <<: *environment
      MATCHSPOOL_ENDPOINT: http://cluster-collector-1:7410,http://cluster-collector-2:7410
    volumes: ["cluster-game:/data", "secrets:/secrets:ro"]

networks:
  # NATS takes no credentials here, so only its own clients can reach it.
  nats: {internal: true}

volumes:
  secrets:
  aggregator:
  collector:
  game:
  victoria-metrics:
  grafana:
  nats-1:
  nats-2:
  nats-3:
  cluster-aggregator-1:
  cluster-aggregator-2:
  cluster-collector-1:
  cluster-collector-2:
  cluster-game:
