#!/usr/bin/env bash
# Refuses missing or malformed repository settings, which would otherwise fail only after every build has run.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 0 ] || die "usage: $0"
missing=
[ -n "${REGISTRY:-}" ] || missing+=", the variable REGISTRY"
[ -n "${REGISTRY_USERNAME:-}" ] || missing+=", the variable REGISTRY_USERNAME"
[ -n "${REGISTRY_PASSWORD:-}" ] || missing+=", the secret REGISTRY_PASSWORD"
[ -z "$missing" ] || die "the repository's Actions settings lack ${missing#, }: see docs/releasing.md"
use_registry "$REGISTRY"
