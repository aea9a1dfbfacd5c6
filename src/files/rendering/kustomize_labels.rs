//! Adds a kustomization's `labels` and `commonLabels` to a file that is read without being built.
//!
//! Authors count on those to tell applications apart, so without them a correct file would look like a faulty one.

use serde_json::{Map, Value};

use crate::{
    decode::{self, FieldPath},
    files::reading::node::Node,
    kinds::Kind,
    model::Manifest,
};

/// One label, and where it goes besides an object's own labels.
#[derive(Clone, PartialEq, Eq)]
pub struct AddedLabel {
    key: String,
    value: String,
    in_templates: bool,
    in_selectors: bool,
}

/// The selectors in a pod template that kustomize adds to, if they have labels already.
const PLACEMENT: [&str; 5] = [
    "topologySpreadConstraints",
    "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
    "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
];

pub fn add(labels: &[AddedLabel], object: &mut Manifest) {
    if let Some(kind) = object.kind.filter(|_| !labels.is_empty())
        && let Ok(mut value) = decode::to_value(&object.json)
    {
        labels.iter().for_each(|label| label.add_to(kind, &mut value));
        object.json = value.to_string();
    }
}

/// What holds for a base that each of these overlays includes. A label that they don't agree on may be anything.
pub fn in_common(overlays: &[Vec<AddedLabel>]) -> Vec<AddedLabel> {
    let mut labels = Vec::new();
    for label in overlays.iter().flatten() {
        let is_agreed = overlays.iter().all(|overlay| overlay.contains(label));
        let unknown = || AddedLabel { value: "${overlay}".into(), in_selectors: false, ..label.clone() };
        let label = if is_agreed { label.clone() } else { unknown() };
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    labels
}

impl AddedLabel {
    pub fn all_in(kustomization: &Node) -> Vec<Self> {
        let mut labels = Vec::new();
        let mut add = |pairs: Option<&Node>, in_templates, in_selectors| {
            for entry in pairs.into_iter().flat_map(Node::entries) {
                let value = entry.value.as_text().unwrap_or_default().into();
                labels.push(Self { key: entry.key.to_string(), value, in_templates, in_selectors });
            }
        };
        for entry in kustomization.get("labels").into_iter().flat_map(Node::items) {
            let is_set = |key| entry.get(key).is_some_and(Node::is_true);
            add(
                entry.get("pairs"),
                is_set("includeSelectors") || is_set("includeTemplates"),
                is_set("includeSelectors"),
            );
        }
        add(kustomization.get("commonLabels"), true, true);
        labels
    }

    pub fn on_pods(&self) -> Option<(String, String)> {
        self.in_templates.then(|| (self.key.clone(), self.value.clone()))
    }

    fn add_to(&self, kind: Kind, value: &mut Value) {
        self.add_at(value, "metadata.labels", true);
        let (template, selector) = match kind {
            Kind::CronJob => (Some("spec.jobTemplate.spec.template"), None),
            Kind::Job => (Some("spec.template"), None),
            Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::ReplicaSet => {
                (Some("spec.template"), Some("spec.selector.matchLabels"))
            }
            Kind::Service => (None, Some("spec.selector")),
            _ => (None, None),
        };
        if let Some(template) = template.filter(|_| self.in_templates) {
            self.add_at(value, &format!("{template}.metadata.labels"), true);
        }
        if self.in_selectors {
            selector.into_iter().for_each(|path| self.add_at(value, path, true));
            let others = match kind {
                Kind::Deployment | Kind::StatefulSet => {
                    PLACEMENT.map(|it| format!("spec.template.spec.{it}.labelSelector")).into()
                }
                Kind::PodDisruptionBudget => vec!["spec.selector".into()],
                Kind::NetworkPolicy => {
                    ["", "ingress.from.", "egress.to."].map(|it| format!("spec.{it}podSelector")).into()
                }
                _ => Vec::new(),
            };
            others.iter().for_each(|path| self.add_at(value, &format!("{path}.matchLabels"), false));
        }
    }

    /// A list on the way stands for each of its items.
    fn add_at(&self, value: &mut Value, path: &str, may_create: bool) {
        if may_create && value.is_null() {
            *value = Map::new().into();
        }
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.add_at(item, path, may_create)),
            Value::Object(map) if path.is_empty() => drop(map.insert(self.key.clone(), self.value.clone().into())),
            Value::Object(map) if may_create || map.contains_key(key) => {
                self.add_at(map.entry(key).or_insert(Value::Null), rest, may_create)
            }
            _ => {}
        }
    }
}

/// Whether kustomize writes its labels into this map. It knows the selectors and templates of Kubernetes' own kinds only.
pub fn gets_kustomize_labels(kind: Kind, map: &FieldPath) -> bool {
    *map == "metadata.labels".into() || (!kind.is_custom() && map.steps().all(|step| step != "namespaceSelector"))
}
