//! The chart's admission policy, which restores Ringfence's labels inside the API server.

use std::{cell::Cell, collections::BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    prelude::*,
    support::{
        generate::{self, CACHE, WORKLOADS, template_of},
        registration,
        standalone::Standalone,
        tools,
    },
};

const INJECTED: &str = "ringfence/injected";
const MARK: &str = "ringfence/restored";

/// Installs the chart's policy for the namespaces that have the fence's label, and waits until it acts. Before
/// Kubernetes 1.34 there is no such API, and the chart must render no policy.
fn install_the_policy(fence: &Fence<'_>, values: Value) -> bool {
    let only_ours = json!([{"key": "fence", "operator": "In", "values": [fence.namespace]}]);
    let mut helm = fence.cluster.tool("helm");
    helm.args(["template", "--dry-run=server", &format!("ringfence-{}", fence.namespace), "-f", "-"]);
    let values = values.with("/webhook/namespaceExpressions", only_ours).to_string();
    let rendered = registration::documents(&Output::of(helm.arg(project_file("manifests/chart")), values).ok().stdout);
    let is_policy = |object: &&Value| object["kind"].as_str().unwrap().starts_with("MutatingAdmissionPolicy");
    let policy = Vec::from_iter(rendered.iter().filter(is_policy));
    assert_eq!(policy.len(), if tools::has_admission_policies() { 2 } else { 0 });
    for object in &policy {
        fence.send("apply", object).ok();
    }
    let plain = workload("JobSet", "probe", json!({}));
    let labels = format!("{}/metadata/labels", template_of("JobSet"));
    let stored = create(fence, &plain.clone().annotated(INJECTED, "team").keyed(&labels, "team", "a"));
    wait_until("the policy to act", || {
        policy.is_empty()
            || replace(fence, &stored, &plain).is_ok_and(|it| it.pointer(&labels) == stored.pointer(&labels))
    });
    !policy.is_empty()
}

fn create(fence: &Fence<'_>, object: &Value) -> Value {
    let object = object
        .clone()
        .with("/metadata/namespace", object["metadata"]["namespace"].as_str().unwrap_or(&fence.namespace));
    fence.cluster.create(&object)
}

/// What a dry run of a replace would store, or the status that it is refused with.
fn replace(fence: &Fence<'_>, stored: &Value, object: &Value) -> Result<Value, u16> {
    let path = format!("{}/{}", collection(stored), name(stored));
    loop {
        let now = fence.cluster.read(&path);
        let object = object.clone().with("/metadata/resourceVersion", now["metadata"]["resourceVersion"].clone());
        match fence.cluster.request("PUT", &format!("{path}?dryRun=All"), &object.to_string()).unwrap() {
            (200, body) => return Ok(serde_json::from_str(&body).unwrap()),
            // A controller has just written its status.
            (409, _) => continue,
            (status, _) => return Err(status),
        }
    }
}

/// A Job can be replaced only by a manifest that has its selector.
fn manifest(kind: &str, name: &str) -> Value {
    let manifest = workload(kind, name, json!({"app": name}));
    match kind {
        "Job" => manifest.with("/spec/manualSelector", true).with("/spec/selector/matchLabels/app", name),
        _ => manifest,
    }
}

