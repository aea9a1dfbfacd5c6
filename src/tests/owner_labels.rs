//! The labels that a new workload or pod gets.

use super::*;

const DEPLOYMENT: &str = "owner.ringfence/deployment.apps";

fn web() -> Value {
    workload(Kind::Deployment, "web", json!({"app": "web"}))
}

#[test]
fn a_template_gets_a_label_for_its_workload_and_one_for_the_owner() {
    for (kind, key, template) in [
        (Kind::Deployment, DEPLOYMENT, "/spec/template"),
        (Kind::StatefulSet, "owner.ringfence/statefulset.apps", "/spec/template"),
        (Kind::DaemonSet, "owner.ringfence/daemonset.apps", "/spec/template"),
        (Kind::Job, "owner.ringfence/job.batch", "/spec/template"),
        (Kind::CronJob, "owner.ringfence/cronjob.batch", "/spec/jobTemplate/spec/template"),
        (Kind::JobSet, "owner.ringfence/jobset.jobset.x-k8s.io", "/spec/replicatedJobs/0/template/spec/template"),
    ] {
        let answer = World::new("").create(&workload(kind, "web", json!({"app": "web"})).of_cache("alpha"));
        let labels = &answer.object.pointer(template).unwrap()["metadata"]["labels"];
        assert_eq!(labels, &json!({"app": "web", key: "web", CACHE: "alpha"}));
        assert_eq!(answer.annotation(INJECTED).unwrap(), format!("{CACHE},{key}"));
        assert_eq!((answer.audit("decision"), answer.audit("owner")), ("patch", "Cache/alpha"));
    }
}

#[test]
fn the_owner_is_the_controller_or_else_the_only_reference() {
    let reference = |name, controller| json!({"apiVersion": "example.com/v2", "kind": "CACHE", "name": name, "controller": controller});
    for (references, owner) in [
        (json!([reference("a", false)]), json!("a")),
        (json!([reference("a", false), reference("b", true)]), json!("b")),
        (json!([reference("a", false), reference("b", false)]), Value::Null),
    ] {
        assert_eq!(
            World::new("").create(&web().with("/metadata/ownerReferences", references)).template_labels()[CACHE],
            owner
        );
    }
}

#[test]
fn the_owners_name_wins_when_both_have_one_kind() {
    let answer = World::new("").create(&web().under("apps/v1", "Deployment", "parent"));
    assert_eq!(answer.template_labels(), &json!({"app": "web", DEPLOYMENT: "parent"}));
}

#[test]
fn missing_and_null_parents_are_created() {
    for template in [json!({}), json!({"metadata": null}), json!({"metadata": {"labels": null}})] {
        let job = object(Kind::Job, "once", json!({"template": template})).with("/metadata/annotations", Value::Null);
        assert_eq!(World::new("").create(&job).template_labels(), &json!({"owner.ringfence/job.batch": "once"}));
    }
}

#[test]
fn only_an_operators_own_pod_is_labelled() {
    let world = World::new("");
    let label = |pod: Value| world.create(&pod).object["metadata"]["labels"].clone();
    assert_eq!(label(pod("p", json!({})).of_cache("alpha")), json!({CACHE: "alpha"}));
    let volcano = pod("p", json!({})).under("batch.volcano.sh/v1alpha1", "Job", "train");
    assert_eq!(label(volcano), json!({"owner.ringfence/job.batch.volcano.sh": "train"}));
    for (version, kind) in
        [("v1", "Node"), ("apps/v1", "daemonset"), ("batch/v1", "Job"), ("v1", "ReplicationController")]
    {
        assert_eq!(label(pod("p", json!({})).under(version, kind, "x")), json!({}));
    }
    let old = pod("p", json!({})).of_cache("alpha");
    assert!(!world.update(&old, &old).is_patched());
}

