# shellcheck shell=bash
# This stands in for an operator with a common fault. It gives each Cache two pods, and a Service whose selector fits
# the pods of every Cache. The functions work in the namespace $namespace, which use_namespace sets.
# shellcheck disable=SC2154

# With four pods behind a Service, the chance that this many connections miss two of them is one in 2^60.
connections=60

define_caches() {
  kubectl create -f tests/node/workloads/cache-definition.yaml > /dev/null
  await "the kind Cache to be served" kubectl get caches
}

use_namespace() {
  namespace=$(kubectl create -f - -o 'jsonpath={.metadata.name}' \
    <<< "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"metadata\": {\"generateName\": \"$1-\"}}")
}

# Usage: manifest FILE CACHE
manifest() {
  local uid
  uid=$(kubectl -n "$namespace" get cache "$2" -o 'jsonpath={.metadata.uid}')
  sed "s/CACHE_NAME/$2/; s/CACHE_UID/$uid/" "tests/node/workloads/$1"
}

create_cache() {
  kubectl -n "$namespace" create -f - > /dev/null \
    <<< "{\"apiVersion\": \"example.com/v1\", \"kind\": \"Cache\", \"metadata\": {\"name\": \"$1\"}}"
}

# Usage: run_caches CACHE...
run_caches() {
  local cache
  for cache; do
    create_cache "$cache"
    manifest cache-pods.yaml "$cache" | kubectl -n "$namespace" create -f - > /dev/null
  done
  for cache; do
    await "the pods of $cache" kubectl -n "$namespace" rollout status "deployment/$cache" --timeout 5s
  done
}

# Usage: create_service CACHE [KUBECTL_FLAG...]
create_service() {
  manifest cache-service.yaml "$1" | kubectl -n "$namespace" create -f - "${@:2}"
}

# Usage: pods_of CACHE...
pods_of() {
  local IFS=,
  kubectl -n "$namespace" get pods --selector "cache in ($*)" -o json | jq -r '.items[].metadata.name' | sort
}

# This opens connections to a cluster IP, and prints for each the name of the pod that answered.
ask() {
  http --fail-early --header 'Connection: close' "http://$1/?[1-$connections]"
}

all_answer() {
  local answers
  answers=$(ask "$1") && ! grep -vxF "$answers" <<< "$2"
}

# Usage: expect_to_reach CLAIM SERVICE CACHE...
# The Service must reach every pod of those Caches, and no other pod.
expect_to_reach() {
  local claim=$1 address expected answers
  address=$(kubectl -n "$namespace" get service "$2" -o 'jsonpath={.spec.clusterIP}')
  expected=$(pods_of "${@:3}")
  await "the Service $2 to reach the pods of ${*:3}" all_answer "$address" "$expected"
  answers=$(ask "$address")
  claim+=" ($(grep -c "^$2-" <<< "$answers" || true) of $connections connections reached its own pods)"
  expect_equal "$claim" "$expected" "$(sort -u <<< "$answers")"
}
