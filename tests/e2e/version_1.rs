//! The chart values and the certificate Secret of the first release must work unchanged in every later one.

use std::{fs, process::Command};

use crate::{
    installation::{Installation, NAMESPACE},
    prelude::*,
    support::{registration::documents, tools, workspace::Workspace},
};

fn first_releases(name: &str) -> Value {
    documents(&fs::read_to_string(project_file("tests/data/version-1").join(name)).unwrap()).remove(0)
}

#[test]
fn its_secret_is_served_as_it_is_under_its_values_and_configuration() {
    let it = Installation::new();
    it.cluster.kubectl(&format!("create namespace {NAMESPACE}")).ok();
    let stored = it.cluster.kubectl_with("create -o json -f -", first_releases("secret.json").to_string()).ok().json();
    it.helm("install", first_releases("default-values.yaml").with("/config", first_releases("config.yaml"))).ok();

    // The Secret was made with these lifetimes, so that it is never due for renewal.
    let _replicas = it.start_replicas(2, &["--certificate-lifetime=36000d", "--ca-lifetime=36500d"]);
    it.wait_until_working();
    assert_eq!(it.get("secret/ringfence-tls"), stored);
    assert_eq!(it.bundles(), [it.secret("ca.crt")]);
    let (_, labelled) = it.try_create("default", &workload("Deployment", "web", json!({"app": "web"})));
    assert!(labelled.contains("\"region\":\"eu-1\""), "{labelled}");
}

/// `helm upgrade --reuse-values` puts the old chart's defaults in place of the new one's, so a newer key is missing.
#[test]
fn each_of_its_values_has_its_effect_even_with_none_of_the_newer_defaults() {
    let workspace = Workspace::new();
    let chart = workspace.path("chart");
    Output::of(Command::new("cp").arg("-R").arg(project_file("manifests/chart")).arg(&chart), "").ok();
    fs::copy(project_file("tests/data/version-1/default-values.yaml"), chart.join("values.yaml")).unwrap();
    let mut helm = tools::command("helm");
    helm.args(["template", "ringfence", "-n", NAMESPACE, "-f", "-"]).arg(&chart);
    let all = documents(&Output::of(&mut helm, first_releases("changed-values.yaml").to_string()).ok().stdout);

    let (pod, container) = ("/spec/template/spec", "/spec/template/spec/containers/0");
    for (kind, parent, field, expected) in [
        ("Deployment", "/spec", "replicas", "3"),
        ("Deployment", "/spec/template/metadata", "labels/team", "platform"),
        ("Deployment", "/spec/template/metadata", "annotations/note", "kept"),
        ("Deployment", pod, "imagePullSecrets/0/name", "pull"),
        ("Deployment", pod, "priorityClassName", "platform"),
        ("Deployment", pod, "nodeSelector/pool", "system"),
        ("Deployment", pod, "tolerations/0/key", "system"),
        ("Deployment", pod, "affinity", "nodeAffinity"),
        ("Deployment", pod, "hostNetwork", "true"),
        ("Deployment", pod, "securityContext", "runAsNonRoot"),
        ("Deployment", pod, "volumes", "api-server-ca"),
        ("Deployment", container, "image", "localhost/ringfence:0.1.0"),
        ("Deployment", container, "imagePullPolicy", "Never"),
        ("Deployment", container, "resources/limits/memory", "512Mi"),
        ("Deployment", container, "args", "debug"),
        ("Deployment", container, "ports/0/containerPort", "9443"),
        ("Deployment", container, "ports/1/containerPort", "9090"),
        ("ValidatingWebhookConfiguration", "/webhooks/0", "failurePolicy", "Fail"),
        ("ValidatingWebhookConfiguration", "/webhooks/0", "timeoutSeconds", "7"),
        ("MutatingWebhookConfiguration", "/webhooks/0", "namespaceSelector", "fenced"),
        ("Certificate", "/spec", "issuerRef/name", "corporate"),
        ("ServiceMonitor", "/spec", "endpoints/0/interval", "10s"),
        ("ServiceMonitor", "/metadata", "labels/release", "prometheus"),
        ("PrometheusRule", "/metadata", "labels/release", "prometheus"),
    ] {
        let object = all.iter().find(|object| object["kind"] == kind);
        let found = object.and_then(|object| object.pointer(&format!("{parent}/{field}"))).map(Value::to_string);
        assert!(found.as_ref().is_some_and(|found| found.contains(expected)), "{kind} {field} is {found:?}");
    }
}