#[test]
fn while_ringfence_is_down_a_replace_changes_no_template() {
    let mut fence = Fence::off(cluster(), "outage");
    if !install_the_policy(&fence, json!({})) {
        return;
    }
    fence.switch_on("owners: [{group: example.com, kind: Cache, spreadBy: zone}]");
    let manifests = WORKLOADS.map(|kind| manifest(kind, &kind.to_lowercase()).owned_by(&cache("alpha")));
    let stored = manifests.each_ref().map(|manifest| create(&fence, manifest));
    let revisions = |fence: &Fence<'_>| fence.names("replicasets,controllerrevisions");
    eventually(|| revisions(&fence).len(), 3);
    let before = revisions(&fence);

    fence.switch_off();
    for (manifest, stored) in manifests.iter().zip(&stored) {
        let replaced = wait_for("a replace that meets no conflict", || {
            Some(fence.send("replace -o json", manifest)).filter(Output::succeeded)
        });
        assert!(stored["spec"].to_string().contains(CACHE) && stored["spec"].to_string().contains("zone"));
        assert_eq!(replaced.json()["spec"], stored["spec"], "{}", name(stored));
    }
    wait_until("the controllers to catch up", || {
        let all = fence.get("deployments,statefulsets,daemonsets");
        items(&all).iter().all(|it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
    });
    assert_eq!(revisions(&fence), before);
}

#[test]
fn what_the_policy_restores_leaves_no_mark_and_still_counts_as_a_fight() {
    let mut fence = Fence::off(cluster(), "policy-fight");
    install_the_policy(&fence, json!({}));
    fence.switch_on("");
    let manifest = manifest("CronJob", "backup").owned_by(&cache("alpha"));
    let stored = create(&fence, &manifest);
    for _ in 1..10 {
        let replaced = fence.send("replace -o json", &manifest).ok().json();
        assert_eq!(replaced["metadata"]["resourceVersion"], stored["metadata"]["resourceVersion"]);
    }
    assert_eq!(fence.server().metric("label_fights_total"), 1.0);
}

#[test]
fn the_policy_leaves_alone_the_namespaces_that_are_exempt_or_off() {
    let fence = Fence::off(cluster(), "covered");
    fence.kubectl("label namespace covered ringfence/mode=audit").ok();
    let has_policy =
        install_the_policy(&fence, json!({"config": {"mode": "off", "exemptNamespaces": ["by-name", "by-pat*"]}}));
    let plain = manifest("CronJob", "backup");
    let labelled = plain.clone().annotated(INJECTED, "team").keyed(
        &format!("{}/metadata/labels", template_of("CronJob")),
        "team",
        "a",
    );
    for (name, mode) in
        [("by-name", "warn"), ("by-pattern", "warn"), ("by-label", "off"), ("by-default", ""), ("opted-in", "warn")]
    {
        let namespace = namespace(name).labelled("fence", "covered").labelled("ringfence/mode", mode);
        fence.cluster.create(&namespace);
        let stored = create(&fence, &labelled.clone().with("/metadata/namespace", name));
        let is_restored = replace(&fence, &stored, &plain).unwrap()["spec"] == stored["spec"];
        assert_eq!(is_restored, has_policy && name == "opted-in", "{name}");
    }
}

/// One thing that a client does to the stored object before it sends it back.
#[derive(Clone, Debug)]
enum Change {
    DropLabel(&'static str),
    SetLabel(&'static str),
    DropTemplateMetadata,
    DropSpread,
    OwnSpread,
    DropAnnotations,
    OptOut(&'static str),
    FillAnnotations,
}

const ADDED: [&str; 3] = [CACHE, "team", "example.com/cost-centre"];

fn change() -> impl Strategy<Value = Change> {
    let others = vec![
        Change::DropTemplateMetadata,
        Change::OwnSpread,
        Change::OptOut(" False"),
        Change::OptOut("x"),
        Change::FillAnnotations,
    ];
    prop_oneof![
        3 => select(&ADDED[..]).prop_map(Change::DropLabel),
        1 => select(&ADDED[..]).prop_map(Change::SetLabel),
        2 => select(vec![Change::DropSpread, Change::DropAnnotations]),
        2 => select(others),
    ]
}

impl Change {
    fn made_to(&self, mut object: Value, template: &str) -> Value {
        let mut remove = |parent: &str, key: &str| {
            object.pointer_mut(parent).and_then(Value::as_object_mut).map(|map| map.remove(key));
        };
        let (labels, spec) = (format!("{template}/metadata/labels"), format!("{template}/spec"));
        match self {
            Self::DropLabel(key) => remove(&labels, key),
            Self::DropTemplateMetadata => remove(template, "metadata"),
            Self::DropSpread => remove(&spec, "topologySpreadConstraints"),
            Self::DropAnnotations => remove("/metadata", "annotations"),
            Self::SetLabel(key) => return object.keyed(&labels, key, "the-authors"),
            Self::OwnSpread => return object.with(&format!("{spec}/topologySpreadConstraints"), spread("rack")),
            Self::OptOut(value) => return object.annotated("ringfence/inject", value),
            Self::FillAnnotations => {
                return object.with("/metadata/annotations", json!({"a": "é".repeat((128 << 10) - 10)}));
            }
        }
        object
    }
}

fn spread(topology: &str) -> Value {
    json!([{"maxSkew": 1, "topologyKey": topology, "whenUnsatisfiable": "ScheduleAnyway"}])
}

/// One of each kind that has all of [`ADDED`] and a spread constraint, for each of several records of them.
fn stored_workloads(fence: &Fence<'_>) -> Vec<Value> {
    let records = [
        format!("[spread],{CACHE},team"),
        format!(" team, gone,,{}", ADDED[2]),
        format!("workers:[spread],second:team,{CACHE}"),
    ];
    let pairs = WORKLOADS.into_iter().flat_map(|kind| records.iter().enumerate().map(move |record| (kind, record)));
    // Only the templates of a JobSet have names.
    let pairs = pairs.filter(|(kind, (_, record))| *kind == "JobSet" || !record.contains(':'));
    let all = pairs.map(|(kind, (number, record))| {
        let (template, name) = (template_of(kind), format!("{}-{number}", kind.to_lowercase()));
        let plain = manifest(kind, &name).with(&format!("{template}/spec/topologySpreadConstraints"), spread("zone"));
        let labelled =
            ADDED.iter().fold(plain, |it, key| it.keyed(&format!("{template}/metadata/labels"), key, "ours"));
        let mut object =
            labelled.annotated(INJECTED, record).with(&format!("{template}/spec/nodeSelector/nowhere"), "true");
        if let Some(Value::Array(jobs)) = object["spec"].get_mut("replicatedJobs") {
            jobs.push(jobs[0].clone().with("/name", "second"));
        }
        create(fence, &object)
    });
    all.collect()
}

/// What must be the same, whoever restored it.
fn essence(object: &Value) -> (Value, Value, BTreeSet<String>) {
    let record = object["metadata"]["annotations"][INJECTED].as_str().unwrap_or_default();
    // An item whose label was lost earlier stays in the record until something else changes.
    let items = record.split(',').map(str::trim).filter(|item| !item.is_empty() && *item != "gone");
    (object["spec"].clone(), object["metadata"]["labels"].clone(), items.map(Into::into).collect())
}

#[test]
fn the_policy_restores_just_what_the_webhook_would() {
    let fence = Fence::off(cluster(), "same-restore");
    if !install_the_policy(&fence, json!({})) {
        return;
    }
    let (webhook, unfenced) = (Standalone::start(RINGFENCE, |_, _, _| {}), Fence::off(cluster(), "same-restore-twin"));
    let twins = Vec::from_iter(stored_workloads(&fence).into_iter().zip(stored_workloads(&unfenced)));
    let (client, restores) = (webhook.authority.client(), Cell::new(0));

    let outcome = generate::runner(160).run(&(0..twins.len(), vec(change(), 1..5)), |(which, changes)| {
        let (stored, twin) = &twins[which];
        let template = template_of(stored["kind"].as_str().unwrap());
        let changed = |object: &Value| changes.iter().fold(object.clone(), |it, change| change.made_to(it, template));
        let by_the_policy = replace(&fence, stored, &changed(stored));

        let mut patched = changed(twin);
        if let Some(patch) =
            webhook.server.ask(&client, "/mutate", &review("demo", &patched, Some(twin)))["patch"].as_str()
        {
            let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut patched, &patch).unwrap();
        }
        let by_the_webhook = replace(&unfenced, twin, &patched);

        restores.set(
            restores.get()
                + usize::from(by_the_policy.as_ref().is_ok_and(|it| it["metadata"]["annotations"][MARK] == "true")),
        );
        prop_assert_eq!(by_the_policy.as_ref().map(essence), by_the_webhook.as_ref().map(essence), "{}", name(stored));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(restores.get() > 30, "only {} were restored", restores.get());
}
