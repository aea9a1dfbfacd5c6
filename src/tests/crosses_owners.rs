//! The rule `crosses-owners`.

use super::*;

const DENY: &str = "deny crosses-owners";
const WARN: &str = "warn crosses-owners";

/// Its selector holds its owner's name, so only the namespace can show it to be wrong.
fn reader() -> Value {
    service("alpha-read", json!({"app": "alpha-read"})).of_cache("alpha")
}

fn matching(name: &str) -> Value {
    pod(name, json!({"app": "alpha-read"}))
}

fn verdict(objects: impl IntoIterator<Item = Value>) -> String {
    World::new("").holding(objects).validate(&reader()).verdict()
}

#[test]
fn a_chain_is_followed_through_replica_sets_workloads_and_pods() {
    let link = |kind, name| workload(kind, name, json!({"other": "x"}));
    let chain = [
        matching("worker").under("apps/v1", "StatefulSet", "workers"),
        link(Kind::StatefulSet, "workers").under("v1", "Pod", "leader"),
        pod("leader", json!({})).under("apps/v1", "ReplicaSet", "leaders-1"),
        link(Kind::ReplicaSet, "leaders-1").under("apps/v1", "Deployment", "leaders"),
        link(Kind::Deployment, "leaders").of_cache("beta"),
    ];
    assert_eq!(verdict(chain.clone()), DENY);
    assert_eq!(verdict(chain.into_iter().take(4)), "allow");
}

#[test]
fn an_owner_label_is_part_of_the_chain() {
    assert_eq!(verdict([matching("p").labelled(CACHE, "beta")]), DENY);
    assert_eq!(verdict([matching("p").of_cache("beta").labelled(CACHE, "alpha")]), "allow");
}

#[test]
fn owners_that_refer_to_each_other_end_the_chain() {
    assert_eq!(verdict([matching("a").under("v1", "Pod", "b"), matching("b").under("v1", "Pod", "a")]), "allow");
}

#[test]
fn what_has_finished_is_terminating_or_is_old_does_not_count() {
    let rival = |kind| workload(kind, "w", json!({"app": "alpha-read"})).of_cache("beta");
    for object in [
        matching("p").of_cache("beta").with("/status/phase", "Failed"),
        matching("p").of_cache("beta").with("/metadata/deletionTimestamp", "2026-01-01T00:00:00Z"),
        rival(Kind::Job).with("/status/conditions", json!([{"type": "Complete", "status": "True"}])),
        rival(Kind::JobSet).with("/status/conditions", json!([{"type": "Completed", "status": "True"}])),
        rival(Kind::ReplicaSet).with("/spec/replicas", 0),
    ] {
        assert_eq!(verdict([object]), "allow");
    }
    assert_eq!(
        verdict([rival(Kind::Job).with("/status/conditions", json!([{"type": "Failed", "status": "False"}]))]),
        DENY
    );
}

#[test]
fn a_template_counts_with_the_labels_that_its_controller_will_add() {
    let indexed =
        workload(Kind::Job, "alpha-x", json!({})).with("/spec/completionMode", "Indexed").with("/spec/completions", 2);
    let stateful = workload(Kind::StatefulSet, "alpha-x", json!({})).with("/spec/replicas", 2);
    let job_set = workload(Kind::JobSet, "alpha-x", json!({}));
    let (name, index) = ("statefulset.kubernetes.io/pod-name", "batch.kubernetes.io/job-completion-index");
    for (rival, selector, expected) in [
        (&stateful, json!({name: "alpha-x-1", "apps.kubernetes.io/pod-index": "1"}), DENY),
        (&stateful, json!({name: "alpha-x-1", "apps.kubernetes.io/pod-index": "0"}), "allow"),
        (&stateful, json!({name: "alpha-x-2"}), "allow"),
        (&stateful, json!({name: "alpha-x-01"}), "allow"),
        (&indexed, json!({"job-name": "alpha-x", index: "1"}), DENY),
        (&indexed, json!({"job-name": "alpha-x", index: "2"}), "allow"),
        (&job_set, json!({"jobset.sigs.k8s.io/jobset-name": "alpha-x", index: "0"}), DENY),
        (&job_set, json!({"job-name": "alpha-x-workers-0"}), DENY),
        (&job_set, json!({"job-name": "alpha-x-workers-1"}), "allow"),
    ] {
        let world = World::new("").holding([rival.clone().of_cache("beta")]);
        assert_eq!(
            world.validate(&service("alpha", selector.clone()).of_cache("alpha")).verdict(),
            expected,
            "{selector}"
        );
    }
}

