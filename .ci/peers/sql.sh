#!/usr/bin/env bash
# Segments in MinIO, answers beside DuckDB's, and the Explore page in Chromium.
source "$(dirname "$0")/../install.sh"
debian chromium chromium-driver
conda_forge minio minio-server
python_packages duckdb mypy ruff

ruff check --quiet --no-cache --line-length 120 tests/peers/duck.py
mypy --strict --cache-dir "$PEERS/mypy" tests/peers/duck.py
peer_tests sql::
