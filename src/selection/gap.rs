//! What a judgement could not see. A pass that rests on a gap says so in the audit log.

use super::{Match, MatchSet, Relation, Tie};
use crate::kinds::Kind;

/// Something that might have hidden a finding.
#[derive(Debug, PartialEq, Eq, derive_more::Display)]
pub enum Gap {
    #[display("objects of kind {} are unknown", crate::text::listing(_0))]
    UnknownKinds(Vec<Kind>),
    #[display("the owners of some selected pods are unknown")]
    BrokenChain,
    #[display("the workload that owns it is unknown")]
    UnseenOwner,
    #[display("only the first {_0} matches of a selector were examined")]
    TooManyMatches(usize),
    #[display("only the first {_0} Services and other selectors that match it were examined")]
    TooManySelectors(usize),
    #[display("its namespace has too many long reviews, so no selector was judged")]
    NoTime,
}

impl Gap {
    /// Whether the review stopped short at a limit. The client hears of that, since it will not mend itself.
    pub fn is_a_limit(&self) -> bool {
        matches!(self, Self::TooManyMatches(_) | Self::TooManySelectors(_) | Self::NoTime)
    }
}

impl MatchSet<'_> {
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let is_needed =
            |kind: &Kind| kind.is_workload() || [Kind::Pod, Kind::Service, self.subject.kind].contains(kind);
        let unknown = Vec::from_iter(self.context.view.unknown_kinds().filter(is_needed));
        if !unknown.is_empty() {
            gaps.push(Gap::UnknownKinds(unknown));
        }
        let is_untraced = |it: &Match<'_>| it.chain.is_broken && it.relation == Relation::Undecided;
        if self.owner.name().is_some() && self.selected.iter().any(is_untraced) {
            gaps.push(Gap::BrokenChain);
        }
        if self.tie == Some(Tie::Unknown) {
            gaps.push(Gap::UnseenOwner);
        }
        if self.is_partial {
            gaps.push(Gap::TooManyMatches(self.context.limits.matches));
        }
        gaps
    }
}
