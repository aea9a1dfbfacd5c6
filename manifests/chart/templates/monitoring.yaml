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
    - {port: admin, interval: {{ .Values.serviceMonitor.interval }}}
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
