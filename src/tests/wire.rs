//! The wire format, on reviews captured from Kubernetes 1.34.

use std::fs;

use super::*;
use crate::admission::Content;

#[test]
fn every_captured_review_gets_the_right_answer() {
    let label = |kind: &str, name: &str| vec![format!("set owner.ringfence/{kind}={name}")];
    let expected = |name: &str| match name {
        "cronjob-create-mutating" => label("cronjob.batch", "nightly"),
        "deployment-create-mutating" => label("deployment.apps", "web"),
        "statefulset-create-mutating" => label("statefulset.apps", "db"),
        "job-create-by-cronjob-mutating" => [label("cronjob.batch", "cj"), label("job.batch", "cj-29969937")].concat(),
        "jobset-create-mutating" => {
            [label("jobset.jobset.x-k8s.io", "train"), vec!["set ttlSecondsAfterFinished to 604800".into()]].concat()
        }
        _ => Vec::new(),
    };
    let files: Vec<_> = fs::read_dir("tests/data/reviews").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 17);
    for path in files {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let review: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let world = World::new("");
        let answer = if name.ends_with("-mutating") {
            world.mutate_review(review.clone())
        } else {
            world.send(Phase::Validate, &review)
        };
        let done: Vec<_> =
            answer.audit("reason").split([',', ';']).map(str::trim).filter(|it| !it.is_empty()).collect();
        assert_eq!(done, expected(name), "{name}");
        assert_eq!((&answer.response["uid"], &answer.response["allowed"]), (&review["request"]["uid"], &json!(true)));
        assert_eq!(answer.is_patched(), !done.is_empty(), "{name}");
        assert_eq!(answer.response.get("patchType"), answer.is_patched().then_some(&json!("JSONPatch")), "{name}");
    }
}

#[test]
fn a_validating_answer_never_has_a_patch() {
    let response = World::new("").validate(&workload(Kind::JobSet, "train", json!({}))).response;
    assert_eq!((response.get("patch"), response.get("patchType")), (None, None));
}

#[test]
fn a_body_that_is_no_review_is_refused_with_the_reason() {
    let good = review(&pod("p", json!({})), None);
    for (body, reason) in [
        (String::new(), "EOF"),
        ("[1]".into(), "not an AdmissionReview"),
        (good.clone().with("/apiVersion", "admission.k8s.io/v1beta1").to_string(), "apiVersion admission.k8s.io/v1"),
        (good.clone().with("/request", Value::Null).to_string(), "no request"),
        (good.with("/request/uid", "").to_string(), "no uid"),
    ] {
        let error = Review::decode(body.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn an_object_that_cannot_be_read_keeps_its_uid_and_its_text_to_itself() {
    let many: serde_json::Map<_, _> = (0..1001).map(|n| (n.to_string(), json!(""))).collect();
    let labels = Value::from_iter(many.clone().into_iter().take(900));
    let wide =
        object(Kind::JobSet, "j", json!({"replicatedJobs": vec![json!({}); 900]})).with("/metadata/labels", labels);
    for object in [service("s", json!("secret")), pod("p", json!({"secret": 1})), pod("p", many.into()), wide] {
        let body = review(&object, None).to_string();
        let decoded = Review::decode(body.as_bytes()).unwrap();
        assert_eq!(&*decoded.uid, "the-uid");
        assert!(matches!(&decoded.content, Content::Unreadable(cause) if !cause.contains("secret")), "{decoded:?}");
    }
}

#[test]
fn other_kinds_subresources_and_operations_pass_untouched() {
    let leaky = review(&service("alpha", json!({"role": "x"})).of_cache("alpha"), None);
    for review in [
        leaky.clone().with("/request/kind/group", "serving.knative.dev").with("/request/object/spec/selector", 7),
        leaky.clone().with("/request/subResource", "status"),
        leaky.clone().with("/request/operation", "DELETE"),
        leaky.with("/request/operation", "CONNECT"),
    ] {
        assert!(matches!(Review::decode(review.to_string().as_bytes()).unwrap().content, Content::Other));
    }
}

#[test]
fn depth_in_a_field_that_no_rule_reads_does_not_matter() {
    let deep = "[".repeat(10_002) + &"]".repeat(10_002);
    let body = review(&pod("p", json!({})).with("/metadata/managedFields", "DEEP"), None)
        .to_string()
        .replace("\"DEEP\"", &deep);
    assert_eq!(Review::decode(body.as_bytes()).unwrap().write().unwrap().object.name(), "p");
}

#[test]
fn warnings_and_annotations_stay_within_what_the_api_server_passes_on() {
    let owner = format!("a\nb\t{}", "é".repeat(300));
    let answer = World::new("mode: warn").validate(&service("s", json!({"role": "x"})).of_cache(&owner));
    for warning in <[String; 2]>::try_from(answer.warnings()).unwrap() {
        assert!(warning.len() <= 256 && !warning.contains(char::is_control), "{warning}");
    }
    let keys: Vec<_> = answer.response["auditAnnotations"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["decision", "would", "rule", "owner", "reason"]);
}
