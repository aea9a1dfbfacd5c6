//! The table of the kinds that Ringfence reads: the [`built_in`] rows, and then the [`configured`] ones.
//!
//! The rest of the code asks a kind for its [`Role`], and names a kind only for what is peculiar to it. The watches,
//! the index, the commands and the test of the chart's rights and rules all follow this table.

mod built_in;
mod configured;
mod row;

use std::fmt;

use self::row::{Row, Runs};
pub use self::{
    configured::{ConfiguredKind, put_in_force},
    row::{Paths, Purpose, Role, TemplatesAt},
};

/// A kind of Kubernetes object that Ringfence reads. Kinds sort in the order of the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind(u16);

impl Kind {
    /// Every kind that is in the table now. A configured row takes the place of a built-in one for its kind.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let configured = configured::in_force();
        let is_replaced = |kind: &Self| configured.iter().any(|other| other.is(kind.group(), kind.name()));
        Vec::from_iter(Self::built_in().filter(|kind| !is_replaced(kind)).chain(configured.iter().copied())).into_iter()
    }

    /// The kind with this group and name. Some operators spell a kind in lower case in their owner references.
    pub fn find(group: &str, name: &str) -> Option<Self> {
        let is_it = |kind: &Self| kind.is(group, name);
        let configured = group.contains('.').then(configured::in_force);
        configured.and_then(|kinds| kinds.iter().copied().find(is_it)).or_else(|| Self::built_in().find(is_it))
    }

    fn built_in() -> impl Iterator<Item = Self> {
        (0..built_in::ROWS.len() as u16).map(Self)
    }

    /// The name comes first, since its length alone rules out most rows.
    fn is(self, group: &str, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name) && self.group() == group
    }

    /// The kind that a word such as `pdb`, `Service` or `podmonitors.monitoring.coreos.com` means to kubectl.
    pub fn from_word(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let (name, group) = word.split_once('.').map_or((&*word, None), |(name, group)| (name, Some(group)));
        Self::all().filter(|kind| group.is_none_or(|group| group == kind.group())).find(|kind| {
            kind.name().eq_ignore_ascii_case(name) || kind.resource() == name || kind.row().short_names.contains(&name)
        })
    }

    /// Its place among all the kinds that this process has known.
    pub fn number(self) -> usize {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its name, and its group too if an earlier kind has that name.
    pub fn unique_name(self) -> String {
        let is_taken = Self::all().any(|other| other < self && other.name() == self.name());
        if is_taken { format!("{}.{}", self.name(), self.group()) } else { self.name().into() }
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

    pub fn paths(self) -> Option<&'static Paths> {
        self.row().paths.as_ref()
    }

    /// Whether it gets no patch and costs no call.
    pub fn is_only_read(self) -> bool {
        self.row().is_only_read
    }

    pub fn is_read_by_path(self) -> bool {
        self.paths().is_some()
    }

    /// Whether its row is from the configuration, so that nothing is known of its schema.
    pub fn is_configured(self) -> bool {
        self.number() >= built_in::ROWS.len()
    }

    /// Whether Ringfence labels its templates. A ReplicaSet's must stay equal to its Deployment's.
    pub fn is_labelled(self) -> bool {
        self.is_workload() && !self.is_replicator() && !self.is_only_read()
    }

    pub fn may_make_replica_sets(self) -> bool {
        self == Self::Deployment || (self.is_workload() && self.is_only_read())
    }

    /// Where its objects have the selector that they are judged by, or that picks a workload's own pods.
    pub fn selector_path(self) -> Option<&'static str> {
        match (self.paths(), self.purpose()) {
            (Some(paths), _) => paths.selector,
            (None, Some(Purpose::Policy)) => Some("spec.podSelector"),
            (None, _) => Some("spec.selector"),
        }
    }

    /// Where its objects say what they are for: in a selector, or in an autoscaler's reference.
    pub fn aim_path(self) -> Option<&'static str> {
        if self.purpose() == Some(Purpose::Scale) { self.paths()?.reference } else { self.selector_path() }
    }

    /// Where a monitor lists the ports that it scrapes.
    pub fn endpoints_path(self) -> Option<&'static str> {
        let has_a_long_name = self.purpose() == Some(Purpose::ScrapePods) && self != Self::PodMonitoring;
        self.purpose()?.is_scraping().then_some(if has_a_long_name {
            "spec.podMetricsEndpoints"
        } else {
            "spec.endpoints"
        })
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

    fn row(self) -> &'static Row {
        built_in::ROWS.get(self.number()).unwrap_or_else(|| configured::row(self))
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

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.unique_name())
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
