//! The one place that completes a response, within what the API server will pass on.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;

use super::{patch, review::API_VERSION};
use crate::{engine::Outcome, rules::Finding, text::one_line};

/// The API server cuts a warning here once there are many, and drops one that has a newline or tab.
const MAX_WARNING: usize = 256;
/// Past 4,096 characters in all, it drops the rest, those of other webhooks too.
const MAX_WARNINGS: usize = 8;
/// A summary that is cut any shorter no longer says what is wrong.
const SHORTEST_SUMMARY: usize = 150;
const MAX_MESSAGE: usize = 4096;
const MAX_REASON: usize = 1024;

/// The audit annotations, which are also the fields of the log line.
#[derive(Debug, Serialize)]
pub struct AuditRecord {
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

impl AuditRecord {
    pub fn of(outcome: &Outcome) -> Self {
        let rules: Vec<_> = outcome.rules().into_iter().map(|rule| rule.name).collect();
        let ignored = outcome
            .ignored
            .iter()
            .map(|(finding, reason)| format!("ignored {} on {}: {reason}", finding.rule, finding.subject));
        let ignored = Vec::from_iter(ignored);
        let mut reasons: Vec<&str> =
            outcome.findings.iter().map(|judged| judged.finding.summary.trim_end_matches('.')).collect();
        reasons.extend(outcome.reasons.iter().map(|reason| reason.text.as_str()));
        reasons.extend(ignored.iter().map(String::as_str));
        reasons.extend(outcome.caveats.iter().map(String::as_str));
        reasons.extend(outcome.unjudged.iter().map(|(_, why)| why.as_str()));
        Self {
            decision: outcome.decision().name(),
            would: outcome.decision_if_enforced.map(|decision| decision.name()),
            rule: (!rules.is_empty()).then(|| rules.join(",")),
            owner: outcome.owner.as_ref().map(|owner| one_line(&owner.to_string(), MAX_REASON)),
            reason: (!reasons.is_empty()).then(|| one_line(&reasons.join("; "), MAX_REASON)),
        }
    }
}

/// The lines that `kubectl` prints as warnings.
fn warnings(outcome: &Outcome) -> Vec<String> {
    let findings =
        outcome.told().iter().filter(|judged| !judged.is_denial()).flat_map(|judged| warning(&judged.finding));
    let lines = outcome.warnings.iter().map(|warning| format!("ringfence: {warning}")).chain(findings);
    lines.take(MAX_WARNINGS).map(|line| one_line(&line, MAX_WARNING)).collect()
}

/// A finding with its best way out. Where both don't fit in a line, the summary is cut, or the fix gets its own.
fn warning(finding: &Finding) -> Vec<String> {
    let opening = format!("ringfence: {}: ", finding.rule);
    let summary = format!("{opening}{}", finding.summary);
    let Some(way_out) = finding.ways_out().next() else { return vec![summary] };
    let room = MAX_WARNING.saturating_sub(way_out.len() + 1);
    if room >= summary.len().min(SHORTEST_SUMMARY) {
        vec![format!("{} {way_out}", one_line(&summary, room))]
    } else if opening.len() + way_out.len() <= MAX_WARNING {
        vec![summary, opening + &way_out]
    } else {
        // Half a fix is worse than none.
        vec![summary, opening + "The fix is too long for a warning. `ringfence explain` gives it."]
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
    status: Option<Refusal>,
    #[serde(flatten)]
    patch: Option<Patch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    audit_annotations: &'a AuditRecord,
}

/// The API server fails a call that has one of these without the other.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    patch_type: &'static str,
    patch: String,
}

#[derive(Serialize)]
struct Refusal {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
}

/// The body of the answer to the request with this uid.
pub fn respond(uid: &str, outcome: &Outcome, record: &AuditRecord) -> Vec<u8> {
    // On a 422, `kubectl apply --force` and some operators delete the live Service.
    let status = outcome.denial().map(|denial| Refusal {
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
        warnings: warnings(outcome),
        audit_annotations: record,
    };
    json(&Envelope { api_version: API_VERSION, kind: "AdmissionReview", response })
}

fn json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, value).expect("these types have string keys only, and a Vec takes any write");
    bytes
}
