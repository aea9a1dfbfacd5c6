#!/usr/bin/env bash
# Takes the arguments of `podman build`, and prints the image as an archive instead of storing it.
# podman gets a store in memory that ends with this script, so the machine's own store is never touched.
set -euo pipefail

# The script starts itself again as the first process of new namespaces.
if [ $$ != 1 ]; then
  # shellcheck source=tests/node/common.sh
  . "$(dirname "$0")/common.sh"
  # Without root, podman would leave a process running to hold its user namespace.
  exec "${as_root[@]}" unshare --mount --net --pid --fork --kill-child --mount-proc tests/node/podman.sh "$@"
fi

# podman keeps locks and caches in these folders, whichever store it is given.
for folder in /run /dev/shm /var/lib /etc/cni; do
  [ ! -d "$folder" ] || mount -t tmpfs tmpfs "$folder"
done
export TMPDIR=/run
podman=(podman --root /run/store --runroot /run/state --storage-driver vfs --cgroup-manager cgroupfs --events-backend none)
"${podman[@]}" "$@" >&2
"${podman[@]}" save --quiet "$("${podman[@]}" images --filter dangling=false --format '{{.Repository}}:{{.Tag}}')"
