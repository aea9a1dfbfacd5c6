//! What a rule found.

use std::fmt;

use serde::Serialize;

use super::Kind;

/// The names are public: they appear in audit annotations, metrics and JSON output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rule {
    CrossesOwners,
    UnscopedSelector,
    StrayPods,
    JobPods,
    LabelNotOnPods,
    OwnerLabels,
    Spread,
    Ttl,
    Repair,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::CrossesOwners => "crosses-owners",
            Self::UnscopedSelector => "unscoped-selector",
            Self::StrayPods => "stray-pods",
            Self::JobPods => "job-pods",
            Self::LabelNotOnPods => "label-not-on-pods",
            Self::OwnerLabels => "owner-labels",
            Self::Spread => "spread",
            Self::Ttl => "ttl",
            Self::Repair => "repair",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::CrossesOwners => "A Service selects the pods of another instance",
            Self::UnscopedSelector => "Nothing in a Service's selector is particular to its owner",
            Self::StrayPods => "A Service selects unrelated pods beside its owner's",
            Self::JobPods => "A Service selects a Job's pods beside a server's",
            Self::LabelNotOnPods => "A Service selects on a label that its pods never get",
            Self::OwnerLabels => "A pod template carries another object's label",
            Self::Spread => "A workload's pods can't be spread as asked",
            Self::Ttl => "A JobSet can't be given a time to live",
            Self::Repair => "A Service's selector can't be repaired",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Warn,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    pub action: Action,
    /// One sentence on what is wrong.
    pub summary: String,
    /// The ways out, a sentence each, the best first.
    pub advice: Vec<String>,
    /// What it rests on in the index. Empty if the request alone proves it.
    pub evidence: Vec<Evidence>,
}

/// Objects of which at least one must still be as the index has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence(pub Vec<(Kind, String)>);

impl Finding {
    pub fn warn(rule: Rule, summary: String) -> Self {
        Self { rule, action: Action::Warn, summary, advice: Vec::new(), evidence: Vec::new() }
    }

    pub fn advising(mut self, advice: impl Into<String>) -> Self {
        self.advice.push(advice.into());
        self
    }

    pub fn is_denial(&self) -> bool {
        self.action == Action::Deny
    }

    /// The summary and every way out.
    pub fn message(&self) -> String {
        self.advice.iter().fold(self.summary.clone(), |text, advice| text + " " + advice)
    }
}
