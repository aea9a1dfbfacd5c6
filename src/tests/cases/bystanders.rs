//! An object or a label that has nothing to do with a finding does not take it away.

use std::{cell::Cell, collections::BTreeSet};

use proptest::{collection::vec, prelude::*, sample::select};

use super::{
    Case,
    front_ends::{findings, in_a_file, namespace},
};
use crate::tests::*;

/// No case has this word.
const OTHER: &str = "bystander";

/// Its pods, if it has any, have none of the labels that the cases select by.
fn unrelated_object() -> impl Strategy<Value = Value> {
    let labels = select(vec![json!({OTHER: "yes"}), json!({OTHER: "${VALUE}"}), json!({"app": OTHER})]);
    (labels, 0..9).prop_map(|(labels, which)| {
        let unknown = |api_version, kind, spec| objects::object(api_version, kind, OTHER, spec);
        let template = json!({"template": {"metadata": {"labels": labels}, "spec": objects::pod_spec()}});
        match which {
            0 => unknown("bitnami.com/v1alpha1", "SealedSecret", json!({"template": {"metadata": {"labels": labels}}})),
            1 => unknown("external-secrets.io/v1", "ExternalSecret", json!({"target": {"template": {"metadata": {}}}})),
            2 => unknown("apps.kruise.io/v1alpha1", "CloneSet", template),
            3 => unknown("cert-manager.io/v1", "Certificate", json!({"secretTemplate": {"labels": labels}})),
            4 => unknown("v1", "ConfigMap", Value::Null),
            5 => workload(Kind::Deployment, OTHER, labels),
            6 => workload(Kind::CronJob, OTHER, labels),
            7 => pod(OTHER, labels),
            _ => service(OTHER, labels),
        }
    })
}

fn unrelated_label() -> impl Strategy<Value = (&'static str, &'static str)> {
    (select(vec![OTHER, "bystander.example.com/role", "bystander-state"]), select(vec!["yes", "${VALUE}", "$(VALUE)"]))
}

/// Gives an object the label, on itself and on its pods.
fn labelled(object: Value, (key, value): (&str, &str)) -> Value {
    let template = generate::template_of(object["kind"].as_str().unwrap());
    let object = object.labelled(key, value);
    match object.pointer(&format!("{template}/metadata/labels")) {
        Some(_) => object.keyed(&format!("{template}/metadata/labels"), key, value),
        None => object,
    }
}

fn titles(objects: &[Value]) -> BTreeSet<String> {
    let title = |it: &Value| ["namespace", "kind", "name", "rule", "action"].map(|key| it[key].to_string()).join(" ");
    findings(&World::new("").config, &in_a_file(objects)).iter().map(title).collect()
}

#[test]
fn adding_an_unrelated_object_or_label_removes_no_finding() {
    let mut cases = Vec::from_iter(["reports", "scenarios"].into_iter().flat_map(Case::all));
    cases.sort_by(|one, other| one.name.cmp(&other.name));
    let compared = Cell::new(0);
    for case in cases {
        let (objects, before) = (case.objects(), titles(&case.objects()));
        let places = 0..objects.len();
        let additions = (vec((places.clone(), unrelated_object()), 0..3), vec((places, unrelated_label()), 0..3));
        // Each case gets additions of its own.
        let additions = vec(additions, 1 + case.text.len() % 7).prop_map(|mut all| all.pop().unwrap());
        let outcome = generate::runner(if before.is_empty() { 0 } else { 12 }).run(&additions, |(others, labels)| {
            let mut more = objects.clone();
            for (position, label) in labels {
                more[position] = labelled(more[position].take(), label);
            }
            for (number, (beside, other)) in others.into_iter().enumerate() {
                more.push(other.with("/metadata/name", format!("{OTHER}{number}")).within(namespace(&objects[beside])));
            }
            let after = titles(&more);
            prop_assert!(before.is_subset(&after), "lost {:?}", Vec::from_iter(before.difference(&after)));
            compared.set(compared.get() + before.len());
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{}: {failure}", case.name));
    }
    assert!(compared.get() > 1000, "only {} findings were compared", compared.get());
}
