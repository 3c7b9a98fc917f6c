#!/usr/bin/env bash
# OTLP logs from OpenTelemetry's stock SDK for Python.
source "$(dirname "$0")/../install.sh"
python_packages mypy opentelemetry-exporter-otlp opentelemetry-sdk

mypy --strict --cache-dir "$PEERS/mypy" examples/otlp/game.py
peer_tests otlp::
