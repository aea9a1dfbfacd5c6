# shellcheck shell=bash
# A changed ConfigMap takes effect in the pods that are running.

processes() {
  ringfence_pods '.status.containerStatuses[].containerID'
}

install_ringfence
use_namespace config
create_cache alpha
denial=$(fails_with "denied the request" create_service alpha) || fail "the Service was not denied: $denial"
passed "in the default mode, an unscoped Service is denied"

before=$(processes)
install_ringfence --set config.mode=warn
answer=$(create_service alpha 2>&1) || fail "the Service is still refused in warn mode: $answer"
expect_text "after a change to warn mode, it is admitted with a warning" unscoped-selector "$answer"
expect_equal "the same containers are still running" "$before" "$(processes)"
