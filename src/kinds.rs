//! The table of the kinds that Ringfence reads.
//!
//! The rest of the code asks a kind for its [`Role`], and names a kind only for what is peculiar to it. The watches,
//! the index, the commands and the test of the chart's rights and rules all follow this table.

use std::fmt;

/// Declares [`Kind`], with a variant for each row.
macro_rules! kinds {
    ($($kind:ident => $row:expr,)*) => {
        /// A kind of Kubernetes object that Ringfence reads. Kinds sort in the order of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: [Self; [$(Self::$kind,)*].len()] = [$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind),)*
                }
            }

            fn row(self) -> &'static Row {
                match self {
                    $(Self::$kind => &const { $row },)*
                }
            }
        }
    };
}

// `check` creates a file's objects in this order, but for Jobs: what a workload could adopt comes before the workloads.
kinds! {
    Namespace => Row::new("", "v1", "namespaces", Role::Namespace),
    Pod => Row::new("", "v1", "pods", Role::Pod).also_called(&["po"]),
    // These are Pods too, but a watch of metadata can't tell them from the others, so they have one of their own.
    FinishedPod => Row::new("", "v1", "pods", Role::Pod).with_optional_rights(),
    ReplicaSet => Row::new("apps", "v1", "replicasets", workload(Runs::Replicas, TemplatesAt::Spec)),
    ReplicationController => Row::new("", "v1", "replicationcontrollers", workload(Runs::Replicas, TemplatesAt::Spec))
        .with_plain_selector()
        .with_optional_rights(),
    Deployment => Row::new("apps", "v1", "deployments", workload(Runs::Servers, TemplatesAt::Spec)),
    StatefulSet => Row::new("apps", "v1", "statefulsets", workload(Runs::Servers, TemplatesAt::Spec)),
    DaemonSet => Row::new("apps", "v1", "daemonsets", workload(Runs::Servers, TemplatesAt::Spec)),
    Job => Row::new("batch", "v1", "jobs", workload(Runs::Batch, TemplatesAt::Spec)),
    CronJob => Row::new("batch", "v1", "cronjobs", workload(Runs::Batch, TemplatesAt::JobTemplate)),
    JobSet => Row::new("jobset.x-k8s.io", "v1alpha2", "jobsets", workload(Runs::Batch, TemplatesAt::ReplicatedJobs))
        .defined_by_a_crd(),
    Service => Row::new("", "v1", "services", Role::Selecting(Purpose::Traffic))
        .also_called(&["svc"])
        .with_plain_selector(),
    PodDisruptionBudget => Row::new("policy", "v1", "poddisruptionbudgets", Role::Selecting(Purpose::Budget))
        .also_called(&["pdb"])
        .with_optional_rights(),
    NetworkPolicy => Row::new("networking.k8s.io", "v1", "networkpolicies", Role::Selecting(Purpose::Policy))
        .also_called(&["netpol"])
        .with_optional_rights(),
    PodMonitor => Row::new("monitoring.coreos.com", "v1", "podmonitors", Role::Selecting(Purpose::ScrapePods))
        .also_called(&["pmon"])
        .defined_by_a_crd()
        .with_optional_rights(),
    ServiceMonitor =>
        Row::new("monitoring.coreos.com", "v1", "servicemonitors", Role::Selecting(Purpose::ScrapeServices))
            .also_called(&["smon"])
            .defined_by_a_crd()
            .with_optional_rights(),
}

/// All that Ringfence knows about a kind.
struct Row {
    group: &'static str,
    version: &'static str,
    resource: &'static str,
    short_names: &'static [&'static str],
    role: Role,
    has_plain_selector: bool,
    is_custom: bool,
    has_optional_rights: bool,
}

/// What the objects of a kind are to Ringfence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It holds settings for the objects in it.
    Namespace,
    /// It can be selected.
    Pod,
    /// It makes pods from templates, which can be selected before there is any pod.
    Workload { runs: Runs, templates: TemplatesAt },
    /// It points at other objects with a selector, and that selector is judged.
    Selecting(Purpose),
}

/// What a selector is for. That decides which checks judge it, and what else is read from its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// `spec.selector` picks the pods that get traffic.
    Traffic,
    /// `spec.selector` picks the pods whose evictions are limited.
    Budget,
    /// `spec.podSelector` picks the pods whose connections are limited.
    Policy,
    /// `spec.selector` picks the pods to scrape, in the namespaces of `spec.namespaceSelector`.
    ScrapePods,
    /// The same, but it picks Services by their own labels.
    ScrapeServices,
}