#[test]
fn replica_sets_and_objects_from_a_backup_are_left_alone() {
    let world = World::new("");
    assert!(!world.create(&workload(Kind::ReplicaSet, "web", json!({"app": "web"}))).is_patched());
    assert!(!world.create(&workload(Kind::ReplicationController, "web", json!({"app": "web"}))).is_patched());
    for kind in [Kind::Deployment, Kind::JobSet] {
        assert!(!world.create(&workload(kind, "web", json!({})).labelled("velero.io/restore-name", "n")).is_patched());
    }
}

#[test]
fn a_copy_gets_its_own_values_and_keeps_inherited_ones() {
    let inherited =
        web().of_cache("alpha").with("/spec/template/metadata/labels/owner.ringfence~1fleet.example.com", "eu");
    let original = World::new("labels: {cluster: {cluster: old, zone: a}}").create(&inherited).object;
    let copy = original.with("/metadata/name", "copy").with("/metadata/ownerReferences", Value::Null);
    let answer = World::new("labels: {cluster: {cluster: new}}").create(&copy);
    let expected =
        json!({"app": "web", "cluster": "new", DEPLOYMENT: "copy", "owner.ringfence/fleet.example.com": "eu"});
    assert_eq!(answer.template_labels(), &expected);
    assert_eq!(answer.annotation(INJECTED).unwrap(), format!("cluster,{DEPLOYMENT}"));
}

#[test]
fn a_copy_with_a_generated_name_loses_the_originals_label() {
    let copy = workload(Kind::Job, "", json!({"owner.ringfence/job.batch": "original"}))
        .with("/metadata/generateName", "copy-");
    let answer = World::new("").create(&copy);
    assert_eq!((answer.template_labels(), &answer.object["metadata"]), (&json!({}), &copy["metadata"]));
}

#[test]
fn a_copied_label_that_the_selector_uses_stays_with_a_warning() {
    let answer = World::new("").create(&workload(Kind::Deployment, "copy", json!({DEPLOYMENT: "web"})));
    assert_eq!(answer.verdict(), "warn owner-labels");
    assert!(answer.warnings()[0].contains("owner.ringfence/deployment.apps=web"));
}

#[test]
fn a_selector_that_would_reject_a_label_keeps_it_off() {
    for expression in [
        json!({"key": CACHE, "operator": "DoesNotExist"}),
        json!({"key": CACHE, "operator": "NotIn", "values": ["alpha"]}),
    ] {
        let answer = World::new("")
            .create(&web().of_cache("alpha").with("/spec/selector/matchExpressions", json!([expression])));
        assert_eq!(answer.template_labels(), &json!({"app": "web", DEPLOYMENT: "web"}));
    }
}

#[test]
fn fixed_and_propagated_labels_never_overwrite_the_authors() {
    let world = World::new("labels: {cluster: {app: x, cluster: prod}, propagate: ['team*', '*-hash', 'job-*']}");
    let own = json!({"team": "a", "team.io/tier": "1", "app": "y", "other": "z", "pod-template-hash": "abc", "job-name": "parent"});
    let answer = world.create(&web().with("/metadata/labels", own).with("/spec/template/metadata/labels/team", "mine"));
    let expected = json!({"app": "web", "team": "mine", "team.io/tier": "1", "cluster": "prod", DEPLOYMENT: "web"});
    assert_eq!(answer.template_labels(), &expected);
}

#[test]
fn each_opt_out_holds_until_something_more_particular_overrides_it() {
    let grafana = web().under("grafana.integreatly.org/v1beta1", "Grafana", "alpha");
    let entry = |setting| format!("owners: [{{group: grafana.integreatly.org, kind: Grafana, {setting}}}]");
    assert_eq!(World::new("").create(&web().annotated("ringfence/inject", "false")).verdict(), "skip owner-labels");
    assert!(!World::new("").create(&workload(Kind::StatefulSet, "db", json!({"application": "spilo"}))).is_patched());
    assert!(!World::new("").create(&grafana).is_patched());
    assert!(!World::new(&entry("selector: warn")).create(&grafana).is_patched());
    assert!(World::new(&entry("selector: repair")).create(&grafana).is_patched());
    assert!(World::new(&entry("inject: true")).create(&grafana).is_patched());
    assert!(World::new("").create(&grafana.annotated("ringfence/inject", "true")).is_patched());
}

