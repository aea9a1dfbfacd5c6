//! The time to live of JobSets and Jobs.

use super::*;

const TTL: &str = "/spec/ttlSecondsAfterFinished";
const DEFAULTED: &str = "ringfence/ttl-defaulted";

fn train() -> Value {
    workload(Kind::JobSet, "train", json!({}))
}

fn ttl(answer: &Answer) -> Option<i64> {
    answer.object.pointer(TTL)?.as_i64()
}

#[test]
fn a_job_set_gets_a_week_with_a_warning_and_a_record() {
    let answer = World::new("").create(&train());
    assert_eq!((ttl(&answer), answer.annotation(DEFAULTED)), (Some(604_800), Some("604800")));
    assert!(answer.warnings()[0].contains("7d") && answer.warnings()[0].contains("ringfence/keep"));
}

#[test]
fn an_explicit_value_stays_even_one_that_the_crd_will_reject() {
    for value in [json!(0), json!(60), json!(-1), json!("soon"), json!(2_147_483_648_i64)] {
        let answer = World::new("").create(&train().with(TTL, value.clone()));
        assert_eq!((answer.object.pointer(TTL), answer.annotation(DEFAULTED)), (Some(&value), None));
    }
    assert_eq!(ttl(&World::new("").create(&train().with(TTL, Value::Null))), Some(604_800));
}

#[test]
fn work_that_would_run_again_or_lose_its_volumes_is_skipped_with_the_reason() {
    let policy = |policy: Value| {
        train().with("/spec/volumeClaimPolicies", json!([{"retentionPolicy": {"whenDeleted": "Retain"}}, policy]))
    };
    for (job_set, reason) in [
        (train().of_cache("alpha"), "owned by Cache/alpha"),
        (train().with("/spec/managedBy", "kueue.x-k8s.io/multikueue"), "managed by kueue"),
        (policy(json!({})), "volumes"),
        (policy(json!({"retentionPolicy": {"whenDeleted": "Delete"}})), "volumes"),
        (train().annotated("ringfence/keep", "true"), "ringfence/keep"),
        (train().annotated("meta.helm.sh/release-name", "x"), "meta.helm.sh/release-name"),
        (train().annotated("argocd.argoproj.io/tracking-id", "x"), "tracking-id"),
        (train().labelled("kustomize.toolkit.fluxcd.io/name", "x"), "fluxcd"),
        (train().labelled("app.kubernetes.io/instance", "x"), "instance"),
        (train().labelled("app.kubernetes.io/managed-by", "x"), "managed-by"),
        (train().labelled("kueue.x-k8s.io/multikueue-origin", "x"), "multikueue-origin"),
    ] {
        let answer = World::new("").create(&job_set);
        assert_eq!(ttl(&answer), None);
        assert!(answer.audit("reason").contains(reason), "{}", answer.audit("reason"));
    }
    let harmless = policy(json!({"retentionPolicy": {"whenDeleted": "Retain"}}))
        .with("/spec/managedBy", "jobset.sigs.k8s.io/jobset-controller");
    let world = World::new("ttl: {skipIfMarked: []}");
    assert_eq!(ttl(&world.create(&harmless.labelled("app.kubernetes.io/instance", "x"))), Some(604_800));
}

#[test]
fn a_namespace_overrides_the_time_and_a_bad_value_means_never() {
    let create = |value| {
        World::new("ttl: {jobSets: 1h}")
            .in_namespace(json!({"annotations": {"ringfence/jobset-ttl": value}}))
            .create(&train())
    };
    assert_eq!((ttl(&create("10m")), ttl(&create("never"))), (Some(600), None));
    assert_eq!(ttl(&create("0s")), Some(0));
    for bad in ["7", "0", "-1h", "soon", "", "100years"] {
        assert_eq!(ttl(&create(bad)), None);
        assert!(create(bad).warnings()[0].contains("ringfence/jobset-ttl"));
    }
}

#[test]
fn an_update_restores_only_a_default_that_the_author_left_alone() {
    let world = World::new("");
    let stored = world.create(&train()).object;
    assert_eq!(ttl(&world.update(&train(), &train())), None);
    assert_eq!(world.update(&stored, &train()).object, stored);

    let changed = world.update(&stored, &stored.clone().with(TTL, 60));
    assert_eq!((ttl(&changed), changed.annotation(DEFAULTED)), (Some(60), None));
    assert_eq!(ttl(&world.update(&changed.object, &train())), None);
}