#[test]
fn a_denial_names_three_rivals_and_a_label_that_only_the_owners_pods_have() {
    let of = |name: &str| matching(name).of_cache(name).labelled("cache", name).labelled("pod-template-hash", name);
    let answer = World::new("").holding(["alpha", "b", "c", "d", "e", "f"].map(of)).validate(&reader());
    assert!(answer.message().contains("Cache/b, Cache/c, Cache/d and 2 more"), "{}", answer.message());
    assert!(answer.message().contains("Add `cache: alpha` to spec.selector."), "{}", answer.message());
}

#[test]
fn a_label_that_some_of_the_owners_pods_lack_is_not_advised() {
    let pods = [
        matching("a").of_cache("alpha").labelled("cache", "alpha"),
        matching("b").of_cache("alpha"),
        matching("c").of_cache("beta"),
    ];
    let answer = World::new("").holding(pods).validate(&reader());
    assert!(
        answer.message().contains(&format!("First add `{CACHE}: alpha` to the labels of Pod/a and Pod/b")),
        "{}",
        answer.message()
    );
}

#[test]
fn a_fixed_name_is_only_warned_about() {
    let world = World::new("").holding([pod("p", json!({"app": "cache"})).of_cache("beta")]);
    assert_eq!(world.validate(&service("cache-operated", json!({"app": "cache"})).of_cache("alpha")).verdict(), WARN);
}

#[test]
fn a_release_is_denied_only_by_a_rival_that_has_the_same_service() {
    let wiki = |release, chart| workload(Kind::Deployment, release, json!({"app": "wiki"})).of_release(release, chart);
    let front = |release| service(&format!("{release}-wiki"), json!({"app": "wiki"})).of_release(release, "wiki-2.0.0");
    let verdict = |objects: Vec<Value>| World::new("").holding(objects).validate(&front("beta")).verdict();
    assert_eq!(verdict(vec![wiki("alpha", "wiki-1.0.0"), front("alpha")]), DENY);
    assert_eq!(verdict(vec![wiki("alpha", "wiki-1.0.0")]), "warn crosses-owners,unscoped-selector");
    assert_eq!(verdict(vec![wiki("alpha", "blog-1.0.0"), front("alpha")]), "warn unscoped-selector");
}

#[test]
fn a_kind_that_is_unknown_proves_nothing() {
    let mut world = World::new("").holding([matching("p").of_cache("beta")]);
    world.index.set_known(Kind::Pod, false);
    assert_eq!(world.validate(&reader()).verdict(), "allow");
}

#[test]
fn a_rival_that_arrives_later_is_warned_and_never_denied() {
    let world = World::new("").holding([reader()]);
    let arriving = |owner| workload(Kind::StatefulSet, "w", json!({"app": "alpha-read"})).of_cache(owner);
    assert_eq!(world.validate(&arriving("beta")).verdict(), WARN);
    assert!(
        world.create(&arriving("beta")).warnings()[0]
            .contains("Service \"alpha-read\" of Cache/alpha reaches the pods of Cache/beta")
    );
    assert_eq!(world.validate(&matching("p").of_cache("beta")).verdict(), WARN);
    assert_eq!(world.validate(&arriving("alpha")).verdict(), "allow");
    assert_eq!(
        world.validate_update(&arriving("beta"), &arriving("beta").with("/spec/replicas", 3)).verdict(),
        "allow"
    );
    let crossed = world.holding([matching("p").of_cache("beta")]);
    assert_eq!(crossed.validate(&arriving("alpha")).verdict(), "allow");
    assert_eq!(crossed.validate(&arriving("beta")).verdict(), "allow", "the Service reaches that rival already");
    assert_eq!(crossed.validate(&arriving("gamma")).verdict(), WARN);
}

#[test]
fn a_label_that_changes_with_an_upgrade_is_not_advised() {
    let of = |owner: &str, version| {
        matching(owner).of_cache(owner).labelled("version", version).labelled("shard-name", &format!("{owner}-shard"))
    };
    let answer = World::new("").holding([of("alpha", "alpha"), of("beta", "two")]).validate(&reader());
    assert!(answer.message().contains("Add `shard-name: alpha-shard`"), "{}", answer.message());
}

#[test]
fn a_crowd_of_the_owners_pods_hides_no_rival_and_a_crowd_of_rivals_is_not_counted_out() {
    let crowd = |owner: &'static str| {
        (0..5100).map(move |n| matching(&format!("p{n}")).of_cache(owner).labelled(&format!("id-{n}"), "x"))
    };
    assert_eq!(verdict(crowd("alpha").chain([matching("rival").of_cache("beta")])), DENY);
    assert!(World::new("").holding(crowd("beta")).validate(&reader()).message().contains("Cache/beta, at least,"));
}

#[test]
fn a_chart_that_marks_only_its_templates_still_has_rivals() {
    let named = |object: Value, release| object.annotated("meta.helm.sh/release-name", release);
    let front = |release| named(service(release, json!({"app": "wiki"})).labelled("chart", "wiki-1.0.0"), release);
    let wiki = named(workload(Kind::Deployment, "a", json!({"app": "wiki", "chart": "wiki-1.0.0"})), "a");
    assert_eq!(World::new("").holding([wiki, front("a")]).validate(&front("b")).verdict(), DENY);
}

