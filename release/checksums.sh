#!/usr/bin/env bash
# Writes SHA256SUMS for every file of the release.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 0 ] || die "usage: $0"
list_files
cd "$dist"
sha256sum "${files[@]}" > SHA256SUMS
