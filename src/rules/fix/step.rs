//! One step of a fix, and its form in JSON.

use compact_str::CompactString;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::{
    decode::{Allowance, FieldPath, PortRef},
    kinds::{Kind, Role, TemplatesAt},
    labels::Selector,
    model::{SelectorObject, Workload},
    selection::MatchSet,
};

pub(super) const OWN_LABELS: &str = "metadata.labels";

/// A change to one object in the namespace of the finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: Kind,
    pub name: CompactString,
    /// The path of the map that it changes.
    pub field: FieldPath,
    pub change: Operation,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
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
    TargetPort(usize, PortRef),
    /// Has a monitor look in these namespaces.
    Namespaces(Vec<CompactString>),
    /// Has a budget, which says this now, allow one eviction at a time.
    AllowOne(Allowance),
    /// Has the monitor's first endpoint scrape the port of this name.
    ScrapedPort(CompactString),
    /// Gives a policy's port another name or number.
    OpenPort(PortRef),
    /// Has an autoscaler scale this workload.
    ScaleTarget(Kind, CompactString),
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
    pub fn on(object: &SelectorObject, field: impl Into<FieldPath>, change: Operation) -> Self {
        Self { kind: object.kind, name: object.name.clone(), field: field.into(), change }
    }

    pub fn on_selector(selection: &MatchSet<'_>, change: SelectorChange) -> Self {
        Self::on(selection.subject, selection.field.labels_path(), Operation::Selector(change))
    }

    pub fn adding_to_the_selector(selection: &MatchSet<'_>, label: Label) -> Self {
        Self::on_selector(selection, SelectorChange { add: vec![label], ..SelectorChange::default() })
    }

    pub fn on_target_port(service: &SelectorObject, position: usize, target: PortRef) -> Self {
        Self::on(service, format!("spec.ports[{position}]"), Operation::TargetPort(position, target))
    }

    pub fn on_template(workload: &Workload, position: usize, labels: Vec<Label>, are_written: bool) -> Self {
        let (updates_on_delete, is_down_meanwhile) = (workload.updates_on_delete, workload.is_down_during_a_rollout);
        let change = Operation::Template { position, labels, are_written, updates_on_delete, is_down_meanwhile };
        let template = match workload.kind.role() {
            Role::Workload { templates: TemplatesAt::JobTemplate, .. } => "spec.jobTemplate.spec.template",
            Role::Workload { templates: TemplatesAt::ReplicatedJobs, .. } => {
                &format!("spec.replicatedJobs[{position}].template.spec.template")
            }
            _ => workload.kind.paths().and_then(|paths| paths.templates.get(position)).unwrap_or(&"spec.template"),
        };
        Self {
            kind: workload.kind,
            name: workload.name.clone(),
            field: format!("{template}.{OWN_LABELS}").into(),
            change,
        }
    }
}

impl Operation {
    /// The keys that it writes in the map at its step's field, with their values.
    pub fn set(&self) -> Map<String, Value> {
        let entry = |label: &Label| (label.key.to_string(), Value::from(label.value.as_str()));
        let fields = match self {
            Self::Selector(change) => {
                return change.add.iter().chain(&change.replace).map(entry).collect();
            }
            Self::Template { labels, .. } | Self::OwnLabels(labels) => return labels.iter().map(entry).collect(),
            Self::TargetPort(_, target) => vec![("targetPort", json!(target))],
            Self::Namespaces(names) => vec![("matchNames", json!(names))],
            Self::AllowOne(_) => vec![("maxUnavailable", json!(1))],
            Self::ScrapedPort(name) => vec![("port", json!(name))],
            Self::ScaleTarget(kind, name) => {
                vec![("apiVersion", json!(kind.api_version())), ("kind", json!(kind.name())), ("name", json!(name))]
            }
            Self::OpenPort(target) => vec![("port", json!(target))],
        };
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    /// The keys that it takes out of that map.
    pub fn removed(&self) -> Vec<&str> {
        match self {
            Self::AllowOne(Allowance::MinAvailable(_)) => vec!["minAvailable"],
            Self::Selector(change) => change.remove.iter().map(CompactString::as_str).collect(),
            _ => Vec::new(),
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
    field: &'a FieldPath,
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
        let wait_for_rollout = matches!(self.change, Operation::Template { .. });
        Written { kind: self.kind.name(), name: &self.name, field: &self.field, set, remove, wait_for_rollout }
            .serialize(serializer)
    }
}
