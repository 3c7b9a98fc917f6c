#!/usr/bin/env bash
# A real file system that fills up. Mounting one takes root, or a user namespace.
source "$(dirname "$0")/../install.sh"

if [ "$(id -u)" != 0 ]; then
  exec unshare --map-root-user --mount bash "$0"
fi
peer_tests disk::
