//! Kinds that are only read: those of the configuration, and Argo's Rollouts.

use crate::{
    installation::{Installation, NAMESPACE},
    prelude::*,
};

fn released(object: Value, release: &str) -> Value {
    object.annotated("meta.helm.sh/release-name", release).labelled("helm.sh/chart", "shop-1.0.0")
}

/// Waits for its CRD to be served. Returns what was stored.
fn create(cluster: &ControlPlane, object: &Value) -> Value {
    let create = || cluster.kubectl_with("-n default create --validate=false -o json -f -", object.to_string());
    wait_for("the kind to be served", || Some(create()).filter(Output::succeeded)).json()
}

fn audit(cluster: &ControlPlane) -> Vec<String> {
    let report = ringfence(&format!("audit -n default -o json --kubeconfig {}", cluster.kubeconfig.display()), "");
    let line = |it: &Value| format!("{} {}", it["kind"], it["rule"]).replace('"', "");
    let mut lines = Vec::from_iter(report.json()["findings"].as_array().unwrap().iter().map(line));
    lines.sort();
    lines
}

#[test]
fn configured_kinds_are_judged_and_never_patched_while_their_crds_and_their_rows_come_and_go() {
    let it = Installation::new();
    let kinds = json!([
        {"group": "example.com", "kind": "Fleet", "resource": "fleets", "template": "spec.ships", "selector": "spec.own"},
        {"group": "example.com", "kind": "Shield", "resource": "shields", "selects": "pods", "selector": "spec.guards"},
    ]);
    it.helm("install", json!({"config": {"kinds": kinds}})).ok();
    let (cluster, replicas) = (&it.cluster, it.start_replicas(1, &[]));
    let findings = || replicas[0].metric("findings{namespace=\"default\",rule=\"selects-nothing\"");
    it.wait_until_working();

    let labels = json!({"app": "shop", "tier": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod_spec()});
    let fleet = object("example.com/v2", "Fleet", "shop", json!({"own": {"matchLabels": labels}, "ships": template}));
    let typo = json!({"app": "shop", "tier": "wbe"});
    for kind in ["Fleet", "Shield"] {
        cluster.create(&crd("example.com", "v2", kind));
    }
    let stored = create(cluster, &fleet);
    assert_eq!((&stored["spec"], stored["metadata"].get("annotations")), (&fleet["spec"], None));
    create(cluster, &object("example.com/v2", "Shield", "shop", json!({"guards": {"matchLabels": typo}})));
    create(cluster, &service("shop", typo));
    assert_eq!(audit(cluster), ["Service selects-nothing", "Shield selects-nothing"]);
    eventually(findings, 2.0);

    cluster.kubectl("delete crd shields.example.com").ok();
    assert_eq!(audit(cluster), ["Service selects-nothing"]);
    eventually(findings, 1.0);

    let fleets = || replicas[0].metric("index_objects{kind=\"Fleet\"}");
    cluster.workspace.write("config.yaml", "{}");
    eventually(|| (findings(), fleets()), (0.0, 0.0));
    let config = cluster.read(&format!("/api/v1/namespaces/{NAMESPACE}/configmaps/ringfence"))["data"].take();
    cluster.workspace.write("config.yaml", config["config.yaml"].as_str().unwrap());
    eventually(|| (findings(), fleets()), (1.0, 1.0));
}

#[test]
fn the_replica_sets_and_pods_of_a_rollout_are_its_releases_own() {
    let cluster = Lent::wait();
    cluster.create(&crd("argoproj.io", "v1alpha1", "Rollout"));
    cluster.kubectl("-n default create serviceaccount default").ok();
    let install = |release: &str| {
        let labels = json!({"app": "shop"});
        let spec = workload("Deployment", release, labels.clone())["spec"].take();
        let rollout = create(&cluster, &released(object("argoproj.io/v1alpha1", "Rollout", release, spec), release));
        let labels = labels.with("/rollouts-pod-template-hash", format!("{release}1"));
        let replicas =
            create(&cluster, &workload("ReplicaSet", &format!("{release}-1"), labels.clone()).owned_by(&rollout));
        create(&cluster, &pod(&format!("{release}-1-a"), labels).owned_by(&replicas));
    };
    install("blue");
    create(&cluster, &released(service("blue", json!({"app": "shop"})), "blue"));
    install("green");

    let explain = format!("explain svc/blue -n default -o json --kubeconfig {}", cluster.kubeconfig.display());
    let explained = ringfence(&explain, "").json();
    let line = |it: &Value| format!("{} {} {}", it["relation"], it["workload"], it["pods"]).replace('"', "");
    let selected = Vec::from_iter(explained["selected"].as_array().unwrap().iter().map(line));
    assert_eq!(selected, ["own Rollout/blue [blue-1-a]", "rival Rollout/green [green-1-a]"]);
    assert_eq!(audit(&cluster), ["Service crosses-owners", "Service unscoped-selector"]);

    // A newer version, whose conversion webhook is not there.
    let url = format!("https://127.0.0.1:{}", crate::support::free_port());
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": url}});
    let stored = crd("argoproj.io", "v1alpha1", "Rollout")["spec"]["versions"][0].take();
    let versions = json!([stored, stored.clone().with("/name", "v1").with("/storage", false)]);
    let spec = json!({"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}});
    cluster.answer_to(
        "PATCH",
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/rollouts.argoproj.io",
        &json!({"spec": spec}),
    );
    let audit = || ringfence(&format!("audit -n default --kubeconfig {}", cluster.kubeconfig.display()), "");
    let audit = wait_for("a note", || Some(audit()).filter(|it| it.stderr.contains("Rollout: it can't be listed")));
    assert!(audit.code != Some(2) && audit.stdout.contains("unscoped-selector"), "{audit:?}");
}
