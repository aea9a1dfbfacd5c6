# shellcheck shell=bash
# On the host's network a new pod needs the ports that the old one holds, so a rollout must stop the old one first.
# shellcheck disable=SC2154

uninstall_ringfence
install_ringfence --set hostNetwork=true --set replicas=1
expect_equal "the API server reaches one replica at the node's own address" "$node_address" \
  "$(ringfence_pods .status.podIP)"
restart_ringfence

second_replica_waits() {
  local reasons
  reasons=$(ringfence_pods '.status.conditions[]? | select(.reason == "Unschedulable") | .message') &&
    [[ $reasons == *"free ports"* ]]
}

# The ports are declared, so the scheduler holds a second replica back instead of letting it crash on a port in use.
kubectl -n "$system" scale deployment/ringfence --replicas 2 > /dev/null
await "a second replica to be held back for its ports" second_replica_waits
webhook_answers || fail "the first replica no longer answers"
passed "a second replica waits for another node, while the first answers"

uninstall_ringfence
