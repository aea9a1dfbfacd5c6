//! First, do no harm: nothing restarts, and nothing wedges.

use crate::prelude::*;

const KINDS: [&str; 6] = ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "JobSet"];
const ALL: &str = "deployments,statefulsets,daemonsets,cronjobs,jobs,jobsets";
/// One each for the Deployment, the StatefulSet and the Job, and two for the DaemonSet.
const PODS: usize = 5;

fn manifest(kind: &str) -> Value {
    let name = kind.to_lowercase();
    let manifest = workload(kind, &name, json!({"app": name})).owned_by(&cache("alpha"));
    match kind {
        // A Job can be replaced only by a manifest that has its selector.
        "Job" => {
            manifest.with("/spec/manualSelector", true).with("/spec/selector", json!({"matchLabels": {"app": name}}))
        }
        _ => manifest,
    }
}

fn uids(fence: &Fence<'_>, what: &str) -> Vec<Value> {
    items(&fence.get(what)).iter().map(|object| object["metadata"]["uid"].clone()).collect()
}

fn specs(fence: &Fence<'_>) -> Vec<Value> {
    items(&fence.get(ALL)).iter().map(|object| object["spec"].clone()).collect()
}

fn settle(fence: &Fence<'_>, what: &str) {
    wait_until("the controller to catch up", || {
        let object = fence.get(what);
        object["status"]["observedGeneration"] == object["metadata"]["generation"]
    });
}

/// What people and operators do to workloads, none of which should replace a pod.
fn exercise(fence: &Fence<'_>) {
    fence.run_pods(PODS);
    let (pods, before) = (uids(fence, "pods"), specs(fence));
    for kind in KINDS {
        assert_eq!(fence.send("diff", &manifest(kind)).ok().stdout, "", "{kind}");
        fence.send("apply", &manifest(kind)).ok();
        wait_until("a replace that meets no conflict", || {
            fence.send("replace --save-config", &manifest(kind)).succeeded()
        });
        fence.send("apply --server-side --force-conflicts", &manifest(kind)).ok();
    }
    fence.kubectl(&format!("annotate {ALL} --all note=x")).ok();
    for patch in [r#"{"metadata":{"finalizers":["example.com/hold"]}}"#, r#"{"metadata":{"finalizers":null}}"#] {
        fence.kubectl(&format!("patch job/job --type=merge -p {patch}")).ok();
    }
    assert_eq!(specs(fence), before);

    // No kubelet starts the new revision's pod, so the old one stays until the rollback.
    fence.kubectl("set image deployment/deployment main=example.invalid/main:2").ok();
    eventually(|| fence.names("replicasets").len(), 2);
    fence.kubectl("rollout undo deployment/deployment").ok();
    settle(fence, "deployment/deployment");
    eventually(|| uids(fence, "pods"), pods.clone());

    fence.kubectl("scale deployment/deployment statefulset/statefulset --replicas=2").ok();
    fence.run_pods(PODS + 2);
    assert!(pods.iter().all(|pod| uids(fence, "pods").contains(pod)));
    assert_eq!((fence.names("replicasets").len(), fence.names("controllerrevisions").len()), (2, 2));

    fence.kubectl(&format!("delete {ALL} --all --cascade=foreground --timeout=90s")).ok();
    eventually(|| fence.names("pods"), [""; 0]);
}

#[test]
fn switching_on_over_running_workloads_restarts_and_wedges_nothing() {
    let mut fence = Fence::off(cluster(), "running");
    KINDS.iter().for_each(|kind| drop(fence.apply(&manifest(kind))));
    fence.run_pods(PODS);
    fence.switch_on("labels: {cluster: {cluster: prod}}");
    exercise(&fence);
}

#[test]
fn labelled_workloads_keep_their_pods_through_every_kind_of_update() {
    let fence = Fence::on(
        "labelled",
        "{labels: {cluster: {cluster: prod}}, owners: [{group: example.com, kind: Cache, spreadBy: zone}]}",
    );
    KINDS.iter().for_each(|kind| drop(fence.apply(&manifest(kind))));
    eventually(|| fence.names("pods -l owner.ringfence/cache.example.com=alpha,cluster=prod").len(), PODS);
    exercise(&fence);
}

