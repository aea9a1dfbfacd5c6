apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection:
  kubeconfig: /run/node/kubeconfig
hostnameOverride: node
mode: nftables
clusterCIDR: 10.99.1.0/24

# These zeros tell kube-proxy to leave alone what a user namespace may not change.
oomScoreAdj: 0
conntrack:
  maxPerCore: 0
  tcpEstablishedTimeout: 0s
  tcpCloseWaitTimeout: 0s
