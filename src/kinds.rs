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

// `check` creates a file's objects in this order: what a workload could adopt comes before the workloads, and what
// selects comes last.
kinds! {
    Namespace => Row::new("", "v1", "namespaces", Role::Namespace),
    Pod => Row::new("", "v1", "pods", Role::Pod),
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
    Service => Row::new("", "v1", "services", Role::Selecting).with_plain_selector(),
}

/// All that Ringfence knows about a kind.
struct Row {
    group: &'static str,
    version: &'static str,
    resource: &'static str,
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
    Selecting,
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
        Self { group, version, resource, role, has_plain_selector: false, is_custom: false, has_optional_rights: false }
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
        matches!(self.role(), Role::Selecting)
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
            Role::Namespace | Role::Pod | Role::Selecting => None,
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
