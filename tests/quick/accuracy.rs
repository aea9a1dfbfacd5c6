//! The rules against real operators' Services. `--nocapture` prints the figures of docs/accuracy.md.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use sha2::{Digest, Sha256};

use crate::prelude::*;

/// The case as another instance would have it. `v1alpha1` is no instance's name.
fn instance(case: &Value, name: &str) -> Value {
    let hash: String = Sha256::digest(name).iter().take(5).map(|byte| format!("{byte:02x}")).collect();
    let text = case.to_string().replace("v1alpha", "v1ALPHA").replace("alpha", name).replace("ALPHA", "alpha");
    serde_json::from_str(&text.replace("$UID", &format!("uid-{hash}")).replace("$HASH", &hash)).unwrap()
}

fn references(links: &[Value]) -> Value {
    let fields = |link: &Value| ["apiVersion", "kind", "name", "controller"].map(|key| (key, link[key].clone()));
    links.iter().map(|link| Value::from_iter(fields(link))).collect()
}

fn its_service(case: &Value) -> Value {
    let written = &case["service"];
    let service = service(written["name"].as_str().unwrap(), written["selector"].clone());
    service
        .with("/metadata/labels", written["labels"].clone())
        .with("/metadata/ownerReferences", references(written["owners"].as_array().unwrap()))
}

/// Its pods, and each built-in workload above them.
fn its_pods(case: &Value, instance: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for (number, written) in case["pods"].as_array().unwrap().iter().enumerate() {
        let chain = written["chain"].as_array().unwrap();
        let owner = |level: usize| references(chain.get(level..=level).unwrap_or_default());
        objects.push(
            pod(&format!("{instance}-{number}"), written["labels"].clone()).with("/metadata/ownerReferences", owner(0)),
        );
        for (level, link) in
            chain.iter().enumerate().filter(|(_, it)| it["apiVersion"] == "apps/v1" || it["apiVersion"] == "batch/v1")
        {
            let workload =
                workload(link["kind"].as_str().unwrap(), link["name"].as_str().unwrap(), link["selector"].clone());
            objects.push(workload.with("/metadata/ownerReferences", owner(level + 1)));
        }
    }
    objects
}

/// The worst action on each case's Service, among the pods of this many instances.
fn verdicts(cases: &[Value], instances: usize) -> BTreeMap<String, String> {
    let scene = cases.iter().flat_map(|case| {
        let names =
            ["alpha", "beta"].into_iter().take(if case["truth"] == "singleton" { instances.min(1) } else { instances });
        let objects =
            names.flat_map(|name| its_pods(&instance(case, name), name)).chain([its_service(&instance(case, "alpha"))]);
        // Where an operator's workloads have fixed names, the second instance can't create its own.
        let mut taken = BTreeSet::new();
        let objects = objects.filter(move |object| taken.insert((object["kind"].to_string(), name(object).to_owned())));
        objects.map(|object| object.with("/metadata/namespace", case["id"].clone()).to_string())
    });
    let output = ringfence("check -o json -", scene.collect::<String>());
    assert_eq!(output.stderr, "");
    let mut worst = BTreeMap::new();
    for finding in output.json()["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "Service") {
        let [id, action] = ["namespace", "action"].map(|key| finding[key].as_str().unwrap().to_owned());
        if worst.get(&id).is_none_or(|earlier| earlier != "deny") {
            worst.insert(id, action);
        }
    }
    worst
}

#[test]
fn real_operators_are_rarely_denied_and_their_leaks_are_caught() {
    let cases: Vec<Value> =
        serde_json::from_slice(&fs::read(project_file("tests/data/operators.json")).unwrap()).unwrap();
    let (leaks, correct): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case["truth"] == "leaks");
    assert_eq!((correct.len(), leaks.len()), (204, 20));
    for (instances, scene) in
        ["the Service alone", "with its own pods", "with a second instance"].into_iter().enumerate()
    {
        let verdicts = verdicts(&cases, instances);
        let having = |cases: &[&Value], action: &str| -> Vec<String> {
            let ids = cases.iter().map(|case| case["id"].as_str().unwrap().to_owned());
            ids.filter(|id| verdicts.get(id).map_or("pass", String::as_str) == action).collect()
        };
        let (denied, warned) = (having(&correct, "deny"), having(&correct, "warn"));
        let (stopped, missed) = (having(&leaks, "deny"), having(&leaks, "pass"));
        println!(
            "{scene}\n  correct, denied: {} {denied:?}\n  correct, warned: {} {warned:?}",
            denied.len(),
            warned.len()
        );
        println!("  leaks, denied: {}\n  leaks, not reported: {} {missed:?}", stopped.len(), missed.len());
        // Most signs that speak for a Service are in the pods that it selects.
        assert!(denied.len() <= if instances == 0 { 3 } else { 0 } && warned.len() <= 11 && stopped.len() >= 18);
        assert!(instances < 2 || missed.is_empty());
    }
}

#[test]
fn every_reported_fault_is_caught_and_no_deliberate_look_alike_is_flagged() {
    let (mut faults, mut deliberate) = (0, 0);
    for path in fs::read_dir(project_file("tests/data/reports")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        let report = ringfence("check -o json -", &text).json();
        let findings = report["findings"].as_array().unwrap();
        let expected: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("# expect: ")).collect();
        for line in &expected {
            let [action, object, rules] = Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
            let (kind, name) = object.split_once('/').unwrap_or(("Service", object));
            let is_it = |it: &Value| it["action"] == action && it["kind"] == kind && it["name"] == name;
            let is_found = findings.iter().any(|it| is_it(it) && rules.split('|').any(|rule| it["rule"] == rule));
            assert!(is_found, "{}: {line}", path.display());
        }
        assert_eq!(expected.is_empty(), findings.is_empty(), "{}: {report:#}", path.display());
        let expects_a_denial = expected.iter().any(|line| line.starts_with("deny"));
        assert!(expects_a_denial || findings.iter().all(|it| it["action"] == "warn"), "{}", path.display());
        *(if expected.is_empty() { &mut deliberate } else { &mut faults }) += 1;
    }
    assert_eq!((faults, deliberate), (36, 13));
}
