# shellcheck shell=bash
# This installs Ringfence from its chart, and looks at its pods.
# shellcheck disable=SC2154

system=ringfence-system

# Usage: ringfence_pods JQ_FILTER
ringfence_pods() {
  kubectl -n "$system" get pods --selector app.kubernetes.io/name=ringfence -o json | jq -r ".items[] | $1"
}

# `kubectl rollout status` returns while old pods are still shutting down, and this does not.
rollout_is_over() {
  local replicas states
  kubectl -n "$system" rollout status deployment/ringfence --timeout 2s &&
    replicas=$(kubectl -n "$system" get deployment ringfence -o 'jsonpath={.spec.replicas}') &&
    states=$(ringfence_pods '.status.phase') &&
    [ "$(wc -w <<< "$states")" = "$replicas" ]
}

# By default a webhook that can't be reached is passed over in silence, so only its effect shows that it is called.
webhook_answers() {
  local stored
  stored=$(kubectl -n default create deployment probe --image none --dry-run=server -o json) &&
    [[ $stored == *owner.ringfence/* ]]
}

await_ringfence() {
  await "Ringfence's rollout to end" rollout_is_over
  await "the API server to reach Ringfence" webhook_answers
}

stored_config() {
  kubectl -n "$system" get configmap ringfence --ignore-not-found -o 'jsonpath={.data}'
}

# Usage: config_reloads POD_ADDRESS
config_reloads() {
  http "http://$1:8080/metrics" |
    awk '/^ringfence_reloads_total/ && /what="config"/ { sum += $2 } END { print sum + 0 }'
}

has_reloaded() {
  local count
  count=$(config_reloads "$1") && ((count > $2))
}

# Usage: install_ringfence [HELM_FLAG...]
# This installs or upgrades to the chart's defaults, with only the image and the given flags set. It returns once every
# replica acts on those values, so a scenario does not depend on which one ran before it.
install_ringfence() {
  local -A reloads=()
  local address config_before
  config_before=$(stored_config)
  for address in $(ringfence_pods .status.podIP); do
    reloads[$address]=$(config_reloads "$address")
  done
  kubectl apply -f tests/node/workloads/ringfence-system.yaml > /dev/null
  [[ $* != *hostNetwork=true* ]] ||
    kubectl label namespace "$system" --overwrite pod-security.kubernetes.io/enforce=privileged > /dev/null
  helm upgrade --install ringfence manifests/chart --namespace "$system" --reset-values \
    --set image.repository="${image%:*}" --set-string image.tag="${image##*:}" "$@" > /dev/null
  await_ringfence
  [ "$(stored_config)" != "$config_before" ] || return 0
  for address in "${!reloads[@]}"; do
    await "the replica at $address to read the new configuration" has_reloaded "$address" "${reloads[$address]}"
  done
}

has_no_pods() {
  local pods
  pods=$(ringfence_pods .metadata.name) && [ -z "$pods" ]
}

uninstall_ringfence() {
  helm uninstall ringfence --namespace "$system" --ignore-not-found > /dev/null
  await "Ringfence's pods to go" has_no_pods
}

# This also checks that every pod was replaced, or a restart that did nothing would pass.
restart_ringfence() {
  local before after
  before=$(ringfence_pods .metadata.uid)
  kubectl -n "$system" rollout restart deployment/ringfence > /dev/null
  await_ringfence
  after=$(ringfence_pods .metadata.uid)
  expect_equal "a rolling restart replaces every pod" "" "$(grep -xF "$before" <<< "$after" || true)"
}
