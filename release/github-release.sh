#!/usr/bin/env bash
# Makes the GitHub release of this version's tag, with every file. gh takes its token from GH_TOKEN.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 2 ] || die "usage: $0 REGISTRY REPOSITORY_URL"
use_registry "$1"
use_repository "$2"
need gh
list_files
cd "$dist"
sha256sum --check --quiet SHA256SUMS || die "$dist/SHA256SUMS is missing or out of date: run release/checksums.sh"

notes=$(
  cat << END
The image is \`$image:$version\`, for amd64 and arm64.

\`\`\`sh
# The webhook, in a mode that denies nothing. It still labels new workloads, and gives new JobSets a TTL of 7 days.
helm install ringfence $charts/ringfence --version $version \\
  --namespace ringfence-system --create-namespace --set config.mode=warn

# The command, as a kubectl plugin.
kubectl krew install --manifest-url $downloads/ringfence.yaml
\`\`\`

[Other ways to install]($repository_url/blob/v$version/docs/releasing.md#installing-a-release).
END
)
gh release create "v$version" --repo "$repository_url" --verify-tag --title "Ringfence $version" \
  --notes "$notes" --generate-notes "${files[@]}" SHA256SUMS
