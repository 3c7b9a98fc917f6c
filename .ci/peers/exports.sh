#!/usr/bin/env bash
# OTLP before Rotel and VictoriaMetrics, the sinks before their receivers' own code, and the alerts under promtool.
source "$(dirname "$0")/../install.sh"
debian postgresql
debian_trixie promtool victoria-metrics
python_packages chdb ruff sentry-relay standardwebhooks
rotel

ruff check --quiet --no-cache --line-length 120 .
promtool check rules --lint-fatal deploy/prometheus/alerts.yaml
promtool test rules deploy/prometheus/alerts.test.yaml
peer_tests exports::
