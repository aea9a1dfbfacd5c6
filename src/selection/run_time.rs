//! Tells the terms that a pod template must meet from those that a pod may meet later, such as `role: primary`.

use super::{Match, MatchSet};
use crate::{
    labels::{Requirement, Selector, keys},
    model::Target,
};

impl<'a> MatchSet<'a> {
    /// The selector, less its terms on labels that pods get as they run.
    pub fn written_terms(&self) -> Selector {
        let selector = &self.field.selector;
        let plain = selector.only_keys(|key| !keys::is_set_at_run_time(key));
        let doubtful = Vec::from_iter(selector.terms().filter(|term| !plain.uses(&term.key)));
        if doubtful.is_empty() {
            return plain;
        }
        let meant = match plain.has_no_terms() {
            true if self.is_main() => self.namesakes(),
            true => Vec::new(),
            false => self.selected_by(&plain).collect(),
        };
        let templates = Vec::from_iter(meant.iter().filter(|it| is_written(it) && it.is_a_server()));
        let is_in_each_template = |term: &Requirement| {
            let has_it = |it: &&Match<'_>| !term.may_be_met_at_run_time(it.target.labels().get(&term.key));
            !templates.is_empty() && templates.iter().all(has_it)
        };
        let was_met_by_a_template = |term: &Requirement| {
            let Some(before) = self.before().filter(|_| !keys::is_added_by_the_platform(&term.key)) else {
                return false;
            };
            let with_it = selector.only_keys(|key| plain.uses(key) || key == term.key);
            before.selected_by(&with_it).any(|it| is_written(&it))
        };
        let written = Vec::from_iter(doubtful.iter().filter(|it| is_in_each_template(it) || was_met_by_a_template(it)));
        selector.only_keys(|key| plain.uses(key) || written.iter().any(|term| term.key == key))
    }
}

/// Whether its labels are as their author wrote them. Those of a running pod may not be.
fn is_written(selected: &Match<'_>) -> bool {
    !matches!(selected.target, Target::Pods(_))
}
