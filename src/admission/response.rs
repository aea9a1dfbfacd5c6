//! The one place that completes a response, within what the API server will pass on.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;

use super::{Outcome, patch, review::API_VERSION};
use crate::model::{Rule, text::one_line};

/// The API server cuts a warning here once there are many, and drops one that has a newline or tab.
const MAX_WARNING: usize = 256;
/// Past 4,096 characters in all, it drops the rest, those of other webhooks too.
const MAX_WARNINGS: usize = 8;
const MAX_MESSAGE: usize = 4096;
const MAX_REASON: usize = 1024;

/// The audit annotations, which are also the fields of the log line.
#[derive(Debug, Serialize)]
pub struct Record {
    pub decision: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Outcome {
    /// The rules behind the decision, each once. A denial has just one.
    pub fn rules(&self) -> Vec<Rule> {
        if let Some(denial) = self.denial() {
            return vec![denial.finding.rule];
        }
        let found = self.reports.iter().map(|report| report.finding.rule);
        Vec::from_iter(found.chain(self.notes.iter().map(|note| note.rule)).collect::<BTreeSet<_>>())
    }

    pub fn record(&self) -> Record {
        let rules: Vec<_> = self.rules().into_iter().map(Rule::name).collect();
        let mut reasons: Vec<&str> =
            self.reports.iter().map(|report| report.finding.summary.trim_end_matches('.')).collect();
        reasons.extend(self.notes.iter().map(|note| note.text.as_str()));
        reasons.extend(self.caveats.iter().map(String::as_str));
        reasons.extend(self.passed.iter().map(|(_, why)| why.as_str()));
        Record {
            decision: self.decision().name(),
            would: self.would.map(|decision| decision.name()),
            rule: (!rules.is_empty()).then(|| rules.join(",")),
            owner: self.owner.as_ref().map(|owner| one_line(owner, MAX_REASON)),
            reason: (!reasons.is_empty()).then(|| one_line(&reasons.join("; "), MAX_REASON)),
        }
    }

    fn warnings(&self) -> Vec<String> {
        let findings = self.told().iter().map(|report| &report.finding).filter(|finding| !finding.is_denial());
        let findings = findings.map(|finding| {
            let line = format!("ringfence: {}: {}", finding.rule, finding.summary);
            // Half a fix is worse than none. The Event and `explain` have all of it.
            let with_fix = finding.advice.first().map(|fix| format!("{line} {fix}"));
            with_fix.filter(|text| text.len() <= MAX_WARNING).unwrap_or(line)
        });
        let lines = self.notices.iter().map(|notice| format!("ringfence: {notice}")).chain(findings);
        lines.take(MAX_WARNINGS).map(|line| one_line(&line, MAX_WARNING)).collect()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(flatten)]
    patch: Option<Patch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    audit_annotations: &'a Record,
}

/// The API server fails a call that has one of these without the other.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    patch_type: &'static str,
    patch: String,
}

#[derive(Serialize)]
struct Status {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
}

pub fn respond(uid: &str, outcome: &Outcome, record: &Record) -> Vec<u8> {
    // On a 422, `kubectl apply --force` and some operators delete the live Service.
    let status = outcome.denial().map(|denial| Status {
        status: "Failure",
        code: 403,
        reason: "Forbidden",
        message: one_line(&format!("{}: {}", denial.finding.rule, denial.finding.message()), MAX_MESSAGE),
    });
    let patch = (!outcome.edits.is_empty())
        .then(|| Patch { patch_type: "JSONPatch", patch: BASE64_STANDARD.encode(json(&patch::build(&outcome.edits))) });
    let response = Response {
        uid,
        allowed: status.is_none(),
        status,
        patch,
        warnings: outcome.warnings(),
        audit_annotations: record,
    };
    json(&Envelope { api_version: API_VERSION, kind: "AdmissionReview", response })
}

fn json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, value).expect("these types have string keys only, and a Vec takes any write");
    bytes
}
