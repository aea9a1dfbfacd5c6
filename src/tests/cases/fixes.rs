//! Follows every fix that `check` offers, to the letter and step by step.
//!
//! This works on the JSON of the objects and of the fix, and shares no code with the trial that a fix must pass first.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Case,
    front_ends::{findings, in_a_file, namespace, patched},
    operators,
};
use crate::tests::{objects::name, *};

const SERVERS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

/// The objects of a cluster, and the pods that run there.
#[derive(Clone)]
struct Running {
    objects: Vec<Value>,
    /// One for each server that has no Pod among the objects.
    replicas: Vec<Value>,
}

impl Running {
    fn new(objects: &[Value]) -> Self {
        let mut running = Self { objects: patched(&in_a_file(objects)), replicas: Vec::new() };
        for workload in running.objects.iter().filter(|object| SERVERS.iter().any(|kind| object["kind"] == *kind)) {
            if !running.pods().any(|pod| running.is_made_by(pod, workload)) {
                let labels = workload["spec"]["template"]["metadata"]["labels"].clone();
                let replica = pod(&format!("{}-replica", name(workload)), labels).owned_by(workload);
                running.replicas.push(replica.with("/metadata/namespace", namespace(workload)));
            }
        }
        running
    }

    fn pods(&self) -> impl Iterator<Item = &Value> {
        let runs =
            |pod: &&Value| pod["kind"] == "Pod" && pod["status"]["phase"].as_str().is_none_or(|it| it == "Running");
        self.objects.iter().chain(&self.replicas).filter(runs)
    }

    /// The object, and each above it. An owner that is not stored has only its kind and its name.
    fn chain(&self, object: &Value) -> Vec<Value> {
        let Some(owner) = object["metadata"]["ownerReferences"].get(0) else { return vec![object.clone()] };
        let stored = self.position(namespace(object), owner).map(|position| self.chain(&self.objects[position]));
        let above = stored.unwrap_or_else(|| vec![json!({"kind": owner["kind"], "metadata": {"name": owner["name"]}})]);
        [vec![object.clone()], above].concat()
    }

    fn is_made_by(&self, pod: &Value, workload: &Value) -> bool {
        self.chain(pod).contains(workload)
    }

    /// `id` has a `kind` and a `name`.
    fn position(&self, home: &str, id: &Value) -> Option<usize> {
        self.objects.iter().position(|it| it["kind"] == id["kind"] && id["name"] == name(it) && namespace(it) == home)
    }

    /// Each Service's name, with those of the pods that it selects.
    fn endpoints(&self, home: &str) -> BTreeSet<(String, String)> {
        let services = self.objects.iter().filter(|object| object["kind"] == "Service" && namespace(object) == home);
        let pairs = services.flat_map(|service| self.pods().map(move |pod| (service, pod))).filter(|(service, pod)| {
            let selector = service["spec"]["selector"].as_object().filter(|selector| !selector.is_empty());
            let has_all = |terms: &serde_json::Map<_, _>| {
                terms.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value)
            };
            namespace(pod) == home && selector.is_some_and(has_all)
        });
        pairs.map(|(service, pod)| (name(service).into(), name(pod).into())).collect()
    }

    /// Fails if a Service loses a pod that none of these findings on it is about.
    fn take_harmlessly(&mut self, home: &str, step: &Value, findings: &[Value]) {
        let endpoints = self.endpoints(home);
        self.take(home, step);
        for (service, pod) in endpoints.difference(&self.endpoints(home)) {
            let on_it = findings.iter().filter(|it| it["kind"] == "Service" && it["name"] == **service);
            let involved =
                Vec::from_iter(on_it.flat_map(|it| it["involved"].as_array().unwrap()).filter_map(Value::as_str));
            assert!(self.is_unwanted(home, pod, &involved), "{service} loses {pod} in {home} by {step}");
        }
    }

    fn take(&mut self, home: &str, step: &Value) {
        let (position, field) = (self.position(home, step).unwrap(), step["field"].as_str().unwrap());
        let (before, kind) = (self.objects[position].clone(), kind_of(&self.objects[position]));
        let pods = BTreeSet::from_iter(
            self.pods().filter(|pod| self.is_made_by(pod, &before)).map(|pod| name(pod).to_owned()),
        );
        change(&mut self.objects[position], field, step);
        let is_immutable =
            kind.is_workload() && (field.starts_with("spec.selector") || matches!(kind, Kind::Job | Kind::JobSet));
        assert!(!is_immutable || self.objects[position] == before, "the API server would refuse {step}");
        if step["waitForRollout"] == true {
            let all = self.objects.iter_mut().chain(&mut self.replicas);
            for pod in all.filter(|it| it["kind"] == "Pod" && namespace(it) == home && pods.contains(name(it))) {
                change(pod, "metadata.labels", step);
            }
        }
    }

    /// Whether a pod is one that a Service is meant to lose: a Job's, a test's, or of something that a finding
    /// involves.
    fn is_unwanted(&self, home: &str, pod_name: &str, involved: &[&str]) -> bool {
        let pod = self.pods().find(|pod| namespace(pod) == home && name(pod) == pod_name).unwrap();
        self.chain(pod).iter().any(|link| {
            let id = format!("{}/{}", link["kind"].as_str().unwrap(), name(link));
            let texts = ["labels", "annotations"].map(|key| link["metadata"][key].as_object());
            let names_it = |other: &&str| {
                let instance = other.rsplit([' ', '/']).next().unwrap();
                **other == id || texts.iter().flatten().any(|map| map.values().any(|value| value == instance))
            };
            link["kind"] == "Job"
                || link["metadata"]["annotations"]["helm.sh/hook"].is_string()
                || involved.iter().any(names_it)
        })
    }

    fn findings(&self) -> Vec<Value> {
        findings(&Config::default(), &in_a_file(&self.objects))
    }
}

