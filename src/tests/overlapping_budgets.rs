//! The rule `overlapping-budgets`.

use super::*;

const WARN: &str = "warn overlapping-budgets";

fn role(name: &str) -> Value {
    workload(Kind::StatefulSet, name, json!({"app": "db", "role": name})).with("/spec/replicas", 3)
}

fn with_term(name: &str, key: &str, operator: &str, values: &[&str]) -> Value {
    budget(name, json!({}))
        .with("/spec/selector/matchExpressions", json!([{"key": key, "operator": operator, "values": values}]))
}

#[test]
fn the_second_budget_is_warned_with_the_label_that_keeps_it_to_its_namesake() {
    let world = World::new("").holding([role("voter"), role("data"), budget("voter", json!({"role": "voter"}))]);
    let warning = world.validate(&budget("data-pdb", json!({"app": "db"}))).warning();
    assert!(
        warning.contains("\"voter\" on the pods of StatefulSet/voter") && warning.contains("Add `role: data`"),
        "{warning}"
    );
    assert_eq!(world.validate(&budget("data-pdb", json!({"app": "db", "role": "data"}))).verdict(), "allow");
}

#[test]
fn a_workload_that_arrives_under_two_budgets_hears_of_it_once() {
    let world = World::new("").holding([budget("one", json!({"app": "db"})), budget("all", json!({}))]);
    assert!(world.validate(&role("data")).warning().contains("overlapping-budgets"));
    assert_eq!(world.validate(&workload(Kind::Deployment, "web", json!({"app": "web"}))).verdict(), "allow");
}

#[test]
fn selectors_that_overlap_on_no_pod_pass_down_to_a_single_ordinal() {
    let key = "statefulset.kubernetes.io/pod-name";
    let world = World::new("").holding([role("data"), with_term("first", key, "In", &["data-0"])]);
    assert_eq!(world.validate(&with_term("rest", key, "NotIn", &["data-0"])).verdict(), "allow");
    assert_eq!(world.validate(&with_term("rest", key, "NotIn", &["data-1"])).verdict(), WARN);
}

#[test]
fn a_budget_does_not_overlap_its_own_stored_copy() {
    let old = budget("db", json!({"role": "data"}));
    let world = World::new("").holding([role("data"), old.clone()]);
    assert_eq!(world.validate_update(&old, &budget("db", json!({"app": "db"}))).verdict(), "allow");
}

#[test]
fn an_empty_selector_covers_every_pod_unless_it_is_missing_or_of_the_old_version() {
    let world = World::new("").holding([role("data"), budget("db", json!({"app": "db"}))]);
    let empty = budget("all", json!({}));
    assert_eq!(world.validate(&empty).verdict(), WARN);
    assert_eq!(world.validate(&empty.clone().with("/spec/selector", Value::Null)).verdict(), "allow");
    assert_eq!(world.validate(&empty.with("/apiVersion", "policy/v1beta1")).verdict(), "allow");
}

#[test]
fn a_budget_gives_way_where_keeping_to_its_namesake_would_leave_the_overlap() {
    let world = World::new("").holding([role("voter"), role("data"), budget("quorum", json!({"role": "voter"}))]);
    assert!(world.validate(&budget("voter-pdb", json!({"app": "db"}))).warning().contains("Add `role: data`"));
}
