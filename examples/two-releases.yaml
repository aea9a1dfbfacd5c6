# Two Helm releases of one chart, whose Service selects on the app alone. Each Service reaches the pods of both.
# Try `ringfence check examples/two-releases.yaml`, then add `release: blue` and `release: green` to their selectors.
apiVersion: v1
kind: Service
metadata:
  name: blue-shop
  labels: {chart: shop-1.0.0, heritage: Helm, release: blue}
spec:
  selector: {app: shop}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blue-shop
  labels: {chart: shop-1.0.0, heritage: Helm, release: blue}
spec:
  selector:
    matchLabels: {app: shop, release: blue}
  template:
    metadata:
      labels: {app: shop, release: blue}
    spec:
      containers: [{name: shop, image: "shop:1.0.0"}]
---
apiVersion: v1
kind: Service
metadata:
  name: green-shop
  labels: {chart: shop-1.0.0, heritage: Helm, release: green}
spec:
  selector: {app: shop}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: green-shop
  labels: {chart: shop-1.0.0, heritage: Helm, release: green}
spec:
  selector:
    matchLabels: {app: shop, release: green}
  template:
    metadata:
      labels: {app: shop, release: green}
    spec:
      containers: [{name: shop, image: "shop:1.0.0"}]