#[test]
fn a_service_with_no_owner_is_warned_when_owner_labels_show_two_instances() {
    let front = service("all", json!({"app": "alpha-read"}));
    let verdict = |second| {
        World::new("")
            .holding([matching("a").of_cache("alpha"), matching("b").labelled(CACHE, second)])
            .validate(&front)
            .verdict()
    };
    assert_eq!([verdict("alpha"), verdict("beta")], ["allow", WARN]);
}

#[test]
fn a_governing_service_is_not_denied_because_its_owner_is_named_after_the_product() {
    let of = |object: Value, name| object.under("monitoring.coreos.com/v1", "Prometheus", name);
    let world = World::new("").holding([of(pod("p", json!({"app": "prometheus"})), "second")]);
    assert_eq!(
        world.validate(&of(service("prometheus-operated", json!({"app": "prometheus"})), "prometheus")).verdict(),
        WARN
    );
}

#[test]
fn rivals_beyond_those_that_a_finding_keeps_are_still_counted() {
    let rivals = (10..60).map(|number| matching(&format!("p{number}")).of_cache(&format!("c{number}")));
    let answer = World::new("").holding(rivals).validate(&reader());
    assert!(answer.message().contains("Cache/c10, Cache/c11, Cache/c12 and 47 more"), "{}", answer.message());
}

fn shop(release: &str) -> Value {
    workload(Kind::Deployment, &format!("{release}-shop"), json!({"app": "shop", "release": release}))
        .of_release(release, "shop-1.0.0")
}

fn shop_front(release: &str) -> Value {
    service(&format!("{release}-shop"), json!({"app": "shop"})).of_release(release, "shop-1.0.0")
}

#[test]
fn a_rollback_and_a_blue_green_switch_are_only_warned_unless_strict() {
    let scoped = |release, to| shop_front(release).selecting("release", to);
    let world =
        |config, green: Value| World::new(config).holding([shop("blue"), shop("green"), scoped("blue", "blue"), green]);
    for (green, update) in
        [(shop_front("green"), shop_front("blue")), (scoped("green", "green"), scoped("blue", "green"))]
    {
        let answer = world("", green.clone()).validate_update(&scoped("blue", "blue"), &update);
        assert_has(&answer.verdict(), "warn crosses-owners");
        let strict = world("selectors: {strict: true}", green).validate_update(&scoped("blue", "blue"), &update);
        assert_eq!(strict.verdict(), DENY);
        assert!(!strict.message().contains("uninstall"), "{}", strict.message());
    }
}

#[test]
fn the_other_release_is_said_to_reach_this_one_only_where_it_does() {
    let mended = shop_front("green").selecting("release", "green");
    let denial = |green| World::new("").holding([shop("blue"), shop("green"), green]).validate(&shop_front("blue"));
    assert_has(denial(shop_front("green")).message(), "and reaches the pods of Helm release blue: mend it too.");
    assert!(!denial(mended).message().contains("mend it too"));
}

#[test]
fn a_release_that_holds_only_a_service_is_given_no_fix_that_would_empty_it() {
    let world = World::new("").holding([shop("blue"), shop_front("edge")]);
    assert!(!world.audit().is_empty());
    for judged in world.audit() {
        assert!(judged.finding.fix.is_none() && !judged.finding.message().contains(".Release.Name"), "{judged:?}");
    }
}

#[test]
fn the_services_that_flagger_and_the_prometheus_operator_share_on_purpose_are_not_denied() {
    for kind in ["PrometheusAgent", "ThanosRuler"] {
        let of = |object: Value, name| object.under("monitoring.coreos.com/v1", kind, name);
        let world = World::new("").holding(["main", "edge"].map(|name| of(pod(name, json!({"app": "agent"})), name)));
        assert_eq!(world.validate(&of(service("shared", json!({"app": "agent"})), "main")).response["allowed"], true);
    }
    let of = |object: Value| object.under("flagger.app/v1beta1", "Canary", "rollout");
    assert_eq!(World::new("").validate(&of(service("shop-primary", json!({"app": "web-primary"})))).verdict(), "allow");
}

#[test]
fn a_rival_that_may_be_the_owners_child_is_a_doubt() {
    let front = service("alpha", json!({"cluster": "alpha"})).of_cache("alpha");
    let verdict = |owner| {
        World::new("").holding([pod("p", json!({"cluster": "alpha"})).of_cache(owner)]).validate(&front).verdict()
    };
    assert_eq!([verdict("alpha-shard"), verdict("beta"), verdict("alphabet")], [WARN, DENY, DENY]);
}
