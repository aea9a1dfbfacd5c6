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
    unknown.index.set_known(Kind::StatefulSet, false);
    // What might have been repaired is not denied for want of a watch.
    for (world, verdict) in [(unlabelled, "deny unscoped-selector"), (unknown, "warn unscoped-selector")] {
        assert_eq!(world.create(&leaky()).verdict(), "skip repair");
        assert_eq!(world.validate(&leaky()).verdict(), verdict);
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

#[test]
fn a_stored_leak_stands_until_it_is_repaired_and_says_how_to_have_that_done() {
    let db = workload(Kind::StatefulSet, "alpha", json!({"role": "master"})).of_cache("alpha");
    let before = World::new(REPAIR).holding([db.clone(), leaky()]);
    assert_has(
        &before.audited(),
        "annotate StatefulSet/alpha `ringfence/inject: \"true\"`, which rolls its pods. When all have been replaced",
    );
    let asking = leaky().annotated("ringfence/inject", "true");
    assert_has(
        &before.update(&leaky(), &asking).warning(),
        "was not repaired, because StatefulSet/alpha lacks the label",
    );

    let labelled = before.update(&db, &db.clone().annotated("ringfence/inject", "true")).object;
    let world = before.holding([labelled]);
    assert_has(&world.audited(), "To have Ringfence repair this Service now, annotate it");
    let repaired = world.update(&leaky(), &asking).object;
    assert_eq!(repaired["spec"]["selector"], json!({"role": "master", CACHE: "alpha"}));
    assert!(world.holding([repaired]).audit().is_empty());
}

#[test]
fn a_kind_that_runs_no_servers_need_not_be_known() {
    let mut world = World::new(REPAIR).holding([master("alpha").labelled(CACHE, "alpha")]);
    world.index.set_known(Kind::CronJob, false);
    assert_eq!(world.create(&leaky()).verdict(), "patch repair");
}
