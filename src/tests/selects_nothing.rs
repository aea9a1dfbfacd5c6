//! The rule `selects-nothing`.

use super::*;

const WARN: &str = "warn selects-nothing";

fn shop() -> Value {
    workload(Kind::Deployment, "shop", json!({"app": "shop", "tier": "web"}))
}

fn judged(object: &Value) -> Answer {
    World::new("").holding([shop()]).validate(object)
}

#[test]
fn every_kind_is_told_its_namesake_the_terms_that_differ_and_a_fix_that_holds() {
    let kinds: [fn(Value) -> Value; 4] = [
        |labels| service("shop-metrics", labels),
        |labels| budget("shop-pdb", labels),
        |labels| network_policy("shop", labels),
        |labels| monitor("PodMonitor", "shop", labels),
    ];
    for selecting in kinds {
        let warning = judged(&selecting(json!({"app": "shop", "tier": "front"}))).warnings().join(" ");
        assert_has(&warning, "Deployment/shop have tier=web instead of tier=front.");
        assert_has(&warning, "Write `tier: web`");
        assert_eq!(judged(&selecting(json!({"app": "shop", "tier": "web"}))).verdict(), "allow");
    }
}

#[test]
fn what_may_yet_match_passes() {
    for (why, object) in [
        ("no namesake", service("cart", json!({"app": "cart"}))),
        ("a label that is set at run time", service("shop", json!({"app": "shop", "shop-active": "true"}))),
        ("a rollout's hash", service("shop", json!({"app": "shop", "rollouts-pod-template-hash": "5d8"}))),
        ("a namesake of another owner", service("shop", json!({"cache": "shop"})).of_cache("shop")),
        ("a policy for the whole namespace", network_policy("shop", json!({}))),
    ] {
        assert_eq!(judged(&object).verdict(), "allow", "{why}");
    }
    let asleep = World::new("").holding([shop().with("/spec/replicas", 0)]);
    assert_eq!(asleep.validate(&service("shop", json!({"app": "shop"}))).verdict(), "allow");
}

#[test]
fn a_budget_with_no_selector_protects_nothing() {
    assert!(
        judged(&budget("shop", json!({})).with("/spec/selector", Value::Null)).warning().contains("it has no selector")
    );
}

#[test]
fn it_waits_for_a_young_namesake_and_for_pods_that_are_unknown() {
    let front = service("shop", json!({"app": "cart"}));
    assert_eq!(World::new("").holding([shop().just_created()]).validate(&front).verdict(), "allow");
    assert_eq!(World::new("").holding([front.clone()]).validate(&shop()).verdict(), "allow");
    let mut blind = World::new("").holding([shop()]);
    blind.index.set_known(Kind::Pod, false);
    assert_eq!(blind.validate(&front).verdict(), "allow");
    assert_eq!(judged(&front).verdict(), WARN);
}

#[test]
fn an_update_of_either_side_that_takes_the_last_match_away_needs_no_namesake() {
    let front = service("storefront", json!({"app": "shop", "tier": "web"}));
    let world = World::new("").holding([shop().just_created(), front.clone()]);
    let (relabelled, retargeted) =
        (shop().keyed("/spec/template/metadata/labels", "tier", "api"), front.clone().selecting("tier", "api"));

    assert!(world.validate_update(&shop(), &relabelled).warning().contains("tier=api instead of tier=web"));
    assert!(world.validate_update(&front, &retargeted).warning().contains("tier=web instead of tier=api"));
    assert_eq!(world.validate_update(&shop(), &relabelled.clone().labelled("chart", "shop-2")).verdict(), "allow");
    assert_eq!(world.validate_update(&front, &retargeted.labelled("chart", "shop-2")).verdict(), "allow");

    let with_canary = world.holding([shop().with("/metadata/name", "canary")]);
    assert_eq!(with_canary.validate_update(&shop(), &relabelled).verdict(), "allow");
}

#[test]
fn no_line_is_advised_that_would_take_in_another_workload_or_lose_the_tie() {
    let sibling = workload(Kind::Deployment, "admin", json!({"app": "shop"}));
    let warning =
        World::new("").holding([shop(), sibling]).validate(&service("shop", json!({"app": "store"}))).warning();
    assert!(warning.ends_with("instead of app=store."), "{warning}");

    let own = workload(Kind::Deployment, "alpha", json!({"app": "cache"})).of_cache("alpha");
    let warning =
        World::new("").holding([own]).validate(&service("alpha", json!({"app": "alpha"})).of_cache("alpha")).warning();
    assert!(warning.ends_with("instead of app=alpha."), "{warning}");
}

#[test]
fn what_label_not_on_pods_reports_is_not_said_twice() {
    let world = World::new("").holding([shop().labelled("team", "a")]);
    assert_eq!(world.validate(&service("shop", json!({"team": "a"}))).verdict(), "warn label-not-on-pods");
}

#[test]
fn an_ending_is_part_of_the_name_where_the_shorter_name_has_a_service_of_its_own() {
    let other = service("shop-service", json!({"app": "shop-service"}));
    assert_eq!(judged(&other).verdict(), WARN);
    let world = World::new("").holding([shop(), service("shop", json!({"app": "shop"}))]);
    assert_eq!(world.validate(&other).verdict(), "allow");
}

#[test]
fn a_patch_for_a_workload_is_no_namesake() {
    let patch = object(Kind::Deployment, "shop", json!({"template": {"spec": {"containers": [{"name": "web"}]}}}));
    assert_eq!(World::new("").holding([patch]).validate(&service("shop", json!({"app": "shop"}))).verdict(), "allow");
}
