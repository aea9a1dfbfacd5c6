#!/usr/bin/env bash
# Pushes the packaged chart as an OCI artifact.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REGISTRY"
use_registry "$1"
need "$helm"
[ -s "$dist/$chart_file" ] || die "$dist/$chart_file is missing: run release/package-chart.sh"
# A chart left from a trial would send its users to the trial's registry.
values=$("$helm" show values "$dist/$chart_file")
grep -qxF "  repository: $image" <<< "$values" ||
  die "$dist/$chart_file was packaged for another registry: run release/package-chart.sh"
"$helm" push "$dist/$chart_file" "$charts"
