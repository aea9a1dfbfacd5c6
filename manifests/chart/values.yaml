# No image is published. Build one from the Containerfile, push it, and name it here.
image:
  repository: ringfence
  # The chart's appVersion, if empty.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Ringfence's configuration file: see docs/configuration.md. A change needs no restart.
config: {}

replicas: 2
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}
# If empty, the chart makes a PriorityClass just below the system's own.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# Set runAsUser and runAsGroup to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
logLevel: info

# For an API server that can't reach pod addresses, such as EKS with another CNI. Each replica then needs a node of
# its own, and a rollout stops one old pod first.
hostNetwork: false
# 0 means 10250, which GKE's private clusters allow, or 10261 on the host's network.
# On EKS Fargate 10250 is the kubelet's, so choose another there, such as 10260.
port: 0
# 0 means 8080, or 10262 on the host's network.
adminPort: 0

service:
  # ExternalName sends the API server to a Ringfence outside the cluster, as the tests do.
  type: ClusterIP
  externalName: ""
  port: 443

webhook:
  # Fail blocks writes while no replica answers. Owners with `selector: repair` always do.
  failurePolicy: Ignore
  timeoutSeconds: 3
  # Further matchExpressions for the namespaceSelector.
  namespaceExpressions: []

# Where the API server has MutatingAdmissionPolicy, one puts Ringfence's labels back even while Ringfence is down.
restorePolicy:
  enabled: true

# By default Ringfence makes and renews its own certificates.
tls:
  # A kubernetes.io/tls Secret of your own, and its CA in PEM.
  existingSecret: ""
  caBundle: ""
  # A ConfigMap whose ca.crt the API server's client certificate must be signed by.
  clientCaConfigMap: ""

certManager:
  enabled: false
  # If empty, the chart makes a CA of its own.
  issuerRef: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with a Grafana dashboard. The label is the one that Grafana's sidecar looks for.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
