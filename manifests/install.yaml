# Rendered from the chart by render.sh. Change the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: ringfence-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
value: 1000000000
description: Ringfence, which writes of workloads and Services wait on.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  # A replica that is not ready must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ringfence
      app.kubernetes.io/instance: "ringfence"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
data:
  config.yaml: |
    {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [""], resources: [namespaces, pods, replicationcontrollers, services], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: [apps.kruise.io], resources: [clonesets, statefulsets, daemonsets], verbs: [get, list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch]}
  - {apiGroups: [flagger.app], resources: [canaries], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch]}
  - {apiGroups: [monitoring.coreos.com], resources: [podmonitors, servicemonitors, prometheuses, prometheusagents], verbs: [get, list, watch]}
  - {apiGroups: [operator.victoriametrics.com], resources: [vmpodscrapes, vmservicescrapes], verbs: [get, list, watch]}
  - {apiGroups: [monitoring.googleapis.com], resources: [podmonitorings], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [cilium.io], resources: [ciliumnetworkpolicies], verbs: [get, list, watch]}
  - {apiGroups: [security.istio.io], resources: [authorizationpolicies, peerauthentications, requestauthentications], verbs: [get, list, watch]}
  # It reads its own Events, to count a repeat and to know after a hand-over which are there.
  - {apiGroups: [""], resources: [events], verbs: [get, list, create, patch]}
  # A server-side apply of a new Report needs create as well as patch.
  - {apiGroups: [openreports.io], resources: [reports], verbs: [list, create, patch, delete]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [ringfence]
    verbs: [get, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ringfence}
subjects:
  - {kind: ServiceAccount, name: ringfence, namespace: "ringfence-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
rules:
  # With resourceNames, create allows only a server-side apply of the one object that is named.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [ringfence], verbs: [get, create, update, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [ringfence-tls], verbs: [get, watch, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ringfence}
subjects:
  - {kind: ServiceAccount, name: ringfence, namespace: "ringfence-system"}
---
apiVersion: v1
kind: Service
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: admin, port: 8080, targetPort: admin}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "ringfence-system"
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: ringfence
      app.kubernetes.io/instance: "ringfence"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: ringfence
        app.kubernetes.io/name: ringfence
    spec:
      serviceAccountName: ringfence
      priorityClassName: ringfence
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ringfence
              app.kubernetes.io/instance: "ringfence"
      containers:
        - name: ringfence
          image: ringfence:0.2.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:10250
            - --admin-listen=:8080
            - --config=/etc/ringfence/config/config.yaml
            - --namespace=ringfence-system
            - --webhook-configuration=ringfence
            - --log-level=info
            - --tls-secret=ringfence-tls
            - --service=ringfence
          ports:
            - {name: webhook, containerPort: 10250}
            - {name: admin, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/ringfence/config, readOnly: true}
      volumes:
        - {name: config, configMap: {name: ringfence}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    # Without this, AKS rewrites every namespaceSelector, and Helm 4's next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
  # Apart from the updates, since any condition makes the API server convert the object for CEL.
  - name: workloads.admission.ringfence
    rules:
      - {operations: ["CREATE"], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], scope: Namespaced}
      - {operations: ["CREATE"], apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], scope: Namespaced}
      - {operations: ["CREATE"], apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets], scope: Namespaced}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        namespace: "ringfence-system"
        name: ringfence
        port: 443
        path: /mutate
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["ringfence-system","kube-system","kube-public","kube-node-lease"]}
        - {key: ringfence/mode, operator: NotIn, values: ["off"]}
  - name: updates.admission.ringfence
    rules:
      - {operations: ["UPDATE"], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], scope: Namespaced}
      - {operations: ["UPDATE"], apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], scope: Namespaced}
      - {operations: ["UPDATE"], apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets], scope: Namespaced}
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [services], scope: Namespaced}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        namespace: "ringfence-system"
        name: ringfence
        port: 443
        path: /mutate
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["ringfence-system","kube-system","kube-public","kube-node-lease"]}
        - {key: ringfence/mode, operator: NotIn, values: ["off"]}
    matchConditions:
      - name: changes-what-ringfence-keeps
        expression: |-
          oldObject == null ||
          ['inject', 'injected', 'keep', 'ttl-defaulted', 'shared'].exists(name,
            object.metadata.?annotations[?('ringfence/' + name)].orValue('') !=
            oldObject.metadata.?annotations[?('ringfence/' + name)].orValue('')) ||
          (object.metadata.?annotations[?'ringfence/ttl-defaulted'].hasValue() &&
            (object.metadata.?annotations[?'ringfence/keep'].orValue(object.metadata.?labels[?'ringfence/keep'].orValue('false')) != 'false' ||
              object.metadata.?annotations[?'ringfence/jobset-ttl'].hasValue() ||
              object.metadata.?labels[?'ringfence/jobset-ttl'].hasValue())) ||
          (request.kind.kind == 'Service'
            ? oldObject.metadata.?annotations[?'ringfence/injected'].hasValue() &&
              object.?spec.?selector.orValue({}) != oldObject.?spec.?selector.orValue({})
            : (object.metadata.?annotations[?'ringfence/inject'].orValue('') == 'true' &&
                !object.metadata.?annotations[?'ringfence/injected'].hasValue()) ||
              object.?spec.?template.?metadata.?labels.orValue({}) !=
                oldObject.?spec.?template.?metadata.?labels.orValue({}) ||
              object.?spec.?template.?spec.?topologySpreadConstraints.orValue([]) !=
                oldObject.?spec.?template.?spec.?topologySpreadConstraints.orValue([]) ||
              object.?spec.?jobTemplate.orValue({}) != oldObject.?spec.?jobTemplate.orValue({}) ||
              object.?spec.?replicatedJobs.orValue([]) != oldObject.?spec.?replicatedJobs.orValue([]) ||
              object.?spec.?ttlSecondsAfterFinished.orValue(-1) != oldObject.?spec.?ttlSecondsAfterFinished.orValue(-1)) ||
          (request.kind.kind != 'Service' &&
            (object.metadata.?annotations[?'ringfence/restored'].hasValue() ||
              object.metadata.?annotations[?'ringfence/ignore'] != oldObject.metadata.?annotations[?'ringfence/ignore'])) ||
          object.?spec.?template.?spec.?affinity.?podAntiAffinity.orValue({}) !=
            oldObject.?spec.?template.?spec.?affinity.?podAntiAffinity.orValue({}) ||
          (object.?spec.?template.?spec.?containers.orValue([]) +
            object.?spec.?template.?spec.?initContainers.orValue([]).filter(container, has(container.restartPolicy)))
            .map(container, container.?ports.orValue([])) !=
          (oldObject.?spec.?template.?spec.?containers.orValue([]) +
            oldObject.?spec.?template.?spec.?initContainers.orValue([]).filter(container, has(container.restartPolicy)))
            .map(container, container.?ports.orValue([]))
  - name: owned.admission.ringfence
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods, services], scope: Namespaced}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        namespace: "ringfence-system"
        name: ringfence
        port: 443
        path: /mutate
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["ringfence-system","kube-system","kube-public","kube-node-lease"]}
        - {key: ringfence/mode, operator: NotIn, values: ["off"]}
    matchConditions:
      - name: made-by-an-operator
        expression: |-
          has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(ref,
            (size(object.metadata.ownerReferences) == 1 || (has(ref.controller) && ref.controller)) &&
            [(ref.apiVersion.contains('/') ? ref.apiVersion.split('/')[0] : '') + '/' + ref.kind.lowerAscii()].exists(kind,
              request.kind.kind == 'Service' || !(kind in ['/node', '/replicationcontroller', 'apps/replicaset', 'apps/deployment',
                'apps/statefulset', 'apps/daemonset', 'batch/job', 'batch/cronjob', 'jobset.x-k8s.io/jobset'])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ringfence
  labels:
    app.kubernetes.io/name: ringfence
    app.kubernetes.io/instance: "ringfence"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    # Without this, AKS rewrites every namespaceSelector, and Helm 4's next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: services.admission.ringfence
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [services], scope: Namespaced}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: "ringfence-system"
        name: ringfence
        port: 443
        path: /validate
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["ringfence-system","kube-system","kube-public","kube-node-lease"]}
        - {key: ringfence/mode, operator: NotIn, values: ["off"]}
    matchConditions:
      - name: selector-is-new
        expression: |-
          object.?spec.?selector.orValue({}) != {} && (oldObject == null ||
            object.spec.selector != oldObject.?spec.?selector.orValue({}) ||
            object.metadata.?annotations[?'ringfence/ignore'] != oldObject.metadata.?annotations[?'ringfence/ignore'] ||
            object.spec.?ports.orValue([]).map(port, [port.?targetPort, port.?protocol]) !=
              oldObject.spec.?ports.orValue([]).map(port, [port.?targetPort, port.?protocol]) ||
            (oldObject.spec.type == 'ExternalName' && object.spec.type != 'ExternalName'))
  # By default these kinds are only warned about, and the scan finds what an outage lets through.
  - name: selectors.admission.ringfence
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [monitoring.coreos.com], apiVersions: [v1], resources: [podmonitors, servicemonitors], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [operator.victoriametrics.com], apiVersions: ["*"], resources: [vmpodscrapes, vmservicescrapes], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [monitoring.googleapis.com], apiVersions: ["*"], resources: [podmonitorings], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [keda.sh], apiVersions: ["*"], resources: [scaledobjects], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling.k8s.io], apiVersions: ["*"], resources: [verticalpodautoscalers], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [cilium.io], apiVersions: ["*"], resources: [ciliumnetworkpolicies], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [security.istio.io], apiVersions: ["*"], resources: [authorizationpolicies, peerauthentications, requestauthentications], scope: Namespaced}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: "ringfence-system"
        name: ringfence
        port: 443
        path: /validate
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["ringfence-system","kube-system","kube-public","kube-node-lease"]}
        - {key: ringfence/mode, operator: NotIn, values: ["off"]}
    matchConditions:
      - name: selects-something-new
        expression: |-
          oldObject == null
            ? request.kind.kind != 'NetworkPolicy' || object.?spec.?podSelector.orValue({}) != {} ||
              ['ingress', 'egress'].map(field, object.?spec[?field].orValue([]).filter(rule, rule != {})) != [[], []]
            : object.metadata.?annotations[?'ringfence/ignore'] != oldObject.metadata.?annotations[?'ringfence/ignore'] ||
              ['selector', 'podSelector', 'endpointSelector', 'namespaceSelector', 'minAvailable', 'maxUnavailable', 'policyTypes',
                'ingressDeny', 'egressDeny', 'scaleTargetRef', 'targetRef'].exists(field,
                object.?spec[?field] != oldObject.?spec[?field]) ||
              object.?specs != oldObject.?specs ||
              ['ingress', 'egress'].map(field, object.?spec[?field].orValue([]).filter(rule, rule != {})) !=
              ['ingress', 'egress'].map(field, oldObject.?spec[?field].orValue([]).filter(rule, rule != {})) ||
              (object.?spec.?endpoints.orValue([]) + object.?spec.?podMetricsEndpoints.orValue([])).map(endpoint,
                ['port', 'portNumber', 'targetPort', 'relabelings', 'relabelConfigs'].map(field, endpoint[?field])) !=
              (oldObject.?spec.?endpoints.orValue([]) + oldObject.?spec.?podMetricsEndpoints.orValue([])).map(endpoint,
                ['port', 'portNumber', 'targetPort', 'relabelings', 'relabelConfigs'].map(field, endpoint[?field])) ||
              (request.kind.group == 'monitoring.coreos.com' && oldObject.metadata.?labels.orValue({}).exists(key,
                !key.endsWith('chart') && !key.endsWith('version') && object.metadata.?labels[?key] != oldObject.metadata.labels[?key]))
