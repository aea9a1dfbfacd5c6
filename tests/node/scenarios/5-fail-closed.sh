# shellcheck shell=bash
# Under `failurePolicy: Fail`, any call that is lost fails a write. A rolling restart and a new CA must lose none.
# shellcheck disable=SC2154

both_writes_fail() {
  local results
  results=$(write_both)
  echo "$results"
  [ "$(grep -c 'failed calling webhook' <<< "$results")" = 2 ]
}

save_ca() {
  local encoded
  encoded=$(kubectl -n "$system" get secret ringfence-tls -o 'jsonpath={.data.ca\.crt}') &&
    base64 --decode <<< "$encoded" > "$1"
}

# Usage: shake_hands POD_ADDRESS CA_FILE
shake_hands() {
  openssl s_client -brief -connect "$1:10250" -CAfile "$2" -verify_return_error \
    -verify_hostname "ringfence.$system.svc" < /dev/null
}

replace_ca() {
  local address
  save_ca "$TMPDIR/old.crt"
  for address in $(ringfence_pods .status.podIP); do
    await "the replica at $address to serve under the first CA" shake_hands "$address" "$TMPDIR/old.crt"
  done
  kubectl -n "$system" delete secret ringfence-tls --wait=false > /dev/null
  for address in $(ringfence_pods .status.podIP); do
    await "the replica at $address to leave the old CA" \
      fails_with "certificate verify failed" shake_hands "$address" "$TMPDIR/old.crt"
    save_ca "$TMPDIR/new.crt"
    await "the replica at $address to serve under the new CA" shake_hands "$address" "$TMPDIR/new.crt"
  done
  passed "after the Secret is deleted, both replicas serve under a new CA"
  # The API server keeps its connections open, and would not see the new certificate until they close.
  restart_ringfence
}

install_ringfence --set webhook.failurePolicy=Fail
use_namespace fail-closed

# This comes first, to show that the policy is in force and that the writer notices a lost call.
kubectl -n "$system" scale deployment/ringfence --replicas 0 > /dev/null
await "Ringfence's pods to go" has_no_pods
await "both kinds of write to fail" both_writes_fail
passed "with no replica, both of the writer's writes fail"
kubectl -n "$system" scale deployment/ringfence --replicas 2 > /dev/null
await_ringfence

expect_no_failed_write "a rolling restart" restart_ringfence
expect_no_failed_write "a change of CA and a restart" replace_ca
