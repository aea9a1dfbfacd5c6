//! The rule `unscoped-selector`.

use super::*;

const DENY: &str = "deny unscoped-selector";
const WARN: &str = "warn unscoped-selector";

fn leaky() -> Value {
    service("alpha-client", json!({"role": "master"})).of_cache("alpha")
}

#[test]
fn each_tie_passes_and_strict_keeps_three() {
    let long = "abcdefghijklmnopqrstuvwxyz";
    for (name, owner, selector, strict) in [
        ("alpha", "alpha", json!({CACHE: "alpha"}), true),
        ("alpha", "alpha", json!({"id": "owner-uid"}), true),
        ("alpha", "alpha", json!({"app": "alpha"}), true),
        ("alpha", "alpha", json!({"app": "team-a.alpha_svc"}), false),
        ("alpha-mysql-1a2b3c4d", "alpha-mysql-1a2b3c4d", json!({"a": "mysql", "b": "alpha"}), false),
        (long, long, json!({"app": "x-abcdefghijklmnopqrstuvwxq"}), false),
        ("alpha", "alpha", json!({"id": "deadbee1"}), false),
        ("alpha", "alpha", json!({"id": "x-bcdfghj2"}), false),
        ("alpha", "alpha", json!({"id": "u1u2u3uu"}), false),
        ("alpha", "alpha", json!({"example.com/app.alpha.status": "ready"}), false),
        ("alpha", "alpha", json!({"statefulset.kubernetes.io/pod-name": "catalog-0"}), false),
        ("prometheus-operated", "alpha", json!({"app": "prometheus"}), false),
        ("db-masters", "alpha", json!({"app": "db-master"}), false),
    ] {
        let service = service(name, selector).of_cache(owner);
        assert_eq!(World::new("").validate(&service).verdict(), "allow", "{service}");
        let verdict = World::new("selectors: {strict: true}").validate(&service).verdict();
        assert_eq!(verdict, if strict { "allow" } else { DENY }, "{service}");
    }
}

#[test]
fn what_only_resembles_a_tie_is_denied() {
    for (name, owner, selector) in [
        ("db-client", "db", json!({"app": "mongodb"})),
        ("alpha", "alpha", json!({"app": "alpha", CACHE: "beta"})),
        ("alpha-mysql", "alpha-mysql", json!({"app": "mysql"})),
        ("alpha", "alpha", json!({"a": "deadbeef", "b": "abc1234", "c": "postgres15", "d": "k8s2azure"})),
        ("alpha-master", "alpha", json!({"role": "master"})),
        ("db-main-alpha", "alpha-db", json!({"role": "main"})),
        ("kubernetes", "kubernetes", json!({"app.kubernetes.io/name": "db"})),
        ("svc", "1a2b3c4d", json!({"role": "master"})),
    ] {
        let service = service(name, selector).of_cache(owner);
        assert_eq!(World::new("").validate(&service).verdict(), DENY, "{service}");
    }
}

#[test]
fn a_denial_is_a_403_that_gives_the_ways_out() {
    let answer = World::new("").validate(&leaky());
    assert_eq!(
        (&answer.response["status"]["code"], &answer.response["status"]["reason"]),
        (&json!(403), &json!("Forbidden"))
    );
    assert_eq!(
        answer.message(),
        "unscoped-selector: Service \"alpha-client\" of Cache/alpha is not scoped to it: the selector {role=master} would \
         also match the pods of any other Cache. Give its pods the label `owner.ringfence/cache.example.com: alpha`, and \
         only when all have it, add it to spec.selector. If it is shared on purpose, annotate the Service \
         `ringfence/shared: \"<reason>\"`. If \
         you can't change the operator, add `{group: example.com, kind: Cache, selector: repair}` (or `selector: warn`) to \
         `owners` in Ringfence's configuration."
    );
}

