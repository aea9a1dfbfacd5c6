# shellcheck shell=bash
# This holds what the scripts outside the node share. Sourcing it moves to the repository's root.
# shellcheck disable=SC2034
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

# Debian leaves these folders off an ordinary user's PATH, and nft and ip are in them.
PATH=$PATH:/usr/sbin:/sbin
built_image=localhost/ringfence-node-test/ringfence:built
busybox_image=localhost/ringfence-node-test/busybox:built

die() {
  echo "tests/node: $*" >&2
  exit 2
}

[ "$(uname -s)" = Linux ] || die "a node needs Linux"
as_root=()
if [ "$(id -u)" != 0 ]; then
  command -v sudo > /dev/null || die "a node needs root, and sudo is not installed"
  as_root=(sudo)
fi
