{{- if .Values.service }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-wiki
  labels: {helm.sh/chart: wiki-1.0.0, app.kubernetes.io/instance: {{ .Release.Name }}}
spec:
  selector: {app: wiki}
  ports: [{port: 80}]
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-wiki
  labels: {helm.sh/chart: wiki-1.0.0, app.kubernetes.io/instance: {{ .Release.Name }}}
spec:
  selector:
    matchLabels: {app: wiki, release: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: wiki, release: {{ .Release.Name }}}
    spec:
      containers: [{name: main, image: "example.invalid/main:1"}]
