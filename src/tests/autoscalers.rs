//! `autoscaler-conflict`, and `selects-nothing` for an autoscaler's target.

use super::*;

fn server(name: &str) -> Value {
    workload(Kind::Deployment, name, json!({"app": name}))
}

/// The selector of `shop` matches its pods too.
fn worker() -> Value {
    workload(Kind::Deployment, "worker", json!({"app": "shop", "part": "worker"}))
}

fn scaled_object() -> Value {
    object(Kind::ScaledObject, "queue", json!({"scaleTargetRef": {"name": "shop"}, "triggers": [{"type": "kafka"}]}))
}

#[test]
fn overlapping_selectors_stop_both_autoscalers_and_the_second_writer_hears_of_it() {
    let all = [server("shop"), worker(), autoscaler("shop", "shop"), autoscaler("worker", "worker")];
    assert_eq!(faults(all.clone()), ["shop autoscaler-conflict", "worker autoscaler-conflict"]);
    assert_has(&World::new("").holding(all[..3].to_vec()).validate(&all[3]).warnings()[0], "AmbiguousSelector");
    let world = World::new("").holding([server("shop"), autoscaler("shop", "shop")]);
    assert_has(&world.create(&worker()).warnings()[0], "also counts the pods of Deployment/worker");
}

#[test]
fn pods_that_change_no_figure_are_no_conflict() {
    let beside = |other: Value| faults([server("shop"), autoscaler("shop", "shop"), other]);
    assert_eq!(beside(pod("test", json!({"app": "shop"}))), NO_FAULTS);
    assert_eq!(beside(worker().with("/spec/replicas", 0)), NO_FAULTS);
    assert_eq!(faults([server("shop"), worker(), scaled_object()]), NO_FAULTS);
    assert_eq!(faults([server("shop"), worker(), scaled_object().with("/spec/triggers/0/type", "cpu")]).len(), 1);
}

#[test]
fn a_scaled_object_and_its_own_autoscaler_are_one() {
    let beside = |keda: Value, other: Value| faults([server("shop"), keda, other]);
    let plain = autoscaler("shop", "shop");
    assert_eq!(beside(scaled_object(), plain.clone()).len(), 2);
    assert_eq!(beside(scaled_object(), plain.clone().under("keda.sh/v1alpha1", "ScaledObject", "queue")), NO_FAULTS);
    let taking_over = scaled_object().with("/spec/advanced/horizontalPodAutoscalerConfig/name", "shop");
    assert_eq!(beside(taking_over, plain.clone()), NO_FAULTS);
    assert_eq!(beside(scaled_object().annotated("autoscaling.keda.sh/paused", "true"), plain), NO_FAULTS);
}

#[test]
fn a_vertical_autoscaler_conflicts_with_none_but_needs_its_target() {
    let vertical =
        |name| object(Kind::VerticalPodAutoscaler, "size", json!({"targetRef": {"kind": "Deployment", "name": name}}));
    assert_eq!(faults([server("store"), autoscaler("store", "store"), vertical("store")]), NO_FAULTS);
    assert_eq!(faults([server("store"), autoscaler("store", "store"), vertical("stroe")]), ["size selects-nothing"]);
}

#[test]
fn a_rollout_does_not_conflict_with_the_deployment_whose_template_it_uses() {
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"});
    let rollout =
        object(Kind::Rollout, "shop", json!({"workloadRef": reference, "selector": {"matchLabels": {"app": "shop"}}}));
    let target = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "shop"});
    assert_eq!(
        faults([server("shop"), rollout, autoscaler("shop", "").with("/spec/scaleTargetRef", target)]),
        NO_FAULTS
    );
}

#[test]
fn a_missing_target_is_a_fault_only_beside_a_near_one_that_has_no_autoscaler() {
    let missing = autoscaler("scaler", "shop");
    assert_eq!(
        faults([missing.clone(), server("blog"), workload(Kind::StatefulSet, "shop-db", json!({"app": "db"}))]),
        NO_FAULTS
    );
    assert_eq!(faults([missing.clone(), server("shop-web")]), ["scaler selects-nothing"]);
    assert_eq!(faults([missing.clone(), server("shop-web"), autoscaler("web", "shop-web")]), NO_FAULTS);
    assert_eq!(World::new("").holding([server("shop-web").just_created()]).validate(&missing).verdict(), "allow");
}

#[test]
fn the_group_of_the_target_counts_and_its_version_does_not() {
    let world = |version| {
        World::new("")
            .holding([server("shop"), autoscaler("shop", "shop").with("/spec/scaleTargetRef/apiVersion", version)])
    };
    assert_eq!(world("apps/v1beta1").faults(), NO_FAULTS);
    assert_has(
        &world("extensions/v1beta1").audited(),
        "Write `{apiVersion: apps/v1, kind: Deployment, name: shop}` as",
    );
}

#[test]
fn a_malformed_object_of_any_kind_that_is_read_by_path_is_admitted_with_the_name_of_its_field() {
    for (kind, field) in [
        (Kind::HorizontalPodAutoscaler, "scaleTargetRef"),
        (Kind::HorizontalPodAutoscaler, "minReplicas"),
        (Kind::ScaledObject, "triggers"),
        (Kind::VerticalPodAutoscaler, "targetRef"),
        (Kind::VMServiceScrape, "endpoints"),
        (Kind::VMPodScrape, "namespaceSelector"),
        (Kind::PodMonitoring, "selector"),
        (Kind::Prometheus, "podMonitorSelector"),
        (Kind::PrometheusAgent, "serviceMonitorNamespaceSelector"),
        (Kind::CiliumNetworkPolicy, "ingress"),
        (Kind::AuthorizationPolicy, "targetRefs"),
        (Kind::PeerAuthentication, "selector"),
        (Kind::RequestAuthentication, "selector"),
    ] {
        let malformed = object(kind, "shop", json!({field: "text"}));
        assert_has(&Object::decode(kind, &malformed.to_string()).unwrap_err().to_string(), &format!("spec.{field}: "));
        let body = review(&malformed, None).to_string();
        match Review::decode(body.as_bytes()).unwrap().content {
            admission::Content::Unreadable(cause) => assert_has(&cause, field),
            other => assert!(kind.is_only_read() && matches!(other, admission::Content::Other), "{other:?}"),
        }
    }
}
