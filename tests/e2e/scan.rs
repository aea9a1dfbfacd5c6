//! The scan and `ringfence status`, with the shipped chart.

use std::{fs, thread, time::Duration};

use nix::sys::signal::Signal;

use crate::{
    installation::{Installation, REGISTRATIONS, leaky},
    prelude::*,
    support::free_port,
};

const LEAKS: &str = "findings{namespace=\"default\",rule=\"crosses-owners\",action=\"deny\"}";

impl Installation {
    fn kubectl(&self, arguments: &str) -> Output {
        self.cluster.kubectl(&format!("-n default {arguments}")).ok()
    }

    fn create(&self, object: &Value) -> Output {
        self.cluster.kubectl_with("-n default create -f -", object.to_string())
    }

    fn all(&self, what: &str) -> Vec<Value> {
        items(&self.cluster.get("default", what)).to_vec()
    }

    fn ringfence(&self, arguments: &str) -> Output {
        ringfence(&format!("{arguments} --kubeconfig {}", self.cluster.kubeconfig.display()), "")
    }

    /// The owners that have an Event, each with its UID and how often it was written.
    fn told(&self) -> Vec<String> {
        let events = self.all("events --field-selector source=ringfence");
        let line =
            |it: &Value| format!("{} {} {}", it["involvedObject"]["name"], it["involvedObject"]["uid"], it["count"]);
        let mut lines = Vec::from_iter(events.iter().map(|event| line(event).replace('"', "")));
        lines.sort();
        lines
    }

