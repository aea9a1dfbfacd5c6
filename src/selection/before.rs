//! What a selector had before the change that is being judged.

use super::{Match, MatchSet, Moment};
use crate::model::Target;

impl<'a> MatchSet<'a> {
    /// The same selector before the change, with nothing looked up yet. `None` if it is new, or nothing changes.
    pub fn before(&self) -> Option<Self> {
        let context = self.context.before_the_change()?;
        let main = Self::unexamined(context.view.selecting(self.subject.kind, &self.subject.name)?, context);
        if self.is_main() {
            return Some(main);
        }
        // Its position in a list says nothing about which it was.
        main.subject.others.iter().find(|old| old.is_like(self.field)).map(|old| main.of_field(old))
    }

    /// What it matched before the change, or was waiting to, other than a rival's pods.
    pub fn earlier_matches(&self) -> Vec<Match<'a>> {
        let Some(before) = self.before() else { return Vec::new() };
        let written = Some(before.written_terms()).filter(|terms| !terms.has_no_terms());
        let mut matches = Vec::from_iter(before.selected_by(written.as_ref().unwrap_or(before.selector)));
        matches.retain(|had| had.relation.rival().is_none());
        matches.sort_by_key(Match::order);
        matches
    }

    /// The running pods that the change takes from it. Once all has settled, no old pod is left to take.
    pub fn dropped_pods(&self) -> Vec<Match<'a>> {
        let Some(before) = self.before().filter(|_| self.context.moment != Moment::Settled) else { return Vec::new() };
        let is_dropped = |had: &Target<'_>| {
            let now = || self.context.view.pod(had.id().name).map(Target::Pods);
            matches!(had, Target::Pods(_)) && now().is_some_and(|now| !now.is_selected_by(self.selector))
        };
        let had = before.context.view.selected_by(before.selector).take(self.context.limits.matches);
        before.relate_all(had.filter(is_dropped))
    }
}
