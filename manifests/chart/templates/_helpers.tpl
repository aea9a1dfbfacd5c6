{{- define "ringfence.name" -}}
{{- $name := contains "ringfence" .Release.Name | ternary .Release.Name (printf "%s-ringfence" .Release.Name) -}}
{{- $name | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{- define "ringfence.selector" -}}
app.kubernetes.io/name: ringfence
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "ringfence.labels" -}}
{{ include "ringfence.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "ringfence.clusterMetadata" -}}
name: {{ include "ringfence.name" . }}
labels:
  {{- include "ringfence.labels" . | nindent 2 }}
{{- end -}}

{{- define "ringfence.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "ringfence.clusterMetadata" . }}
{{- end -}}

{{- define "ringfence.port" -}}
{{- if and .Values.hostNetwork (eq (int .Values.port) 10250) -}}
{{- fail "with hostNetwork, port 10250 is the kubelet's: choose another" -}}
{{- end -}}
{{- .Values.port | int | default (ternary 10261 10250 .Values.hostNetwork) -}}
{{- end -}}

{{- define "ringfence.adminPort" -}}
{{- .Values.adminPort | int | default (ternary 10262 8080 .Values.hostNetwork) -}}
{{- end -}}

{{/* The Secret to mount. Empty when Ringfence keeps its own. */}}
{{- define "ringfence.mountedSecret" -}}
{{- if and .Values.certManager.enabled .Values.tls.existingSecret -}}
{{- fail "set certManager.enabled or tls.existingSecret, not both" -}}
{{- else if ne (empty .Values.tls.existingSecret) (empty .Values.tls.caBundle) -}}
{{- fail "tls.existingSecret and tls.caBundle go together" -}}
{{- else if .Values.certManager.enabled -}}
{{- include "ringfence.name" . }}-serving
{{- else -}}
{{- .Values.tls.existingSecret -}}
{{- end -}}
{{- end -}}

{{/* The version in which the API server has MutatingAdmissionPolicy. Empty if it has none, or the policy is off. */}}
{{- define "ringfence.policyApiVersion" -}}
{{- if not (dig "enabled" true (.Values.restorePolicy | default dict)) -}}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1beta1
{{- end -}}
{{- end -}}
