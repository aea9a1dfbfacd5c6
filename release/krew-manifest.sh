#!/usr/bin/env bash
# Writes krew's manifest for the archives. It is ringfence.yaml, since an index wants the file named as the plugin is.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 1 ] || die "usage: $0 REPOSITORY_URL"
use_repository "$1"
make_scratch

cat > "$scratch/manifest" << END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: ringfence
spec:
  version: v$version
  homepage: $repository_url
  shortDescription: Find label selectors that pick the wrong pods
  description: |
    Checks whether each label selector selects what its author meant, in
    manifests or in a live cluster. It finds Services that reach another
    instance's pods, budgets that block every drain, and selectors that miss
    their pods.
  platforms:
END
for platform in "${platforms[@]}"; do
  archive=$(archive_file "$platform")
  [ -s "$dist/$archive" ] || die "$dist/$archive is missing: run release/package-binaries.sh"
  sum=$(sha256sum < "$dist/$archive")
  # With no `files`, krew unpacks the whole archive. It makes the link kubectl-ringfence itself.
  cat >> "$scratch/manifest" << END
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $downloads/$archive
      sha256: "${sum%% *}"
      bin: ringfence
END
done
cp "$scratch/manifest" "$dist/ringfence.yaml"
