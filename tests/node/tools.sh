#!/usr/bin/env bash
# Installs what the node needs, and prints the folder under target/tools whose bin has the programs.
set -euo pipefail
# shellcheck source=tests/node/common.sh
. "$(dirname "$0")/common.sh"

# The Rust tests own the pins, so that both kinds of test always use the same versions.
pin() {
  sed -n "s/^.*const $1: &str = \"\(.*\)\";$/\1/p" tests/support/tools.rs | grep . ||
    die "tests/support/tools.rs no longer has the constant $1"
}
kubernetes=$(pin KUBERNETES) helm=$(pin HELM) conda_etcd=$(pin CONDA_ETCD) upstream_etcd=$(pin UPSTREAM_ETCD)
cache=$PWD/target/tools/kubernetes-$kubernetes
tools=$PWD/target/tools/node
programs=(etcd helm kubectl kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy)

update_package_lists() {
  [ -z "${updated:-}" ] || return 0
  command -v apt-get > /dev/null || die "this installs Debian's packages, and there is no apt-get"
  "${as_root[@]}" apt-get update -qq
  updated=yes
}

install_packages() {
  local pair missing=()
  # Each pair is a program, and the package that has it.
  for pair in curl:curl ip:iproute2 jq:jq nft:nftables openssl:openssl pgrep:procps podman:podman readelf:binutils; do
    command -v "${pair%:*}" > /dev/null || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  update_package_lists
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# These packages are unpacked rather than installed. Installing containerd would start a service on the machine, and
# remove Docker's own containerd where there is one. Installing busybox-static would replace busybox.
unpack_runtime() {
  [ ! -f "$tools/complete" ] || return 0
  update_package_lists
  local containerd package
  containerd=$(apt-cache madison containerd | awk '$3 ~ /^1\./ && !found++ { print $3 }')
  [ -n "$containerd" ] || die "apt offers no containerd 1.x, which config/containerd.toml is written for"
  rm -rf "$tools"
  mkdir -p "$tools"/{bin,busybox,packages}
  # apt's own unprivileged user may be unable to write to this folder, so the download runs as the caller.
  env --chdir "$tools/packages" apt-get download -qq -o APT::Sandbox::User="$(id -un)" \
    "containerd=$containerd" runc containernetworking-plugins busybox-static
  for package in "$tools"/packages/*.deb; do
    dpkg-deb --extract "$package" "$tools/packages"
  done
  # Distributions disagree about which of bin, sbin and usr/bin these belong in.
  find "$tools/packages" -type f -path '*bin/*' \( -name 'containerd*' -o -name ctr -o -name runc \) \
    -exec mv -t "$tools/bin" {} +
  find "$tools/packages" -type f -path '*bin/busybox' -exec mv -t "$tools/busybox" {} +
  mv "$tools/packages/usr/lib/cni" "$tools/cni"
  rm -rf "$tools/packages"
  touch "$tools/complete"
}

# This makes the same environment as the Rust tests do, so whichever runs first fetches it for both.
create_conda_environment() {
  [ ! -f "$cache/conda.complete" ] || return 0
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  echo "Fetching Kubernetes $kubernetes, etcd and Helm from conda-forge ..."
  rm -rf "$cache/conda"
  "$conda" create --yes --quiet --override-channels --channel conda-forge --prefix "$cache/conda" \
    "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" "etcd=$conda_etcd" "kubernetes-helm=$helm" &&
    touch "$cache/conda.complete"
}

# Without conda, a program comes from its makers, and must match the checksum that they publish beside it.
download() {
  local program=$1 partial=$cache/$1.partial arch url checksums='' listed digest
  local fetch=(curl --fail --silent --show-error --location --retry 3)
  arch=$(dpkg --print-architecture)
  case $program in
    etcd)
      url=https://github.com/etcd-io/etcd/releases/download/v$upstream_etcd/etcd-v$upstream_etcd-linux-$arch.tar.gz
      checksums=${url%/*}/SHA256SUMS
      ;;
    helm) url=https://get.helm.sh/helm-v$helm-linux-$arch.tar.gz ;;
    *) url=https://dl.k8s.io/release/v$kubernetes/bin/linux/$arch/$program ;;
  esac
  echo "Fetching $url ..."
  { listed=$("${fetch[@]}" "${checksums:-$url.sha256}") && "${fetch[@]}" --output "$partial" "$url"; } ||
    die "cannot download $url. With micromamba on the PATH, $program comes from conda-forge instead"
  digest=$(sha256sum < "$partial" | cut -d' ' -f1)
  grep -qxE "$digest( .*${url##*/})?" <<< "$listed" || die "$url does not match its checksum"
  if [[ $url == *.tar.gz ]]; then
    tar -xzOf "$partial" --wildcards "*/$program" > "$partial.unpacked"
    mv "$partial.unpacked" "$partial"
  fi
  chmod 0755 "$partial"
  mv "$partial" "$cache/$program"
}

link_kubernetes() {
  local program source=$cache/conda/bin
  create_conda_environment || source=$cache
  for program in "${programs[@]}"; do
    [ "$source" != "$cache" ] || [ -x "$cache/$program" ] || download "$program"
    [ -x "$source/$program" ] || die "$source has no $program"
    # The link is relative, because the node sees target/tools at another path.
    ln --symbolic --force --relative "$source/$program" "$tools/bin/$program"
  done
}

mkdir -p "$cache"
# The Rust tests take the same lock. Standard output is kept for the answer.
{
  flock 9
  install_packages 9>&-
  unpack_runtime
  link_kubernetes
} 9> "$cache/lock" >&2
echo "$tools"
