//! The rule `label-not-on-pods`.

use super::*;

const WARN: &str = "warn label-not-on-pods";

fn db() -> Value {
    workload(Kind::StatefulSet, "db", json!({"cache": "alpha"})).of_cache("alpha")
}

#[test]
fn a_label_that_is_only_on_the_workload_is_named() {
    let front = service("alpha", json!({"cache": "alpha", "tier": "1"})).of_cache("alpha");
    let answer = World::new("").holding([db().labelled("tier", "1")]).validate(&front);
    assert_eq!(answer.verdict(), WARN);
    assert!(answer.warnings()[0].contains("StatefulSet/db lack the label tier=1"), "{:?}", answer.warnings());
    assert_eq!(World::new("").holding([db()]).validate(&front).verdict(), "allow");
    assert_eq!(
        World::new("").holding([db().labelled("tier", "1").of_cache("beta")]).validate(&front).verdict(),
        "allow"
    );
}

#[test]
fn an_owner_label_that_an_old_workload_never_got_is_named() {
    let front = service("alpha", json!({CACHE: "alpha"})).of_cache("alpha");
    assert_eq!(World::new("").holding([db()]).validate(&front).verdict(), WARN);
    assert_eq!(World::new("").holding([pod("p", json!({})).of_cache("alpha")]).validate(&front).verdict(), WARN);
}

#[test]
fn pods_that_will_never_get_a_repaired_services_label_are_told_as_they_arrive() {
    let world = World::new("").holding([service("alpha", json!({"role": "broker", CACHE: "alpha"})).of_cache("alpha")]);
    let broker = || pod("p", json!({"role": "broker"}));
    assert!(
        world.create(&broker().under("example.com/v1", "PodSet", "alpha-brokers")).warnings()[0]
            .contains("label-not-on-pods")
    );
    assert_eq!(world.create(&broker().of_cache("alpha")).warnings(), [""; 0]);
    assert_eq!(world.create(&broker().of_cache("beta")).warnings(), [""; 0]);
}

#[test]
fn nothing_is_said_while_some_kind_is_unknown() {
    let mut world = World::new("").holding([db()]);
    world.index.set_known(Kind::Pod, false);
    assert_eq!(world.validate(&service("alpha", json!({CACHE: "alpha"})).of_cache("alpha")).verdict(), "allow");
}
