//! Stand-ins for the operators whose faults Ringfence exists for.

use std::io::{BufRead, BufReader};

use crate::prelude::*;

/// One pass of the Flux operator: it writes its Job and its Service as it wants them.
/// Returns their resource versions, or the refusal.
fn reconcile(fence: &Fence<'_>, owner: &Value) -> Result<[Value; 2], String> {
    let version = |output: Output| match output.succeeded() {
        true => Ok(output.json()["metadata"]["resourceVersion"].take()),
        false => Err(output.stderr),
    };
    let job = version(fence.send("apply -o json", &flux_job(owner)))?;
    let service = flux_service(owner);
    let exists = fence.kubectl(&format!("get service {}", name(&service))).succeeded();
    Ok([job, version(fence.send(if exists { "replace -o json" } else { "create -o json" }, &service))?])
}

#[test]
fn a_looping_operator_is_stopped_with_one_event_on_its_instance() {
    let fence = Fence::on("flux-denied", "");
    let alpha = fence.apply(&mini_cluster("alpha"));
    for _ in 0..6 {
        assert!(reconcile(&fence, &alpha).unwrap_err().contains("Forbidden"));
    }
    let events = wait_for("an Event", || Some(fence.events()).filter(|events| !events.is_empty()));
    let [event] = events.try_into().unwrap();
    assert_eq!(
        (&event["involvedObject"]["uid"], &event["reason"]),
        (&alpha["metadata"]["uid"], &json!("UnscopedSelector"))
    );
    assert!(fence.kubectl("describe minicluster alpha").ok().stdout.contains("selector: repair"));
}

#[test]
fn under_repair_each_instance_reaches_its_own_pod_and_the_loop_changes_nothing() {
    let fence =
        Fence::on("flux-repaired", "owners: [{group: flux-framework.org, kind: MiniCluster, selector: repair}]");
    let owners = ["alpha", "beta"].map(|name| fence.apply(&mini_cluster(name)));
    let pass = || owners.each_ref().map(|owner| reconcile(&fence, owner).unwrap());
    pass();
    fence.run_pods(4);
    eventually(|| fence.reaches("alpha-broker"), ["alpha-0"]);
    eventually(|| fence.reaches("beta-broker"), ["beta-0"]);
    wait_until("the Jobs' status to settle", || {
        items(&fence.get("jobs")).iter().all(|job| job["status"]["ready"] == 2)
    });
    let settled = pass();
    for _ in 0..3 {
        assert_eq!(pass(), settled);
    }
    let backup = workload("CronJob", "backup", json!({})).owned_by(&owners[0]);
    for verb in ["create"].into_iter().chain(["replace"; 10]) {
        fence.send(verb, &backup).ok();
    }
    assert_eq!(fence.server().metric("label_fights_total"), 0.0);
    assert_eq!(fence.events(), [Value::Null; 0]);
}

#[test]
fn the_spark_operators_watch_sees_its_pods() {
    let fence = Fence::on("spark", "");
    let mut watch = fence.cluster.tool("kubectl");
    watch.args(
        "-n spark get pods --watch -o name --request-timeout=90s -l spark.operator/name=spark-operator".split(' '),
    );
    let mut watch = watch.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let master = workload("StatefulSet", "alpha-master", json!({"spark-role": "master"}))
        .labelled("spark.operator/name", "spark-operator");
    fence.apply(&master.owned_by(&imaginary("spark.apache.org/v1", "SparkCluster", "alpha")));
    let seen = BufReader::new(watch.stdout.take().unwrap()).lines().next();
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_eq!(seen.unwrap().unwrap(), "pod/alpha-master-0");
}

#[test]
fn an_operator_that_fights_the_labels_gets_an_event_with_the_entry_to_add() {
    let fence = Fence::on("fight", "");
    let manifest = workload("CronJob", "backup", json!({})).owned_by(&cache("alpha"));
    fence.send("create", &manifest.clone().with("/spec/jobTemplate/spec/template/metadata/labels/app", "backup")).ok();
    let is_indexed = || {
        fence.ask("/validate", &service("s", json!({"app": "backup"})).owned_by(&cache("beta")))["status"]
            .to_string()
            .contains("crosses-owners")
    };
    wait_until("the index to have it", is_indexed);
    for _ in 0..10 {
        assert!(fence.send("create", &manifest).refused().contains("AlreadyExists"));
    }
    for patches in 1..10 {
        assert_eq!(fence.server().metric("label_fights_total"), 0.0, "after {patches}");
        fence.send("replace", &manifest).ok();
    }
    assert_eq!(fence.server().metric("label_fights_total"), 1.0);
    let event = wait_for("an Event", || fence.events().pop());
    assert!(event["message"].as_str().unwrap().contains("{group: example.com, kind: Cache, inject: false}"), "{event}");
}
