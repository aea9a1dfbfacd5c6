//! The kinds that Ringfence reads.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Namespace,
    Pod,
    ReplicaSet,
    ReplicationController,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    JobSet,
    Service,
}

impl Kind {
    pub const ALL: [Self; 11] = [
        Self::Namespace,
        Self::Pod,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::Job,
        Self::CronJob,
        Self::JobSet,
        Self::Service,
    ];

    /// Some operators spell a kind in lower case in their owner references.
    pub fn find(group: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.group() == group && known.name().eq_ignore_ascii_case(kind))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespace => "Namespace",
            Self::Pod => "Pod",
            Self::ReplicaSet => "ReplicaSet",
            Self::ReplicationController => "ReplicationController",
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::Job => "Job",
            Self::CronJob => "CronJob",
            Self::JobSet => "JobSet",
            Self::Service => "Service",
        }
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Namespace | Self::Pod | Self::ReplicationController | Self::Service => "",
            Self::ReplicaSet | Self::Deployment | Self::StatefulSet | Self::DaemonSet => "apps",
            Self::Job | Self::CronJob => "batch",
            Self::JobSet => "jobset.x-k8s.io",
        }
    }

    pub fn api_version(self) -> String {
        match self.group() {
            "" => "v1".into(),
            group => format!("{group}/{}", if self == Self::JobSet { "v1alpha2" } else { "v1" }),
        }
    }

    /// The resource's name in URLs and RBAC rules.
    pub fn plural(self) -> String {
        format!("{}s", self.name().to_ascii_lowercase())
    }

    /// Whether it has a pod template.
    pub fn is_workload(self) -> bool {
        self.is_long_running() || self.is_batch()
    }

    pub fn is_long_running(self) -> bool {
        self.is_replicator() || matches!(self, Self::Deployment | Self::StatefulSet | Self::DaemonSet)
    }

    pub fn is_batch(self) -> bool {
        matches!(self, Self::Job | Self::CronJob | Self::JobSet)
    }

    /// Whether a parent may compare its template with this one's, and replace the pods if they differ.
    pub fn is_replicator(self) -> bool {
        matches!(self, Self::ReplicaSet | Self::ReplicationController)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
