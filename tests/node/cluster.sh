# shellcheck shell=bash
# This starts the control plane and the node's programs, and prints their state after a failure.
# shellcheck disable=SC2154

config=/run/node/project/tests/node/config
export KUBECONFIG=/run/node/kubeconfig

# None of these programs should ever end. If one does, that is recorded, so that Ringfence is not blamed for it.
start() {
  { "$@" > "/run/node/logs/$1.log" 2>&1 || fail "$1 ended with status $?"; } &
}

# Every program acts as the administrator. Ringfence alone has just the rights that its chart gives it.
make_credentials() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" > /run/node/tokens.csv
  echo "Authorization: Bearer $token" > /run/node/authorization
  sed "s/TOKEN/$token/" "$config/kubeconfig.yaml" > "$KUBECONFIG"
  chmod 0600 "$KUBECONFIG"
  openssl genpkey -quiet -algorithm RSA -out /run/node/service-accounts.key
}

start_control_plane() {
  start etcd --data-dir /var/lib/etcd
  # The node's name is in no DNS, so `kubectl logs` must reach the kubelet by its address.
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir /run/node/certificates \
    --bind-address "$node_address" --advertise-address "$node_address" --service-cluster-ip-range 10.99.128.0/20 \
    --token-auth-file /run/node/tokens.csv --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file /run/node/service-accounts.key \
    --service-account-signing-key-file /run/node/service-accounts.key
  await "the API server to be ready" kubectl get --raw /readyz
  # At the default of 20 requests a second, the writer's Deployments would queue up ahead of Ringfence's own rollout.
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --kube-api-qps 1000 --kube-api-burst 1000 \
    --service-account-private-key-file /run/node/service-accounts.key \
    --root-ca-file /run/node/certificates/apiserver.crt
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

node_takes_pods() {
  kubectl get node node -o json |
    jq -e '(.spec.taints // []) == [] and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

start_node() {
  local archive
  start containerd --config "$config/containerd.toml"
  await "containerd to answer" ctr version
  for archive in /run/node/{busybox,ringfence}.tar; do
    ctr --namespace k8s.io images import --snapshotter native "$archive" > /dev/null
  done
  start kubelet --config "$config/kubelet.yaml" --kubeconfig "$KUBECONFIG" --hostname-override node \
    --node-ip "$node_address"
  await "the node to take pods" node_takes_pods
  start kube-proxy --config "$config/kube-proxy.yaml"
  await "kube-proxy to route the API server's cluster IP" \
    http --cacert /run/node/certificates/apiserver.crt --connect-to ::10.99.128.1: https://kubernetes.default.svc/readyz
}

start_cluster() {
  make_credentials
  start_control_plane
  start_node
  passed "$(kubectl get node node \
    -o jsonpath='a node runs kubelet {.status.nodeInfo.kubeletVersion} and {.status.nodeInfo.containerRuntimeVersion}')"
}

# The most telling logs come last, where a reader of CI's output looks first. Any of these commands may fail, since the
# cluster may be only half started.
print_logs() {
  trap - ERR
  set +e
  local log kubectl=(kubectl --request-timeout 10s)
  for log in /run/node/logs/*.log; do
    [ -f "$log" ] || continue
    echo "---- ${log##*/}"
    # A Go program's panic is explained where it begins, not where it ends.
    { grep -m 1 -A 24 '^panic: ' "$log" || tail -n 8 "$log"; } | cut -c -300
  done
  echo "---- events"
  "${kubectl[@]}" get events --all-namespaces --sort-by .lastTimestamp | tail -n 25 | cut -c -300
  echo "---- Ringfence"
  "${kubectl[@]}" -n "$system" logs --selector app.kubernetes.io/name=ringfence --prefix --tail 20 | cut -c -400
  echo "---- pods"
  "${kubectl[@]}" get pods --all-namespaces -o wide
  cat /run/node/failure 2> /dev/null
}
