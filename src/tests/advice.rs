//! Advice is a promise, and so is a repair.

use super::*;

const REPAIR: &str = "owners: [{group: example.com, kind: Cache, selector: repair}]";

fn member(owner: &str) -> Value {
    pod(owner, json!({"cluster": owner, CACHE: owner})).of_cache(owner)
}

/// The first way out, which is the second sentence.
fn fix(answer: &Answer) -> String {
    answer.message().split(". ").nth(1).unwrap().into()
}

#[test]
fn a_selector_that_names_another_instance_is_told_to_change_that_value_and_is_never_repaired() {
    let copy = service("copy", json!({"cluster": "etl"})).of_cache("copy");
    for owners in [&["etl", "copy"][..], &["etl"], &["copy"]] {
        let world = World::new(REPAIR).holding(owners.iter().copied().map(member));
        assert_eq!(world.create(&copy).verdict(), "skip repair", "{owners:?}");
        let answer = world.validate(&copy);
        assert_eq!(fix(&answer), "Change that value to `cluster: copy` in spec.selector", "{owners:?}");
        assert!(!answer.message().contains("repair"), "{}", answer.message());
    }
}

#[test]
fn a_rival_that_is_named_after_the_product_does_not_make_a_constant_look_like_its_name() {
    let world = World::new("").holding([pod("p", json!({"app": "cache"})).of_cache("cache")]);
    let answer = world.validate(&service("second", json!({"app": "cache"})).of_cache("second"));
    assert!(fix(&answer).starts_with(&format!("Add `{CACHE}: second` to both")), "{}", answer.message());
}

#[test]
fn no_line_is_given_where_one_more_label_would_leave_the_service_empty() {
    let tier = |owner, tier| pod(owner, json!({"tier": tier})).of_cache(owner);
    let front = service("alpha", json!({"tier": "gold"})).of_cache("alpha");
    let answer = World::new("").holding([tier("alpha", "silver"), tier("beta", "gold")]).validate(&front);
    assert!(fix(&answer).starts_with("If it is shared on purpose"), "{}", answer.message());
    let elsewhere = World::new("").holding([pod("p", json!({"tier": "gold"}))]).validate(&front);
    assert!(!elsewhere.warnings()[0].contains("Add `"), "{:?}", elsewhere.warnings());
}

#[test]
fn a_label_that_would_not_last_or_would_not_be_there_is_not_advised() {
    let front = service("alpha", json!({"role": "x"})).of_cache("alpha");
    let manual = workload(Kind::Job, "alpha", json!({"role": "x"})).with("/spec/manualSelector", true);
    let labelled = |key, value| pod("alpha-0", json!({"role": "x"})).labelled(key, value);
    for own in [manual, labelled("topology.kubernetes.io/zone", "alpha"), labelled("app", "alpha-1.2.3")] {
        let answer = World::new("").holding([own.of_cache("alpha")]).validate(&front);
        assert!(fix(&answer).starts_with(&format!("Add `{CACHE}: alpha` to both")), "{}", answer.message());
    }
}

#[test]
fn a_chart_is_advised_in_template_form_and_hears_which_other_service_to_mend() {
    let front = |release| service(&format!("{release}-web"), json!({"tier": "web"})).of_release(release, "wiki-1.0.0");
    let denial = |release, labels: Value| {
        let web = |release, labels: Value| {
            workload(Kind::Deployment, release, labels.with("/tier", "web")).of_release(release, "wiki-1.0.0")
        };
        World::new("")
            .holding([front("first"), web("first", json!({})), web(release, labels)])
            .validate(&front(release))
    };
    let answer = denial("second", json!({"release": "second"}));
    assert!(answer.message().contains("Add `release: {{ .Release.Name }}` to spec.selector;"), "{}", answer.message());
    assert!(
        answer.message().contains("Service \"first-web\" of Helm release first reaches them"),
        "{}",
        answer.message()
    );

    // This label holds the chart's name, which this release happens to share.
    let answer = denial("wiki", json!({"app": "wiki"}));
    assert!(
        answer.message().contains("Add `app.kubernetes.io/instance: {{ .Release.Name }}` to both"),
        "{}",
        answer.message()
    );
}

#[test]
fn an_owners_kind_cannot_add_to_the_entry_that_is_suggested() {
    let kind = "A, selector: allow}, {kind: B";
    let answer =
        World::new("").validate(&service("alpha", json!({"role": "x"})).under("example.com/v1", kind, "alpha"));
    assert!(answer.message().contains(&format!("{{group: example.com, kind: \"{kind}\", selector: repair}}")));
}
