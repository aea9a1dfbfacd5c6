//! The words for what a match set has found, from which rules build their findings.

use std::fmt;

use super::{Finding, Rule, Witnesses};
use crate::{
    decode::FieldPath,
    kinds::Kind,
    model::SelectorObject,
    selection::{Audience, Exemption, Gap, Match, MatchSet, SelectorOwner, Tie},
    text,
};

/// Keeps a long selector from crowding the rest out of a warning.
const SELECTOR_SHOWN: usize = 200;

impl<'a> MatchSet<'a> {
    /// Begins a finding on the subject's selector.
    pub fn finding(&self, rule: &'static Rule, witnesses: Vec<Witnesses>) -> Finding {
        Finding { witnesses, ..self.finding_at(rule, self.field.path.clone()) }
    }

    /// Begins a finding that needs no witness, on a field that goes with the selector.
    pub fn finding_at(&self, rule: &'static Rule, path: impl Into<FieldPath>) -> Finding {
        let other_selector = self.subject.others.element_offset(self.field);
        Finding { other_selector, ..Finding::new(rule, self.subject.id(), path.into()) }
    }

    /// The first few objects behind these matches, in the subject's namespace.
    pub fn witnesses<'s>(&self, matches: impl IntoIterator<Item = &'s Match<'a>>) -> Witnesses
    where
        'a: 's,
    {
        let here = matches.into_iter().filter(|selected| selected.elsewhere.is_none());
        let objects = here.flat_map(|selected| selected.target.objects(self.selector));
        Witnesses::first_of(objects)
    }

    /// `Service "web" of Cache/alpha`, to begin a summary with.
    pub fn title(&self) -> String {
        let SelectorObject { kind, name, .. } = self.subject;
        match self.owner.involved() {
            Some(owner) => format!("{kind} \"{name}\" of {owner}"),
            None => format!("{kind} \"{name}\""),
        }
    }

    /// What the subject selects, in the singular.
    pub fn noun(&self) -> &'static str {
        if self.field.selects == Kind::Service { "Service" } else { "pod" }
    }

    /// Whether whoever reads the finding may be told what this match is.
    pub fn may_name(&self, selected: &Match<'_>) -> bool {
        selected.elsewhere.is_none_or(|namespace| self.may_tell_of(namespace))
    }

    /// Whether whoever reads the finding may be told what a namespace holds, or even that it holds something.
    pub fn may_tell_of(&self, namespace: &str) -> bool {
        namespace == self.context.namespace || self.context.audience == Audience::User
    }

    /// `{app=web}`, for a sentence.
    pub fn selector_text(&self) -> String {
        format!("{{{}}}", text::one_line(&self.selector.to_string(), SELECTOR_SHOWN))
    }
}

impl fmt::Display for SelectorOwner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.involved() {
            Some(owner) => owner.fmt(f),
            None => f.write_str("no owner"),
        }
    }
}

impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OwnerLabel => "it has the owner label",
            Self::RolloutHash => "a Rollout adds the hash of its own pods to it",
            Self::Uid => "a value is the owner's UID",
            Self::ExactName => "a value is the owner's name",
            Self::NameInValue => "a value holds the owner's name",
            Self::NameAcrossValues => "its values hold every word of the owner's name",
            Self::TruncatedName => "a value holds the beginning of the owner's long name",
            Self::NameInKey => "a key holds the owner's name",
            Self::OnePod => "it selects one pod by name",
            Self::OwnersOwner => "a value holds the name of the owner's own owner",
            Self::OpaqueValue => "a value looks like a hash",
            Self::WorkloadSelector => "it includes the selector of the workload that owns it",
            Self::FixedName => "it has a fixed name, so a namespace can have only one",
            Self::Unknown => "it may include the selector of the workload that owns it, which is not in view",
        })
    }
}

impl fmt::Display for Exemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSelector => f.write_str("it selects no pods"),
            Self::WholeNamespace => f.write_str("it applies to every pod in its namespace"),
            Self::Derived(original) => write!(f, "it is made from {original}, which is judged in its place"),
            Self::CoOwned => f.write_str("it has several owners and no controller"),
            Self::Shared(reason) => write!(f, "it is shared on purpose: {reason}"),
            Self::Placeholder => f.write_str("its selector has a placeholder that is yet to be filled in"),
            Self::Allowed => f.write_str("its owners entry has selector: allow"),
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownKinds(kinds) => write!(f, "objects of kind {} are unknown", text::listing(kinds)),
            Self::BrokenChain => f.write_str("the owners of some selected pods are unknown"),
            Self::UnseenOwner => f.write_str("the workload that owns it is unknown"),
            Self::NoTime => f.write_str("its namespace has too many long reviews, so no selector was judged"),
            Self::TooManyMatches(limit) => write!(f, "only the first {limit} matches of a selector were examined"),
            Self::TooManySelectors(limit) => {
                write!(f, "only the first {limit} Services and other selectors that match it were examined")
            }
        }
    }
}
