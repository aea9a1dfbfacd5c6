#!/usr/bin/env bash
# Logs podman and Helm in to the registry. The password comes from the environment, so no process list shows it.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REGISTRY"
use_registry "$1"
[[ -n ${REGISTRY_USERNAME:-} && -n ${REGISTRY_PASSWORD:-} ]] || die "set REGISTRY_USERNAME and REGISTRY_PASSWORD"
need podman "$helm"
printf %s "$REGISTRY_PASSWORD" | podman login --username "$REGISTRY_USERNAME" --password-stdin "$registry_host"
printf %s "$REGISTRY_PASSWORD" | "$helm" registry login --username "$REGISTRY_USERNAME" --password-stdin "$registry_host"
