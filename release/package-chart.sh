#!/usr/bin/env bash
# Packs the chart with the released image as its default. It edits a copy, since the sources name no registry.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REGISTRY"
use_registry "$1"
need "$helm"
make_scratch
cp -RL manifests/chart "$scratch/chart"
# The comment above `image:` tells a reader of the sources to build an image, which a released chart doesn't need.
awk -v image="$image" '
  /^#/ { comment = comment $0 "\n"; next }
  /^[^ ]/ { inside = /^image:/; if (inside) comment = "" }
  inside && /^  repository:/ { $0 = "  repository: " image }
  { print comment $0; comment = "" }
  END { printf "%s", comment }
' manifests/chart/values.yaml > "$scratch/chart/values.yaml"

rendered=$("$helm" template ringfence "$scratch/chart" --namespace ringfence-system)
grep -qF "$image:$version" <<< "$rendered" ||
  die "the chart does not render $image:$version: look at image in values.yaml, and appVersion in Chart.yaml"
"$helm" package "$scratch/chart" --destination "$dist"