#[test]
fn keep_removes_a_default_and_no_other_value() {
    let world = World::new("");
    let keep = |stored: &Value| world.update(stored, &stored.clone().annotated("ringfence/keep", "true"));
    let kept = keep(&world.create(&train()).object);
    assert_eq!((ttl(&kept), kept.annotation(DEFAULTED)), (None, None));
    assert_eq!(ttl(&keep(&train().with(TTL, 604_800))), Some(604_800));
}

#[test]
fn jobs_get_one_only_where_configured_and_never_under_a_parent() {
    let job = || workload(Kind::Job, "once", json!({"app": "x"}));
    assert_eq!(ttl(&World::new("").create(&job())), None);
    let world = World::new(
        "{ttl: {jobs: 1h}, owners: [{group: example.com, kind: Cache, jobTtl: 10m}, {podLabels: {app: y}, jobTtl: 1m}]}",
    );
    assert_eq!(ttl(&world.create(&job())), Some(3600));
    assert_eq!(ttl(&world.create(&job().under("example.com/v1", "Other", "x"))), None);
    assert_eq!(ttl(&world.create(&job().of_cache("alpha").labelled("app.kubernetes.io/instance", "x"))), Some(600));
    assert_eq!(ttl(&world.create(&job().of_cache("alpha").annotated("ringfence/keep", "true"))), None);
    for (version, kind) in [("batch/v1", "CronJob"), ("jobset.x-k8s.io/v1alpha2", "JobSet")] {
        assert_eq!(
            ttl(&world.create(&workload(Kind::Job, "child", json!({"app": "y"})).under(version, kind, "x"))),
            None
        );
    }
}

#[test]
fn every_deployment_tool_that_would_create_it_again_is_recognised() {
    for mark in [
        "argocd.argoproj.io/instance",
        "resourceset.fluxcd.controlplane.io/name",
        "kapp.k14s.io/app",
        "karmada.io/managed",
        "objectset.rio.cattle.io/hash",
    ] {
        assert_eq!(ttl(&World::new("").create(&train().labelled(mark, "x"))), None, "{mark}");
    }
}

#[test]
fn a_default_that_is_put_back_comes_with_a_warning_in_every_mode_that_restores() {
    let stored = World::new("").create(&train()).object;
    for mode in ["mode: enforce", "mode: audit"] {
        let warnings = World::new(mode).update(&stored, &stored.clone().with(TTL, Value::Null)).warnings();
        assert!(warnings[0].contains("put back") && warnings[0].contains("ringfence/keep"), "{warnings:?}");
    }
}

#[test]
fn a_wish_to_keep_it_that_is_written_wrongly_is_named_and_deletes_nothing() {
    let world = World::new("");
    let stored = world.create(&train()).object;
    type Mistake = fn(Value) -> Value;
    let mistakes: [(Mistake, &str); 3] = [
        (|it| it.labelled("ringfence/keep", "true"), "is a label"),
        (|it| it.annotated("ringfence/keep", "yes"), "\"yes\""),
        (|it| it.annotated("ringfence/jobset-ttl", "never"), "is for a Namespace"),
    ];
    for (mistake, cause) in mistakes {
        for answer in [world.create(&mistake(train())), world.update(&stored, &mistake(stored.clone()))] {
            assert_eq!(ttl(&answer), None);
            assert!(answer.warnings()[0].contains(cause), "{:?}", answer.warnings());
        }
    }
    let answer = World::new("").in_namespace(json!({"labels": {"ringfence/jobset-ttl": "never"}})).create(&train());
    assert!(ttl(&answer).is_none() && answer.warnings()[0].contains("is a label"), "{:?}", answer.warnings());
}

#[test]
fn warn_mode_sets_only_a_ttl_that_is_asked_for_by_name_and_otherwise_says_what_enforce_would_do() {
    let by_the_namespace = json!({"labels": {"ringfence/mode": "warn"}});
    for world in [World::new("mode: warn"), World::new("").in_namespace(by_the_namespace)] {
        let answer = world.create(&train());
        assert_eq!((ttl(&answer), answer.annotation(DEFAULTED)), (None, None));
        assert_has(&answer.warning(), "in enforce mode, this JobSet would be deleted 7d after it finishes");
    }
    assert_eq!(ttl(&World::new("{mode: warn, ttl: {jobSets: 7d}}").create(&train())), Some(604_800));
    let asking = World::new("mode: warn").in_namespace(json!({"annotations": {"ringfence/jobset-ttl": "1h"}}));
    assert_eq!(ttl(&asking.create(&train())), Some(3600));
}
