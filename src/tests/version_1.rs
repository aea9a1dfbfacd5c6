//! What the first release read and wrote must mean the same in every later one.

use super::*;

const CONFIG: &str = include_str!("../../tests/data/version-1/config.yaml");

/// An object as its author wrote it, and as the first release patched it under that configuration.
#[derive(Deserialize)]
struct Pair {
    written: Value,
    stored: Value,
}

fn pairs() -> Vec<Pair> {
    serde_json::from_str(include_str!("../../tests/data/version-1/objects.json")).unwrap()
}

#[test]
fn its_configuration_gives_a_new_object_the_same_labels_annotations_and_ttl() {
    for Pair { written, stored } in pairs() {
        assert_eq!(World::new(CONFIG).create(&written).object, stored);
    }
}

#[test]
fn what_it_stored_is_left_alone_and_put_back_whatever_the_configuration_is_now() {
    for Pair { written, stored } in pairs().into_iter().filter(|pair| pair.written["kind"] != "Pod") {
        assert!(!World::new("").update(&stored, &stored).is_patched(), "{stored}");
        assert_eq!(World::new("").update(&stored, &written).object, stored);
    }
}

#[test]
fn its_entries_and_exemptions_give_the_same_verdicts() {
    let (world, leaky) = (World::new(CONFIG), service("alpha", json!({"role": "master"})));
    assert_eq!(world.validate(&leaky.clone().of_cache("alpha")).verdict(), "deny unscoped-selector");
    assert_eq!(
        world.validate(&leaky.clone().under("example.com/v1", "Queue", "alpha")).verdict(),
        "warn unscoped-selector"
    );
    assert_eq!(world.validate(&leaky.clone().under("v1", "Pod", "alpha")).verdict(), "allow");
    assert_eq!(
        world.send(Phase::Validate, &objects::review("legacy-1", &leaky.of_cache("alpha"), None)).verdict(),
        "skip"
    );
    assert!(!world.create(&workload(Kind::StatefulSet, "db", json!({"application": "spilo-16"}))).is_patched());
    let synced = workload(Kind::JobSet, "train", json!({})).labelled("example.com/synced-by", "cd");
    assert_eq!(world.create(&synced).object["spec"]["ttlSecondsAfterFinished"], Value::Null);
}
