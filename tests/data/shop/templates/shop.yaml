{{- define "metadata" -}}
metadata:
  name: {{ .root.Release.Name }}-shop{{ .ending }}
  labels: {app: shop, release: {{ .root.Release.Name }}, chart: shop-1.0.0}
{{- end -}}
{{- $all := printf "app: shop, release: %s" .Release.Name }}
apiVersion: apps/v1
kind: Deployment
{{ include "metadata" (dict "root" . "ending" "") }}
spec:
  selector:
    matchLabels: { {{ $all }}, component: web }
  template:
    metadata:
      labels: { {{ $all }}, component: web }
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { {{ $all }}, component: worker }
      containers:
        - {name: web, image: "example.invalid/shop:1", ports: [{name: http, containerPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
{{ include "metadata" (dict "root" . "ending" "-worker") }}
spec:
  selector:
    matchLabels: { {{ $all }}, component: worker }
  template:
    metadata:
      labels: { {{ $all }}, component: worker }
    spec:
      containers:
        - {name: worker, image: "example.invalid/shop:1"}
---
apiVersion: batch/v1
kind: Job
{{ include "metadata" (dict "root" . "ending" "-migrate") }}
spec:
  template:
    metadata:
      labels: { {{ $all }}, component: migrate }
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: "example.invalid/shop:1"}
---
# The named port keeps the worker and the Job out.
apiVersion: v1
kind: Service
{{ include "metadata" (dict "root" . "ending" "") }}
spec:
  selector: { {{ $all }} }
  ports: [{name: http, port: 80, targetPort: http}]
---
# It is named after the web pods, but is for the worker's.
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "metadata" (dict "root" . "ending" "-pdb") }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { {{ $all }}, component: worker }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "metadata" (dict "root" . "ending" "") }}
spec:
  selector:
    matchLabels: { {{ $all }} }
  endpoints: [{port: http}]
