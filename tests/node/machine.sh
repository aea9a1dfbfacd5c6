# shellcheck shell=bash
# This turns the empty namespaces into a machine that a kubelet can run on, and shields the real one's system from it.

node_address=10.99.0.1

# Everything that the node writes is in memory, so there is no folder to remove afterwards. What it reads is mounted
# under /run/node, which lets the files in config/ name fixed paths.
prepare_files() {
  local tools=$1 archive=$2
  # The archive is opened first, since it may be in a folder that is about to be covered.
  exec 8< "$archive"
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir -p /run/node/{project,tools,logs,home,tmp}
  cat <&8 > /run/node/ringfence.tar
  exec 8<&-
  cp target/node/busybox.tar /run/node
  mount --rbind "$PWD" /run/node/project
  mount --rbind "${tools%/*}" /run/node/tools
  cd /run/node/project || exit
  mount -t tmpfs -o mode=755 tmpfs /var/lib
  mount -t tmpfs -o mode=755 tmpfs /var/log
  export PATH=/run/node/tools/${tools##*/}/bin:$PATH HOME=/run/node/home TMPDIR=/run/node/tmp LC_ALL=C
}

# Root in this user namespace is the real root to the kernel's files, so a kubelet would succeed in making cgroups and
# changing settings such as vm.overcommit_memory. It carries on without them if they are read-only. In consequence the
# pods' limits on memory are not enforced.
protect_host() {
  local folder
  # The network's settings belong to this namespace, so they get a mount of their own that stays writable.
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  for folder in / /proc/sys $(findmnt --submounts --list --noheadings --output TARGET /sys); do
    mount -o remount,bind,ro "$folder"
  done
  for folder in /etc /proc/sys/vm/overcommit_memory /proc/sys/kernel/panic /sys/fs/cgroup; do
    [ ! -w "$folder" ] || fail "$folder is still writable, so a kubelet could change this machine"
  done
  # containerd refuses to start a pod unless the kubelet's volumes can propagate to it.
  mount --make-rshared /
}

# The one interface is a bridge with no ports, so nothing can leave. It still needs a default route, since the kernel
# looks for a route to a cluster IP before kube-proxy's rules rewrite it.
prepare_network() {
  ip link set lo up
  ip link add dead-end up type bridge
  ip address add "$node_address/24" dev dead-end
  ip route add default dev dead-end
  echo 1 > /proc/sys/net/ipv4/ip_forward
}