#[test]
fn some_services_always_pass() {
    let references = json!([{"apiVersion": "example.com/v1", "kind": "Cache", "name": "a"}, {"apiVersion": "example.com/v1", "kind": "Cache", "name": "b"}]);
    for service in [
        leaky().with("/spec/selector", Value::Null),
        leaky().with("/spec/selector", json!({})),
        leaky().with("/spec/type", "ExternalName"),
        leaky().with("/metadata/ownerReferences", references),
        leaky().with("/metadata/ownerReferences", Value::Null),
    ] {
        assert_eq!(World::new("").validate(&service).verdict(), "allow");
    }
    let shared = World::new("").validate(&leaky().annotated("ringfence/shared", "one address for all"));
    assert!(shared.verdict() == "allow" && shared.audit("reason").ends_with("one address for all"));
    assert_eq!(World::new("").validate(&leaky().annotated("ringfence/shared", " ")).verdict(), DENY);
}

#[test]
fn owners_that_are_one_per_cluster_releases_and_backups_are_only_warned_about() {
    let owned = |kind, name| leaky().under("operator.tigera.io/v1", kind, name);
    for (service, verdict) in [
        (owned("APIServer", "default"), WARN),
        (owned("APIServer", "tigera-api-cluster"), WARN),
        (owned("apiserver", "api-server"), WARN),
        (owned("MetalLB", "metallb"), WARN),
        (owned("MetalLB", "meta"), DENY),
        (owned("APIServer", "default-2"), DENY),
        (leaky().of_release("alpha", "cache-1.0.0"), WARN),
        (leaky().labelled("velero.io/restore-name", "nightly"), WARN),
        (leaky().under("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "x.v1"), WARN),
    ] {
        assert_eq!(World::new("").validate(&service).verdict(), verdict, "{service}");
    }
}

#[test]
fn an_owners_entry_sets_the_action() {
    for (policy, verdict) in [("deny", DENY), ("warn", WARN), ("allow", "allow")] {
        let world = World::new(&format!("owners: [{{group: example.com, kind: cache, selector: {policy}}}]"));
        assert_eq!(world.validate(&leaky()).verdict(), verdict);
    }
}

#[test]
fn a_workloads_service_is_denied_only_once_the_workload_is_in_view() {
    let service = |selector| service("router", selector).under("apps/v1", "Deployment", "router");
    assert_eq!(World::new("").validate(&service(json!({"tier": "edge"}))).verdict(), "allow");
    let world =
        World::new("").holding([workload(Kind::Deployment, "router", json!({"ingress": "public", "tier": "edge"}))]);
    assert_eq!(world.validate(&service(json!({"tier": "edge"}))).verdict(), DENY);
    assert_eq!(world.validate(&service(json!({"ingress": "public", "tier": "edge", "role": "y"}))).verdict(), "allow");
}

#[test]
fn an_update_is_denied_only_when_its_selector_turns_a_pass_into_a_failure() {
    let world = World::new("");
    let scoped = leaky().with("/spec/selector/cache", "alpha");
    assert_eq!(world.validate_update(&scoped, &leaky()).verdict(), DENY);
    assert_eq!(world.validate_update(&leaky(), &leaky().with("/metadata/finalizers", json!([]))).verdict(), "allow");
    assert_eq!(world.validate_update(&leaky(), &leaky().with("/spec/selector/role", "replica")).verdict(), WARN);
    assert_eq!(world.validate_update(&leaky().annotated("ringfence/shared", "x"), &leaky()).verdict(), "allow");
    assert_eq!(world.validate_update(&leaky().with("/spec/type", "ExternalName"), &leaky()).verdict(), WARN);
    assert_eq!(
        world.validate_update(&scoped, &leaky().with("/metadata/deletionTimestamp", "2026-01-01T00:00:00Z")).verdict(),
        WARN
    );
}

#[test]
fn a_sign_in_the_namespace_turns_the_denial_into_a_warning_unless_strict() {
    let masters = |name| workload(Kind::Deployment, name, json!({"role": "master"}));
    for (objects, verdict) in [
        (vec![masters("coordinator")], WARN),
        (vec![masters("fixed-name").of_cache("alpha")], WARN),
        (vec![masters("master-alpha").of_cache("alpha")], DENY),
        (vec![masters("fixed-name").of_cache("alpha"), masters("alpha").of_cache("alpha")], DENY),
    ] {
        assert_eq!(World::new("").holding(objects.clone()).validate(&leaky()).verdict(), verdict, "{objects:?}");
        assert_eq!(World::new("selectors: {strict: true}").holding(objects).validate(&leaky()).verdict(), DENY);
    }
}

#[test]
fn while_pods_are_unknown_it_denies_only_if_no_pod_could_speak_for_the_service() {
    let mut world = World::new("");
    world.index.set_known(Kind::Pod, false);
    assert_eq!(world.validate(&leaky()).verdict(), WARN);
    let world = world.holding([workload(Kind::Deployment, "alpha", json!({"role": "master"})).of_cache("alpha")]);
    assert_eq!(world.validate(&leaky()).verdict(), DENY);
}

#[test]
fn two_jobs_of_one_job_set_are_no_rivals_and_its_name_ties_their_services() {
    let job = |name, parent| {
        workload(Kind::Job, name, json!({"set": "train"})).under("jobset.x-k8s.io/v1alpha2", "JobSet", parent)
    };
    let front = service("leader", json!({"set": "train"})).under("batch/v1", "Job", "leader");
    let verdict = |config, parent| {
        let parents = ["train", "other"].map(|name| workload(Kind::JobSet, name, json!({})));
        World::new(config)
            .holding(parents)
            .holding([job("leader", "train"), job("workers", parent)])
            .validate(&front)
            .verdict()
    };
    assert_eq!(verdict("", "train"), "allow");
    assert_eq!(verdict("", "other"), "deny crosses-owners");
    assert_eq!(verdict("selectors: {strict: true}", "train"), "deny crosses-owners");
}

#[test]
fn leaving_a_key_out_does_not_include_a_workloads_term_against_it() {
    let front = service("alpha", json!({"role": "master"})).under("apps/v1", "Deployment", "alpha");
    let verdict = |terms: Value| {
        let owner = workload(Kind::Deployment, "alpha", json!({"role": "master"}));
        World::new("").holding([owner.with("/spec/selector/matchExpressions", terms)]).validate(&front).verdict()
    };
    assert_eq!(verdict(json!([{"key": "role", "operator": "Exists"}])), "allow");
    assert_eq!(verdict(json!([{"key": "canary", "operator": "DoesNotExist"}])), "deny unscoped-selector");
    assert_eq!(verdict(json!([{"key": "track", "operator": "NotIn", "values": ["canary"]}])), "deny unscoped-selector");
}

#[test]
fn a_contact_is_added_to_denials_and_not_to_warnings() {
    assert_has(World::new("contact: '#platform'").validate(&leaky()).message(), "For help, contact #platform");
    let lenient = World::new("{contact: '#platform', rules: {unscoped-selector: warn}}");
    assert!(!lenient.validate(&leaky()).warnings().concat().contains("#platform"));
}

#[test]
fn a_service_that_a_rollout_names_gets_its_hash_and_so_reaches_no_rival() {
    let rollout = |name| workload(Kind::Rollout, name, json!({"app": "cache"})).of_cache(name);
    let front = service("front", json!({"app": "cache"})).of_cache("alpha");
    let verdict = |alpha: Value| World::new("").holding([alpha, rollout("beta")]).validate(&front).verdict();
    assert_eq!(verdict(rollout("alpha")), "deny crosses-owners");
    for field in ["blueGreen/activeService", "blueGreen/previewService", "canary/stableService", "canary/canaryService"]
    {
        assert_eq!(verdict(rollout("alpha").with(&format!("/spec/strategy/{field}"), "front")), "allow", "{field}");
    }
}