/// What sort of pods a workload runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    /// Pods that serve until they are stopped.
    Servers,
    /// The same, but a parent may compare its own template with this one's, and replace the pods if they differ.
    Replicas,
    /// Pods that run to completion.
    Batch,
}

/// Where a workload keeps its pod templates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplatesAt {
    /// `spec.template`
    Spec,
    /// `spec.jobTemplate.spec.template`
    JobTemplate,
    /// `spec.replicatedJobs[*].template.spec.template`
    ReplicatedJobs,
}

const fn workload(runs: Runs, templates: TemplatesAt) -> Role {
    Role::Workload { runs, templates }
}

impl Row {
    const fn new(group: &'static str, version: &'static str, resource: &'static str, role: Role) -> Self {
        Self {
            group,
            version,
            resource,
            short_names: &[],
            role,
            has_plain_selector: false,
            is_custom: false,
            has_optional_rights: false,
        }
    }

    const fn also_called(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    const fn with_plain_selector(self) -> Self {
        Self { has_plain_selector: true, ..self }
    }

    const fn defined_by_a_crd(self) -> Self {
        Self { is_custom: true, ..self }
    }

    const fn with_optional_rights(self) -> Self {
        Self { has_optional_rights: true, ..self }
    }
}

impl Kind {
    /// The kind with this group and name. Some operators spell a kind in lower case in their owner references.
    pub fn find(group: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.group() == group && known.name().eq_ignore_ascii_case(kind))
    }

    /// The kind that a word such as `pdb`, `Service` or `podmonitors.monitoring.coreos.com` means to kubectl.
    pub fn from_word(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let (name, group) = word.split_once('.').map_or((&*word, None), |(name, group)| (name, Some(group)));
        Self::ALL.into_iter().filter(|kind| group.is_none_or(|group| group == kind.group())).find(|kind| {
            kind.name().eq_ignore_ascii_case(name) || kind.resource() == name || kind.row().short_names.contains(&name)
        })
    }

    pub fn group(self) -> &'static str {
        self.row().group
    }

    pub fn version(self) -> &'static str {
        self.row().version
    }

    pub fn api_version(self) -> String {
        api_version(self.group(), self.version())
    }

    /// Its name in URLs and RBAC rules.
    pub fn resource(self) -> &'static str {
        self.row().resource
    }

    pub fn role(self) -> Role {
        self.row().role
    }

    /// Whether its selector is a plain map of labels, with no `matchLabels` or `matchExpressions`.
    pub fn has_plain_selector(self) -> bool {
        self.row().has_plain_selector
    }

    /// Whether a CRD defines it, so that a cluster may lack it, gain it or lose it.
    pub fn is_custom(self) -> bool {
        self.row().is_custom
    }

    /// Whether Ringfence works without the right to read it. Roles that were written for version 0.1.0 lack that right.
    pub fn has_optional_rights(self) -> bool {
        self.row().has_optional_rights
    }

    pub fn is_selecting(self) -> bool {
        self.purpose().is_some()
    }

    /// What its selector is for, if it is a kind that selects.
    pub fn purpose(self) -> Option<Purpose> {
        match self.role() {
            Role::Selecting(purpose) => Some(purpose),
            Role::Namespace | Role::Pod | Role::Workload { .. } => None,
        }
    }

    pub fn is_workload(self) -> bool {
        self.runs().is_some()
    }

    pub fn is_long_running(self) -> bool {
        matches!(self.runs(), Some(Runs::Servers | Runs::Replicas))
    }

    pub fn is_batch(self) -> bool {
        self.runs() == Some(Runs::Batch)
    }

    /// Whether it is a ReplicaSet or the like: see [`Runs::Replicas`].
    pub fn is_replicator(self) -> bool {
        self.runs() == Some(Runs::Replicas)
    }

    fn runs(self) -> Option<Runs> {
        match self.role() {
            Role::Workload { runs, .. } => Some(runs),
            Role::Namespace | Role::Pod | Role::Selecting(_) => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// `apps/v1`, or just `v1` for the core group.
pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

/// The group and the version in an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
