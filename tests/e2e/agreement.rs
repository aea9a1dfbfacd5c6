//! Each scenario, loaded into a real API server. The webhook, `audit` and `check` must all give the
//! verdict that the file expects, and the EndpointSlice controller the pods that `explain` names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use crate::{prelude::*, support::registration::documents};

const BUILT_IN: [&str; 3] = ["Deployment", "StatefulSet", "Job"];

struct Scenario {
    name: String,
    text: String,
}

/// An object's worst action, and the rules that have it.
type Verdict = (String, BTreeSet<String>);

impl Scenario {
    /// Those that this API server can store. The others have a placeholder, or a kind that it has no CRD for.
    fn all() -> Vec<Self> {
        let paths = fs::read_dir(project_file("tests/data/scenarios")).unwrap().map(|entry| entry.unwrap().path());
        let all = paths.map(|path| Self {
            name: path.file_stem().unwrap().to_str().unwrap().into(),
            text: fs::read_to_string(path).unwrap(),
        });
        let is_of_an_unknown_kind = |object: &Value| object["apiVersion"] == "example.com/v1";
        all.filter(|it| !it.text.contains("${") && !it.objects().iter().any(is_of_an_unknown_kind)).collect()
    }

    #[track_caller]
    fn assert_expects(&self, service: &str, (action, rules): &Verdict) {
        let mut lines = self
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("# expect: "))
            .map(|line| Vec::from_iter(line.split(' ')));
        match lines.find(|words| words.get(1) == Some(&service)) {
            Some(words) => assert!(
                words[0] == action && words[2].split('|').any(|rule| rules.contains(rule)),
                "{}: {action} {rules:?}",
                self.name
            ),
            None => assert_eq!(action, "pass", "{}: {rules:?}", self.name),
        }
    }

    /// The objects, each moved to a namespace of this scenario's own.
    fn objects(&self) -> Vec<Value> {
        let moved = documents(&self.text).into_iter().map(|object| {
            let namespace = format!("{}-{}", self.name, object["metadata"]["namespace"].as_str().unwrap_or("main"));
            object.with("/metadata/namespace", namespace)
        });
        moved.collect()
    }
}

fn verdict(report: &Value, object: &Value) -> Verdict {
    let about = |it: &&Value| {
        it["kind"] == object["kind"] && it["name"] == name(object) && it["namespace"] == namespace(object)
    };
    let findings: Vec<_> = report["findings"].as_array().unwrap().iter().filter(about).collect();
    let worst =
        ["deny", "warn"].into_iter().find(|action| findings.iter().any(|it| it["action"] == *action)).unwrap_or("pass");
    (
        worst.into(),
        findings.iter().filter(|it| it["action"] == worst).map(|it| it["rule"].as_str().unwrap().into()).collect(),
    )
}

fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap()
}

/// Creates the objects, with the UIDs that their owners really get. A pod of a built-in workload
/// is the controller's to make, so it only lends its run-time labels to the one that appears.
fn load(cluster: &ControlPlane, mut objects: Vec<Value>) {
    objects.sort_by_key(|object| ["Pod", "Service"].iter().position(|kind| object["kind"] == *kind));
    let mut uids = BTreeMap::new();
    for mut object in objects {
        let namespace = namespace(&object).to_owned();
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        let key = |kind: &Value, name: &Value| format!("{namespace}/{kind}/{name}");
        let owner = object["metadata"]["ownerReferences"][0].clone();
        if object["kind"] == "Pod" && BUILT_IN.iter().any(|kind| owner["kind"] == *kind) {
            let made = wait_for("a pod", || {
                items(&cluster.read(&pods))
                    .iter()
                    .find(|pod| pod["metadata"]["ownerReferences"][0]["name"] == owner["name"])
                    .cloned()
            });
            let labels = json!({"metadata": {"labels": object["metadata"]["labels"]}});
            cluster.answer_to("PATCH", &format!("{pods}/{}", name(&made)), &labels);
            continue;
        }
        if owner["kind"] == "MiniCluster" {
            let instance =
                mini_cluster(owner["name"].as_str().unwrap()).with("/metadata/namespace", namespace.as_str());
            uids.entry(key(&owner["kind"], &owner["name"]))
                .or_insert_with(|| cluster.create(&instance)["metadata"]["uid"].take());
        }
        if let Some(uid) = uids.get(&key(&owner["kind"], &owner["name"])) {
            object["metadata"]["ownerReferences"][0]["uid"] = uid.clone();
        }
        let stored = cluster.create(&object.clone().with("/metadata/uid", Value::Null));
        uids.insert(key(&stored["kind"], &stored["metadata"]["name"]), stored["metadata"]["uid"].clone());
        if object["status"]["phase"] == "Succeeded" {
            let status = json!({"status": object["status"]});
            cluster.answer_to("PATCH", &format!("{pods}/{}/status", name(&object)), &status);
        }
    }
}

