# shellcheck shell=bash
# With `selector: repair`, the Service that would be denied is admitted, and reaches its own pods only.

install_ringfence --set-json 'config.owners=[{"group": "example.com", "kind": "Cache", "selector": "repair"}]'
use_namespace repair
run_caches alpha beta
for cache in alpha beta; do
  selector=$(create_service "$cache" -o 'jsonpath={.spec.selector}' 2>&1) || fail "the Service was refused: $selector"
  expect_to_reach "$cache's unscoped Service reaches $cache alone" "$cache" "$cache"
  expect_text "its selector has gained the owner label" "\"owner.ringfence/cache.example.com\":\"$cache\"" "$selector"
done
