# shellcheck shell=bash
# These are the assertions. The first that fails ends the run, since the cluster's state is then unknown.

# This is far more than any step needs, because it is spent only on a failure.
patience=90

passed() {
  echo "ok: $*"
}

# The message is also kept, to be repeated below the logs.
fail() {
  echo "FAILED: $*" | tee -a /run/node/failure >&2
  exit 1
}

# Usage: expect_equal CLAIM EXPECTED ACTUAL
expect_equal() {
  [ "$2" = "$3" ] || fail "$1"$'\n'"expected: $2"$'\n'"   found: $3"
  passed "$1"
}

# Usage: expect_text CLAIM PART TEXT
expect_text() {
  [[ $3 == *"$2"* ]] || fail "$1"$'\n'"expected to find: $2"$'\n'"in: $3"
  passed "$1"
}

# Usage: fails_with TEXT COMMAND...
# This succeeds only if the command fails for the reason given, so that a broken test can't pass for a refusal.
fails_with() {
  local output status=0
  output=$("${@:2}" 2>&1) || status=$?
  echo "$output"
  [[ $status != 0 && $output == *"$1"* ]]
}

# Usage: await WHAT COMMAND...
# Bash ignores `set -e` in a condition, so a function that is awaited must join its steps with && or return.
await() {
  local deadline=$((SECONDS + patience)) output
  until output=$(trap - ERR && "${@:2}" 2>&1); do
    ((SECONDS < deadline)) || fail "waited $patience s for $1. The last attempt said: $output"
    # There is no point in waiting once one of the cluster's programs has failed.
    [ ! -e /run/node/failure ] || exit 1
    sleep 0.25
  done
}

# curl is kept from reading a .curlrc, and an address that nothing routes yet costs only a short wait.
http() {
  curl --disable --silent --show-error --fail-with-body --connect-timeout 3 --max-time 20 "$@"
}
