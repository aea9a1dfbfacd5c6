//! What Ringfence makes of one write.

use crate::{
    model::{Action, Edit, Finding, Kind, Object, Rule, Service},
    rules::edits::{Mutation, Note},
};

#[derive(Debug, Default)]
pub struct Outcome {
    pub edits: Vec<Edit>,
    pub notes: Vec<Note>,
    pub reports: Vec<Report>,
    /// Warnings that report no fault.
    pub notices: Vec<String>,
    /// What could not be seen, for the audit log.
    pub caveats: Vec<String>,
    /// The edits only give a new workload the labels of the running pods that it adopts.
    pub keeps_pods: bool,
    pub owner: Option<String>,
    /// Why no rule looked at it.
    pub passed: Option<(Decision, String)>,
    /// What `enforce` would have decided, where the mode made a difference.
    pub would: Option<Decision>,
    /// In `audit` mode, the client and the owner hear of no finding.
    pub silent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decision {
    Allow,
    Warn,
    Deny,
    Patch,
    Skip,
}

/// A finding, and whom to tell.
#[derive(Clone, Debug)]
pub struct Report {
    pub finding: Finding,
    /// The name of the object at fault.
    pub about: String,
    pub target: Target,
    /// The mode has turned this denial into a warning.
    pub softened: bool,
}

/// The owner of the object at fault, or that object if it has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl Outcome {
    pub fn decision(&self) -> Decision {
        match () {
            () if self.denial().is_some() => Decision::Deny,
            () if !self.edits.is_empty() => Decision::Patch,
            () if !self.told().is_empty() || !self.notices.is_empty() => Decision::Warn,
            () if self.would.is_none() && self.notes.iter().any(|note| note.skipped) => Decision::Skip,
            () => self.passed.as_ref().map_or(Decision::Allow, |(decision, _)| *decision),
        }
    }

    /// What came of one rule. A TTL that is skipped beside a label that is set was not patched.
    pub fn decision_of(&self, rule: Rule) -> Decision {
        let overall = self.decision();
        if overall != Decision::Patch || self.has_patched(rule) {
            overall
        } else if self.told().iter().any(|report| report.finding.rule == rule) {
            Decision::Warn
        } else {
            Decision::Skip
        }
    }

    pub fn has_patched(&self, rule: Rule) -> bool {
        !self.edits.is_empty() && self.notes.iter().any(|note| note.rule == rule && !note.skipped)
    }

    /// The findings that the client and the owner hear of.
    pub fn told(&self) -> &[Report] {
        if self.silent { &[] } else { &self.reports }
    }

    pub fn denial(&self) -> Option<&Report> {
        self.told().iter().find(|report| report.finding.is_denial())
    }

    /// The objects to read live before denying. There are none if the request alone is enough.
    pub fn witnesses(&self) -> Vec<(Kind, String)> {
        let denials = || self.told().iter().map(|report| &report.finding).filter(|finding| finding.is_denial());
        if denials().any(|finding| finding.evidence.is_empty()) {
            return Vec::new();
        }
        denials().flat_map(|finding| &finding.evidence).flat_map(|evidence| evidence.0.clone()).collect()
    }

    /// Turns each denial whose evidence does not stand into a warning.
    pub fn confirm(&mut self, stands: impl Fn(Kind, &str) -> bool) {
        // A write that is denied for the request alone had nothing read, and keeps its most telling denial.
        if self.witnesses().is_empty() {
            return;
        }
        for Report { finding, .. } in self.reports.iter_mut().filter(|report| report.finding.is_denial()) {
            if !finding.evidence.iter().all(|evidence| evidence.0.iter().any(|(kind, name)| stands(*kind, name))) {
                finding.action = Action::Warn;
                finding.summary.push_str(" A live read did not confirm this.");
            }
        }
    }

    pub(super) fn soften(&mut self) {
        for report in self.reports.iter_mut().filter(|report| report.finding.is_denial()) {
            (report.finding.action, report.softened) = (Action::Warn, true);
            self.would = Some(Decision::Deny);
        }
    }

    pub(super) fn absorb(&mut self, mutation: Mutation, kind: Kind, object: &Object<'_>) {
        let reports = mutation.findings.into_iter().map(|finding| Report::on_object(finding, kind, object));
        self.reports.extend(reports);
        (self.edits, self.notes, self.notices) = (mutation.edits, mutation.notes, mutation.notices);
        self.keeps_pods = mutation.keeps_pods;
    }
}

impl Target {
    /// An object's own UID is left out: a denied CREATE has a new one at each try.
    pub fn of(kind: Kind, object: &Object<'_>) -> Self {
        let (api_version, kind, name, uid) = match object.owner() {
            Some(owner) => (owner.api_version.to_string(), &*owner.kind, &*owner.name, &*owner.uid),
            None => (kind.api_version(), kind.name(), object.display_name(), ""),
        };
        Self { api_version, kind: kind.into(), name: name.into(), uid: uid.into() }
    }
}

impl Report {
    pub(super) fn on_object(finding: Finding, kind: Kind, object: &Object<'_>) -> Self {
        Self { finding, about: object.display_name().into(), target: Target::of(kind, object), softened: false }
    }

    pub(super) fn on_service(finding: Finding, service: &Service) -> Self {
        let (api_version, kind, name) = match &service.owner {
            Some(owner) if owner.group.is_empty() => (service.owner_version.to_string(), &*owner.kind, &owner.name),
            Some(owner) => (format!("{}/{}", owner.group, service.owner_version), &*owner.kind, &owner.name),
            None => (Kind::Service.api_version(), Kind::Service.name(), &service.name),
        };
        let target =
            Target { api_version, kind: kind.into(), name: name.to_string(), uid: service.owner_uid.to_string() };
        Self { finding, about: service.name.to_string(), target, softened: false }
    }
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Warn => "warn",
            Self::Deny => "deny",
            Self::Patch => "patch",
            Self::Skip => "skip",
        }
    }
}
