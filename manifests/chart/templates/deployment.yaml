{{- $name := include "ringfence.name" . }}
{{- $secret := include "ringfence.mountedSecret" . }}
{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "ringfence.clusterMetadata" . | nindent 2 }}
value: 1000000000
description: Ringfence, which writes of workloads and Services wait on.
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ringfence.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    {{- if .Values.hostNetwork }}
    # A new pod can't share a node's ports with an old one. Unless an old pod may stop first, a rollout with no node to
    # spare never ends.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "ringfence.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ringfence.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | default $name }}
      terminationGracePeriodSeconds: 30
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "ringfence.selector" . | nindent 14 }}
      containers:
        - name: ringfence
          {{- with .Values.image }}
          image: {{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - serve
            - --listen=:{{ include "ringfence.port" . }}
            - --admin-listen=:{{ include "ringfence.adminPort" . }}
            - --config=/etc/ringfence/config/config.yaml
            - --namespace={{ .Release.Namespace }}
            - --webhook-configuration={{ $name }}
            - --log-level={{ .Values.logLevel }}
            {{- if $secret }}
            - --tls-cert=/etc/ringfence/tls/tls.crt
            - --tls-key=/etc/ringfence/tls/tls.key
            {{- else }}
            - --tls-secret={{ $name }}-tls
            - --service={{ $name }}
            {{- end }}
            {{- if .Values.tls.clientCaConfigMap }}
            - --client-ca=/etc/ringfence/client-ca/ca.crt
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ include "ringfence.port" . }}}
            - {name: admin, containerPort: {{ include "ringfence.adminPort" . }}}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/ringfence/config, readOnly: true}
            {{- if $secret }}
            - {name: tls, mountPath: /etc/ringfence/tls, readOnly: true}
            {{- end }}
            {{- if .Values.tls.clientCaConfigMap }}
            - {name: client-ca, mountPath: /etc/ringfence/client-ca, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- with $secret }}
        - {name: tls, secret: {secretName: {{ . }}}}
        {{- end }}
        {{- with .Values.tls.clientCaConfigMap }}
        - {name: client-ca, configMap: {name: {{ . }}}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ringfence.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A replica that is not ready must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ringfence.selector" . | nindent 6 }}
