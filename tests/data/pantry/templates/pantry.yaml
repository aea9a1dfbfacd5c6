apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-pantry
  labels: {helm.sh/chart: pantry-1.0.0}
spec:
  selector: {{ merge (dict "app" "pantry") .Values.selector | toJson }}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-pantry
  labels: {helm.sh/chart: pantry-1.0.0}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 3}
  selector:
    matchLabels: {app: pantry}
  template:
    metadata:
      labels: {{ merge (dict "app" "pantry") .Values.podLabels | toJson }}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: "example.invalid/main:1"}]
