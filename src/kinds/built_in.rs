//! The rows of the table that need no configuration.

use super::{
    Kind,
    row::{Paths, Purpose, Role, Row, Runs, TemplatesAt},
};
use crate::labels::{ordinals, placeholders::UNKNOWN};

/// Gives each row its place in [`ROWS`], and a constant of [`Kind`] by which code can name it.
macro_rules! built_in {
    ($($kind:ident => $row:expr,)*) => {
        enum Position { $($kind,)* }

        pub static ROWS: &[Row] = &[$($row.unless_named(stringify!($kind)),)*];

        #[allow(non_upper_case_globals, dead_code, reason = "they read as an enum's variants, and few are named")]
        impl Kind {
            $(pub const $kind: Self = Self(Position::$kind as u16);)*
        }
    };
}

const fn workload(runs: Runs, templates: TemplatesAt) -> Role {
    Role::Workload { runs, templates }
}

/// Where a Deployment has them.
const AS_USUAL: Paths = Paths { templates: &["spec.template"], selector: Some("spec.selector"), ..Paths::NONE };
const WITH_REPLICAS: Paths = Paths { replicas: Some("spec.replicas"), ..AS_USUAL };
const SELECTOR_ALONE: Paths = Paths { selector: Some("spec.selector"), ..Paths::NONE };

