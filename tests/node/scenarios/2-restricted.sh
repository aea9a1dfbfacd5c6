# shellcheck shell=bash
# With the chart's defaults, the pods run in a namespace that enforces the `restricted` Pod Security level.
# shellcheck disable=SC2154

install_ringfence
refusal=$(fails_with 'violates PodSecurity "restricted' kubectl -n "$system" run plain --image none --dry-run=server) ||
  fail "the namespace does not enforce the restricted level: $refusal"
passed "the namespace refuses an ordinary pod"
expect_equal "both replicas are ready in it, and have not restarted" $'true 0\ntrue 0' \
  "$(ringfence_pods '.status.containerStatuses[] | "\(.ready) \(.restartCount)"')"

# The kernel is asked too, to show that the binary really works under what the manifest asks for.
confinement() {
  local pid
  for pid in $(pgrep --exact ringfence); do
    awk '/^(Uid|CapBnd|NoNewPrivs|Seccomp):/ { printf "%s%s ", $1, $2 }' "/proc/$pid/status"
    awk '$5 == "/" { print "Root:" substr($6, 1, 2) }' "/proc/$pid/mountinfo"
  done
}
expect_equal "they run as 65532, with no capabilities, a seccomp filter and a read-only root" \
  "Uid:65532 CapBnd:0000000000000000 NoNewPrivs:1 Seccomp:2 Root:ro" "$(confinement | sort -u)"
