//! The repair of a Service whose operator the user can't change.

use super::*;

const REPAIR: &str = "owners: [{group: example.com, kind: Cache, selector: repair}]";

fn leaky() -> Value {
    service("alpha", json!({"role": "master"})).of_cache("alpha")
}

fn master(owner: &str) -> Value {
    pod(owner, json!({"role": "master"})).of_cache(owner)
}

#[test]
fn a_service_that_would_be_denied_gets_the_owner_label_and_then_passes() {
    let world = World::new(REPAIR).holding([master("alpha").labelled(CACHE, "alpha"), master("beta")]);
    let answer = world.create(&leaky());
    assert_eq!(answer.object["spec"]["selector"], json!({"role": "master", CACHE: "alpha"}));
    assert_eq!(world.validate(&answer.object).verdict(), "allow");
    assert!(!world.create(&leaky().with("/spec/selector/cache", "alpha")).is_patched());
    assert!(!World::new("").create(&leaky()).is_patched());
}

#[test]
fn no_repair_is_made_that_could_empty_the_service() {
    let unlabelled = World::new(REPAIR).holding([master("alpha")]);
    let mut unknown = World::new(REPAIR);
    unknown.index.set_known(Kind::Job, false);
    for world in [unlabelled, unknown] {
        assert_eq!(world.create(&leaky()).verdict(), "skip repair");
        assert_eq!(world.validate(&leaky()).verdict(), "deny unscoped-selector");
    }
}

#[test]
fn a_repair_is_restored_but_never_begun_on_update() {
    let world = World::new(REPAIR);
    let stored = world.create(&leaky()).object;
    assert_eq!(World::new("").update(&stored, &leaky()).object, stored);
    assert!(!world.update(&leaky(), &leaky()).is_patched());
    assert!(!world.update(&stored, &leaky().with("/spec/selector", Value::Null)).is_patched());
    assert!(!world.update(&stored, &leaky().annotated("ringfence/shared", "now on purpose")).is_patched());
}

#[test]
fn no_repair_is_made_while_an_unlabelled_pod_of_the_owner_may_yet_match() {
    let candidate = workload(Kind::StatefulSet, "db", json!({"app": "db"})).of_cache("alpha");
    assert_eq!(World::new(REPAIR).holding([candidate.clone()]).create(&leaky()).verdict(), "skip repair");
    let labelled = World::new(REPAIR).create(&candidate).object;
    assert!(World::new(REPAIR).holding([labelled]).create(&leaky()).is_patched());
    assert!(
        World::new(REPAIR).holding([candidate, master("alpha").labelled(CACHE, "alpha")]).create(&leaky()).is_patched()
    );
}

#[test]
fn a_sign_that_softens_the_verdict_does_not_withhold_the_repair() {
    let world = World::new(REPAIR).holding([pod("fixed", json!({"role": "master", CACHE: "alpha"})).of_cache("alpha")]);
    assert_eq!(world.validate(&leaky()).verdict(), "warn unscoped-selector");
    assert_eq!(world.create(&leaky()).verdict(), "patch repair");
}