// `check` creates a file's objects in this order, but for Jobs: what a workload could adopt comes before the workloads.
built_in! {
    Namespace => Row::new("", "v1", "namespaces", Role::Namespace),
    Pod => Row::new("", "v1", "pods", Role::Pod).also_called(&["po"]),
    // These are Pods too, but a watch of metadata can't tell them from the others, so they have one of their own.
    FinishedPod => Row::new("", "v1", "pods", Role::Pod),
    ReplicaSet => Row::new("apps", "v1", "replicasets", workload(Runs::Replicas, TemplatesAt::Spec))
        .also_called(&["rs"]),
    ReplicationController => Row::new("", "v1", "replicationcontrollers", workload(Runs::Replicas, TemplatesAt::Spec))
        .with_plain_selector(),
    Deployment => Row::new("apps", "v1", "deployments", workload(Runs::Servers, TemplatesAt::Spec))
        .also_called(&["deploy"]),
    StatefulSet => Row::new("apps", "v1", "statefulsets", workload(Runs::Servers, TemplatesAt::Spec))
        .also_called(&["sts"]),
    DaemonSet => Row::new("apps", "v1", "daemonsets", workload(Runs::Servers, TemplatesAt::Spec))
        .also_called(&["ds"]),
    Job => Row::new("batch", "v1", "jobs", workload(Runs::Batch, TemplatesAt::Spec)),
    CronJob => Row::new("batch", "v1", "cronjobs", workload(Runs::Batch, TemplatesAt::JobTemplate))
        .also_called(&["cj"]),
    JobSet => Row::new("jobset.x-k8s.io", "v1alpha2", "jobsets", workload(Runs::Batch, TemplatesAt::ReplicatedJobs))
        .defined_by_a_crd(),
    Rollout => Row::read_by_path("argoproj.io", "v1alpha1", "rollouts", Paths {
        further_labels: &[
            "spec.strategy.canary.stableMetadata.labels",
            "spec.strategy.canary.canaryMetadata.labels",
            "spec.strategy.blueGreen.activeMetadata.labels",
            "spec.strategy.blueGreen.previewMetadata.labels",
        ],
        reference: Some("spec.workloadRef"),
        services: &[
            "spec.strategy.blueGreen.activeService",
            "spec.strategy.blueGreen.previewService",
            "spec.strategy.canary.stableService",
            "spec.strategy.canary.canaryService",
            "spec.strategy.canary.pingPong.pingService",
            "spec.strategy.canary.pingPong.pongService",
        ],
        ..WITH_REPLICAS
    }),
    CloneSet => Row::read_by_path("apps.kruise.io", "v1alpha1", "clonesets", Paths {
        added_labels: &[
            ("apps.kruise.io/cloneset-instance-id", UNKNOWN),
            ("owner.ringfence/cloneset.apps.kruise.io", UNKNOWN),
        ],
        ..WITH_REPLICAS
    }),
    // Its ordinals may have gaps.
    KruiseStatefulSet => Row::read_by_path("apps.kruise.io", "v1beta1", "statefulsets", Paths {
        added_labels: &[
            (ordinals::POD_NAME, UNKNOWN),
            (ordinals::POD_INDEX, UNKNOWN),
            ("owner.ringfence/statefulset.apps.kruise.io", UNKNOWN),
        ],
        ..WITH_REPLICAS
    })
    .named("StatefulSet"),
    KruiseDaemonSet => Row::read_by_path("apps.kruise.io", "v1alpha1", "daemonsets", Paths {
        added_labels: &[("owner.ringfence/daemonset.apps.kruise.io", UNKNOWN)],
        ..AS_USUAL
    })
    .named("DaemonSet"),
    LeaderWorkerSet => Row::read_by_path("leaderworkerset.x-k8s.io", "v1", "leaderworkersets", Paths {
        templates: &["spec.leaderWorkerTemplate.workerTemplate", "spec.leaderWorkerTemplate.leaderTemplate"],
        added_labels: &[
            ("leaderworkerset.sigs.k8s.io/name", Paths::OWN_NAME),
            ("leaderworkerset.sigs.k8s.io/group-index", UNKNOWN),
            ("leaderworkerset.sigs.k8s.io/worker-index", UNKNOWN),
            ("leaderworkerset.sigs.k8s.io/group-key", UNKNOWN),
            (ordinals::POD_NAME, UNKNOWN),
            (ordinals::POD_INDEX, UNKNOWN),
            ("owner.ringfence/leaderworkerset.leaderworkerset.x-k8s.io", UNKNOWN),
        ],
        ..Paths::NONE
    }),
    Canary => Row::read_by_path("flagger.app", "v1beta1", "canaries", Paths {
        reference: Some("spec.targetRef"),
        ..Paths::NONE
    }),
    Service => Row::new("", "v1", "services", Role::Selecting(Purpose::Traffic))
        .also_called(&["svc"])
        .with_plain_selector(),
    PodDisruptionBudget => Row::new("policy", "v1", "poddisruptionbudgets", Role::Selecting(Purpose::Budget))
        .also_called(&["pdb"]),
    NetworkPolicy => Row::new("networking.k8s.io", "v1", "networkpolicies", Role::Selecting(Purpose::Policy))
        .also_called(&["netpol"]),
    PodMonitor => Row::new("monitoring.coreos.com", "v1", "podmonitors", Role::Selecting(Purpose::ScrapePods))
        .also_called(&["pmon"])
        .defined_by_a_crd(),
    ServiceMonitor =>
        Row::new("monitoring.coreos.com", "v1", "servicemonitors", Role::Selecting(Purpose::ScrapeServices))
            .also_called(&["smon"])
            .defined_by_a_crd(),
    VMPodScrape => Row::read_by_path("operator.victoriametrics.com", "v1beta1", "vmpodscrapes", SELECTOR_ALONE)
        .reviewed_as(Purpose::ScrapePods),
    VMServiceScrape => Row::read_by_path("operator.victoriametrics.com", "v1beta1", "vmservicescrapes", SELECTOR_ALONE)
        .reviewed_as(Purpose::ScrapeServices),
    PodMonitoring => Row::read_by_path("monitoring.googleapis.com", "v1", "podmonitorings", SELECTOR_ALONE)
        .reviewed_as(Purpose::ScrapePods),
    Prometheus => Row::read_by_path("monitoring.coreos.com", "v1", "prometheuses", Paths::NONE)
        .read_as(Purpose::Collect)
        .also_called(&["prom"]),
    PrometheusAgent => Row::read_by_path("monitoring.coreos.com", "v1alpha1", "prometheusagents", Paths::NONE)
        .read_as(Purpose::Collect)
        .also_called(&["promagent"]),
    HorizontalPodAutoscaler => Row::read_by_path("autoscaling", "v2", "horizontalpodautoscalers", Paths {
        reference: Some("spec.scaleTargetRef"),
        replicas: Some("spec.minReplicas"),
        ..Paths::NONE
    })
    .reviewed_as(Purpose::Scale)
    .part_of_kubernetes()
    .also_called(&["hpa"]),
    ScaledObject => Row::read_by_path("keda.sh", "v1alpha1", "scaledobjects", Paths {
        reference: Some("spec.scaleTargetRef"),
        replicas: Some("spec.minReplicaCount"),
        ..Paths::NONE
    })
    .reviewed_as(Purpose::Scale)
    .also_called(&["so"]),
    VerticalPodAutoscaler => Row::read_by_path("autoscaling.k8s.io", "v1", "verticalpodautoscalers", Paths {
        reference: Some("spec.targetRef"),
        ..Paths::NONE
    })
    .reviewed_as(Purpose::Scale)
    .also_called(&["vpa"]),
    CiliumNetworkPolicy => Row::read_by_path("cilium.io", "v2", "ciliumnetworkpolicies", Paths {
        selector: Some("spec.endpointSelector"),
        ..Paths::NONE
    })
    .reviewed_as(Purpose::Policy)
    .also_called(&["cnp", "ciliumnp"]),
    AuthorizationPolicy => Row::read_by_path("security.istio.io", "v1", "authorizationpolicies", SELECTOR_ALONE)
        .reviewed_as(Purpose::Policy)
        .also_called(&["ap"]),
    PeerAuthentication => Row::read_by_path("security.istio.io", "v1", "peerauthentications", SELECTOR_ALONE)
        .reviewed_as(Purpose::Policy)
        .also_called(&["pa"]),
    RequestAuthentication => Row::read_by_path("security.istio.io", "v1", "requestauthentications", SELECTOR_ALONE)
        .reviewed_as(Purpose::Policy)
        .also_called(&["ra"]),
}
