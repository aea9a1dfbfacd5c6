# shellcheck shell=bash
# An unscoped Service sends requests to the wrong instance. Ringfence denies it, and its advice mends it.
# shellcheck disable=SC2154

uninstall_ringfence
use_namespace denial
run_caches alpha beta
create_service alpha > /dev/null
expect_to_reach "without Ringfence, alpha's Service also reaches beta" alpha alpha beta
kubectl -n "$namespace" delete service alpha > /dev/null

install_ringfence
for cache in alpha beta; do
  denial=$(fails_with "denied the request" create_service "$cache") || fail "$cache's Service was not denied: $denial"
  expect_equal "Ringfence denies $cache's Service, which is not stored" "" \
    "$(kubectl -n "$namespace" get service "$cache" --ignore-not-found -o name)"

  # The line is taken from the denial as a user would copy it. The selector is the last thing in the manifest.
  # shellcheck disable=SC2016
  advice=$(sed -n 's/.*Add `\([^`]*\)` to spec\.selector.*/\1/p' <<< "$denial")
  [ -n "$advice" ] || fail "the denial gives no line to add: $denial"
  printf '%s\n    %s\n' "$(manifest cache-service.yaml "$cache")" "$advice" |
    kubectl -n "$namespace" create --warnings-as-errors -f - > /dev/null
  expect_to_reach "with the advised '$advice', it reaches $cache alone" "$cache" "$cache"
done
