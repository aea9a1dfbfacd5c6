#!/usr/bin/env bash
# Packs each platform's binary with the licence, or only those of the platforms named. It needs GNU tar.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# -gt 0 ] || set -- "${platforms[@]}"
date=$(source_date)
make_scratch
mkdir -p "$dist"
install -m 0644 LICENSE "$scratch/LICENSE"
for platform; do
  binary=$(binary_for "$platform")
  # A workflow's artifacts lose their modes on the way between jobs.
  install -m 0755 "$binary" "$scratch/ringfence"
  tar --create --directory "$scratch" --owner=0 --group=0 --numeric-owner --mtime="@$date" LICENSE ringfence |
    gzip -9 --no-name > "$dist/$(archive_file "$platform")"
done
