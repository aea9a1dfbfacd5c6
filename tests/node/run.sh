#!/usr/bin/env bash
# Tests Ringfence's image and chart on a real one-node cluster, which lives in namespaces of its own.
#
#   tests/node/run.sh                  Runs every scenario in tests/node/scenarios.
#   tests/node/run.sh repair config    Runs only those named.
#
# RINGFENCE_TEST_IMAGE names an archive from `podman save` or `docker save` to test, which saves building one.
#
# This script gets the programs and the images as whoever calls it, so that cargo does not run as root. Then
# isolate.sh makes the namespaces as root, and inside.sh starts the cluster in them and runs the scenarios.
set -euo pipefail
ready_archive=${RINGFENCE_TEST_IMAGE:+$(realpath --canonicalize-missing -- "$RINGFENCE_TEST_IMAGE")}
# shellcheck source=tests/node/common.sh
. "$(dirname "$0")/common.sh"

# Arguments are checked first, so that a typo is not found only after a build of several minutes.
scenarios=()
for name; do
  file=$(compgen -G "tests/node/scenarios/[0-9]-$name.sh") ||
    die "there is no scenario '$name'. There are: $(basename -s .sh tests/node/scenarios/*.sh | cut -d- -f2- | xargs)"
  scenarios+=("$file")
done
[ $# -gt 0 ] || scenarios=(tests/node/scenarios/*.sh)
[ -z "$ready_archive" ] || [ -f "$ready_archive" ] || die "RINGFENCE_TEST_IMAGE names $ready_archive, which is no file"

tools=$(tests/node/tools.sh)
mkdir -p target/node

tests/node/podman.sh build --file tests/node/workloads/Containerfile --tag "$busybox_image" "$tools/busybox" \
  > target/node/busybox.tar
archive=${ready_archive:-$PWD/target/node/ringfence.tar}
if [ -z "$ready_archive" ]; then
  command -v cargo > /dev/null || die "cargo is not installed: install Rust, or set RINGFENCE_TEST_IMAGE"
  CONTAINER_ENGINE=tests/node/podman.sh manifests/build-image.sh "$built_image" > "$archive"
fi
image=$(tar -xOf "$archive" manifest.json | jq -er '.[0].RepoTags[0]') ||
  die "$archive is not a tagged image from 'podman save' or 'docker save'"

# With exec, a signal for this process reaches the script that has something to clean up.
exec "${as_root[@]}" tests/node/isolate.sh "$tools" "$archive" "$image" "${scenarios[@]}"
