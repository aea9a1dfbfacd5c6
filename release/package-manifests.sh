#!/usr/bin/env bash
# Writes install.yaml with the released image.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REGISTRY"
use_registry "$1"
grep -q "^ *image: ringfence:$version\$" manifests/install.yaml ||
  die "manifests/install.yaml does not have the image ringfence:$version: write it again with manifests/render.sh"
mkdir -p "$dist"
sed "s|^\( *image: \)ringfence:|\1$image:|" manifests/install.yaml > "$dist/install.yaml"
