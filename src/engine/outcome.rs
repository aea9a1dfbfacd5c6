//! What Ringfence makes of one object.

use super::levels::{self, Circumstances, Leniency, Verdict};
use crate::{
    config::SelectorPolicy,
    decode::Edit,
    model::{Ignore, Involved, ObjectId, Pod, Reference},
    rules::{
        Finding, Rule, Witnesses, Write, checks,
        edits::{self, AuditReason},
    },
    selection::{Audience, Gap, MatchSet},
};

/// One review reads this many pods at most for their ports. Those of the rest stay unknown.
const MOST_PODS_READ: usize = 8;
/// The server tries fixes for this many findings of one review or object. A policy may have a thousand faulty peers.
const MOST_ADVISED: usize = 50;

/// The edits and findings for one object, and all that the response and the audit log are made from.
#[derive(Debug, Default)]
pub struct Outcome {
    pub edits: Vec<Edit>,
    /// What each rule that edits did, or why it held back.
    pub reasons: Vec<AuditReason>,
    pub findings: Vec<Judged>,
    /// The findings that `ringfence/ignore` silenced, each with the reason that it gives.
    pub ignored: Vec<(Finding, Box<str>)>,
    /// Warnings for the client that report no fault.
    pub warnings: Vec<String>,
    /// What could not be seen, for the audit log.
    pub caveats: Vec<String>,
    /// The edits only give a new workload the labels of the running pods that it adopts.
    pub keeps_pods: bool,
    /// Whose object it is.
    pub owner: Option<Involved>,
    /// If no rule looked at the object: the decision, and why.
    pub unjudged: Option<(Decision, String)>,
    /// What `enforce` would have decided, where the mode made a difference.
    pub decision_if_enforced: Option<Decision>,
    /// In `audit` mode, the client and the owner hear of no finding.
    pub is_silent: bool,
    /// Pods whose ports could change a finding, and are not in the index. The webhook reads them and judges again.
    pub pods_to_read: Vec<Pod>,
}

/// An outcome in one word, for the audit log and the metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Allow,
    Warn,
    Deny,
    Patch,
    /// A rule held back, or the namespace is not covered.
    Skip,
}

/// A finding, with what decides its action and who should hear of it.
#[derive(Clone, Debug)]
pub struct Judged {
    pub finding: Finding,
    pub circumstances: Circumstances,
    /// The subject's owner, or the subject if it has none. The Event goes there.
    pub recipient: Reference,
}

impl Judged {
    pub(super) fn on(selection: &MatchSet<'_>, mut finding: Finding, leniency: Option<Leniency>) -> Self {
        let subject = selection.subject;
        if selection.policy == SelectorPolicy::Repair && !selection.context.view.knows_all_servers() {
            finding.doubt.get_or_insert("it might have been repaired, but the namespace's pods are unknown");
        }
        let settings =
            Circumstances::of(&finding, subject.ignore.as_deref(), selection.policy, selection.context.config);
        Self {
            finding,
            circumstances: Circumstances { leniency, ..settings },
            recipient: subject.owner.as_deref().cloned().unwrap_or_else(|| Reference::to(subject.kind, &subject.name)),
        }
    }

    pub fn verdict(&self) -> Verdict {
        levels::verdict(&self.finding, self.circumstances)
    }

    pub fn is_denial(&self) -> bool {
        self.verdict() == Verdict::Deny
    }
}

impl Outcome {
    /// Adds a finding on one of an object's selectors, with its ways out, unless another rule's finding says the same.
    pub(super) fn add_on(&mut self, main: &MatchSet<'_>, finding: Finding, leniency: Option<Leniency>) {
        let other = finding.other_selector.and_then(|position| main.subject.others.get(position));
        let other = other.map(|field| main.of_field(field).examined_for_judging());
        let selection = other.as_ref().unwrap_or(main);
        let mut judged = Judged::on(selection, finding, leniency);
        let mut superseding = checks::superseding(judged.finding.rule).flat_map(|check| check.run(selection));
        if superseding.any(|other| Judged::on(selection, other, leniency).verdict().covers(judged.verdict())) {
            return;
        }
        let has_room = selection.context.audience == Audience::User || self.findings.len() < MOST_ADVISED;
        if selection.context.wants_advice && has_room && judged.verdict().action().is_some() {
            checks::advise(selection, &mut judged.finding);
            let repair = edits::way_to_a_repair(selection.subject, &judged.finding, selection.context);
            judged.finding.advice.splice(0..0, repair.map(Into::into));
            let contact = selection.context.config.contact.as_ref().filter(|_| judged.is_denial());
            judged.finding.advice.extend(contact.map(|contact| format!("For help, contact {contact}").into()));
        }
        self.add(judged, selection.subject.ignore.as_deref());
    }

    /// Adds a finding, unless its rule is off. `ignore` is its subject's annotation.
    pub(super) fn add(&mut self, judged: Judged, ignore: Option<&Ignore>) {
        match judged.verdict() {
            Verdict::Deny | Verdict::Warn(_) => self.findings.push(judged),
            Verdict::Ignored => self.ignored.extend(ignore.map(|ignore| (judged.finding, ignore.reason.clone()))),
            Verdict::Off => {}
        }
    }

