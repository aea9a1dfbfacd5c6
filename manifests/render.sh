#!/bin/sh
# Prints install.yaml: the chart with its default values, and a Namespace for it.
#   manifests/render.sh > manifests/install.yaml
set -eu
chart="$(dirname "$0")/chart"
cat <<'END'
# Rendered from the chart by render.sh. Change the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: ringfence-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
END
rendered=$("${HELM:-helm}" template ringfence "$chart" --namespace ringfence-system)
printf '%s\n' "$rendered" | grep -v -e '^$' -e '^# Source:' -e 'helm.sh/chart:' -e 'app.kubernetes.io/managed-by:'
