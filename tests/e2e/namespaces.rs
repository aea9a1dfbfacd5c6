use crate::prelude::*;

#[test]
fn a_namespace_chooses_its_mode_and_its_ttl() {
    let fence = Fence::on("modes", "");
    let leaky = service("alpha", json!({"role": "master"})).owned_by(&cache("alpha"));
    let job_set = workload("JobSet", "train", json!({}));
    let observe = || {
        let answer = fence.dry_run(&leaky);
        (
            answer.succeeded(),
            answer.stderr.contains("Warning"),
            fence.dry_run(&job_set).json()["spec"]["ttlSecondsAfterFinished"].as_i64(),
        )
    };
    fence.kubectl("annotate namespace modes ringfence/jobset-ttl=2h").ok();
    for (mode, expected) in [
        ("warn", (true, true, Some(7200))),
        ("audit", (true, false, None)),
        ("enforce", (false, false, Some(7200))),
        ("off", (true, false, None)),
    ] {
        fence.kubectl(&format!("label --overwrite namespace modes ringfence/mode={mode}")).ok();
        eventually(observe, expected);
    }
    let would_deny = |entry: &Value| entry["annotations"]["services.admission.ringfence/would"] == "deny";
    assert!(fence.cluster.audit_log("modes").iter().any(would_deny));
}

#[test]
fn spreading_parts_the_pods_of_one_owner_and_ignores_its_namesake_elsewhere() {
    let fence = Fence::on("spread", "owners: [{group: example.com, kind: Cache, spreadBy: kubernetes.io/hostname}]");
    // Both prefer one Node, by less than spreading weighs, so that chance can't part them.
    let on_node_a =
        json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node-a"]}]});
    let on_any = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]});
    let preferences = json!([{"weight": 30, "preference": on_node_a}, {"weight": 70, "preference": on_any}]);
    let node_of = |name: &str, owner: &Value| {
        let affinity = "/spec/template/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution";
        fence.apply(
            &workload("StatefulSet", name, json!({"app": name})).owned_by(owner).with(affinity, preferences.clone()),
        );
        let pod =
            || fence.get(&format!("pods -l app={name}"))["items"][0]["spec"]["nodeName"].as_str().map(String::from);
        wait_for("a Node", pod)
    };
    let elsewhere = Fence::off(cluster(), "spread-elsewhere");
    for name in ["a", "b", "c"] {
        elsewhere
            .apply(&pod(name, json!({"owner.ringfence/cache.example.com": "alpha"})).with("/spec/nodeName", "node-a"));
    }

    assert_eq!([node_of("first", &cache("alpha")), node_of("second", &cache("alpha"))], ["node-a", "node-b"]);
    let unspread = imaginary("example.com/v1", "Other", "alpha");
    assert_eq!([node_of("third", &unspread), node_of("fourth", &unspread)], ["node-a", "node-a"]);
}
