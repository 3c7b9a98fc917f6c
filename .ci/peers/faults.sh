#!/usr/bin/env bash
# Clocks that are far off, and a real file system that fills up. Mounting one takes root, or a user namespace.
source "$(dirname "$0")/../install.sh"
debian libfaketime

if [ "$(id -u)" != 0 ]; then
  exec unshare --map-root-user --mount bash "$0"
fi
peer_tests clocks:: disk::
