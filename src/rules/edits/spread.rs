//! `spread`: asks the scheduler to keep all of an owner's pods apart, not only one workload's.

use serde_json::{Value, json, value::RawValue};

use super::Mutation;
use crate::{
    config::OwnerSettings,
    decode::{FieldPath, PodTemplateRef},
    labels::{keys, syntax},
    model::owner_label::{self, OwnerLabel},
    rules::{Finding, Levels, Rule, Write},
};

pub static RULE: Rule = Rule {
    name: "spread",
    summary: "Spreads all of an owner's pods, if configured",
    levels: Levels::WarnOnly,
    page: include_str!("spread.md"),
};

pub const FIELD: &str = "topologySpreadConstraints";
const HOST: &str = "kubernetes.io/hostname";

/// The node label to spread by, if anyone asked for one.
pub fn topology<'a>(write: Write<'a>, settings: &OwnerSettings<'a>, mutation: &mut Mutation) -> Option<&'a str> {
    let key = write.object.annotations().get(keys::SPREAD_BY).or(settings.spread_by)?;
    if !syntax::is_key(key) {
        let summary = format!("Its pods are not spread: {} must be a node label's key, not {key:?}.", keys::SPREAD_BY);
        mutation.findings.push(Finding::new(&RULE, write.id(), FieldPath::METADATA).saying(|_| summary));
        return None;
    }
    Some(key)
}

/// Returns whether the template's constraints are Ringfence's afterwards.
pub fn add(
    template: &PodTemplateRef<'_>,
    wanted: Option<(&str, &OwnerLabel)>,
    listed: bool,
    mutation: &mut Mutation,
) -> bool {
    if wanted.is_none() && !listed {
        return false;
    }
    let Some(present) = template.constraints.and_then(parse) else { return false };
    if !present.iter().all(|constraint| listed && is_by_owner(constraint)) {
        return false;
    }
    let labels = template.labels_target().after(template.labels(), &mutation.edits);
    let Some((topology, label)) = wanted.filter(|(_, label)| labels.get(&label.key) == Some(&label.value)) else {
        if !present.is_empty() {
            mutation.edits.push(template.spec_target().remove(FIELD));
            mutation.did(&RULE, "removed copied spread constraints");
        }
        return false;
    };
    // Any explicit constraint turns off the scheduler's default one by host.
    let topologies = [Some(topology), (topology != HOST).then_some(HOST)];
    let constraints: Vec<_> = topologies.into_iter().flatten().map(|topology| constraint(topology, label)).collect();
    if constraints != present {
        mutation.edits.push(template.spec_target().set(FIELD, constraints));
        mutation.did(&RULE, format!("spread by {topology}"));
    }
    true
}

/// The author's own constraints, where `kubectl apply` has merged them with those that Ringfence added.
///
/// The list merges by `topologyKey`, so Ringfence's either stay beside the author's or lend them their
/// label. `None` if the author only edited Ringfence's, and so has seen them all.
pub fn without_ours(sent: &[Value], ours: &[Value]) -> Option<Vec<Value>> {
    let mut authors = Vec::new();
    let mut has_their_own = false;
    for mut constraint in sent.iter().filter(|constraint| !ours.contains(constraint)).cloned() {
        let twin = ours.iter().find(|it| it["topologyKey"] == constraint["topologyKey"]);
        has_their_own |= twin.is_none_or(|twin| twin["labelSelector"] != constraint["labelSelector"]);
        if let Some(twin) = twin.filter(|twin| twin["labelSelector"] != constraint["labelSelector"])
            && let Some(labels) = constraint.pointer_mut("/labelSelector/matchLabels").and_then(Value::as_object_mut)
        {
            labels.retain(|key, value| twin["labelSelector"]["matchLabels"][key] != *value);
        }
        authors.push(constraint);
    }
    (has_their_own && authors != sent).then_some(authors)
}

pub fn parse(constraints: &[&RawValue]) -> Option<Vec<Value>> {
    constraints.iter().map(|raw| serde_json::from_str(raw.get()).ok()).collect()
}

fn constraint(topology: &str, label: &OwnerLabel) -> Value {
    json!({
        "maxSkew": 1,
        "topologyKey": topology,
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": {&label.key: label.value}},
    })
}

/// Whether it is just as Ringfence would have written it for some owner.
fn is_by_owner(present: &Value) -> bool {
    let mut labels = present["labelSelector"]["matchLabels"].as_object().into_iter().flatten();
    labels.next().is_some_and(|(key, value)| {
        let label = OwnerLabel { key: key.clone(), value: value.as_str().unwrap_or("").into() };
        owner_label::is_key(key) && *present == constraint(present["topologyKey"].as_str().unwrap_or(""), &label)
    })
}
