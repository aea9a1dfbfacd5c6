# A value other than the default for each key that version 1 of the chart has, but for `config` and `service`.
image: {repository: localhost/ringfence, tag: 0.1.0, pullPolicy: Never}
imagePullSecrets: [{name: pull}]
replicas: 3
resources: {requests: {cpu: 50m}, limits: {memory: 512Mi}}
priorityClassName: platform
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity: {nodeAffinity: {}}
podAnnotations: {note: kept}
podLabels: {team: platform}
podSecurityContext: {runAsUser: null, runAsGroup: null}
logLevel: debug
hostNetwork: true
port: 9443
adminPort: 9090
webhook:
  failurePolicy: Fail
  timeoutSeconds: 7
  namespaceExpressions: [{key: fenced, operator: Exists}]
tls: {clientCaConfigMap: api-server-ca}
certManager: {enabled: true, issuerRef: {kind: ClusterIssuer, name: corporate}}
serviceMonitor: {enabled: true, interval: 10s, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
