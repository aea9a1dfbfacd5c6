# Built-in `owners` entries. A user's entry wins, key by key.
# The behaviour of each operator was read from its source by a model, not observed in a cluster.
owners:
  - group: spark.apache.org
    kind: SparkCluster
    propagate: [spark.operator/name]
    reason: The operator watches pods by a label that it puts on the StatefulSet only.

  # Owners that install other people's manifests, whose selectors can't know the owner's name.
  - group: operators.coreos.com
    kind: ClusterServiceVersion
    selector: warn
    reason: OLM installs the Services in an operator's bundle.
  - group: work.open-cluster-management.io
    kind: AppliedManifestWork
    selector: warn
    reason: Open Cluster Management delivers manifests from a hub.
  - group: argoproj.io
    kind: Workflow
    selector: warn
    reason: A workflow's resource steps create any manifest.
  - group: operator.tekton.dev
    kind: TektonInstallerSet
    selector: warn
    inject: false
    reason: It installs release manifests, and hashes each live spec against the one that it wants.

  - group: flagger.app
    kind: Canary
    selector: allow
    reason: Flagger makes each selector from its target's, which need not have the Canary's name.

  # One governing Service serves every instance in a namespace, and is created with one owner.
  - group: monitoring.coreos.com
    kind: Prometheus
    selector: warn
    reason: All instances share prometheus-operated.
  - group: monitoring.coreos.com
    kind: Alertmanager
    selector: warn
    reason: All instances share alertmanager-operated.
  - group: monitoring.coreos.com
    kind: PrometheusAgent
    selector: warn
    reason: All instances share prometheus-agent-operated.
  - group: monitoring.coreos.com
    kind: ThanosRuler
    selector: warn
    reason: All instances share thanos-ruler-operated.
  - group: coherence.oracle.com
    kind: Coherence
    selector: warn
    reason: Resources that name the same cluster join it, and each one's discovery Service takes every member.

  # Operators that write away a template label that is not theirs.
  - group: triggers.tekton.dev
    kind: EventListener
    inject: false
    reason: Tekton Triggers overwrites a Deployment that differs from its own.
  - group: slinky.slurm.net
    kind: Controller
    inject: false
    reason: Slinky replaces the pod template on any difference.
  - group: feast.dev
    kind: FeatureStore
    inject: false
    reason: Feast replaces the Deployment's spec on each pass.
  - group: llamastack.io
    kind: LlamaStackDistribution
    inject: false
    reason: Llama Stack overwrites the spec on any difference.
  - group: acid.zalan.do
    kind: postgresql
    inject: false
    reason: Zalando's operator replaces a StatefulSet whose template labels differ.
  - group: dragonflydb.io
    kind: Dragonfly
    inject: false
    reason: Dragonfly compares whole specs and patches the template back.
  - group: solr.apache.org
    kind: SolrCloud
    inject: false
    reason: Solr wants a template to have exactly its own labels.
  - group: zookeeper.pravega.io
    kind: ZookeeperCluster
    inject: false
    reason: Pravega overwrites the template on each pass.
  - group: minio.min.io
    kind: Tenant
    inject: false
    reason: MinIO overwrites the template of a pool whose spec differs.
  - group: databases.spotahome.com
    kind: RedisFailover
    inject: false
    reason: Spotahome sends its own whole object on each pass.
  - group: rabbitmq.com
    kind: RabbitmqCluster
    inject: false
    reason: RabbitMQ rebuilds the template on each pass.
  - group: k8s.mariadb.com
    kind: MariaDB
    inject: false
    reason: MariaDB replaces the template with its own.
  - group: planetscale.com
    kind: VitessCell
    inject: false
    reason: Vitess clears the template's labels before it sets its own.
  - group: mongodbcommunity.mongodb.com
    kind: MongoDBCommunity
    inject: false
    reason: MongoDB replaces the template's labels on each pass.
  - group: druid.gardener.cloud
    kind: Etcd
    inject: false
    reason: etcd-druid rebuilds the template's labels at each reconcile.
  - group: infinispan.org
    kind: Infinispan
    inject: false
    reason: Infinispan compares the template's labels exactly.
  - group: broker.amq.io
    kind: ActiveMQArtemis
    inject: false
    reason: Artemis replaces the template's labels, then sees a difference.
  - group: mysql.presslabs.org
    kind: MysqlCluster
    inject: false
    reason: Bitpoke replaces the template's labels on each pass.
  - group: grafana.integreatly.org
    kind: Grafana
    inject: false
    reason: Grafana replaces the Deployment's spec on each pass.
  - group: tempo.grafana.com
    kind: TempoStack
    inject: false
    reason: Tempo's merge drops labels that it did not set.
  - group: jaegertracing.io
    kind: Jaeger
    inject: false
    reason: Jaeger replaces the spec of every Deployment on each pass.
  - group: fluentbit.fluent.io
    kind: FluentBit
    inject: false
    reason: The Fluent operator resets the template's labels.
  - group: datadoghq.com
    kind: DatadogAgent
    inject: false
    reason: Datadog hashes a DaemonSet's live template labels, and updates on a difference.
  - group: datadoghq.com
    kind: DatadogAgentInternal
    inject: false
    reason: The same operator, whose newer releases put this kind in between.
  - group: gateway-operator.konghq.com
    kind: DataPlane
    inject: false
    reason: Kong compares the whole template.
  - group: argoproj.io
    kind: ArgoCD
    inject: false
    reason: The Argo CD operator keeps only a few foreign labels.
  - group: kamaji.clastix.io
    kind: TenantControlPlane
    inject: false
    reason: Kamaji replaces the template's labels on each pass.
  - group: policies.kubewarden.io
    kind: PolicyServer
    inject: false
    reason: Kubewarden replaces the Deployment's spec on each pass.
  - podLabels: {application: spilo}
    inject: false
    reason: Zalando's operator again, which by default sets no owner reference.
  - podLabels: {app.kubernetes.io/managed-by: contour-gateway-provisioner}
    inject: false
    reason: Contour's provisioner compares whole specs, and sets no owner reference.
  - podLabels: {tailscale.com/managed: "true"}
    inject: false
    reason: Tailscale replaces the StatefulSet's spec on each pass, and sets no owner reference.
  - group: gateway.networking.k8s.io
    kind: Gateway
    podLabels: {app.kubernetes.io/managed-by: "*-nginx"}
    inject: false
    reason: NGINX Gateway Fabric replaces the Deployment's spec. Other Gateway controllers don't.
