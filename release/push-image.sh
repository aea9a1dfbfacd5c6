#!/usr/bin/env bash
# Pushes the image that release/build-image.sh built, with both its processors.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REGISTRY"
use_registry "$1"
need podman
podman manifest exists "$image:$version" || die "podman has no list $image:$version: run release/build-image.sh"
# An interrupted build leaves a list that lacks a processor, and podman would push even an empty one.
list=$(podman manifest inspect "$image:$version")
for arch in amd64 arm64; do
  grep -qE "\"architecture\": *\"$arch\"" <<< "$list" || die "$image:$version lacks $arch: run release/build-image.sh"
done
podman manifest push --all "$image:$version" "docker://$image:$version"
