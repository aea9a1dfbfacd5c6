#!/usr/bin/env bash
# Starts the cluster and runs the scenarios. isolate.sh calls this inside the node's namespaces.
set -Eeuo pipefail
shopt -s inherit_errexit
# Anywhere else, this would mount over the machine's own folders.
[ $$ = 1 ] || { echo "$0: run tests/node/run.sh instead" >&2 && exit 2; }
tools=$1 archive=$2 image=$3
shift 3
# shellcheck source=tests/node/checks.sh
. tests/node/checks.sh
# shellcheck source=tests/node/machine.sh
. tests/node/machine.sh
# shellcheck source=tests/node/cluster.sh
. tests/node/cluster.sh
# shellcheck source=tests/node/ringfence.sh
. tests/node/ringfence.sh
# shellcheck source=tests/node/caches.sh
. tests/node/caches.sh
# shellcheck source=tests/node/writer.sh
. tests/node/writer.sh

trap '[ -e /run/node/failure ] || fail "${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND"' ERR
trap '[ $? = 0 ] || print_logs >&2' EXIT

echo "== cluster"
prepare_files "$tools" "$archive"
protect_host
prepare_network
start_cluster
define_caches

for scenario; do
  echo "== $(basename "$scenario" .sh | cut -d- -f2-) (at $SECONDS s)"
  # A subshell keeps one scenario's variables and functions from the next.
  # shellcheck disable=SC1090
  (. "$scenario")
  # A failure in the background, or while an argument was worked out, ends only its own subshell.
  [ ! -e /run/node/failure ] || exit 1
done
echo "Every scenario passed, in $SECONDS s."
