//! What each mode makes of the same write.

use super::*;

fn leaky() -> Value {
    service("alpha", json!({"role": "master"})).of_cache("alpha")
}

fn train() -> Value {
    workload(Kind::JobSet, "train", json!({}))
}

fn labelled(mode: &str) -> Value {
    json!({"labels": {"ringfence/mode": mode}})
}

#[test]
fn each_mode_acts_alike_from_the_file_and_from_the_namespace() {
    for (mode, verdict, warns, patches) in [
        ("enforce", "deny unscoped-selector", false, true),
        ("warn", "warn unscoped-selector", true, true),
        ("audit", "allow unscoped-selector", false, false),
        ("off", "skip", false, false),
    ] {
        for world in [World::new(&format!("mode: {mode}")), World::new("mode: warn").in_namespace(labelled(mode))] {
            let answer = world.validate(&leaky());
            assert_eq!((answer.verdict().as_str(), !answer.warnings().is_empty()), (verdict, warns));
            assert_eq!(world.create(&train()).is_patched(), patches);
        }
    }
}

#[test]
fn audit_mode_records_what_it_would_have_done() {
    let world = World::new("mode: audit");
    assert_eq!(world.validate(&leaky()).audit("would"), "deny");
    let answer = world.create(&train());
    assert_eq!(
        (answer.audit("would"), answer.audit("rule"), answer.warnings().len()),
        ("patch", "owner-labels,ttl", 0)
    );
}

#[test]
fn an_exempt_namespace_is_left_alone_whatever_its_label_says() {
    let world = World::new("exemptNamespaces: ['de*']").in_namespace(labelled("enforce"));
    assert_eq!(
        (world.validate(&leaky()).verdict().as_str(), world.create(&train()).verdict().as_str()),
        ("skip", "skip")
    );
    assert!(Config::default().is_exempt("kube-system") && !world.config.is_exempt("kube-system"));
}

#[test]
fn a_namespace_that_is_unknown_or_misspelt_never_denies_and_sets_no_ttl() {
    let misspelt = World::new("").in_namespace(labelled("Warn"));
    assert!(misspelt.validate(&leaky()).warnings()[0].contains("\"Warn\""));
    for world in [World { settings: None, ..World::new("") }, misspelt] {
        assert_eq!(world.validate(&leaky()).verdict(), "warn unscoped-selector");
        let answer = world.create(&train());
        assert!(answer.annotation(INJECTED).is_some() && answer.annotation("ringfence/ttl-defaulted").is_none());
    }
}
