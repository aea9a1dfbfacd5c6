use std::time::Duration;

use ringfence_test_support::objects::{Build, cache, review, service, workload};
use serde_json::{Value, json};

use super::*;
use crate::{index::Reduced, kinds::Kind};

/// The namespace `busy` has three instances under one leaky Service.
fn reviewer() -> Arc<Reviewer> {
    let cache = ClusterCache::detached(Arc::default());
    let instances = (0..3).map(|number| (Kind::StatefulSet, instance(&format!("cache-{number}"))));
    for (kind, object) in instances.chain([(Kind::Service, leak())]) {
        let (name, json) = (object["metadata"]["name"].as_str().unwrap(), object.to_string());
        cache.put(kind, "busy", name, Reduced::new(kind, &serde_json::from_str(&json).unwrap(), &[]));
    }
    Arc::new(Reviewer::quiet(Config::default(), cache, None, std::time::SystemTime::now))
}

fn instance(name: &str) -> Value {
    workload("StatefulSet", name, json!({"app": "cache", "instance": name})).owned_by(&cache(name))
}

fn leak() -> Value {
    service("cache-0", json!({"app": "cache"})).owned_by(&cache("cache-0"))
}

async fn ask(reviewer: &Arc<Reviewer>, phase: Phase, review: Value, timeout: Duration) -> Value {
    let call = Call { phase, answer_by: Instant::now() + timeout };
    let answer = reviewer.review(call, review.to_string().into_bytes().into()).await.unwrap();
    serde_json::from_slice::<Value>(&answer).unwrap()["response"].take()
}

const NO_HURRY: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_patch_is_sent_without_its_findings_while_its_namespace_is_busy_and_says_so() {
    let (reviewer, create) = (reviewer(), review("busy", &instance("new"), None));
    let at_rest = ask(&reviewer, Phase::Mutate, create.clone(), NO_HURRY).await;
    assert!(at_rest["warnings"][0].as_str().unwrap().contains("crosses-owners"), "{at_rest}");

    let _another_review = reviewer.queues.findings.wait("busy", 1).await;
    let meanwhile = ask(&reviewer, Phase::Mutate, create, NO_HURRY).await;
    assert!(meanwhile["patch"].is_string() && meanwhile["patch"] == at_rest["patch"]);
    assert!(meanwhile["warnings"][0].as_str().unwrap().contains("no selector was judged"), "{meanwhile}");
}

#[tokio::test]
async fn a_verdict_waits_for_its_turn_only_as_long_as_its_caller_does() {
    let (reviewer, create) = (reviewer(), review("busy", &leak(), None));
    assert_eq!(ask(&reviewer, Phase::Validate, create.clone(), NO_HURRY).await["allowed"], false);

    let _another_review = reviewer.queues.findings.wait("busy", 1).await;
    let late = ask(&reviewer, Phase::Validate, create, Duration::from_millis(10)).await;
    assert_eq!(late["allowed"], true);
    assert!(late["auditAnnotations"]["reason"].as_str().unwrap().contains("no selector was judged"), "{late}");
}

#[tokio::test]
async fn a_large_restore_needs_none_of_the_threads_that_look_for_findings() {
    let reviewer = reviewer();
    let _another_review = reviewer.queues.findings.wait("quiet", 1).await;
    let plain = workload("Deployment", "web", json!({"app": "web"})).annotated("note", &"x".repeat(LARGE_BODY));
    let stored = plain.clone().annotated("ringfence/injected", "team").with("/spec/template/metadata/labels/team", "a");
    let answer = ask(&reviewer, Phase::Mutate, review("quiet", &plain, Some(&stored)), NO_HURRY).await;
    assert!(answer["patch"].is_string() && answer["warnings"].is_null(), "{answer}");
}

#[tokio::test]
async fn a_panic_in_a_rule_allows_the_object_with_a_warning() {
    let (reviewer, body) = (reviewer(), review("busy", &leak(), None).to_string().into_bytes());
    let call = Call { phase: Phase::Validate, answer_by: Instant::now() + NO_HURRY };
    let request = reviewer.patch(call, body.into()).await.unwrap().request;
    let outcome = reviewer.guarded(&request, || panic!("a bug"));
    assert!(outcome.denial().is_none() && outcome.edits.is_empty() && outcome.warnings[0].contains(&request.uid));
    assert!(reviewer.metrics.encode().contains("ringfence_errors_total{cause=\"panic\"} 1"));
}
