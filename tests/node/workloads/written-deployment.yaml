# With no replicas, hundreds of these cost the node nothing. Ringfence labels only a workload that has a name, so
# writer.sh fills one in.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: written-NUMBER
spec:
  replicas: 0
  paused: true
  selector:
    matchLabels: {app: written-NUMBER}
  template:
    metadata:
      labels: {app: written-NUMBER}
    spec:
      containers:
        - {name: none, image: none}
