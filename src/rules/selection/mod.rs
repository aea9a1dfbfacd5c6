//! What one selector matches, and whose each match is. It is worked out once, and every check reads it.

pub(super) mod advice;
mod chain;
mod exemption;
pub(super) mod fix;
mod gap;
mod owner;
mod selected;
pub(super) mod tie;
pub(super) mod words;

use self::chain::Chain;
pub use self::{
    exemption::Exemption,
    gap::Gap,
    owner::SelectorOwner,
    selected::{Relation, Selected},
    tie::Tie,
};
use super::{Context, Field, Finding, Proof, Rule, Witnesses};
use crate::{
    config::SelectorPolicy,
    labels::{LabelSet, Selector},
    model::{ObjectId, Selectable, Selecting},
    text,
};

/// Keeps a long selector from crowding the rest out of a warning.
const SELECTOR_SHOWN: usize = 200;
/// How many objects a live read looks at, to confirm one thing that a denial rests on.
const WITNESSES: usize = 4;

/// An object that selects, with its owner and all that it matches.
pub struct Selection<'a> {
    /// The object whose selector this is.
    pub subject: &'a Selecting,
    pub owner: SelectorOwner<'a>,
    /// The owner and its own owners, whose other pods are no strays.
    pub kin: Chain<'a>,
    /// What the configuration's `owners` entries say about this owner.
    pub policy: SelectorPolicy,
    /// How the selector shows that it is meant for this owner alone, if it does.
    pub tie: Option<Tie>,
    /// The matches in a stable order: templates before pods, and then by name.
    pub selected: Vec<Selected<'a>>,
    /// It matches more of other owners' pods than were examined.
    pub is_partial: bool,
    /// It matches more of its owner's pods than `selected` has room for.
    pub has_more_own: bool,
    pub context: Context<'a>,
}

impl<'a> Selection<'a> {
    /// The selection to judge, within the context's limits, or why the object is not judged.
    pub fn for_judging(subject: &'a Selecting, context: Context<'a>) -> Result<Self, Exemption> {
        match Exemption::of(subject, context) {
            Some(exemption) => Err(exemption),
            None => Ok(Self::examine(subject, context, context.limits.matches)),
        }
    }

    /// All that an object selects, however much that is, and whether it is exempt or not.
    pub fn whole(subject: &'a Selecting, context: Context<'a>) -> Self {
        Self::examine(subject, context, usize::MAX)
    }

    /// The object and its owner, before anything that it selects has been looked up.
    pub fn unexamined(subject: &'a Selecting, context: Context<'a>) -> Self {
        let policy = context.config.selector_policy(subject.owner_id());
        let owner = SelectorOwner::of(subject);
        let kin = subject.owner_id().map(|owner| Chain::above(owner, context.view)).unwrap_or_default();
        let tie = Tie::find(subject, &owner, &kin, context);
        Self { subject, owner, kin, policy, tie, selected: Vec::new(), is_partial: false, has_more_own: false, context }
    }

    fn examine(subject: &'a Selecting, context: Context<'a>, limit: usize) -> Self {
        let mut selection = Self::unexamined(subject, context);
        // The owner's pods are counted apart, so that a crowd of them can't hide a rival's.
        let (mut own, mut others) = (0, 0);
        for selectable in context.view.selected_by(&subject.selector) {
            if selection.has_more_own && selection.owner.plainly_owns(selectable) {
                continue;
            }
            let selected = selection.relate(selectable);
            if selected.relation == Relation::Own {
                own += 1;
                selection.has_more_own = own > limit;
                if selection.has_more_own {
                    continue;
                }
            } else {
                others += 1;
                selection.is_partial = others > limit;
                if selection.is_partial {
                    break;
                }
            }
            selection.selected.push(selected);
        }
        selection.selected.sort_by_key(Selected::order);
        selection
    }

    /// Works out whose each of these is, and puts them in the order of `selected`.
    pub fn relate_all(&self, selectables: impl IntoIterator<Item = Selectable<'a>>) -> Vec<Selected<'a>> {
        let mut related: Vec<_> = selectables.into_iter().map(|selectable| self.relate(selectable)).collect();
        related.sort_by_key(Selected::order);
        related
    }

    /// What another selector would match, if the subject had it.
    pub fn selected_by<'s>(&'s self, selector: &'s Selector) -> impl Iterator<Item = Selected<'a>> + 's {
        let matches = self.context.view.selected_by(selector).take(self.context.limits.matches);
        matches.map(|selectable| self.relate(selectable))
    }

    /// The owner's pods and templates, selected or not. A release's can't be looked up, so it has none.
    pub fn owners_pods(&self) -> Vec<Selected<'a>> {
        let SelectorOwner::Object(_, label) = &self.owner else { return Vec::new() };
        let due = self.context.view.selectables_with(&LabelSet::from_iter([(&*label.key, &*label.value)]));
        let mut pods = self.relate_all(due);
        pods.retain(|selected| selected.relation == Relation::Own);
        pods
    }

    /// Whether it selects pods, and none of them is its owner's or a rival's.
    pub fn points_elsewhere(&self) -> bool {
        let is_other = |it: &Selected<'_>| matches!(it.relation, Relation::Stray | Relation::Undecided);
        !self.selected.is_empty() && self.selected.iter().all(is_other)
    }

    pub fn with_relation(&self, relation: Relation<'a>) -> impl Iterator<Item = &Selected<'a>> {
        self.selected.iter().filter(move |selected| selected.relation == relation)
    }

    /// Each match that is another instance's, with that instance's name.
    pub fn rivals(&self) -> impl Iterator<Item = (&'a str, &Selected<'a>)> {
        self.selected.iter().filter_map(|selected| Some((selected.relation.rival()?, selected)))
    }

    /// Begins a finding on the subject's selector.
    pub fn finding(&self, rule: &'static Rule, proof: Proof) -> Finding {
        Finding::new(rule, self.subject.id(), Field::Selector, proof)
    }

    /// The first few objects behind these matches.
    pub fn witnesses<'s>(&self, matches: impl IntoIterator<Item = &'s Selected<'a>>) -> Witnesses
    where
        'a: 's,
    {
        let objects = matches.into_iter().flat_map(|selected| selected.selectable.objects(&self.subject.selector));
        Witnesses(objects.take(WITNESSES).map(ObjectId::into_owned).collect())
    }

    /// `Service "web" of Cache/alpha`, to begin a summary with.
    pub fn title(&self) -> String {
        let Selecting { kind, name, .. } = self.subject;
        match self.owner.involved() {
            Some(owner) => format!("{kind} \"{name}\" of {owner}"),
            None => format!("{kind} \"{name}\""),
        }
    }

    /// `{app=web}`, for a sentence.
    pub fn selector_text(&self) -> String {
        format!("{{{}}}", text::one_line(&self.subject.selector.to_string(), SELECTOR_SHOWN))
    }
}
