//! Registers the shipped webhook configurations, aimed at a Ringfence on loopback.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    control_plane::ControlPlane,
    objects::{self, Build},
    project_file,
    server::Server,
    wait_until,
};

/// The objects of `manifests/install.yaml`.
pub fn shipped() -> Vec<Value> {
    documents(&fs::read_to_string(project_file("manifests/install.yaml")).expect("install.yaml"))
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).expect("YAML")
}

/// Applies them under this name, once `adjust` has seen each webhook.
pub fn register(cluster: &ControlPlane, name: &str, server: &Server, adjust: impl Fn(&mut Value)) {
    unregister(cluster, name);
    let configurations = shipped().into_iter().filter(|object| object.get("webhooks").is_some());
    for mut configuration in configurations.map(|object| object.with("/metadata/name", name)) {
        for webhook in configuration["webhooks"].as_array_mut().expect("webhooks") {
            let path = webhook["clientConfig"]["service"]["path"].as_str().expect("a path");
            let url = format!("https://{}{path}", server.address);
            webhook["clientConfig"] = json!({"url": url, "caBundle": BASE64_STANDARD.encode(cluster.authority.pem())});
            adjust(webhook);
        }
        cluster.create(&configuration);
    }
}

/// Removes them, if they are there.
pub fn unregister(cluster: &ControlPlane, name: &str) {
    for sort in ["mutating", "validating"] {
        _ = cluster.request(
            "DELETE",
            &format!("/apis/admissionregistration.k8s.io/v1/{sort}webhookconfigurations/{name}"),
            "",
        );
    }
}

/// The API server takes a moment to act on a registration. Waits until both phases get calls.
pub fn wait_for_calls(cluster: &ControlPlane, namespace: &str, server: &Server) {
    let probe = objects::service("probe", json!({"cache": "probe"})).owned_by(&objects::cache("probe")).to_string();
    wait_until("the registration to take effect", || {
        let before = server.reviews();
        let _ = cluster.request("POST", &format!("/api/v1/namespaces/{namespace}/services?dryRun=All"), &probe);
        server.reviews() >= before + 2.0
    });
}

/// Gives a new ServiceAccount the shipped ClusterRole's rights.
pub fn grant_shipped_rights(cluster: &ControlPlane, namespace: &str, role: &str) {
    let rules = shipped().into_iter().find(|object| object["kind"] == "ClusterRole").expect("a ClusterRole");
    cluster.create(&rules.with("/metadata/name", role));
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "ringfence", "namespace": namespace}});
    cluster.create(&account);
    cluster.create(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "ringfence", "namespace": namespace}],
    }));
}
