//! What is particular to monitors and budgets: other namespaces, Services as matches, and rivals.

use super::*;

fn of(object: Value, release: &str) -> Value {
    object.of_release(release, "push-1.0.0")
}

fn exposed(release: &str) -> Value {
    of(service(&format!("{release}-push"), json!({"release": release})).labelled("app", "push"), release)
}

fn scraper(release: &str) -> Value {
    of(monitor("ServiceMonitor", &format!("{release}-push"), json!({"app": "push"})), release)
}

#[test]
fn a_monitor_over_a_rivals_service_is_warned_and_so_is_that_service_if_it_comes_second() {
    let warning = World::new("").holding([exposed("a"), exposed("b"), scraper("b")]).validate(&scraper("a")).warning();
    assert!(warning.contains("crosses-owners") && warning.contains("Services of Helm release b"), "{warning}");
    let warning = World::new("").holding([exposed("a"), scraper("a")]).validate(&exposed("b")).warning();
    assert!(warning.contains("ServiceMonitor \"a-push\""), "{warning}");
}

#[test]
fn a_budget_over_a_rivals_pods_is_never_denied_and_a_policy_or_a_hand_written_monitor_passes() {
    let pods = |owner| workload(Kind::StatefulSet, owner, json!({"app": "db"})).of_cache(owner);
    let world = World::new("").holding([pods("alpha"), pods("beta")]);
    let labels = json!({"app": "db"});
    assert_eq!(world.validate(&budget("alpha", labels.clone()).of_cache("alpha")).verdict(), "warn crosses-owners");
    assert_eq!(world.validate(&network_policy("alpha", labels.clone()).of_cache("alpha")).verdict(), "allow");
    assert_eq!(world.validate(&monitor("PodMonitor", "all", labels)).verdict(), "allow");
}

#[test]
fn a_monitor_sees_the_namespaces_that_it_names_and_no_others() {
    let world = World::new("").holding([exposed("a"), exposed("b").with("/metadata/namespace", "other")]);
    let looking = |at: Value| world.validate(&scraper("a").with("/spec/namespaceSelector", at)).verdict();
    assert_eq!(looking(json!({})), "allow");
    assert_eq!(looking(json!({"matchNames": ["demo"]})), "allow");
    assert_eq!(looking(json!({"matchNames": ["demo", "other"]})), "warn crosses-owners");
    assert_eq!(looking(json!({"any": true, "matchNames": ["demo"]})), "warn crosses-owners");
}

#[test]
fn a_match_in_a_namespace_that_it_does_not_look_at_is_found_unless_it_has_a_monitor_of_its_own() {
    let away = |object: Value| object.with("/metadata/namespace", "apps");
    let world = World::new("").holding([away(exposed("a"))]);
    let audited = World::new("").holding([away(exposed("a")), scraper("a")]).audited();
    assert_has(&audited, "is in namespace apps, where it does not look. Write `matchNames: [apps]`");
    assert_eq!(world.holding([away(scraper("a")), scraper("a")]).faults(), NO_FAULTS);
}

#[test]
fn a_namespace_that_was_not_listed_may_hold_the_match() {
    let elsewhere = scraper("a").with("/spec/namespaceSelector/matchNames", json!(["apps"]));
    let mut world = World::new("").holding([exposed("a")]);
    assert_eq!(world.validate(&elsewhere).verdict(), "warn selects-nothing");
    world.index.set_partial(Kind::Service);
    assert_eq!(world.validate(&elsewhere).verdict(), "allow");
}

#[test]
fn a_service_monitor_is_matched_against_a_services_own_labels_and_not_its_selector() {
    let world = World::new("").holding([service("web-metrics", json!({"app": "web"}))]);
    let warning = world.validate(&monitor("ServiceMonitor", "web", json!({"app": "web"}))).warning();
    assert!(warning.contains("Add `app: web` to the labels of Service/web-metrics."), "{warning}");
}

#[test]
fn a_repair_is_for_services_alone() {
    let world = World::new("owners: [{group: example.com, kind: Cache, selector: repair}]");
    assert!(!world.create(&budget("alpha", json!({"role": "master"})).of_cache("alpha")).is_patched());
}

#[test]
fn a_slip_in_its_own_namespace_is_named_before_a_match_in_another() {
    let world = World::new("")
        .holding([exposed("a").labelled("app", "psuh"), exposed("a").with("/metadata/namespace", "staging")]);
    assert!(world.validate(&scraper("a")).warning().contains("app=psuh instead of app=push"));
}
