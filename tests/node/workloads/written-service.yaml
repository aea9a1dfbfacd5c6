# The annotation is invalid on purpose, since the warning about it proves that Ringfence was called. A headless Service
# gives kube-proxy no work.
apiVersion: v1
kind: Service
metadata:
  name: written-NUMBER
  annotations:
    ringfence/ignore: no-such-rule
spec:
  clusterIP: None
  selector: {app: written-NUMBER}