    /// Adds the second part of a review to its patch. `None` says that there was no time for that.
    pub fn add_findings(&mut self, findings: Option<Self>) {
        let Some(mut other) = findings else { return self.record_gaps(&[Gap::NoTime]) };
        other.warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(other.warnings);
        self.findings.extend(other.findings);
        self.ignored.extend(other.ignored);
        self.caveats.extend(other.caveats);
        self.unjudged = self.unjudged.take().or(other.unjudged);
        self.decision_if_enforced = self.decision_if_enforced.or(other.decision_if_enforced);
        self.is_silent |= other.is_silent;
    }

    pub fn decision(&self) -> Decision {
        if self.denial().is_some() {
            Decision::Deny
        } else if !self.edits.is_empty() {
            Decision::Patch
        } else if !self.told().is_empty() || !self.warnings.is_empty() {
            Decision::Warn
        } else if self.decision_if_enforced.is_none() && self.reasons.iter().any(|reason| reason.skipped) {
            Decision::Skip
        } else {
            self.unjudged.as_ref().map_or(Decision::Allow, |(decision, _)| *decision)
        }
    }

    /// The rules behind the decision, each once. A denial has just one.
    pub fn rules(&self) -> Vec<&'static Rule> {
        if let Some(denial) = self.denial() {
            return vec![denial.finding.rule];
        }
        let found = self.findings.iter().map(|judged| judged.finding.rule);
        let behind = Vec::from_iter(found.chain(self.reasons.iter().map(|reason| reason.rule)));
        Rule::all().filter(|rule| behind.contains(rule)).collect()
    }

    /// What came of one rule. A TTL that is skipped beside a label that is set was not patched.
    pub fn decision_of(&self, rule: &Rule) -> Decision {
        let overall = self.decision();
        if overall != Decision::Patch || self.has_patched(rule) {
            overall
        } else if self.told().iter().any(|judged| judged.finding.rule == rule) {
            Decision::Warn
        } else {
            Decision::Skip
        }
    }

    pub fn has_patched(&self, rule: &Rule) -> bool {
        !self.edits.is_empty() && self.reasons.iter().any(|reason| reason.rule == rule && !reason.skipped)
    }

    /// The findings that the client and the owner hear of.
    pub fn told(&self) -> &[Judged] {
        if self.is_silent { &[] } else { &self.findings }
    }

    /// The denial that the client sees, if there is any.
    pub fn denial(&self) -> Option<&Judged> {
        self.findings.iter().find(|judged| judged.is_denial())
    }

    /// Whether it repairs a Service or sets a TTL. The webhook does neither on the index's word alone.
    pub fn needs_confirming(&self, write: Write<'_>) -> bool {
        self.sets_a_ttl(write) || (write.old.is_none() && self.has_patched(&edits::REPAIR))
    }

    /// Whether it gives a new object a TTL, as opposed to restoring one.
    pub fn sets_a_ttl(&self, write: Write<'_>) -> bool {
        write.old.is_none() && self.has_patched(&edits::TTL)
    }

    /// The objects to read live before denying. There are none if one of the denials needs no witness.
    pub fn witnesses(&self) -> Vec<ObjectId> {
        let denials = self.findings.iter().filter(|judged| judged.is_denial());
        let needed: Vec<&[Witnesses]> = denials.map(|judged| &*judged.finding.witnesses).collect();
        if needed.iter().any(|witnesses| witnesses.is_empty()) {
            return Vec::new();
        }
        needed.into_iter().flatten().flat_map(|witnesses| witnesses.0.clone()).collect()
    }

    /// Marks each denial whose witnesses don't stand, which turns it into a warning.
    pub fn confirm(&mut self, stands: impl Fn(&ObjectId) -> bool) {
        // A write that is denied for the request alone had nothing read, and keeps its most telling denial.
        if self.witnesses().is_empty() {
            return;
        }
        for judged in self.findings.iter_mut().filter(|judged| judged.is_denial()) {
            if !judged.finding.witnesses.iter().all(|witnesses| witnesses.0.iter().any(&stands)) {
                judged.circumstances.leniency = Some(Leniency::Unconfirmed);
                judged.finding.summary.push_str(" A live read did not confirm this.");
            }
        }
    }

    /// Lists the pods behind a Service whose ports are worth a live read.
    pub(super) fn ask_for_ports(&mut self, selection: &MatchSet<'_>) {
        for pod in checks::pods_to_read(selection) {
            if self.pods_to_read.len() < MOST_PODS_READ && self.pods_to_read.iter().all(|it| *it.name != *pod.name) {
                self.pods_to_read.push(pod.into_owned());
            }
        }
    }

    /// Records what the judgement could not see, and tells the client where a limit was the cause.
    pub(super) fn record_gaps(&mut self, gaps: &[Gap]) {
        for gap in gaps {
            self.caveats.push(gap.to_string());
            if gap.is_a_limit() && self.denial().is_none() {
                self.warnings.push(format!("this review stopped short: {gap}. `ringfence audit` has no such limit."));
            }
        }
    }
}

impl Decision {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