#[test]
fn a_put_of_the_authors_own_manifest_keeps_the_resource_version() {
    let fence = Fence::on("no-op", "");
    for kind in ["CronJob", "JobSet"] {
        let stored = fence.send("create --field-manager=operator -o json", &manifest(kind)).ok().json();
        // The manager's timestamp has whole seconds, and must not count as a change.
        std::thread::sleep(std::time::Duration::from_millis(1100));
        let replaced = fence.send("replace --field-manager=operator -o json", &manifest(kind)).ok().json();
        // Kubernetes 1.29 does store that timestamp for a custom resource.
        let is_1_29 = fence.cluster.kubectl("get --raw /version").ok().json()["minor"] == "29";
        let counter = if kind == "JobSet" && is_1_29 { "generation" } else { "resourceVersion" };
        assert_eq!(replaced["metadata"][counter], stored["metadata"][counter], "{kind}");
    }
}

#[test]
fn a_deployment_that_comes_back_from_a_backup_keeps_its_replica_set() {
    let mut fence = Fence::off(cluster(), "backup");
    let web = workload("Deployment", "web", json!({"app": "web"}));
    fence.apply(&web);
    fence.run_pods(1);
    let saved = fence.get("replicasets")["items"][0].take();
    fence.kubectl("delete deployment web --cascade=foreground").ok();

    fence.switch_on("");
    let metadata = json!({"name": name(&saved), "labels": saved["metadata"]["labels"]});
    let restored = fence.apply(&saved.clone().with("/metadata", metadata));
    assert_eq!(restored["spec"], saved["spec"]);
    fence.apply(&web.labelled("velero.io/restore-name", "nightly"));
    settle(&fence, "deployment/web");
    assert_eq!(fence.names("replicasets"), [name(&saved)]);
}

#[test]
fn workloads_that_are_orphaned_and_created_again_keep_their_pods() {
    let mut fence = Fence::off(cluster(), "orphans");
    let [db, web] = ["StatefulSet", "Deployment"].map(manifest);
    [&db, &web].iter().for_each(|manifest| drop(fence.apply(manifest)));
    fence.run_pods(2);
    let pods = uids(&fence, "pods");

    fence.switch_on("");
    fence.kubectl("delete statefulsets,deployments --all --cascade=orphan").ok();
    for manifest in [&db, &web] {
        let stored = fence.apply(manifest);
        assert_eq!(stored["spec"]["template"]["metadata"]["labels"], manifest["spec"]["selector"]["matchLabels"]);
    }
    eventually(|| fence.get("statefulset/statefulset")["status"]["updatedReplicas"].clone(), 1);
    settle(&fence, "deployment/deployment");
    assert_eq!((uids(&fence, "pods"), fence.names("replicasets").len()), (pods, 1));
}

#[test]
fn asking_for_the_labels_rolls_an_old_workload_once() {
    let mut fence = Fence::off(cluster(), "adopted");
    fence.apply(&manifest("Deployment"));
    fence.switch_on("");
    let asking = manifest("Deployment").annotated("ringfence/inject", "true");
    fence.apply(&asking);
    wait_until("a replace that meets no conflict", || fence.send("replace", &asking).succeeded());
    settle(&fence, "deployment/deployment");
    assert_eq!(fence.names("replicasets").len(), 2);
    assert_eq!(fence.names("replicasets -l owner.ringfence/cache.example.com=alpha").len(), 1);
}

#[test]
fn the_registration_spares_the_calls_that_cannot_matter() {
    let fence = Fence::on("spared", "");
    let calls = |write: &dyn Fn()| {
        let before = fence.server().reviews();
        write();
        fence.server().reviews() - before
    };
    let web = manifest("Deployment").with("/spec/replicas", 3);
    assert_eq!(calls(&|| (drop(fence.apply(&web)), fence.run_pods(3)).1), 1.0);
    assert_eq!(calls(&|| drop(fence.apply(&service("web", json!({"app": "deployment"}))))), 1.0);
    assert_eq!(calls(&|| drop(fence.apply(&pod("of-an-operator", json!({})).owned_by(&cache("alpha"))))), 1.0);
    let none = calls(&|| {
        fence.apply(&pod("bare", json!({})));
        fence.apply(&service("manual", Value::Null));
        fence.apply(&web.clone().with("/spec/replicas", 4));
        fence.kubectl("set image deployment/deployment main=example.invalid/main:2").ok();
        fence.kubectl("rollout restart deployment/deployment").ok();
        fence.kubectl("annotate deployment/deployment service/web pod/of-an-operator note=x").ok();
        fence.kubectl("delete deployment/deployment service/web --cascade=foreground").ok();
    });
    assert_eq!(none, 0.0);
}

