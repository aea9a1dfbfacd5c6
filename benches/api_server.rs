//! What a write through a real API server costs with Ringfence, with the same labelling in CEL, and with a webhook that
//! only sends a fixed patch.

use std::time::Instant;

use serde_json::{Value, json};

use crate::{
    RINGFENCE, baseline,
    statistics::{interleave, median, ratio, spread},
    support::{
        control_plane::ControlPlane,
        objects::{Build, collection, object, workload},
        registration,
        server::{self, Server},
        wait_until,
    },
};

const NAMESPACES: [&str; 5] = ["ringfence", "fixed-patch", "cel-json-patch", "cel-apply", "nothing"];
const ROUNDS: usize = 7;
const WRITES: usize = 300;
const LABELLED: &str = r#""owner.ringfence/deployment.apps":"web""#;

const JSON_PATCH: &str = r#"[
    JSONPatch{op: "add", path: "/spec/template/metadata/labels/owner.ringfence~1deployment.apps", value: object.metadata.name},
    has(object.metadata.annotations)
        ? JSONPatch{op: "add", path: "/metadata/annotations/ringfence~1injected", value: "owner.ringfence/deployment.apps"}
        : JSONPatch{op: "add", path: "/metadata/annotations", value: {"ringfence/injected": "owner.ringfence/deployment.apps"}}
]"#;
const APPLY: &str = r#"Object{
    metadata: Object.metadata{annotations: {"ringfence/injected": "owner.ringfence/deployment.apps"}},
    spec: Object.spec{template: Object.spec.template{metadata: Object.spec.template.metadata{
        labels: {"owner.ringfence/deployment.apps": object.metadata.name}
    }}}
}"#;

pub fn dry_run_latency() {
    let gates =
        ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];
    let cluster = ControlPlane::api_server_only(&gates);
    for namespace in NAMESPACES.into_iter().chain(["ringfence-system"]) {
        cluster.kubectl(&format!("create namespace {namespace}")).ok();
    }
    cluster.kubectl("-n ringfence-system create service externalname ringfence --external-name localhost").ok();
    let mut command = server::serve(RINGFENCE, &cluster.workspace, &cluster.authority, "tls");
    let server = Server::start(&cluster.workspace, command.arg("--kubeconfig").arg(&cluster.kubeconfig));
    let fixed = baseline::start("fixed-patch", &cluster.workspace, &cluster.authority);
    register(&cluster, NAMESPACES[0], &server);
    register(&cluster, NAMESPACES[1], &fixed);
    let mutations = [
        json!({"patchType": "JSONPatch", "jsonPatch": {"expression": JSON_PATCH}}),
        json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": APPLY}}),
    ];
    for (namespace, mutation) in NAMESPACES[2..].iter().zip(mutations) {
        cluster.kubectl_with("create -f -", policy(namespace, mutation)).ok();
    }

    let write = |which: usize| dry_run(&cluster, NAMESPACES[which], which < 4);
    wait_until("the webhook and the policies", || (0..5).all(|which| write(which).is_some()));
    let times: [_; 5] = interleave(ROUNDS * WRITES, |which| write(which).expect("it is labelled"));
    let [ours, fixed, patch, apply, nothing] = times.map(|times| Vec::from_iter(times.chunks(WRITES).map(median)));
    println!("  median ms: no admission {}, Ringfence {}", spread(&nothing), spread(&ours));
    println!("  CEL as a JSON patch {}, as an apply configuration {}", spread(&patch), spread(&apply));
    println!(
        "  Ringfence / CEL: as a JSON patch {}, as an apply configuration {}",
        ratio(&ours, &patch),
        ratio(&ours, &apply)
    );
    println!("  a fixed patch: {} ms, against CEL as a JSON patch {}", spread(&fixed), ratio(&fixed, &patch));
}

/// How many milliseconds the dry run of a new Deployment takes. `None` if it is not labelled as expected.
pub fn dry_run(cluster: &ControlPlane, namespace: &str, is_labelled: bool) -> Option<f64> {
    let web = workload("Deployment", "web", json!({"app": "web"})).with("/metadata/namespace", namespace);
    let (path, body, started) = (collection(&web) + "?dryRun=All", web.to_string(), Instant::now());
    let (status, stored) = cluster.request("POST", &path, &body).expect("an answer");
    (status == 201 && stored.contains(LABELLED) == is_labelled).then(|| started.elapsed().as_secs_f64() * 1e3)
}

/// The shipped registration for one namespace, with a `service:` reference.
pub fn register(cluster: &ControlPlane, namespace: &str, server: &Server) {
    registration::register(cluster, namespace, server, |webhook| {
        let config = webhook["clientConfig"].take();
        let path = config["url"].as_str().and_then(|url| url.rsplit('/').next()).map(|route| format!("/{route}"));
        let service =
            json!({"namespace": "ringfence-system", "name": "ringfence", "port": server.address.port(), "path": path});
        webhook["clientConfig"] = json!({"service": service, "caBundle": config["caBundle"]});
        webhook["namespaceSelector"]["matchLabels"] = json!({"kubernetes.io/metadata.name": namespace});
    });
}

fn policy(namespace: &str, mutation: Value) -> String {
    let version = "admissionregistration.k8s.io/v1beta1";
    let rule =
        json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]});
    let constraints = json!({"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}});
    let spec = json!({"matchConstraints": constraints, "reinvocationPolicy": "IfNeeded", "mutations": [mutation]});
    let binding = object(version, "MutatingAdmissionPolicyBinding", namespace, json!({"policyName": namespace}));
    format!("{}{binding}", object(version, "MutatingAdmissionPolicy", namespace, spec))
}
