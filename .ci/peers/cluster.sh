#!/usr/bin/env bash
# Collectors and aggregators on real NATS servers and MinIO: as processes, and then in containers through failures.
source "$(dirname "$0")/../install.sh"
debian_trixie nats-server
conda_forge minio minio-server

peer_tests cluster:: --skip cluster::containers --skip cluster::upgrade
peer_tests cluster::containers::briefly