#[test]
fn a_workload_that_adopts_orphans_gets_only_the_labels_that_they_have() {
    let db = workload(Kind::StatefulSet, "db", json!({"app": "db"}));
    let key = "owner.ringfence/statefulset.apps";
    let labels = |orphan: Value| {
        World::new("labels: {cluster: {cluster: new}}").holding([orphan]).create(&db).template_labels().clone()
    };
    assert_eq!(labels(pod("db-0", json!({"app": "db"}))), json!({"app": "db"}));
    assert_eq!(labels(pod("db-0", json!({"app": "db", key: "db"}))), json!({"app": "db", key: "db"}));
    let all = json!({"app": "db", key: "db", "cluster": "new"});
    assert_eq!(labels(pod("debug", json!({"app": "db"}))), all);
    assert_eq!(labels(pod("db-0", json!({"app": "db"})).of_cache("other")), all);
    let replica_set = workload(Kind::ReplicaSet, "web-1", json!({"app": "web"}));
    assert!(!World::new("").holding([replica_set]).create(&web()).is_patched());
}

#[test]
fn an_object_whose_annotations_are_full_is_not_pushed_over_the_limit() {
    let answer = World::new("").create(&web().annotated("a", &"x".repeat((256 << 10) - 10)));
    assert_eq!(answer.verdict(), "skip owner-labels");
}

#[test]
fn a_workload_gets_the_labels_of_its_orphans_back_in_audit_mode_and_when_it_has_opted_out() {
    let labels = json!({"app": "web", DEPLOYMENT: "web", "cluster": "old"});
    let orphan = workload(Kind::ReplicaSet, "web-1", labels.clone().with("/pod-template-hash", "1"));
    for (mode, manifest) in
        [("audit", web()), ("enforce", web().annotated("ringfence/inject", "false")), ("warn", web())]
    {
        let world = World::new(&format!("{{mode: {mode}, labels: {{cluster: {{cluster: new, zone: a}}}}}}"));
        assert_eq!(world.holding([orphan.clone()]).create(&manifest).template_labels(), &labels, "{mode}");
    }
}

#[test]
fn a_child_that_inherits_veleros_label_is_labelled() {
    let child = web().of_cache("alpha").labelled("velero.io/restore-name", "nightly");
    assert_eq!(World::new("").create(&child).template_labels()[CACHE], "alpha");
}

#[test]
fn a_workload_that_comes_back_without_its_owner_is_no_copy() {
    let world = World::new("owners: [{group: example.com, kind: Cache, spreadBy: zone}]");
    let restored = world.create(&web().of_cache("alpha")).object.with("/metadata/ownerReferences", Value::Null);
    assert!(!world.create(&restored).is_patched());
}

#[test]
fn the_jobs_of_a_parent_that_has_opted_out_get_no_labels() {
    for kind in [Kind::JobSet, Kind::CronJob] {
        let job = workload(Kind::Job, "child", json!({})).under(&kind.api_version(), kind.name(), "parent");
        let parent = workload(kind, "parent", json!({}));
        let is_patched = |parent: Value| {
            let world = World::new("owners: [{group: example.com, kind: Cache, inject: false}]");
            world.holding([parent]).create(&job).is_patched()
        };
        assert!(is_patched(parent.clone()));
        assert!(!is_patched(parent.clone().annotated("ringfence/inject", "false")));
        assert!(!is_patched(parent.of_cache("alpha")));
    }
}

#[test]
fn a_label_that_an_adoption_adds_stays_listed_when_the_webhook_is_called_again() {
    let stored = workload(Kind::Deployment, "web", json!({"app": "web"}));
    let world = World::new("labels: {cluster: {region: north}}");
    let adopted = world.update(&stored, &stored.clone().annotated("ringfence/inject", "true"));
    let again = world.update(&stored, &adopted.object);
    assert_eq!(again.annotation(INJECTED), Some("owner.ringfence/deployment.apps,region"));
}
