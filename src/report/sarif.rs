//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, ReportedFinding};
use crate::rules::Action;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn render(report: &Report) -> Value {
    let rules: BTreeSet<_> = report.findings.iter().map(|reported| reported.finding.rule).collect();
    let rules = rules.into_iter().map(|rule| json!({"id": rule.name, "shortDescription": {"text": rule.summary}}));
    let problems =
        report.problems.iter().map(|problem| json!({"level": "error", "message": {"text": problem.to_string()}}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "ringfence", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": report.problems.is_empty(),
                "toolExecutionNotifications": Value::from_iter(problems),
            }],
            "results": Value::from_iter(report.findings.iter().map(result)),
        }],
    })
}

fn result(reported: &ReportedFinding) -> Value {
    let object = format!("{}/{}/{}", reported.namespace, reported.kind, reported.name);
    let mut location =
        json!({"logicalLocations": [{"name": reported.name, "fullyQualifiedName": object, "kind": "resource"}]});
    if let Some((file, line)) = reported.file.as_deref().zip(reported.line) {
        let path = file.replace(std::path::MAIN_SEPARATOR, "/");
        let uri = format!(
            "{}{}",
            if path.starts_with('/') { "file://" } else { "" },
            utf8_percent_encode(&path, ESCAPED_IN_PATHS)
        );
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    json!({
        "ruleId": reported.finding.rule.name,
        "level": if reported.action == Action::Deny { "error" } else { "warning" },
        "message": {"text": reported.message},
        "locations": [location],
    })
}