#[test]
fn awkward_objects_get_patches_that_apply() {
    let fence = Fence::on("awkward-patches", "");
    let long = "a".repeat(100);
    let bare_template =
        workload("JobSet", &long, json!({})).with("/spec/replicatedJobs/0/template/spec/template", json!({}));
    let generated = workload("Job", "", json!({}))
        .with("/metadata", json!({"generateName": "batch-"}))
        .owned_by(&cache("sys:admin"));
    let named_at_length = workload("Deployment", &long, json!({"app": "x"}));
    for object in [bare_template, generated, named_at_length] {
        let stored = fence.send("create --dry-run=server -o json", &object).ok().json();
        assert!(stored["spec"].to_string().contains("owner.ringfence/"), "{stored}");
    }
}

#[test]
fn a_job_with_no_labels_of_its_own_can_still_be_found_by_its_name() {
    let fence = Fence::on("job-labels", "");
    for (name, labels) in [("with", json!({"app": "x"})), ("without", Value::Null)] {
        fence.apply(&workload("Job", name, labels));
        assert_eq!(fence.names(&format!("jobs -l job-name={name},controller-uid")), [name]);
    }
    let own = fence.apply(&workload("Job", "own", json!({"app": "x"})).labelled("team", "a"));
    assert_eq!(own["metadata"]["labels"], json!({"team": "a"}));
}

#[test]
fn a_labelled_deployment_that_is_orphaned_keeps_its_pods_in_audit_mode_and_when_it_opts_out() {
    let fence = Fence::on("labelled-orphans", "");
    let web = manifest("Deployment");
    fence.apply(&web);
    fence.run_pods(1);
    let before = uids(&fence, "replicasets,pods");
    for (mode, again) in [("audit", web.clone()), ("enforce", web.annotated("ringfence/inject", "false"))] {
        fence.kubectl(&format!("label --overwrite namespace labelled-orphans ringfence/mode={mode}")).ok();
        fence.kubectl("delete deployment deployment --cascade=orphan").ok();
        fence.apply(&again);
        settle(&fence, "deployment/deployment");
        assert_eq!(uids(&fence, "replicasets,pods"), before, "{mode}");
    }
}

#[test]
fn a_spread_constraint_that_the_author_adds_later_replaces_the_injected_ones() {
    let fence = Fence::on("spread-later", "owners: [{group: example.com, kind: Cache, spreadBy: zone}]");
    let pointer = "/spec/template/spec/topologySpreadConstraints";
    for (number, verb) in ["apply", "apply --server-side --force-conflicts"].into_iter().enumerate() {
        for topology in ["rack", "zone"] {
            let web =
                manifest("Deployment").with("/metadata/name", format!("{topology}-{number}")).with("/spec/replicas", 0);
            fence.send(verb, &web).ok();
            let selector = json!({"matchLabels": {"app": "deployment"}});
            let own = json!([{"maxSkew": 2, "topologyKey": topology, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
            let stored = fence.send(&format!("{verb} -o json"), &web.with(pointer, own.clone())).ok().json();
            assert_eq!(stored.pointer(pointer), Some(&own), "{verb} {topology}");
        }
    }
}

#[test]
fn a_job_set_that_only_just_fits_in_storage_is_stored() {
    let fence = Fence::on("nearly-full", "");
    let job = workload("JobSet", "large", json!({}))["spec"]["replicatedJobs"][0].clone();
    let jobs = Value::from_iter((0..900).map(|number| job.clone().with("/name", format!("job-{number}"))));
    let large = workload("JobSet", "large", json!({})).with("/spec/replicatedJobs", jobs);
    let padding = "x".repeat((1536 << 10) - 8192 - large.to_string().len());
    let path = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/nearly-full/jobsets";
    let (status, answer) =
        fence.cluster.request("POST", path, &large.with("/spec/padding", padding).to_string()).unwrap();
    assert_eq!(status, 201, "{answer:.300}");
    fence.kubectl("delete jobset large").ok();
}
