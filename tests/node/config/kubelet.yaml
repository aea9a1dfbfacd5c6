apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock

# The kubelet may not change the machine's cgroups or kernel settings, and must start whatever they are.
featureGates:
  KubeletInUserNamespace: true
  # Without cgroups of its own, the kubelet can panic in its code for resizing when a pod is deleted.
  InPlacePodVerticalScaling: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false

# A busy or full machine must not evict pods, or remove images that can't be pulled again.
evictionHard:
  memory.available: "0%"
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false

# Only this network can reach the kubelet, so the API server needs no certificate to read logs.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization:
  mode: AlwaysAllow

# No DNS server runs, but without an address for one the kubelet fills the Events with warnings.
clusterDNS: [10.99.128.10]
resolvConf: ""

# There may be no iptables, and the default folder for plugins is read-only.
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/kubelet/volume-plugins

# With the default, a changed ConfigMap takes a minute or more to reach a pod.
syncFrequency: 3s
