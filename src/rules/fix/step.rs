//! One step of a fix, and its form in JSON.

use compact_str::CompactString;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{
    decode::Target,
    kinds::{Kind, Role, TemplatesAt},
    labels::Selector,
    model::{Selecting, Workload},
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
    },
    /// Adds to the labels of a Pod or a Service.
    OwnLabels(Vec<Label>),
    /// Gives the Service's port at this position another target.
    TargetPort(usize, Target),
    /// Has a monitor look in these namespaces.
    Namespaces(Vec<CompactString>),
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
            Change::Template { .. } | Change::OwnLabels(_) => OWN_LABELS.into(),
        };
        Self { kind: object.kind, name: object.name.clone(), field, change }
    }

    pub fn adding_to_the_selector(object: &Selecting, label: Label) -> Self {
        Self::on(object, Change::Selector(SelectorChange { add: vec![label], ..SelectorChange::default() }))
    }

    pub fn on_template(workload: &Workload, position: usize, labels: Vec<Label>, are_written: bool) -> Self {
        let change = Change::Template { position, labels, are_written, updates_on_delete: workload.updates_on_delete };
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

impl Change {
    pub(super) fn labels_mut(&mut self) -> Vec<&mut Label> {
        match self {
            Self::Selector(change) => change.add.iter_mut().chain(&mut change.replace).collect(),
            Self::Template { labels, .. } | Self::OwnLabels(labels) => labels.iter_mut().collect(),
            Self::TargetPort(..) | Self::Namespaces(_) => Vec::new(),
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
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    remove: &'a [CompactString],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wait_for_rollout: bool,
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = |label: &Label| (label.key.to_string(), Value::from(label.value.as_str()));
        let set = match &self.change {
            Change::Selector(change) => change.add.iter().chain(&change.replace).map(entry).collect(),
            Change::Template { labels, .. } | Change::OwnLabels(labels) => labels.iter().map(entry).collect(),
            Change::TargetPort(_, target) => Map::from_iter([("targetPort".into(), serde_json::json!(target))]),
            Change::Namespaces(names) => Map::from_iter([("matchNames".into(), serde_json::json!(names))]),
        };
        let remove = if let Change::Selector(change) = &self.change { &change.remove[..] } else { &[] };
        let wait_for_rollout = matches!(self.change, Change::Template { .. });
        Written { kind: self.kind.name(), name: &self.name, field: &self.field, set, remove, wait_for_rollout }
            .serialize(serializer)
    }
}
