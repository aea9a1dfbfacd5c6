//! The findings on one object as an OpenReports `Report`.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::{
    engine::Judged,
    model::{ObjectId, Reference, owner_label::short_digest},
    text::one_line,
};

const MAX_MESSAGE: usize = 2048;
/// The API server allows 253 characters in a name.
const KEPT_OF_NAME: usize = 160;

/// The name of an object's Report. The digest keeps objects apart whose names are cut to the same.
pub fn name(subject: &ObjectId) -> String {
    let readable: String = subject.name.chars().take(KEPT_OF_NAME).collect();
    let readable = readable.trim_end_matches(['-', '.']);
    format!("ringfence-{}-{readable}-{}", subject.kind.to_ascii_lowercase(), short_digest(&subject.to_string()))
}

fn results(findings: &[Judged], now: SystemTime) -> Value {
    let seconds = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let results = findings.iter().map(|judged| {
        let is_denied = judged.verdict().is_denied_when_enforced();
        json!({
            "policy": judged.finding.rule.name,
            "rule": judged.finding.rule.name,
            "source": "ringfence",
            "result": if is_denied { "fail" } else { "warn" },
            "severity": if is_denied { "high" } else { "medium" },
            "message": one_line(&judged.finding.message(), MAX_MESSAGE),
            "timestamp": {"seconds": seconds, "nanos": 0},
        })
    });
    results.collect()
}

/// The Report, owned by its object so that it goes when that does.
pub fn render(subject: &Reference, namespace: &str, findings: &[Judged], now: SystemTime) -> Value {
    let results = results(findings, now);
    let count = |result: &str| results.as_array().into_iter().flatten().filter(|it| it["result"] == result).count();
    let summary = json!({"pass": 0, "fail": count("fail"), "warn": count("warn"), "error": 0, "skip": 0});
    let (kind, name, uid) = (subject.id.kind.as_str(), subject.id.name.as_str(), subject.uid.as_str());
    let owner = json!({"apiVersion": subject.api_version(), "kind": kind, "name": name, "uid": uid});
    let mut scope = owner.clone();
    if kind != "Namespace" {
        scope["namespace"] = namespace.into();
    }
    json!({"metadata": {"ownerReferences": [owner]}, "source": "ringfence", "scope": scope, "summary": summary, "results": results})
}
