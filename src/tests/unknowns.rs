//! What is unknown is not taken for "no", and a pass that rests on it says so.

use super::*;

/// StatefulSet `infer` owns the pod `infer-0`, which owns the StatefulSet `infer-0`.
fn nested_stateful_sets() -> [Value; 3] {
    let labels = json!({"app": "infer"});
    [
        workload(Kind::StatefulSet, "infer", labels.clone()),
        workload(Kind::StatefulSet, "infer-0", labels.clone()).under("v1", "Pod", "infer-0"),
        pod("infer-0", labels).under("apps/v1", "StatefulSet", "infer"),
    ]
}

#[test]
fn a_service_is_not_denied_for_its_own_pods_when_a_link_between_them_is_out_of_view() {
    let front = service("infer", json!({"app": "infer"})).under("apps/v1", "StatefulSet", "infer");
    let [outer, inner, link] = nested_stateful_sets();
    let whole = World::new("").holding(nested_stateful_sets()).validate(&front);
    assert_eq!((whole.verdict().as_str(), whole.audit("reason")), ("allow", ""));

    let terminating =
        World::new("").holding([outer, inner, link.with("/metadata/deletionTimestamp", "2026-01-01T00:00:00Z")]);
    let mut pods_unknown = World::new("").holding(nested_stateful_sets());
    pods_unknown.index.set_known(Kind::Pod, false);
    for world in [terminating, pods_unknown] {
        let answer = world.validate(&front);
        assert_eq!(answer.verdict(), "allow");
        assert!(
            answer.audit("reason").contains("owners of some selected pods are unknown"),
            "{}",
            answer.audit("reason")
        );
    }
}

#[test]
fn nor_when_the_replica_set_of_a_nested_deployment_is_out_of_view() {
    let front = service("outer", json!({"app": "outer"})).under("apps/v1", "Deployment", "outer");
    let inner = pod("p", json!({"app": "outer", "owner.ringfence/deployment.apps": "inner"}));
    let world = World::new("").holding([inner.under("apps/v1", "ReplicaSet", "inner-1")]);
    assert_eq!(world.validate(&front).verdict(), "allow");
}

/// Each has a key of its own, so no two are in one group, whoever owns them.
fn unlike_pods(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|n| pod(&format!("p{n}"), json!({"app": "alpha", format!("id-{n}"): "x"})))
}

#[test]
fn a_rival_is_found_behind_hundreds_of_strays_and_any_number_of_the_owners_pods() {
    let front = service("alpha", json!({"app": "alpha"})).of_cache("alpha");
    let rival = || pod("rival", json!({"app": "alpha"})).of_cache("beta");
    assert_eq!(
        World::new("").holding(unlike_pods(600).chain([rival()])).validate(&front).verdict(),
        "deny crosses-owners"
    );

    let parent = workload(Kind::StatefulSet, "db", json!({})).of_cache("alpha");
    let own = unlike_pods(5100).map(|pod| pod.under("apps/v1", "StatefulSet", "db"));
    assert_eq!(World::new("").holding(own.chain([parent, rival()])).validate(&front).verdict(), "deny crosses-owners");
}

#[test]
fn a_review_that_stops_short_says_so() {
    let answer = World::new("")
        .holding(unlike_pods(5100))
        .validate(&service("alpha", json!({"app": "alpha"})).of_cache("alpha"));
    assert_eq!(answer.verdict(), "warn");
    assert!(answer.warnings()[0].contains("stopped short") && answer.audit("reason").contains("first 5000 matches"));
}

#[test]
fn shared_services_do_not_count_against_the_limit_for_an_arriving_workload() {
    let services = || (0..60).map(|n| service(&format!("s{n}"), json!({"app": "alpha"})));
    let leaky = service("z", json!({"app": "alpha"})).of_cache("alpha");
    let arriving = workload(Kind::Deployment, "w", json!({"app": "alpha"})).of_cache("beta");
    let shared = services().map(|it| it.annotated("ringfence/shared", "on purpose"));
    assert_eq!(World::new("").holding(shared.chain([leaky])).validate(&arriving).verdict(), "warn crosses-owners");
    assert!(World::new("").holding(services()).validate(&arriving).warnings()[0].contains("first 50 Services"));
}

#[test]
fn a_pass_names_the_kinds_that_were_unknown() {
    let mut world = World::new("");
    world.index.set_known(Kind::Job, false);
    let answer = world.validate(&service("alpha", json!({"app": "alpha"})).of_cache("alpha"));
    assert_eq!((answer.verdict().as_str(), answer.audit("reason")), ("allow", "objects of kind Job are unknown"));
}

#[test]
fn while_pods_are_unknown_a_workload_that_is_created_again_goes_by_what_was_last_known() {
    let db = workload(Kind::StatefulSet, "db", json!({"app": "db"}));
    let orphan = pod("db-0", json!({"app": "db"}));
    for last_seen in [orphan.clone(), orphan.under("apps/v1", "StatefulSet", "db")] {
        let mut world = World::new("").holding([last_seen]);
        world.index.set_known(Kind::Pod, false);
        assert!(!world.create(&db).is_patched());
    }
}

#[test]
fn a_placeholder_on_either_side_is_no_value() {
    let shop = |value| workload(Kind::Deployment, "shop", json!({"app": value}));
    let front = |value| service("shop", json!({"app": value}));
    assert_eq!(World::new("").holding([shop("shop"), front("cart")]).audit().len(), 1);
    // Whatever is filled in, this can't become `shop`.
    assert_eq!(World::new("").holding([shop("cart-${ENVIRONMENT}"), front("shop")]).audit().len(), 1);
    for placeholder in ["${APP}", "shop$(SUFFIX)", "ENC[AES256_GCM,data:c2hvcA==,type:str]"] {
        assert!(World::new("").holding([shop("shop"), front(placeholder)]).audit().is_empty(), "{placeholder}");
        assert!(World::new("").holding([shop(placeholder), front("shop")]).audit().is_empty(), "{placeholder}");
    }
}
