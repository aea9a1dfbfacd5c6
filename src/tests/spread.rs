//! The spread constraints that a workload gets.

use super::*;

const CONSTRAINTS: &str = "/spec/template/spec/topologySpreadConstraints";
const BY_ZONE: &str = "owners: [{group: example.com, kind: Cache, spreadBy: topology.kubernetes.io/zone}]";

fn db() -> Value {
    workload(Kind::StatefulSet, "db", json!({"app": "db"}))
}

fn soft(topology: &str, key: &str, value: &str) -> Value {
    json!({"maxSkew": 1, "topologyKey": topology, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {"matchLabels": {key: value}}})
}

#[test]
fn pods_are_spread_on_their_owners_label_and_by_host_too() {
    let answer = World::new(BY_ZONE).create(&db().of_cache("alpha"));
    let expected =
        json!([soft("topology.kubernetes.io/zone", CACHE, "alpha"), soft("kubernetes.io/hostname", CACHE, "alpha")]);
    assert_eq!(answer.object.pointer(CONSTRAINTS), Some(&expected));
}

#[test]
fn a_workload_with_no_owner_is_spread_on_its_own_label() {
    let answer = World::new("").create(&db().annotated("ringfence/spread-by", "kubernetes.io/hostname"));
    let expected = json!([soft("kubernetes.io/hostname", "owner.ringfence/statefulset.apps", "db")]);
    assert_eq!(answer.object.pointer(CONSTRAINTS), Some(&expected));
}

#[test]
fn a_key_that_the_api_server_would_refuse_gives_a_warning() {
    let answer = World::new("").create(&db().annotated("ringfence/spread-by", "the zone"));
    assert_eq!(answer.object.pointer(CONSTRAINTS), None);
    assert!(answer.warnings()[0].contains("\"the zone\""));
}

#[test]
fn constraints_are_restored_until_the_author_writes_their_own() {
    let (world, written) = (World::new(BY_ZONE), db().of_cache("alpha"));
    let stored = world.create(&written).object;
    assert_eq!(world.update(&stored, &written).object, stored);

    let own = json!([soft("rack", "app", "db")]);
    let authored = written.clone().with(CONSTRAINTS, own.clone());
    assert_eq!(world.create(&authored).object.pointer(CONSTRAINTS), Some(&own));
    let taken_over = world.update(&stored, &authored).object;
    assert_eq!(taken_over.pointer(CONSTRAINTS), Some(&own));
    assert_eq!(world.update(&taken_over, &written).object.pointer(CONSTRAINTS), None);
}

#[test]
fn a_copy_is_spread_on_its_own_owner() {
    let world = World::new(BY_ZONE);
    let copy = world.create(&db().of_cache("alpha")).object.of_cache("beta");
    assert_eq!(world.create(&copy).object, world.create(&db().of_cache("beta")).object);
}

#[test]
fn an_export_that_adopts_its_orphans_keeps_its_constraints() {
    let exported = World::new(BY_ZONE).create(&db().of_cache("alpha"));
    for config in ["", "labels: {cluster: {new: x}}"] {
        let world = World::new(config).holding([pod("db-0", exported.template_labels().clone())]);
        assert!(!world.create(&exported.object).is_patched());
    }
}
