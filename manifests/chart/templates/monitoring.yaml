{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (dict "labels" (.Values.serviceMonitor.labels | default dict | deepCopy)) (include "ringfence.metadata" . | fromYaml) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "ringfence.selector" . | nindent 6 }}
  endpoints:
    # Without honorLabels, the namespace of a finding would become exported_namespace.
    - {port: admin, honorLabels: true, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (dict "labels" (.Values.prometheusRule.labels | default dict | deepCopy)) (include "ringfence.metadata" . | fromYaml) | toYaml | nindent 2 }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $own := dict "name" (printf "%s-dashboard" (include "ringfence.name" .)) "labels" (.Values.dashboard.labels | default dict | deepCopy) }}
  {{- merge $own (include "ringfence.metadata" . | fromYaml) | toYaml | nindent 2 }}
data:
  ringfence.json: |
    {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
