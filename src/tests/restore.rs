//! What an UPDATE gets back.

use super::*;

const CONFIG: &str = "labels: {cluster: {cluster: prod}}";

fn written(kind: Kind) -> Value {
    workload(kind, "web", json!({"app": "web"})).of_cache("alpha")
}

#[test]
fn replacing_an_object_with_its_manifest_changes_nothing_whatever_the_configuration_now_says() {
    for kind in [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::CronJob, Kind::Job, Kind::JobSet] {
        let stored = World::new(CONFIG).create(&written(kind)).object;
        let now = World::new(
            "{mode: audit, labels: {cluster: {new: x}}, owners: [{group: example.com, kind: Cache, inject: false}]}",
        );
        assert_eq!(now.update(&stored, &written(kind)).object, stored);
    }
}

#[test]
fn an_update_adds_nothing_even_to_a_template_that_changes() {
    let old = written(Kind::Deployment);
    assert!(
        !World::new(CONFIG).update(&old, &old.clone().with("/spec/template/metadata/labels/new", "x")).is_patched()
    );
}

#[test]
fn a_changed_owner_label_goes_back_and_any_other_becomes_the_authors() {
    let world = World::new(CONFIG);
    let stored = world.create(&written(Kind::Deployment)).object;
    let sent =
        stored.clone().with("/spec/template/metadata/labels", json!({"app": "web", CACHE: "beta", "cluster": "mine"}));
    let answer = world.update(&stored, &sent);
    assert_eq!(
        (&answer.template_labels()[CACHE], &answer.template_labels()["cluster"]),
        (&json!("alpha"), &json!("mine"))
    );
    assert_eq!(answer.annotation(INJECTED).unwrap(), format!("{CACHE},owner.ringfence/deployment.apps"));
}

#[test]
fn inject_true_adopts_an_old_workload_once_and_never_a_job() {
    let asked = |kind| written(kind).annotated("ringfence/inject", "true");
    let adopted = World::new("").update(&written(Kind::Deployment), &asked(Kind::Deployment));
    assert_eq!(adopted.template_labels()[CACHE], "alpha");
    assert_eq!(World::new(CONFIG).update(&adopted.object, &asked(Kind::Deployment)).object, adopted.object);
    assert!(!World::new("").update(&written(Kind::Job), &asked(Kind::Job)).is_patched());
    assert!(!World::new("mode: audit").update(&written(Kind::Deployment), &asked(Kind::Deployment)).is_patched());
}

#[test]
fn inject_false_ends_restoring_where_a_template_can_change() {
    let world = World::new("");
    for (kind, restored) in [(Kind::Deployment, false), (Kind::CronJob, false), (Kind::Job, true), (Kind::JobSet, true)]
    {
        let stored = world.create(&written(kind)).object;
        assert_eq!(world.update(&stored, &written(kind).annotated("ringfence/inject", "false")).is_patched(), restored);
    }
}

#[test]
fn replicated_jobs_are_matched_by_name_and_keep_their_authors_labels() {
    let job =
        |name, labels| json!({"name": name, "template": {"spec": {"template": {"metadata": {"labels": labels}}}}});
    let job_set = |jobs| object(Kind::JobSet, "train", json!({"replicatedJobs": jobs}));
    let world = World::new(CONFIG);
    let created = world.create(&job_set(json!([job("a", json!({})), job("b", json!({"cluster": "mine"}))])));
    let key = "owner.ringfence/jobset.jobset.x-k8s.io";
    assert_eq!(created.annotation(INJECTED).unwrap(), format!("a:cluster,{key}"));

    let updated = world.update(&created.object, &job_set(json!([job("b", json!({})), job("a", json!({}))])));
    let expected = json!([job("b", json!({key: "train"})), job("a", json!({key: "train", "cluster": "prod"}))]);
    assert_eq!(updated.object["spec"]["replicatedJobs"], expected);
}

#[test]
fn a_replica_set_is_not_restored_though_it_inherits_the_annotation() {
    let stored = workload(Kind::ReplicaSet, "web-1", json!({CACHE: "alpha"})).annotated(INJECTED, CACHE);
    assert!(!World::new("").update(&stored, &workload(Kind::ReplicaSet, "web-1", json!({}))).is_patched());
}

#[test]
fn adopting_a_labelled_workload_keeps_what_its_author_now_writes() {
    let stored = World::new(CONFIG).create(&written(Kind::Deployment)).object;
    let sent =
        stored.clone().annotated("ringfence/inject", "true").with("/spec/template/metadata/labels/cluster", "mine");
    for config in ["", CONFIG] {
        assert_eq!(World::new(config).update(&stored, &sent).template_labels()["cluster"], "mine");
    }
}

#[test]
fn a_workload_that_asks_for_labels_over_orphans_rolls_at_once_and_not_at_some_later_update() {
    let world = World::new("").holding([pod("web-0", json!({"app": "web"}))]);
    let stored = world.create(&written(Kind::StatefulSet).annotated("ringfence/inject", "true")).object;
    assert!(!world.update(&stored, &stored.clone().with("/spec/replicas", 2)).is_patched());
}

#[test]
fn a_workload_whose_author_wrote_the_owner_labels_is_not_adopted_again_at_each_update() {
    let labels = json!({"app": "web", "owner.ringfence/deployment.apps": "web"});
    let stored =
        World::new("").create(&workload(Kind::Deployment, "web", labels).annotated("ringfence/inject", "true")).object;
    assert!(!World::new(CONFIG).update(&stored, &stored.clone().with("/spec/replicas", 2)).is_patched());

    let lost = written(Kind::Deployment).annotated("ringfence/inject", "true");
    assert!(World::new("").update(&lost, &lost).is_patched());
}
