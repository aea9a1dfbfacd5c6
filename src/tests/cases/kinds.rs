//! The built-in kinds that are read by path, one test for each row.

use super::*;

/// What `check` finds, each as its object's name and its rule.
fn found(objects: &[Value]) -> Vec<String> {
    let said = front_ends::findings(&Config::default(), &front_ends::in_a_file(objects));
    said.iter().map(|it| format!("{} {}", it["name"], it["rule"]).replace('"', "")).collect()
}

fn template(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}, "spec": objects::pod_spec()})
}

fn like_a_deployment(api_version: &str, kind: &str) -> Value {
    let spec = json!({"selector": {"matchLabels": {"app": "shop"}}, "template": template(json!({"app": "shop"}))});
    objects::object(api_version, kind, "shop", spec)
}

/// Shows that the workloads' pods have these labels, and that a Service which misses them is found.
#[track_caller]
fn assert_pods_have(workloads: &[Value], labels: Value) {
    let beside = |selector: Value| found(&[workloads, &[service("shop", selector)]].concat());
    assert_eq!(beside(labels.clone()), [""; 0]);
    assert_eq!(beside(labels.with("/tier", "none")), ["shop selects-nothing"]);
}

#[test]
fn a_rollout_has_the_labels_of_its_template_and_of_its_strategy() {
    let rollout = like_a_deployment("argoproj.io/v1alpha1", "Rollout");
    let rollout = rollout.with("/spec/strategy/canary/stableMetadata/labels/role", "stable");
    assert_pods_have(&[rollout], json!({"app": "shop", "role": "stable"}));
}

#[test]
fn a_rollout_and_the_deployment_that_it_refers_to_are_one_workload() {
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop-template"});
    let rollout = objects::object("argoproj.io/v1alpha1", "Rollout", "shop", json!({"workloadRef": reference}));
    let labels = json!({"app": "shop"});
    let deployment = workload(Kind::Deployment, "shop-template", labels.clone()).with("/spec/replicas", 0);
    assert_pods_have(&[rollout, deployment], labels);
}

#[test]
fn a_label_that_a_strategy_adds_to_a_borrowed_template_is_not_missed() {
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"});
    let rollout = objects::object("argoproj.io/v1alpha1", "Rollout", "shop", json!({"workloadRef": reference}));
    let rollout = rollout.with("/spec/strategy/canary/stableMetadata/labels/track", "stable");
    let deployment = workload(Kind::Deployment, "shop", json!({"app": "shop"}));
    assert_eq!(found(&[rollout, deployment, service("shop", json!({"app": "shop", "track": "stable"}))]), [""; 0]);
}

#[test]
fn a_custom_controller_may_add_what_its_selector_needs() {
    let set = like_a_deployment("apps.kruise.io/v1alpha1", "CloneSet").keyed("/spec/selector/matchLabels", "set", "a");
    assert_eq!(found(&[set]), [""; 0]);
}

#[test]
fn a_service_of_a_clone_set_is_repaired_although_the_template_is_never_labelled() {
    let (version, config) =
        ("apps.kruise.io/v1alpha1", "owners: [{group: apps.kruise.io, kind: CloneSet, selector: repair}]");
    let set = like_a_deployment(version, "CloneSet").with("/metadata/name", "alpha");
    let leaky = service("alpha", json!({"app": "shop"})).under(version, "CloneSet", "alpha");
    assert!(World::new(config).holding([set]).create(&leaky).is_patched());
}

#[test]
fn the_kinds_of_open_kruise_have_pods() {
    for (version, kind) in [("v1alpha1", "CloneSet"), ("v1beta1", "StatefulSet"), ("v1alpha1", "DaemonSet")] {
        assert_pods_have(&[like_a_deployment(&format!("apps.kruise.io/{version}"), kind)], json!({"app": "shop"}));
    }
}

#[test]
fn a_leader_worker_set_has_leaders_and_workers_that_bear_its_name() {
    let [leader, worker] = ["leader", "worker"].map(|role| template(json!({"app": "shop", "role": role})));
    let spec = json!({"leaderWorkerTemplate": {"leaderTemplate": leader, "workerTemplate": worker}});
    let set = [objects::object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "shop", spec)];
    for role in ["leader", "worker"] {
        assert_pods_have(&set, json!({"app": "shop", "role": role, "leaderworkerset.sigs.k8s.io/name": "shop"}));
    }
}

#[test]
fn a_canary_stands_for_the_primary_copy_of_its_target() {
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"});
    let canary = objects::object("flagger.app/v1beta1", "Canary", "shop", json!({"targetRef": reference}));
    let target = workload(Kind::Deployment, "shop", json!({"app": "shop"}));
    assert_pods_have(&[canary, target.clone()], json!({"app": "shop-primary"}));
    assert_eq!(found(&[target, service("shop", json!({"app": "shop-primary"}))]), ["shop selects-nothing"]);
}

#[test]
fn a_sidecar_and_a_cluster_wide_policy_are_judged_in_files() {
    let shop = workload(Kind::Deployment, "shop", json!({"app": "shop"}));
    let sidecar = object(Kind::Sidecar, "shop", json!({"workloadSelector": {"labels": {"app": "shpo"}}}));
    let orders = workload(Kind::Deployment, "orders", json!({"app": "orders"})).within("sales");
    let peer = json!({"matchLabels": {"app": "ordres"}});
    let policy = object(Kind::CiliumClusterwideNetworkPolicy, "all", json!({"egress": [{"toEndpoints": [peer]}]}));
    assert_eq!(found(&[shop, sidecar, orders, policy]), ["all selects-nothing", "shop selects-nothing"]);
}
