# A CA and a serving certificate from cert-manager, for an installation that does not use the chart.
# With the chart, set certManager.enabled instead.
#
# Mount the Secret ringfence-serving, give its files to --tls-cert and --tls-key, and annotate both
# webhook configurations with cert-manager.io/inject-ca-from: ringfence-system/ringfence.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: ringfence-root, namespace: ringfence-system}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ringfence-ca, namespace: ringfence-system}
spec:
  isCA: true
  commonName: ringfence-ca
  duration: 87600h
  secretName: ringfence-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: ringfence-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: ringfence, namespace: ringfence-system}
spec:
  ca: {secretName: ringfence-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ringfence, namespace: ringfence-system}
spec:
  dnsNames: [ringfence.ringfence-system.svc]
  secretName: ringfence-serving
  privateKey: {algorithm: ECDSA}
  issuerRef: {name: ringfence}
