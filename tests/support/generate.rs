//! Generated workloads, Services and configurations. They draw on few words, so that they collide.

use std::env;

use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use super::objects::{self, Build};

pub const CACHE: &str = "owner.ringfence/cache.example.com";
pub const WORKLOADS: [&str; 6] = ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "JobSet"];
const KEYS: [&str; 7] =
    ["app", "role", "cluster", "team.io/tier", CACHE, "owner.ringfence/job.batch", "owner.ringfence/deployment.apps"];
const VALUES: [&str; 5] = ["alpha", "beta", "web", "0", ""];

/// The same cases on every run, unless `RINGFENCE_TEST_SEED` gives another number.
pub fn runner(cases: u32) -> TestRunner {
    let seed =
        env::var("RINGFENCE_TEST_SEED").map_or(0, |seed| seed.parse().expect("RINGFENCE_TEST_SEED is a whole number"));
    TestRunner::new(Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(seed), ..Config::default() })
}

pub fn name() -> impl Strategy<Value = String> {
    prop_oneof![4 => "alpha|beta|web", 1 => "[a-z]{40,70}", 1 => "[a-z]{50,53}[-.][a-z]{15}"]
}

pub fn labels() -> impl Strategy<Value = Value> {
    btree_map(select(&KEYS[..]), select(&VALUES[..]), 0..4).prop_map(Value::from_iter)
}

fn references() -> impl Strategy<Value = Value> {
    let kinds = [
        ("example.com/v1", "Cache"),
        ("example.com/v2", "cache"),
        ("apps/v1", "Deployment"),
        ("batch/v1", "CronJob"),
        ("v1", "Node"),
    ];
    let owner = (select(kinds.to_vec()), prop_oneof![4 => name(), 1 => "\\PC{1,70}"]);
    (vec(owner, 0..3), any::<bool>()).prop_map(|(owners, has_controller)| {
        let references = owners.into_iter().enumerate().map(|(position, ((version, kind), name))| {
            json!({"apiVersion": version, "kind": kind, "name": name, "uid": format!("u{position}"), "controller": has_controller && position == 0})
        });
        references.collect()
    })
}

fn annotations() -> impl Strategy<Value = Value> {
    let listed = vec(select([&KEYS[..], &["[spread]", "workers:app", "~/", ""]].concat()), 0..4)
        .prop_map(|items| items.join(","));
    let entry = prop_oneof![
        (Just("ringfence/inject"), "true|false|x".boxed()),
        (Just("ringfence/injected"), listed.boxed()),
        (Just("ringfence/keep"), "true|false".boxed()),
        (Just("ringfence/ttl-defaulted"), "60|x".boxed()),
        (Just("ringfence/spread-by"), "zone|kubernetes.io/hostname|not a key".boxed()),
    ];
    vec(entry, 0..3).prop_map(Value::from_iter)
}

/// Each map may be there, null or missing.
fn metadata() -> impl Strategy<Value = Value> {
    let maybe = |map: BoxedStrategy<Value>| option::weighted(0.8, prop_oneof![4 => map, 1 => Just(Value::Null)]);
    (name(), maybe(labels().boxed()), maybe(annotations().boxed()), references()).prop_map(
        |(name, labels, annotations, references)| {
            let fields = [
                ("name", Some(name.into())),
                ("labels", labels),
                ("annotations", annotations),
                ("ownerReferences", Some(references)),
            ];
            fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
        },
    )
}

/// The JSON pointer of the pod template, or of the pod itself.
pub fn template_of(kind: &str) -> &'static str {
    match kind {
        "Pod" => "",
        "CronJob" => "/spec/jobTemplate/spec/template",
        "JobSet" => "/spec/replicatedJobs/0/template/spec/template",
        _ => "/spec/template",
    }
}

/// A workload or a pod that an API server accepts, more often than not.
pub fn workload() -> impl Strategy<Value = Value> {
    let kind = select([&WORKLOADS[..], &["Pod", "ReplicaSet"]].concat());
    let expression = option::weighted(0.2, (select(&KEYS[..]), select(vec!["Exists", "DoesNotExist"])));
    (kind, metadata(), labels(), 0..4_usize, expression, 0..8).prop_map(
        |(kind, metadata, labels, selected, expression, oddity)| {
            if kind == "Pod" {
                return objects::pod("", labels).with("/metadata", metadata);
            }
            let (template, labels) = (template_of(kind), labels.with("/id", "x"));
            let mut object = objects::workload(kind, "", labels.clone()).with("/metadata", metadata);
            if let Some(selector) = object["spec"].get_mut("selector") {
                let pairs = labels.as_object().into_iter().flatten().rev().take(1 + selected);
                selector["matchLabels"] = pairs.map(|(key, value)| (key.clone(), value.clone())).collect();
                selector["matchExpressions"] =
                    expression.iter().map(|(key, operator)| json!({"key": key, "operator": operator})).collect();
            }
            let own_constraint = json!([{"maxSkew": 2, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}]);
            match oddity {
                0 if kind.contains("Job") => object.with(&format!("{template}/metadata"), Value::Null),
                1 if kind.starts_with("Job") => object.with("/spec/ttlSecondsAfterFinished", 60),
                2 => object.with(&format!("{template}/spec/topologySpreadConstraints"), own_constraint),
                _ => object,
            }
        },
    )
}

pub fn service() -> impl Strategy<Value = Value> {
    (metadata(), labels()).prop_map(|(metadata, selector)| objects::service("", selector).with("/metadata", metadata))
}

pub fn config() -> impl Strategy<Value = String> {
    let entry = select(vec![
        json!({"selector": "repair"}),
        json!({"selector": "repair", "spreadBy": "zone", "jobTtl": "1m"}),
        json!({"inject": false}),
        json!({"propagate": ["role"], "spreadBy": "kubernetes.io/hostname"}),
    ]);
    let cluster = btree_map(select(&KEYS[..4]), select(&VALUES[..]), 0..3);
    let parts =
        (select(vec!["enforce", "enforce", "warn", "audit"]), cluster, vec("[*]|team[*]|app", 0..2), "never|1m", entry);
    parts.prop_map(|(mode, cluster, propagate, jobs, entry)| {
        let owners = [entry.with("/group", "example.com").with("/kind", "Cache")];
        json!({"mode": mode, "labels": {"cluster": cluster, "propagate": propagate}, "ttl": {"jobs": jobs}, "owners": owners}).to_string()
    })
}
