//! The shipped rights and registration, against the table of kinds. Another test holds this file equal to the chart.

use ringfence_test_support::{
    project_file,
    registration::{documents, shipped},
};

use super::*;
use crate::kinds::{Kinds, Role};

fn only(kind: &str) -> Value {
    shipped().into_iter().find(|object| object["kind"] == kind).unwrap()
}

/// Whether an RBAC rule or a webhook's rule is about this kind, and has this item in a list.
fn covers(rule: &Value, kind: Kind, list: &str, item: &str) -> bool {
    let has = |list: &str, item: &str| rule[list].as_array().is_some_and(|items| items.iter().any(|it| it == item));
    has("apiGroups", kind.group()) && has("resources", kind.resource()) && has(list, item)
}

#[test]
fn the_role_can_read_every_kind_in_the_table() {
    let role = only("ClusterRole");
    for kind in Kinds::default().watched() {
        for verb in ["get", "list", "watch"] {
            let is_granted = role["rules"].as_array().unwrap().iter().any(|rule| covers(rule, kind, "verbs", verb));
            assert!(is_granted, "manifests/chart/templates/rbac.yaml must grant {verb} on {}", kind.resource());
        }
    }
}

#[test]
fn the_webhook_is_called_for_every_kind_that_it_judges_or_labels() {
    for kind in Kinds::default().watched().filter(|kind| !kind.is_only_read()) {
        let registration = match kind.role() {
            Role::HasSelectors => only("ValidatingWebhookConfiguration"),
            Role::Workload { .. } if !kind.is_replicator() => only("MutatingWebhookConfiguration"),
            Role::Namespace | Role::Pod | Role::Workload { .. } => continue,
        };
        for operation in ["CREATE", "UPDATE"] {
            let webhooks = registration["webhooks"].as_array().unwrap().iter();
            let mut rules = webhooks.flat_map(|webhook| webhook["rules"].as_array().unwrap());
            let is_called = rules.any(|rule| covers(rule, kind, "operations", operation));
            assert!(is_called, "manifests/chart/templates/webhooks.yaml must have {operation} of {}", kind.resource());
        }
    }
}

#[test]
fn the_audit_policy_records_every_kind_that_is_judged() {
    let policy = documents(&std::fs::read_to_string(project_file("manifests/audit-policy.yaml")).unwrap()).remove(0);
    for kind in
        Kinds::default().watched().filter(|kind| kind.is_labelled() || (kind.is_selecting() && !kind.is_only_read()))
    {
        let mut groups =
            policy["rules"].as_array().unwrap().iter().filter_map(|rule| rule["resources"].as_array()).flatten();
        let is_listed = |it: &Value| {
            it["group"] == kind.group() && it["resources"].as_array().unwrap().contains(&kind.resource().into())
        };
        assert!(groups.any(is_listed), "manifests/audit-policy.yaml must list {}", kind.resource());
    }
}
