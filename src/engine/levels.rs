//! The one place that decides whether a finding is a denial, a warning or neither, and why.

use crate::{
    config::{Config, Level, SelectorPolicy},
    model::{Ignore, Mode},
    rules::{Action, Finding, Levels, settings},
};

/// All that bears on a finding's action besides the finding itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The subject's `ringfence/ignore` names the rule.
    pub is_ignored: bool,
    /// What `rules` in the configuration says about the rule.
    pub level: Option<Level>,
    /// What the configuration's `owners` entries say about the subject's owner.
    pub policy: SelectorPolicy,
    /// What the write, or a live read, gives as a reason not to deny.
    pub leniency: Option<Leniency>,
    pub mode: Mode,
}

/// The action on a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Deny,
    Warn(Leniency),
    /// It goes to the audit log with the annotation's reason, and nowhere else.
    Ignored,
    /// Its rule is switched off.
    Off,
}

/// Why a finding is no denial. Where there are several reasons, this is the first in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leniency {
    /// Its rule is set to warn, or does so by default.
    Level,
    /// Something speaks for the subject.
    Doubt,
    /// The owner's entry has `selector: warn`.
    OwnersEntry,
    /// The subject had the fault before, is being restored from a backup, or is being deleted.
    OldFault,
    /// An UPDATE of a Helm release's Service may be a rollback. This is for the rules that deny by default.
    ReleaseUpdate,
    /// A workload is never denied for another object's selector.
    Arrival,
    /// A live read did not bear the index out.
    Unconfirmed,
    /// `enforce` would deny it, but the namespace is in another mode.
    Mode,
}

pub fn verdict(finding: &Finding, circumstances: Circumstances) -> Verdict {
    let by_default = if finding.rule.levels == Levels::DenyByDefault { Level::Deny } else { Level::Warn };
    let level = circumstances.level.unwrap_or(by_default);
    if circumstances.is_ignored {
        return Verdict::Ignored;
    }
    if level == Level::Off {
        return Verdict::Off;
    }
    let leniency = if level == Level::Warn {
        Leniency::Level
    } else if finding.doubt.is_some() {
        Leniency::Doubt
    } else if circumstances.policy == SelectorPolicy::Warn {
        Leniency::OwnersEntry
    } else if let Some(leniency) = circumstances.leniency
        && (leniency != Leniency::ReleaseUpdate || by_default == Level::Deny)
    {
        leniency
    } else if circumstances.mode != Mode::Enforce {
        Leniency::Mode
    } else {
        return Verdict::Deny;
    };
    Verdict::Warn(leniency)
}

impl Circumstances {
    /// What the subject's annotation and the configuration say about a new fault.
    pub fn of(finding: &Finding, ignore: Option<&Ignore>, policy: SelectorPolicy, config: &Config) -> Self {
        let (is_ignored, level) =
            (settings::silences(ignore, finding.rule), config.rules.get(finding.rule.name).copied());
        Self { is_ignored, level, policy, ..Self::default() }
    }
}

impl Verdict {
    /// Whether a finding with this verdict makes one that it supersedes, and that has the `other`, needless. An
    /// exception is for the fault, whichever rule finds it, but no warning and no exception takes a denial away.
    pub fn covers(self, other: Self) -> bool {
        match self {
            Self::Deny => true,
            Self::Warn(_) | Self::Ignored => other != Self::Deny,
            Self::Off => false,
        }
    }

    /// `None` if nobody hears of the finding.
    pub fn action(self) -> Option<Action> {
        match self {
            Self::Deny => Some(Action::Deny),
            Self::Warn(_) => Some(Action::Warn),
            Self::Ignored | Self::Off => None,
        }
    }

    /// Whether it is a denial, or would be one in `enforce` mode.
    pub fn is_denied_when_enforced(self) -> bool {
        matches!(self, Self::Deny | Self::Warn(Leniency::Mode))
    }
}