    /// The API server's count of writes to Events and Reports, failed ones too.
    fn writes(&self) -> f64 {
        let (_, page) = self.cluster.request("GET", "/metrics", "").unwrap();
        let has = |line: &str, label: &str, values: &[&str]| {
            values.iter().any(|it| line.contains(&format!(",{label}=\"{it}\"")))
        };
        let series = page.lines().filter(|line| line.starts_with("apiserver_request_total{"));
        let writes = series.filter(|line| {
            has(line, "resource", &["events", "reports"]) && !has(line, "verb", &["GET", "LIST", "WATCH"])
        });
        writes.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}

fn writer(replicas: &[Server]) -> usize {
    wait_for("a writer", || replicas.iter().position(|replica| replica.metric("scan_writer") == 1.0))
}

#[test]
fn a_leak_between_writes_is_told_once_by_one_replica_and_cleared_by_the_next() {
    let it = Installation::new();
    it.helm("install", json!({})).ok();
    it.kubectl("create serviceaccount default");
    let owner = |name: &str| cache(name).with("/metadata/uid", format!("uid-of-{name}"));
    for name in ["alpha", "beta"] {
        it.create(&pod(name, json!({"cache": name})).owned_by(&owner(name))).ok();
    }
    it.create(&service("alpha", json!({"cache": "alpha"})).owned_by(&owner("alpha"))).ok();
    let mut replicas = it.start_replicas(2, &[]);
    let first = writer(&replicas);
    // The Reports' CRD may come at any time.
    it.cluster.kubectl_with("create -f -", fs::read(project_file("tests/data/reports-crd.yaml")).unwrap()).ok();
    it.kubectl("wait --for=condition=Established crd --all");

    it.kubectl("label pod beta cache=alpha --overwrite");
    eventually(|| replicas.iter().map(|replica| replica.metric(LEAKS)).sum::<f64>(), 2.0);
    eventually(|| it.told(), ["alpha uid-of-alpha 1", "beta uid-of-beta 1"]);
    let report = wait_for("a Report", || it.all("reports").pop());
    assert_eq!([&report["results"][0]["policy"], &report["results"][0]["result"]], ["crosses-owners", "fail"]);
    assert_eq!(
        report["metadata"]["ownerReferences"][0]["uid"],
        it.all("services --field-selector metadata.name=alpha")[0]["metadata"]["uid"]
    );

    // A change that leaves the findings as they are is judged again, and writes nothing.
    let writes = it.writes();
    it.kubectl("label pod alpha unrelated=yes");
    thread::sleep(Duration::from_secs(8));
    assert_eq!((it.writes(), replicas[1 - first].metric("scan_writer")), (writes, 0.0));

    replicas.remove(first).signal(Signal::SIGKILL);
    writer(&replicas);
    it.kubectl("label pod beta cache=beta --overwrite");
    eventually(|| (replicas[0].metric("findings"), it.all("reports").len()), (0.0, 0));
    assert_eq!(it.told(), ["alpha uid-of-alpha 1", "beta uid-of-beta 1"]);

    replicas[0].signal(Signal::SIGTERM);
    wait_until("the Lease to be given up", || it.get("lease/ringfence")["spec"]["holderIdentity"].is_null());
    drop(replicas);
    it.create(&leaky().with("/metadata/name", "alpha-unseen")).ok();
    let _replicas = it.start_replicas(1, &[]);
    eventually(|| it.all("reports").first().map(|report| report["scope"]["name"].clone()), Some(json!("alpha-unseen")));
}

#[test]
fn status_and_audit_lead_the_way_in_from_nothing_to_enforce() {
    let it = Installation::new();
    it.create(&leaky()).ok();
    it.create(
        &service("open", json!({"role": "any"})).owned_by(&cache("open")).annotated("ringfence/shared", "for all"),
    )
    .ok();
    // No tenant can pass their own off as the installation.
    it.create(&workload("Deployment", "ringfence", json!({"a": "b"})).labelled("app.kubernetes.io/name", "ringfence"))
        .ok();
    assert!(it.ringfence("status").ok().stdout.starts_with("Ringfence is not installed."));
    let before = it.ringfence("audit -A -o json");
    assert!(before.code == Some(1) && before.stderr.contains("using the default configuration"), "{}", before.stderr);

    it.helm("install", json!({"config": {"mode": "audit"}})).ok();
    let replicas = it.start_replicas(1, &[]);
    eventually(|| replicas[0].metric("registered "), 1.0);
    it.kubectl("label namespace default ringfence/mode=warn");
    let status = it.ringfence("status -o json").ok().json();
    let shown =
        ["registered", "version", "mode", "namespaceModes", "findings", "wouldDeny"].map(|key| status[key].clone());
    let findings = json!({"unscoped-selector": {"deny": 1, "warn": 0}});
    assert_eq!(
        Value::from(&shown[..]),
        json!([true, env!("CARGO_PKG_VERSION"), "audit", {"default": "warn"}, findings, 1])
    );
    assert!(status["certificateExpiry"].is_string());
    assert_eq!([&status["optOuts"][0]["reason"], &status["optOuts"][0]["hides"][0]["name"]], ["for all", "open"]);
    println!("{}", it.ringfence("status").ok().stdout);

    let entry: Value = serde_saphyr::from_str(before.json()["suggestedOwners"][0].as_str().unwrap()).unwrap();
    it.helm("upgrade", json!({"config": {"mode": "enforce", "owners": [entry]}})).ok();
    it.kubectl("label namespace default ringfence/mode-");
    let after = it.ringfence("audit -A -o json").ok().json();
    assert_eq!(
        (&after["configuration"], &after["suggestedOwners"]),
        (&json!("ConfigMap ringfence-system/ringfence"), &json!([]))
    );
    assert_eq!(it.ringfence("status -o json").ok().json()["wouldDeny"], 0);

    it.kubectl(&format!("delete {REGISTRATIONS} ringfence"));
    eventually(|| replicas[0].metric("registered"), 0.0);
    assert!(it.ringfence("status").ok().stdout.contains("Registered     no: both webhook configurations are missing"));

    it.cluster
        .kubectl(r#"-n ringfence-system patch configmap ringfence -p {"data":{"config.yaml":"mode:\u0020loud"}}"#)
        .ok();
    let unusable = it.ringfence("audit -A");
    assert!(
        unusable.code == Some(1) && unusable.stderr.contains("the installed one is not valid"),
        "{}",
        unusable.stderr
    );
    assert_eq!(it.ringfence("status").code, Some(2));
    let nowhere = fs::read_to_string(&it.cluster.kubeconfig).unwrap();
    let nowhere = nowhere.replace(&it.cluster.url, &format!("https://127.0.0.1:{}", free_port()));
    let nowhere = it.cluster.workspace.write("nowhere.kubeconfig", nowhere);
    let unreachable = ringfence(&format!("status --kubeconfig {}", nowhere.display()), "");
    assert!(unreachable.code == Some(2) && unreachable.stderr.contains("refused"), "{unreachable:?}");
}

#[test]
fn with_no_right_to_the_lease_reviews_and_the_gauge_go_on() {
    let it = Installation::new();
    it.create(&leaky().with("/metadata/name", "alpha-old")).ok();
    let narrow =
        json!({"group": "example.com", "kind": "Cache", "namespace": "team-*", "name": "etl-?", "selector": "repair"});
    it.helm("install", json!({"config": {"owners": [narrow]}})).ok();
    it.cluster
        .kubectl(r#"-n ringfence-system patch role ringfence --type json -p [{"op":"remove","path":"/rules/0"}]"#)
        .ok();
    let replicas = it.start_replicas(1, &[]);
    it.wait_until_working();
    eventually(|| replicas[0].metric("findings"), 1.0);
    wait_until("the fault to be counted", || replicas[0].metric("errors_total{cause=\"lease\"}") > 0.0);
    assert_eq!(replicas[0].metric("scan_writer"), 0.0);

    // With no replica, only the owners that the narrowed entry names are refused.
    drop(replicas);
    it.kubectl("create namespace team-a");
    let status = |namespace, owner| it.try_create(namespace, &leaky().owned_by(&cache(owner))).0;
    assert_eq!([status("team-a", "etl-1"), status("team-a", "web"), status("default", "etl-1")], [500, 201, 201]);
}
