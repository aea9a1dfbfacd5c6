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
        assert_has(answer.message(), "rite `cluster: copy` in spec.selector.");
        assert_has(answer.message(), "Ringfence can't repair it, because its selector names another owner.");
    }
}

#[test]
fn a_rival_that_is_named_after_the_product_does_not_make_a_constant_look_like_its_name() {
    let world = World::new("").holding([pod("p", json!({"app": "cache"})).of_cache("cache")]);
    let answer = world.validate(&service("second", json!({"app": "cache"})).of_cache("second"));
    assert_has(&fix(&answer), &format!("Give its pods the label `{CACHE}: second`"));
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
        assert!(!fix(&answer).starts_with("Add `"), "{}", answer.message());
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
    assert_has(answer.message(), "Add `release: {{ .Release.Name }}` to spec.selector.");
    assert_has(answer.message(), "Service \"first-web\" of Helm release first has the same selector");

    // This label holds the chart's name, which this release happens to share.
    let answer = denial("wiki", json!({"app": "wiki"}));
    assert_has(answer.message(), "First add `app.kubernetes.io/instance: {{ .Release.Name }}` to the pod template");
}

#[test]
fn an_owners_kind_cannot_add_to_the_entry_that_is_suggested() {
    let kind = "A, selector: allow}, {kind: B";
    let answer =
        World::new("").validate(&service("alpha", json!({"role": "x"})).under("example.com/v1", kind, "alpha"));
    assert!(answer.message().contains(&format!("{{group: example.com, kind: \"{kind}\", selector: repair}}")));
}

#[test]
fn a_label_that_the_pods_lack_is_added_in_two_steps_and_the_workloads_selector_is_left_alone() {
    let db = workload(Kind::StatefulSet, "alpha", json!({"role": "x"})).with("/spec/updateStrategy/type", "OnDelete");
    let world =
        World::new("").holding([db.of_cache("alpha"), service("alpha", json!({"role": "x"})).of_cache("alpha")]);
    assert_has(
        &world.audited(),
        &format!(
            "First add `{CACHE}: alpha` to the pod template of StatefulSet/alpha, leaving its own selector alone. With \
             OnDelete, delete the pods one by one, each once the last is Ready again. Only when all those pods have it, add `{CACHE}: alpha` to spec.selector."
        ),
    );
    let on_the_template = json!({
        "kind": "StatefulSet", "name": "alpha", "field": "spec.template.metadata.labels",
        "set": {CACHE: "alpha"}, "waitForRollout": true,
    });
    let on_the_service = json!({"kind": "Service", "name": "alpha", "field": "spec.selector", "set": {CACHE: "alpha"}});
    assert_eq!(json!(world.audit()[0].finding.fix), json!([on_the_template, on_the_service]));
}

#[test]
fn a_warning_that_must_be_cut_keeps_its_fix() {
    let name = "a-name-that-is-as-long-as-those-of-an-umbrella-charts-objects";
    let shop = workload(Kind::Deployment, name, json!({"app.kubernetes.io/name": name, "tier": "web"}));
    let answer = World::new("")
        .holding([shop])
        .validate(&service(name, json!({"app.kubernetes.io/name": name, "tier": "front"})));
    assert!(
        answer.warning().len() <= 256 && answer.warning().ends_with("Write `tier: web` in spec.selector."),
        "{}",
        answer.warning()
    );
}

#[test]
fn an_owners_name_is_not_put_on_pods_if_it_has_a_version() {
    let of = |object: Value, owner| object.under("operators.coreos.com/v1alpha1", "ClusterServiceVersion", owner);
    let manager = |name| workload(Kind::Deployment, name, json!({"control-plane": "manager"}));
    let world = World::new("").holding([of(manager("runner"), "runner.v1.9.0"), of(manager("other"), "other.v2.0.0")]);
    let warnings =
        world.validate(&of(service("runner-hooks", json!({"control-plane": "manager"})), "runner.v1.9.0")).warnings();
    assert_has(&warnings[1], "First add `app.kubernetes.io/instance: runner` to the pod template of Deployment/runner");
}

#[test]
fn a_service_that_a_pod_owns_is_advised_that_pods_name_and_no_repair_of_all_pods() {
    let member = |name| {
        pod(name, json!({"app": "store", "statefulset.kubernetes.io/pod-name": name})).under(
            "apps/v1",
            "StatefulSet",
            "db",
        )
    };
    let world = World::new("").holding([
        workload(Kind::StatefulSet, "db", json!({"app": "store"})).with("/spec/replicas", 2),
        member("db-0"),
        member("db-1"),
        service("db-0", json!({"app": "store"})).under("v1", "Pod", "db-0"),
    ]);
    let told = world.audited();
    assert_has(&told, "Add `statefulset.kubernetes.io/pod-name: db-0` to spec.selector.");
    assert!(!told.contains("repair"), "{told}");
}

#[test]
fn no_key_is_dropped_that_a_failover_may_have_taken_off_or_that_alone_sets_an_instance_apart() {
    let db = workload(Kind::StatefulSet, "db", json!({"app": "db"}));
    for key in ["writable", "serving", "app.kubernetes.io/instance"] {
        let world = World::new("").holding([db.clone(), service("db", json!({"app": "db", key: "yes"}))]);
        assert!(world.audit().iter().all(|it| it.finding.fix.is_none()), "{key}: {}", world.audited());
    }
    let misspelt = service("db", json!({"app": "db", "app.kubernetes.io/version": "1.0"}));
    assert_has(&World::new("").holding([db, misspelt]).audited(), "Remove `app.kubernetes.io/version`");
}

#[test]
fn whoever_mends_a_policys_typo_is_told_that_its_pods_will_be_isolated() {
    let db = workload(Kind::StatefulSet, "db", json!({"app": "db", "tier": "data"}));
    let typo = || network_policy("db", json!({"app": "db", "tier": "dtaa"}));
    assert_has(&World::new("").holding([db, typo()]).audited(), "Once it selects those pods they are isolated");
}