fn change(object: &mut Value, field: &str, step: &Value) {
    let pointer = format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
    let mut map = object.pointer(&pointer).and_then(Value::as_object).cloned().unwrap_or_default();
    map.retain(|key, _| step["remove"].as_array().is_none_or(|removed| !removed.contains(&key.as_str().into())));
    map.extend(step["set"].as_object().cloned().unwrap_or_default());
    *object = object.take().with(&pointer, map);
}

fn identity(finding: &Value) -> String {
    ["rule", "namespace", "kind", "name"].map(|key| finding[key].as_str().unwrap()).join(" ")
}

/// Returns the rule of each fix that was followed.
fn follow_each_fix(case: &str, objects: &[Value]) -> Vec<String> {
    let start = Running::new(objects);
    let before = start.findings();
    let with_a_fix = Vec::from_iter(before.iter().filter(|finding| finding["fix"].is_array()));
    for finding in &with_a_fix {
        let (home, context) = (finding["namespace"].as_str().unwrap(), format!("{case}: {finding:#}"));
        let mut running = start.clone();
        for step in finding["fix"].as_array().unwrap() {
            running.take_harmlessly(home, step, &before);
        }
        let mut after = BTreeSet::from_iter(running.findings().iter().map(identity));
        assert!(!after.contains(&identity(finding)), "the finding stays in {context}");
        after.retain(|left| before.iter().all(|earlier| identity(earlier) != *left));
        assert_eq!(after, BTreeSet::new(), "there are new findings in {context}");
    }
    with_a_fix.iter().map(|finding| finding["rule"].as_str().unwrap().into()).collect()
}

#[test]
fn every_fix_ends_its_finding_brings_no_other_and_takes_no_pod_that_a_service_needs() {
    let files =
        ["scenarios", "reports"].into_iter().flat_map(Case::all).map(|case| (case.name.clone(), case.objects()));
    let operators = operators::all()
        .into_iter()
        .flat_map(|case| [1, 2].map(|n| (case["id"].to_string(), operators::objects(&case, n))));
    let mut followed = BTreeMap::<String, usize>::new();
    for rule in files.chain(operators).flat_map(|(case, objects)| follow_each_fix(&case, &objects)) {
        *followed.entry(rule).or_default() += 1;
    }
    super::assert_snapshot("fixes-followed", &format!("{:#}", json!(followed)));
}

#[test]
#[should_panic(expected = "web loses web-replica")]
fn a_fix_whose_steps_are_in_the_wrong_order_is_noticed() {
    let mut running = Running::new(&[
        service("web", json!({"app": "web"})),
        workload(Kind::Deployment, "web", json!({"app": "web"})),
    ]);
    let step = json!({"kind": "Service", "name": "web", "field": "spec.selector", "set": {"release": "blue"}});
    running.take_harmlessly("default", &step, &[]);
}
