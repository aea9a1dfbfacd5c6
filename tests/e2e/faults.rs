//! When the cluster can't be seen, Ringfence keeps answering, and recovers by itself.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use nix::sys::signal::Signal;

use crate::{
    prelude::*,
    support::{Raise, registration},
};

/// How many kinds Ringfence watches.
const KINDS: f64 = 34.0;

/// Tied to its owner, so that only a rival's pod in the index can get it denied.
fn reader(pod: &str) -> Value {
    service("alpha", json!({"app": "alpha", "pod": pod})).owned_by(&cache("alpha"))
}

fn rival(name: &str) -> Value {
    pod(name, json!({"app": "alpha", "pod": name})).owned_by(&cache("beta"))
}

fn decision(fence: &Fence<'_>, service: &Value) -> Value {
    fence.ask("/validate", service)["auditAnnotations"]["decision"].take()
}

fn warnings_about(fence: &Fence<'_>, kind: &str) -> usize {
    fence.server().log().iter().filter(|line| line["level"] == "WARN" && line["kind"] == kind).count()
}

#[test]
fn after_the_api_server_is_killed_amid_writes_the_index_equals_a_fresh_list() {
    let cluster = Lent::wait();
    let mut fence = Fence::off(&cluster, "churn");
    fence.switch_on("");
    cluster.kubectl("delete mutatingwebhookconfiguration churn").ok();
    let pods = "/api/v1/namespaces/churn/pods";
    fence.apply(&rival("lasting"));
    eventually(|| decision(&fence, &reader("lasting")), "deny");

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            for step in (0_usize..).take_while(|_| !done.load(Ordering::Relaxed)) {
                let _ = cluster.request("POST", pods, &rival(&format!("p{}", step % 60)).to_string());
                let _ = cluster.request("DELETE", &format!("{pods}/p{}", (step + 30) % 60), "");
                thread::sleep(std::time::Duration::from_millis(10));
            }
        });
        let _stop = Raise(&done);
        wait_until("some churn", || fence.server().metric("index_objects{kind=\"Pod\"}") > 20.0);
        cluster.kill_api_server();
        eventually(|| fence.server().metric("index_synced{kind=\"Pod\"}"), 0.0);
        assert!(fence.server().is_ready());
        assert_eq!(decision(&fence, &reader("lasting")), "allow");

        // Held still, so that it misses this deletion.
        fence.server().signal(Signal::SIGSTOP);
        cluster.restart_api_server();
        fence.kubectl("delete pod lasting").ok();
        cluster.kill_api_server();
        cluster.restart_api_server();
        fence.server().signal(Signal::SIGCONT);
        eventually(|| fence.server().metric("index_synced"), KINDS);
    });

    let listed = BTreeSet::from_iter(fence.names("pods"));
    let every_name = || (0..60).map(|n| format!("p{n}")).chain(["lasting".into()]);
    eventually(
        || every_name().filter(|pod| decision(&fence, &reader(pod)) != "allow").collect::<BTreeSet<_>>(),
        listed.clone(),
    );
    eventually(|| fence.server().metric("index_objects{kind=\"Pod\"}"), listed.len() as f64);
    assert!(fence.server().metric("index_lists_total{kind=\"Pod\"}") >= 2.0, "the watch never expired");
    eventually(|| warnings_about(&fence, "Pod"), 1);
}

/// Gives the fence's account the shipped rights, with these verbs alone on the core kinds named.
fn limit(fence: &Fence<'_>, resources: &[&str], verbs: &[&str]) {
    let mut role = registration::shipped().into_iter().find(|object| object["kind"] == "ClusterRole").unwrap();
    role["rules"][0]["resources"].as_array_mut().unwrap().retain(|it| !resources.iter().any(|limited| it == limited));
    if !verbs.is_empty() {
        role["rules"].as_array_mut().unwrap().push(json!({"apiGroups": [""], "resources": resources, "verbs": verbs}));
    }
    fence.send("replace", &role.with("/metadata/name", fence.namespace.as_str())).ok();
}

#[test]
fn a_forbidden_kind_is_unknown_until_the_right_is_granted() {
    let mut fence = Fence::off(cluster(), "forbidden");
    limit(&fence, &["pods", "namespaces"], &[]);
    fence.apply(&rival("rival"));
    fence.apply(&workload("CronJob", "alpha", json!({"role": "master"})).owned_by(&cache("alpha")));
    fence.switch_on("");
    let leaky = service("alpha", json!({"role": "master"})).owned_by(&cache("alpha"));
    assert_eq!([decision(&fence, &reader("rival")), decision(&fence, &leaky)], ["allow", "warn"]);
    assert_eq!(fence.apply(&workload("JobSet", "train", json!({})))["spec"].get("ttlSecondsAfterFinished"), None);
    // The finished pods are a kind of their own.
    eventually(|| fence.server().metric("index_synced"), KINDS - 3.0);

    // A Namespace that is not in the index is read live.
    limit(&fence, &["pods", "namespaces"], &["get"]);
    eventually(|| decision(&fence, &leaky), "deny");

    limit(&fence, &["pods"], &["list", "watch"]);
    eventually(|| decision(&fence, &reader("rival")), "warn");
    assert!(
        fence.ask("/validate", &reader("rival"))["auditAnnotations"]["reason"]
            .as_str()
            .unwrap()
            .contains("did not confirm")
    );

    limit(&fence, &[], &[]);
    eventually(|| decision(&fence, &reader("rival")), "deny");
    eventually(|| warnings_about(&fence, "Pod"), 1);
}

