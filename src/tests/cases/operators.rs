//! The Services of real operators, alone, with their pods, and beside a second instance.

use std::{collections::BTreeSet, fmt::Write, fs};

use ringfence_test_support::project_file;
use sha2::{Digest, Sha256};

use super::{
    assert_snapshot, configurations,
    front_ends::{FrontEnd, Said, Scene},
};
use crate::tests::{
    objects::{name, workload},
    *,
};

pub fn all() -> Vec<Value> {
    serde_json::from_slice(&fs::read(project_file("tests/data/operators.json")).unwrap()).unwrap()
}

/// The first instance's Service among the pods of this many instances, in a namespace that is named after the case.
pub fn objects(case: &Value, instances: usize) -> Vec<Value> {
    let names =
        ["alpha", "beta"].into_iter().take(if case["truth"] == "singleton" { instances.min(1) } else { instances });
    let objects =
        names.flat_map(|name| its_pods(&instance(case, name), name)).chain([its_service(&instance(case, "alpha"))]);
    // Where an operator's workloads have fixed names, the second instance can't create its own.
    let mut taken = BTreeSet::new();
    let objects = objects.filter(|object| taken.insert((object["kind"].to_string(), name(object).to_owned())));
    objects.map(|object| object.with("/metadata/namespace", case["id"].clone())).collect()
}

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

/// The worst action on the case's Service with its rules, or "pass".
fn verdict(said: &[Said], case: &Value, by: FrontEnd) -> String {
    let all =
        Vec::from_iter(said.iter().filter(|it| it.by == by && it.kind == "Service" && case["id"] == it.namespace));
    let Some(worst) = all.iter().map(|it| &it.action).min() else { return "pass".into() };
    let rules = Vec::from_iter(all.iter().filter(|it| it.action == *worst).map(|it| it.rule.as_str()));
    format!("{worst} {}", rules.join(","))
}

/// The snapshot has the figures of `docs/accuracy.md`, and a line for each case that does not pass throughout.
async fn judge_all(title: &str, instances: usize) {
    let cases = all();
    let all_objects = Vec::from_iter(cases.iter().flat_map(|case| objects(case, instances)));
    let (scene, mut text) = (Scene::new(all_objects.clone()).await, String::new());
    let mut by_default = Vec::new();
    for (name, config) in configurations(&all_objects) {
        let said = scene.judge(&config).await;
        scene.assert_agreement(&said, &format!("{title} under {name}"));
        let verdicts = Vec::from_iter(cases.iter().map(|case| verdict(&said, case, FrontEnd::Check)));
        let count = |leaks: bool, action: &str| {
            let all = cases.iter().zip(&verdicts);
            all.filter(|(case, verdict)| (case["truth"] == "leaks") == leaks && verdict.starts_with(action)).count()
        };
        writeln!(text, "# {name}").unwrap();
        for (what, leaks) in [("correct", false), ("leaks", true)] {
            let [all, denied, warned] = ["", "deny", "warn"].map(|action| count(leaks, action));
            writeln!(text, "{all} {what}: {denied} denied, {warned} warned").unwrap();
        }
        for (position, (case, verdict)) in cases.iter().zip(&verdicts).enumerate() {
            let usual = if case["truth"] == "leaks" { "" } else { "pass" };
            if verdict != by_default.get(position).map_or(usual, String::as_str) {
                writeln!(text, "    {} ({}): {verdict}", case["id"].as_str().unwrap(), case["truth"].as_str().unwrap())
                    .unwrap();
            }
        }
        if by_default.is_empty() {
            by_default = verdicts;
        }
    }
    assert_snapshot(title, &text);
}

#[tokio::test]
async fn each_service_alone() {
    judge_all("operators-alone", 0).await;
}

#[tokio::test]
async fn each_service_with_its_own_pods() {
    judge_all("operators-with-their-pods", 1).await;
}

#[tokio::test]
async fn each_service_beside_a_second_instance() {
    judge_all("operators-with-a-second-instance", 2).await;
}