/// Loads the objects into namespaces that the fence covers, and then switches those to `enforce`.
fn load_and_enforce(fence: &Fence<'_>, objects: &[Value]) {
    let namespaces: BTreeSet<_> = objects.iter().map(namespace).collect();
    for name in &namespaces {
        fence.cluster.create(&crate::prelude::namespace(name).labelled("fence", &fence.namespace));
    }
    load(fence.cluster, objects.to_vec());
    let enforcing = json!({"metadata": {"labels": {"ringfence/mode": "enforce"}}});
    for name in namespaces {
        fence.cluster.answer_to("PATCH", &format!("/api/v1/namespaces/{name}"), &enforcing);
    }
}

/// Waits until the server's gauge has just the findings that `audit` reports in these objects' namespaces.
#[track_caller]
fn assert_the_scan_agrees(fence: &Fence<'_>, objects: &[Value]) {
    let audit = ringfence(&format!("audit -A -o json --kubeconfig {}", fence.cluster.kubeconfig.display()), "").json();
    let namespaces: BTreeSet<_> = objects.iter().map(namespace).collect();
    let mut audited = BTreeMap::<_, usize>::new();
    for it in
        audit["findings"].as_array().unwrap().iter().filter(|it| namespaces.contains(it["namespace"].as_str().unwrap()))
    {
        *audited
            .entry(format!(
                "ringfence_findings{{namespace={},rule={},action={}}}",
                it["namespace"], it["rule"], it["action"]
            ))
            .or_default() += 1;
    }
    assert!(audited.len() > 10);
    let scanned = || {
        let (_, page) = fence.server().admin_page("/metrics").unwrap();
        let is_ours = |line: &&str| {
            line.starts_with("ringfence_findings{") && namespaces.contains(line.split('"').nth(1).unwrap())
        };
        let series = page.lines().filter(is_ours).filter_map(|line| line.split_once(' '));
        BTreeMap::from_iter(series.map(|(series, count)| (series.to_owned(), count.parse::<usize>().unwrap())))
    };
    eventually(scanned, audited);
}

/// The webhook's verdict on creating the object again. Admission comes before the name's check.
fn webhook_verdict(cluster: &ControlPlane, object: &Value) -> Verdict {
    let said = cluster.kubectl_with("create --dry-run=server --validate=false -f -", object.to_string()).refused();
    // An object is also warned about the selectors that it falls under. Those are not its own findings.
    let (kind, name) = (object["kind"].as_str().unwrap(), name(object));
    let opening = format!("{kind} \"{name}\"");
    let rules = |marker| {
        let findings = said.split(marker).skip(1).filter_map(|rest| rest.split_once(": "));
        let own = findings.filter(|(_, summary)| summary.starts_with(&opening));
        BTreeSet::from_iter(own.map(|(rule, _)| rule.to_owned()))
    };
    match (rules("denied the request: "), rules("Warning: ringfence: ")) {
        (denials, _) if !denials.is_empty() => ("deny".into(), denials),
        (_, warnings) => {
            assert!(said.contains("AlreadyExists"), "{said}");
            (if warnings.is_empty() { "pass" } else { "warn" }.into(), warnings)
        }
    }
}

#[test]
fn the_webhook_audit_check_and_the_endpoint_controller_agree_on_every_scenario() {
    // Every other test's Ringfence would have to list all these objects.
    let own_cluster = ControlPlane::start();
    let mut fence = Fence::off(&own_cluster, "scenarios");
    fence.switch_on("mode: warn");
    let (cluster, scenarios) = (fence.cluster, Scenario::all());
    let objects: Vec<_> = scenarios.iter().flat_map(Scenario::objects).collect();
    load_and_enforce(&fence, &objects);

    let on_cluster = |arguments: &str| {
        ringfence(&format!("{arguments} -o json --kubeconfig {}", cluster.kubeconfig.display()), "").json()
    };
    let checked = ringfence("check -o json -", objects.iter().map(Value::to_string).collect::<String>()).json();
    let mut pods_compared = 0;
    for scenario in &scenarios {
        for service in scenario.objects().iter().filter(|object| object["kind"] == "Service") {
            let (name, namespace) = (name(service), namespace(service));
            let offline = verdict(&checked, service);
            scenario.assert_expects(name, &offline);
            eventually(|| verdict(&on_cluster(&format!("audit -n {namespace}")), service), offline.clone());
            // A denial gives the first of its rules only.
            let rules = offline.1.iter().take(if offline.0 == "deny" { 1 } else { usize::MAX }).cloned().collect();
            eventually(|| webhook_verdict(cluster, service), (offline.0.clone(), rules));

            pods_compared += wait_for("the EndpointSlices to agree with explain", || {
                cluster.run_pods(namespace);
                let explained = on_cluster(&format!("explain service/{name} -n {namespace}"));
                let branches = explained["selected"].as_array().unwrap().iter();
                let pods: BTreeSet<_> =
                    branches.flat_map(|it| it["pods"].as_array().unwrap()).map(|pod| pod.as_str().unwrap()).collect();
                cluster.endpoints(namespace, name).iter().eq(&pods).then_some(pods.len())
            });
        }
    }
    assert!(pods_compared >= 30, "only {pods_compared} pods were behind a Service");
    assert_the_scan_agrees(&fence, &objects);
}
