apiVersion: v1
kind: Service
metadata:
  {{- include "ringfence.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "ExternalName" }}
  externalName: {{ required "an ExternalName Service needs service.externalName" .Values.service.externalName }}
  {{- else }}
  selector:
    {{- include "ringfence.selector" . | nindent 4 }}
  {{- end }}
  ports:
    - {name: webhook, port: {{ .Values.service.port }}, targetPort: webhook}
    - {name: admin, port: 8080, targetPort: admin}
