# shellcheck shell=bash
# Removal, as docs/operating.md gives it, leaves nothing of Ringfence's, and writes go on working.
# shellcheck disable=SC2154

# This looks at every kind that the cluster has, so that it also finds what a later chart adds. Events are history, and
# expire by themselves.
objects() {
  local kinds
  kinds=$(kubectl api-resources --verbs list -o name | grep -vE '^(events|componentstatuses)' | paste -sd,)
  kubectl get "$kinds" --all-namespaces -o json 2> /dev/null | jq -r --arg system "$system" '
    .items[]
    | select(.metadata.namespace == $system or (.metadata.name | contains("ringfence")))
    | "\(.kind)/\(.metadata.name)"' | sort | xargs
}

only_these_are_left() {
  local left
  left=$(objects) && echo "$left" && [ "$left" = "$1" ]
}

# Failing closed is the hard case, since a registration that stayed would block every write.
install_ringfence --set webhook.failurePolicy=Fail
use_namespace uninstall
run_caches alpha
await "a replica to take the Lease" kubectl -n "$system" get lease ringfence

# The namespace is the user's, and Kubernetes puts the ConfigMap and the ServiceAccount in every namespace.
uninstall_ringfence
await "all but the Secret and the Lease to go" only_these_are_left \
  "ConfigMap/kube-root-ca.crt Lease/ringfence Namespace/$system Secret/ringfence-tls ServiceAccount/default"
passed "helm uninstall leaves only the Secret and the Lease"
kubectl -n "$system" delete secret/ringfence-tls lease/ringfence > /dev/null
expect_equal "once those are deleted, only the empty namespace is left" \
  "ConfigMap/kube-root-ca.crt Namespace/$system ServiceAccount/default" "$(objects)"

expect_text "the labels that it added stay" owner.ringfence/cache.example.com \
  "$(kubectl -n "$namespace" get deployment alpha -o 'jsonpath={.spec.template.metadata.labels}')"
run_caches beta
create_service beta > /dev/null
expect_to_reach "writes work, and an unscoped Service leaks again" beta alpha beta
