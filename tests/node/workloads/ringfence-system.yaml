apiVersion: v1
kind: Namespace
metadata:
  name: ringfence-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
