//! One step of a fix, and its form in JSON.

use compact_str::CompactString;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::{
    decode::{Allowance, OpenPort, Peer, Target},
    kinds::{Kind, Role, TemplatesAt},
    labels::Selector,
    model::{Selecting, Workload},
    text::bracketed,
};

pub(super) const OWN_LABELS: &str = "metadata.labels";

/// A change to one object in the namespace of the finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: Kind,
    pub name: CompactString,
    /// The path of the map that it changes.
    pub field: String,
    pub change: Change,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Selector(SelectorChange),
    /// Adds labels to the pod template at this position, and waits until the workload's pods have them.
    Template {
        position: usize,
        labels: Vec<Label>,
        /// The template has them already, and only the wait is left.
        are_written: bool,
        /// The workload replaces no pod by itself.
        updates_on_delete: bool,
        /// No pod of the workload is Ready for a part of its rollout.
        is_down_meanwhile: bool,
    },
    /// Adds to the labels of a Pod, a Service or a monitor.
    OwnLabels(Vec<Label>),
    /// Gives the Service's port at this position another target.
    TargetPort(usize, Target),
    /// Has a monitor look in these namespaces.
    Namespaces(Vec<CompactString>),
    /// Changes the selector for pods of the policy's peer at this position.
    PeerPods(usize, SelectorChange),
    PeerNamespaces(usize, SelectorChange),
    /// Has a budget, which says this now, allow one eviction at a time.
    AllowOne(Allowance),
    /// Has the monitor's first endpoint scrape the port of this name.
    ScrapedPort(CompactString),
    /// Gives the policy's port at this position another name or number.
    OpenPort(usize, Target),
    /// Has an autoscaler scale this workload.
    Target(Kind, CompactString),
}

/// A change to the labels that a selector requires.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SelectorChange {
    pub add: Vec<Label>,
    /// New values for keys that it has.
    pub replace: Vec<Label>,
    pub remove: Vec<CompactString>,
}

/// A label to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub key: CompactString,
    pub value: CompactString,
    /// The part of the value that is a Helm release's name. A chart must write an expression there.
    pub release_name: Option<CompactString>,
}

impl Step {
    pub fn on(object: &Selecting, change: Change) -> Self {
        let field = match change {
            Change::TargetPort(position, _) => format!("spec.ports[{position}]"),
            Change::Namespaces(_) => "spec.namespaceSelector".into(),
            Change::Selector(_) => object.labels_field(),
            Change::PeerPods(position, _) => peer_field(object, position, Peer::field),
            Change::PeerNamespaces(position, _) => peer_field(object, position, Peer::namespaces_field),
            Change::OpenPort(position, _) => bracketed(
                &object.as_policy().and_then(|it| it.ports.get(position)).map(OpenPort::field).unwrap_or_default(),
            ),
            Change::AllowOne(_) => "spec".into(),
            Change::ScrapedPort(_) => format!("{}[0]", object.kind.endpoints_path().unwrap_or_default()),
            Change::Target(..) => object.kind.aim_path().unwrap_or_default().into(),
            Change::Template { .. } | Change::OwnLabels(_) => OWN_LABELS.into(),
        };
        Self { kind: object.kind, name: object.name.clone(), field, change }
    }

    pub fn adding_to_the_selector(object: &Selecting, label: Label) -> Self {
        Self::on(object, Change::Selector(SelectorChange { add: vec![label], ..SelectorChange::default() }))
    }

    pub fn on_template(workload: &Workload, position: usize, labels: Vec<Label>, are_written: bool) -> Self {
        let (updates_on_delete, is_down_meanwhile) = (workload.updates_on_delete, workload.is_down_during_a_rollout);
        let change = Change::Template { position, labels, are_written, updates_on_delete, is_down_meanwhile };
        let template = match workload.kind.role() {
            Role::Workload { templates: TemplatesAt::JobTemplate, .. } => "spec.jobTemplate.spec.template",
            Role::Workload { templates: TemplatesAt::ReplicatedJobs, .. } => {
                &format!("spec.replicatedJobs[{position}].template.spec.template")
            }
            _ => workload.kind.paths().and_then(|paths| paths.templates.get(position)).unwrap_or(&"spec.template"),
        };
        Self { kind: workload.kind, name: workload.name.clone(), field: format!("{template}.{OWN_LABELS}"), change }
    }
}

fn peer_field(object: &Selecting, position: usize, field: fn(&Peer) -> String) -> String {
    let peer = object.as_policy().and_then(|policy| policy.peers.get(position));
    bracketed(&peer.map(field).unwrap_or_default()) + ".matchLabels"
}

impl Change {
    pub fn of_a_selector(&self) -> Option<&SelectorChange> {
        match self {
            Self::Selector(change) | Self::PeerPods(_, change) | Self::PeerNamespaces(_, change) => Some(change),
            _ => None,
        }
    }

    /// The keys that it writes in the map at its step's field, with their values.
    pub(super) fn set(&self) -> Map<String, Value> {
        let entry = |label: &Label| (label.key.to_string(), Value::from(label.value.as_str()));
        let fields = match self {
            Self::Selector(change) | Self::PeerPods(_, change) | Self::PeerNamespaces(_, change) => {
                return change.add.iter().chain(&change.replace).map(entry).collect();
            }
            Self::Template { labels, .. } | Self::OwnLabels(labels) => return labels.iter().map(entry).collect(),
            Self::TargetPort(_, target) => vec![("targetPort", json!(target))],
            Self::Namespaces(names) => vec![("matchNames", json!(names))],
            Self::AllowOne(_) => vec![("maxUnavailable", json!(1))],
            Self::ScrapedPort(name) => vec![("port", json!(name))],
            Self::Target(kind, name) => {
                vec![("apiVersion", json!(kind.api_version())), ("kind", json!(kind.name())), ("name", json!(name))]
            }
            Self::OpenPort(_, target) => vec![("port", json!(target))],
        };
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    /// The keys that it takes out of that map.
    pub(super) fn removed(&self) -> Vec<&str> {
        match self {
            Self::AllowOne(Allowance::MinAvailable(_)) => vec!["minAvailable"],
            _ => {
                self.of_a_selector().into_iter().flat_map(|change| &change.remove).map(CompactString::as_str).collect()
            }
        }
    }
}

impl SelectorChange {
    pub fn applied_to(&self, selector: &Selector) -> Selector {
        let kept = selector.labels.iter().filter(|(key, _)| !self.remove.iter().any(|removed| removed == key));
        let labels = kept.chain(self.add.iter().chain(&self.replace).map(Label::pair)).collect();
        Selector::new(labels, selector.expressions())
    }
}

impl Label {
    /// One whose value is the same for every release.
    pub fn fixed(key: &str, value: &str) -> Self {
        Self { key: key.into(), value: value.into(), release_name: None }
    }

    pub fn pair(&self) -> (&str, &str) {
        (&self.key, &self.value)
    }
}

/// A step as JSON has it. `set` and `remove` are about the keys of the map at `field`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    kind: &'static str,
    name: &'a str,
    field: &'a str,
    #[serde(skip_serializing_if = "Map::is_empty")]
    set: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remove: Vec<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wait_for_rollout: bool,
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (set, remove) = (self.change.set(), self.change.removed());
        let wait_for_rollout = matches!(self.change, Change::Template { .. });
        Written { kind: self.kind.name(), name: &self.name, field: &self.field, set, remove, wait_for_rollout }
            .serialize(serializer)
    }
}
