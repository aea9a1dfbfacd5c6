//! What one row of the table says about a kind.

use super::Kind;

/// All that Ringfence knows about a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub name: &'static str,
    pub group: &'static str,
    /// For a custom kind, the cluster may serve another.
    pub version: &'static str,
    pub resource: &'static str,
    pub short_names: &'static [&'static str],
    pub role: Role,
    pub has_plain_selector: bool,
    pub is_custom: bool,
    /// It gets no patch, and costs no call.
    pub is_only_read: bool,
    /// A kind that has these is decoded by them, and not in one pass.
    pub paths: Option<Paths>,
}

/// Where the objects of a kind keep what rules read. Each path has dots between its field names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paths {
    /// The pod templates. Any but the first may be missing.
    pub templates: &'static [&'static str],
    pub selector: Option<&'static str>,
    /// Maps of labels, each of which some pods of the first template get besides.
    pub further_labels: &'static [&'static str],
    /// The keys and values that the kind's controller gives every pod.
    pub added_labels: &'static [(&'static str, &'static str)],
    /// The `apiVersion`, `kind` and `name` of the workload that it scales, copies, or takes its template from.
    pub reference: Option<&'static str>,
    /// The names of the Services whose selectors its controller keeps to its own pods.
    pub services: &'static [&'static str],
    /// How many pods it wants, or for an autoscaler how many at least.
    pub replicas: Option<&'static str>,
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
    /// The selector picks the pods whose connections are limited. A configured kind's selector is judged so too.
    Policy,
    /// `spec.selector` picks the pods to scrape, in the namespaces of `spec.namespaceSelector`.
    ScrapePods,
    /// The same, but it picks Services by their own labels.
    ScrapeServices,
    /// It names a workload, and goes by that workload's selector.
    Scale,
    /// It is a Prometheus, which picks monitors by their own labels.
    Collect,
}

impl Purpose {
    /// Whether objects of this kind are what it selects, or make that.
    pub fn selects(self, kind: Kind) -> bool {
        if self == Self::ScrapeServices { kind == Kind::Service } else { kind == Kind::Pod || kind.is_workload() }
    }

    pub fn is_scraping(self) -> bool {
        matches!(self, Self::ScrapePods | Self::ScrapeServices)
    }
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
    /// Wherever its row's [`Paths`] say.
    Paths,
}

impl Paths {
    pub const NONE: Self = Self {
        templates: &[],
        selector: None,
        further_labels: &[],
        added_labels: &[],
        reference: None,
        services: &[],
        replicas: None,
    };
    /// Stands for the object's name in `added_labels`.
    pub const OWN_NAME: &str = "<name>";
}

impl Row {
    pub const fn new(group: &'static str, version: &'static str, resource: &'static str, role: Role) -> Self {
        Self {
            name: "",
            group,
            version,
            resource,
            short_names: &[],
            role,
            has_plain_selector: false,
            is_custom: false,
            is_only_read: false,
            paths: None,
        }
    }

    /// It is a workload, unless it has a selector and nothing else.
    pub const fn read_by_path(
        group: &'static str,
        version: &'static str,
        resource: &'static str,
        paths: Paths,
    ) -> Self {
        let role = if paths.templates.is_empty() && paths.reference.is_none() {
            Role::Selecting(Purpose::Policy)
        } else {
            Role::Workload { runs: Runs::Servers, templates: TemplatesAt::Paths }
        };
        Self { paths: Some(paths), is_only_read: true, ..Self::new(group, version, resource, role).defined_by_a_crd() }
    }

    /// For a kind that is read by path, selects, and whose writes the webhook judges.
    pub(super) const fn reviewed_as(self, purpose: Purpose) -> Self {
        Self { role: Role::Selecting(purpose), is_only_read: false, ..self }
    }

    pub(super) const fn read_as(self, purpose: Purpose) -> Self {
        Self { role: Role::Selecting(purpose), ..self }
    }

    pub(super) const fn part_of_kubernetes(self) -> Self {
        Self { is_custom: false, ..self }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(super) const fn unless_named(self, name: &'static str) -> Self {
        if self.name.is_empty() { self.named(name) } else { self }
    }

    pub(super) const fn also_called(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    pub(super) const fn with_plain_selector(self) -> Self {
        Self { has_plain_selector: true, ..self }
    }

    pub(super) const fn defined_by_a_crd(self) -> Self {
        Self { is_custom: true, ..self }
    }
}
