# shellcheck shell=bash
# This is a client that keeps writing in the background, and never retries. Each round creates a Deployment, which the
# mutating webhook must label, and a Service, which the validating webhook must warn about. So a write counts as good
# only if its response shows that Ringfence saw it.
# shellcheck disable=SC2154

writes=/run/node/writes

# Usage: write FILE API_PATH RESOURCE PROOF
# curl is used because kubectl retries some errors, and starts too slowly to keep the writes close together.
write() {
  local response body
  body=$(< "tests/node/workloads/$1")
  if response=$(http --include --cacert /run/node/certificates/apiserver.crt --header @/run/node/authorization \
    --header 'Content-Type: application/yaml' --data-binary "${body//NUMBER/${EPOCHREALTIME/./}}" \
    "https://$node_address:6443/$2/namespaces/$namespace/$3" 2>&1) && [[ $response == *"$4"* ]]; then
    echo good
  else
    echo "bad: $(date +%T.%3N) $3: $(tr -s '\r\n ' ' ' <<< "${response#*$'\r\n\r\n'}")"
  fi
}

write_both() {
  trap - ERR
  write written-deployment.yaml apis/apps/v1 deployments owner.ringfence/deployment.apps
  write written-service.yaml api/v1 services invalid-setting
}

start_writer() {
  : > "$writes"
  touch /run/node/writing
  while [ -e /run/node/writing ]; do write_both >> "$writes"; done &
  writer=$!
}

stop_writer() {
  rm /run/node/writing
  wait "$writer"
}

count_writes() {
  wc -l < "$writes"
}

has_written() {
  (($(count_writes) >= $1))
}

# Usage: expect_no_failed_write DURING COMMAND...
# The writer must be seen at work before and after the command, so that it covers all of it.
expect_no_failed_write() {
  start_writer
  await "the first writes" has_written 10
  "${@:2}"
  await "the last writes" has_written $(($(count_writes) + 10))
  stop_writer
  expect_equal "none of $(count_writes) writes fails or misses Ringfence during $1" "" \
    "$(grep -vx -m 5 good "$writes" || true)"
}
