#!/usr/bin/env bash
# The protobuf files under buf, the gRPC listeners under grpcurl, and every shell script under ShellCheck.
source "$(dirname "$0")/../install.sh"
conda_forge protocol buf grpcurl
debian shellcheck

buf lint proto
git ls-files -z .ci/run bench/run '*.sh' | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
peer_tests ingest::