#[test]
fn the_job_set_crd_may_arrive_and_leave() {
    let cluster = Lent::wait();
    let mut fence = Fence::off(&cluster, "late");
    fence.switch_on("");
    eventually(|| fence.server().metric("index_synced"), KINDS);

    cluster.install_crds();
    let job_set = workload("JobSet", "train", json!({"app": "alpha", "pod": "x"})).owned_by(&cache("beta"));
    wait_until("the CRD", || fence.send("create", &job_set).succeeded());
    eventually(|| decision(&fence, &reader("x")), "deny");

    cluster.kubectl("delete crd jobsets.jobset.x-k8s.io").ok();
    let is_absence =
        |line: &&Value| line["kind"] == "JobSet" && line["message"] == "the cluster does not serve this kind";
    let absences = || fence.server().log().iter().filter(is_absence).count();
    eventually(absences, 2);
    eventually(|| (decision(&fence, &reader("x")), fence.server().metric("index_synced")), (json!("allow"), KINDS));
}

#[test]
fn deeply_nested_managed_fields_break_neither_a_list_nor_a_watch() {
    let mut fence = Fence::off(cluster(), "deep");
    let create = |fence: &Fence<'_>, name: &str| {
        let entry = json!({"manager": "deep", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": "DEEP"});
        let service = service(name, json!({"pod": name})).with("/metadata/managedFields", json!([entry])).to_string();
        let deep = r#"{"f:a":"#.repeat(300) + "{}" + &"}".repeat(300);
        let (status, stored) = fence
            .cluster
            .request("POST", "/api/v1/namespaces/deep/services", &service.replace("\"DEEP\"", &deep))
            .unwrap();
        assert!(status == 201 && stored.matches("f:a").count() >= 300, "{stored}");
    };
    create(&fence, "listed");
    fence.switch_on("");
    create(&fence, "watched");
    for name in ["listed", "watched"] {
        let workload = |kind| workload(kind, name, json!({"pod": name}));
        fence.apply(&workload("Deployment"));
        eventually(|| fence.ask("/validate", &workload("Job"))["auditAnnotations"]["rule"].take(), "job-pods");
    }
    fence.kubectl("delete service listed watched").ok();
}

#[test]
fn a_job_set_crd_that_cannot_be_listed_does_not_keep_a_replica_unready() {
    let cluster = Lent::wait();
    let mut fence = Fence::off(&cluster, "broken-crd");
    cluster.install_crds();
    wait_until("the CRD", || fence.send("create", &workload("JobSet", "stored", json!({}))).succeeded());
    // A newer version, whose conversion webhook is not there.
    let crd = fence.get("crd/jobsets.jobset.x-k8s.io");
    let (old, url) = (&crd["spec"]["versions"][0], format!("https://127.0.0.1:{}", crate::support::free_port()));
    let conversion =
        json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": url}}});
    let versions = json!([old, old.clone().with("/name", "v1").with("/storage", false)]);
    fence.send("replace", &crd.clone().with("/spec/versions", versions).with("/spec/conversion", conversion)).ok();
    wait_until("the new version", || {
        cluster.request("GET", "/apis/jobset.x-k8s.io", "").unwrap().1.contains("jobset.x-k8s.io/v1\"")
    });

    fence.switch_on("");
    // A replica is ready once each custom kind has been tried, and another of those may have failed its first try too.
    let synced = || ["index_synced", "index_synced{kind=\"JobSet\"}"].map(|series| fence.server().metric(series));
    eventually(synced, [KINDS - 1.0, 0.0]);
}

#[test]
fn audit_names_the_kinds_that_it_may_not_list_and_judges_the_rest() {
    let fence = Fence::off(cluster(), "few-kinds");
    let rules = json!([
        {"apiGroups": [""], "resources": ["namespaces", "pods", "services"], "verbs": ["get", "list"]},
        {"apiGroups": ["apps", "batch", "jobset.x-k8s.io"], "resources": ["*"], "verbs": ["get", "list"]},
    ]);
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "few-kinds", Value::Null);
    fence.send("replace", &role.with("/rules", rules)).ok();
    fence.apply(&rival("rival"));
    fence.apply(&reader("rival"));

    let kubeconfig = fence.cluster.kubeconfig_of("few-kinds", "ringfence");
    let audit = ringfence(&format!("audit -n few-kinds --kubeconfig {}", kubeconfig.display()), "");
    assert!(audit.stdout.contains("crosses-owners"), "{}", audit.stdout);
    assert!(audit.stderr.contains("list replicationcontrollers, list poddisruptionbudgets.policy"), "{}", audit.stderr);
}

#[test]
fn the_webhook_audit_and_check_all_see_a_replication_controller() {
    let fence = Fence::on("replication-controller", "");
    let labels = json!({"app": "alpha", "pod": "x"});
    let template = workload("Deployment", "beta", labels.clone())["spec"]["template"].take();
    let spec = json!({"replicas": 1, "selector": labels, "template": template});
    let controller = object("v1", "ReplicationController", "beta", spec).owned_by(&cache("beta"));
    let service = fence.apply(&reader("x"));
    fence.apply(&controller);

    eventually(|| decision(&fence, &reader("x")), "deny");
    let checked =
        ringfence("check -o json -", format!("{controller}{}", service.with("/metadata/namespace", Value::Null)));
    for report in [checked.json(), fence.ringfence("audit -o json").json()] {
        assert_eq!([&report["findings"][0]["rule"], &report["findings"][0]["action"]], ["crosses-owners", "deny"]);
    }
}
