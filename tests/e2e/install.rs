//! Installing, upgrading and removing, and what an outage does.

use std::fs;

use crate::{
    installation::{Installation, NAMESPACE, REGISTRATIONS, leaky},
    prelude::*,
    support::tools,
};

#[test]
fn helm_installs_upgrades_and_uninstalls_without_blanking_a_bundle() {
    let it = Installation::new();
    it.helm("install", json!({})).ok();
    let replicas = it.start_replicas(2, &[]);
    it.wait_until_working();
    let bundles = it.bundles();
    assert_eq!(bundles, [it.secret("ca.crt")]);

    // This adds a webhook, which needs the bundle too.
    let repair = json!({"owners": [{"group": "example.com", "kind": "Cache", "selector": "repair"}], "exemptNamespaces": ["team-*"]});
    it.helm("upgrade", json!({"config": repair})).ok();
    eventually(|| it.bundles(), bundles.clone());

    // With no replica left to mend a bundle, a blank one would show.
    drop(replicas);
    it.helm("upgrade", json!({"replicas": 3, "webhook": {"timeoutSeconds": 5}})).ok();
    assert_eq!(it.bundles(), bundles);
    assert!(!it.get(REGISTRATIONS).to_string().contains("repaired.admission"));

    let policies =
        || it.cluster.kubectl("get mutatingadmissionpolicies,mutatingadmissionpolicybindings -o name").stdout;
    assert_eq!(policies().lines().count(), if tools::has_admission_policies() { 2 } else { 0 });
    Output::of(it.cluster.tool("helm").args(["uninstall", "ringfence", "-n", NAMESPACE]), "").ok();
    let left = it.get(&format!("{REGISTRATIONS},clusterroles,clusterrolebindings,priorityclasses,deployments -l app.kubernetes.io/name=ringfence"));
    assert_eq!((items(&left), items(&it.get(REGISTRATIONS))), (&[][..], &[][..]));
    assert_eq!(policies(), "");
}

#[test]
fn install_yaml_can_be_applied_again_and_its_pods_are_restricted() {
    let it = Installation::new();
    let apply = |flags: &str| {
        it.cluster
            .kubectl_with(&format!("{flags} -f -"), fs::read(project_file("manifests/install.yaml")).unwrap())
            .ok()
    };
    // As shipped, its Service has a cluster IP, so nothing here makes a write that would call it.
    assert_eq!(apply("apply").stderr, "");
    drop(it.start_replicas(1, &[]));
    for flags in ["apply", "diff", "apply --server-side"] {
        apply(flags);
        assert_eq!(it.bundles(), [it.secret("ca.crt")], "{flags}");
    }
    let own_pod = object("v1", "Pod", "ringfence", it.get("deployment/ringfence")["spec"]["template"]["spec"].take());
    assert_eq!(it.try_create(NAMESPACE, &own_pod).0, 201);
    assert!(it.try_create(NAMESPACE, &pod("careless", json!({}))).1.contains("restricted"));

    let may = |what: &str| {
        it.cluster
            .kubectl(&format!("-n {NAMESPACE} auth can-i {what} --as system:serviceaccount:{NAMESPACE}:ringfence"))
            .succeeded()
    };
    assert!(may("update secret/ringfence-tls") && may("patch validatingwebhookconfiguration/ringfence"));
    for forbidden in [
        "get secret/other",
        "list secrets",
        "create secrets",
        "patch mutatingwebhookconfiguration/other",
        "patch services",
    ] {
        assert!(!may(forbidden), "{forbidden}");
    }
    apply("delete --wait=false");
    assert!(items(&it.get(REGISTRATIONS)).is_empty());
}

#[test]
fn with_every_replica_dead_only_what_was_asked_to_fail_closed_does() {
    let it = Installation::new();
    it.helm("install", json!({})).ok();
    let replicas = it.start_replicas(2, &[]);
    it.wait_until_working();
    drop(replicas);
    let web = workload("Deployment", "web", json!({"app": "web"}));
    let of_cache = [leaky(), web.clone().owned_by(&cache("alpha")), pod("p", json!({})).owned_by(&cache("alpha"))];
    let statuses = |namespace| of_cache.each_ref().map(|object| it.try_create(namespace, object).0);
    let failed_open = || {
        let (_, metrics) = it.cluster.request("GET", "/metrics", "").unwrap();
        let series = "apiserver_admission_webhook_fail_open_count{name=\"workloads.admission.ringfence\"";
        metrics.lines().find(|line| line.starts_with(series)).map(String::from)
    };
    let before = failed_open();
    assert_eq!(statuses("default"), [201; 3]);
    assert_ne!(failed_open(), before);

    let repair = json!({"owners": [{"group": "example.com", "kind": "Cache", "selector": "repair"}], "exemptNamespaces": ["kube-*"]});
    it.helm("upgrade", json!({"config": repair})).ok();
    eventually(|| statuses("default"), [500; 3]);
    assert_eq!((it.try_create("default", &web).0, statuses("kube-public")), (201, [201; 3]));

    it.helm("upgrade", json!({"webhook": {"failurePolicy": "Fail"}})).ok();
    eventually(|| it.try_create("default", &web).0, 500);
    assert_eq!(it.try_create("default", &pod("bare", json!({}))).0, 201);
    it.cluster.kubectl(&format!("-n {NAMESPACE} delete deployment ringfence")).ok();
    it.helm("upgrade", json!({"webhook": {"failurePolicy": "Fail"}})).ok();
    it.get("deployment/ringfence");

    it.cluster.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration ringfence").ok();
    eventually(|| statuses("default"), [201; 3]);
}
