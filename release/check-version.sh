#!/usr/bin/env bash
# Refuses a tag that is not the version of the crate, the chart and install.yaml.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 vX.Y.Z"
tag=$1
number='(0|[1-9][0-9]*)'
[[ $tag =~ ^v$number\.$number\.$number$ ]] || die "the tag '$tag' is not vX.Y.Z"

status=0
compare() {
  [ "v$2" != "$tag" ] || return 0
  echo "${0##*/}: the tag is $tag, but $1 is '$2'" >&2
  status=2
}
chart_field() {
  sed -n "s/^$1: *[\"']\{0,1\}\([^\"' ]*\).*/\1/p" manifests/chart/Chart.yaml
}
compare "the version in Cargo.toml" "$version"
compare "the version in Cargo.lock" "$(sed -n '/^name = "ringfence"$/{n;s/^version = "\(.*\)"/\1/p;}' Cargo.lock)"
compare "the version in Chart.yaml" "$(chart_field version)"
compare "the appVersion in Chart.yaml" "$(chart_field appVersion)"
compare "the image's tag in install.yaml" "$(sed -n 's/^ *image: ringfence://p' manifests/install.yaml | sort -u)"
exit "$status"
