#!/usr/bin/env bash
# Runs inside.sh, with the same arguments, in namespaces of its own, and then checks that nothing of it is left.
# inside.sh is the first process of its PID namespace, so when it ends the kernel ends the whole cluster.
set -euo pipefail
# shellcheck source=tests/node/common.sh
. "$(dirname "$0")/common.sh"

# This lists what a node would leave on the machine if its isolation failed. Whatever was there before is
# no leftover, so the list is compared with an earlier one.
traces() {
  awk '$5 ~ "kubelet|containerd|netns/cni-|^/run/node" { print "mount", $5 }' /proc/self/mountinfo
  ls -d /run/node /run/containerd /var/lib/{cni,containerd,etcd,kubelet} /var/log/{containers,pods} /opt/containerd \
    /usr/libexec/kubernetes /sys/fs/cgroup/{,*/}{kubepods*,k8s.io} 2> /dev/null || true
  ip -oneline address show to 10.99.0.0/16
  # A kubelet sets these if it can.
  grep -H . /proc/sys/vm/{overcommit_memory,panic_on_oom} /proc/sys/kernel/{panic,panic_on_oops}
}

# Every process of the node, in a pod or not, is in its user namespace. Its other namespaces and its mounts last only
# as long as one of those processes does.
node_processes() {
  [ -z "$user_namespace" ] ||
    find /proc/[0-9]*/ns/user -lname "user:\[$user_namespace\]" -printf 'process %h\n' 2> /dev/null || true
}

finish() {
  local status=$? deadline=$((SECONDS + 30)) left
  trap '' INT TERM HUP
  if [ -n "$(jobs -pr)" ]; then
    kill -KILL "$node" || true
    wait "$node" 2> /dev/null || true
  fi
  while [ -n "$(node_processes)" ] && ((SECONDS < deadline)); do sleep 0.1; done
  left=$(
    node_processes
    traces | grep -vxF "$traces_before" || true
    grep -lsF "${built_image%/*}" /var/lib/containers/storage/*-images/images.json || true
  )
  [ -z "$left" ] || die "the test left this behind:"$'\n'"$left"
  echo "No process, namespace, mount, folder or image is left."
  exit "$status"
}

node='' user_namespace=''
traces_before=$(traces)
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# Pods run as several users, and only a process outside a user namespace can map more than one. So the child waits for
# its maps before it makes the other namespaces. setpriv ends it even if this script is killed outright, and setsid
# keeps Ctrl-C from reaching the cluster's programs one by one.
# shellcheck disable=SC2016
setsid unshare --user bash -c '
  until read -r _ < /proc/self/gid_map; do sleep 0.05; done
  exec setpriv --pdeathsig KILL unshare --mount --net --uts --ipc --pid --fork --kill-child --mount-proc \
    env --ignore-environment PATH=/usr/sbin:/usr/bin:/sbin:/bin:"$PATH" tests/node/inside.sh "$@"' node "$@" &
node=$!
while [ "/proc/$node/ns/user" -ef /proc/self/ns/user ]; do sleep 0.05; done
[ -e "/proc/$node/ns/user" ] || die "this machine does not allow a new user namespace"
# Holding the namespace open keeps the kernel from giving its number to another before the check for leftovers.
exec 9< "/proc/$node/ns/user"
user_namespace=$(stat --dereference --format=%i /proc/self/fd/9)
echo '0 0 65536' > "/proc/$node/uid_map"
echo '0 0 65536' > "/proc/$node/gid_map"

wait "$node"
