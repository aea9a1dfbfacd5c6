//! The namespaces that a selector looks in. Most look only in their own.

use std::collections::BTreeSet;

use compact_str::CompactString;

use super::{Context, Match, MatchSet};
use crate::{
    decode::{Namespaces, SelectorField},
    index::{Found, Sought, View},
    kinds::Kind,
    labels::{LabelSet, Selector, keys, placeholders},
    model::Target,
};

/// One namespace, as seen from a selector.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// Its name, or `None` if it is the selector's own.
    pub elsewhere: Option<&'a str>,
    pub view: View<'a>,
}

impl<'a> Place<'a> {
    pub fn own(context: Context<'a>) -> Self {
        Self { elsewhere: None, view: context.view }
    }

    /// The selector's own namespace, and then the others that may have what is sought.
    pub fn all(sought: Sought<'_>, context: Context<'a>) -> Found<'a, Self> {
        Self::own_and(context.view.other_namespaces(sought, &LabelSet::default(), true), context)
    }

    pub fn own_and(others: impl Iterator<Item = View<'a>> + 'a, context: Context<'a>) -> Found<'a, Self> {
        // A cluster-scoped object has no namespace of its own.
        let own = (!context.namespace.is_empty()).then(|| Self::own(context));
        Box::new(own.into_iter().chain(others.map(|view| Self { elsewhere: Some(view.name), view })))
    }

    /// `None` if it has no objects.
    pub fn named(name: &str, context: Context<'a>) -> Option<Self> {
        if name == context.namespace {
            return Some(Self::own(context));
        }
        context.view.other_namespace(name).map(|view| Self { elsewhere: Some(view.name), view })
    }

    pub fn name(self, context: Context<'a>) -> &'a str {
        self.elsewhere.unwrap_or(context.namespace)
    }

    /// Whether a selector of Namespaces matches this one. `None` if that turns on labels that are not in view.
    pub fn is_matched_by(self, selector: &Selector, context: Context<'a>) -> Option<bool> {
        let name = self.name(context);
        if selector.has_no_terms() {
            return Some(true);
        }
        if self.view.is_assumed() || placeholders::is_in(name) || placeholders::are_in(selector) {
            return None;
        }
        if let Some(labels) = self.view.namespace_labels().filter(|labels| !placeholders::decide(selector, labels)) {
            return Some(selector.select(labels).is_some());
        }
        let by_name = selector.only_keys(|key| key == keys::NAMESPACE_NAME);
        let has_the_name = by_name.select(&LabelSet::from_iter([(keys::NAMESPACE_NAME, name)])).is_some();
        (!has_the_name || by_name == *selector).then_some(has_the_name)
    }

    /// Whether a selector looks in this namespace. `None` if that turns on labels that are not in view.
    pub fn is_looked_at_by(self, field: &SelectorField, context: Context<'a>) -> Option<bool> {
        match &field.namespaces {
            Namespaces::Own => Some(self.elsewhere.is_none()),
            // Manifests that name no namespace may well be applied in one of those that a monitor names.
            Namespaces::Named(_) if self.elsewhere.is_none() && self.view.is_assumed() => Some(true),
            Namespaces::Named(names) => Some(names.iter().any(|name| name == self.name(context))),
            Namespaces::Matching(namespaces) => self.is_matched_by(&namespaces.selector, context),
            Namespaces::All => Some(true),
        }
    }
}

/// Whether a namespace counts if its labels are not in view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Surely,
    Perhaps,
}

/// The namespaces that a selector looks in, and that may have what is sought.
pub fn places<'a>(
    field: &'a SelectorField,
    sought: Sought<'_>,
    certainty: Certainty,
    context: Context<'a>,
) -> Found<'a, Place<'a>> {
    let named = |names: BTreeSet<&'a str>| {
        Place::own_and(names.into_iter().filter_map(move |name| context.view.other_namespace(name)), context)
    };
    let candidates = match &field.namespaces {
        Namespaces::Own => return Box::new(std::iter::once(Place::own(context))),
        Namespaces::Named(names) => named(names.iter().map(CompactString::as_str).collect()),
        Namespaces::Matching(namespaces) => match namespaces.selector.get(keys::NAMESPACE_NAME) {
            Some(name) => named([name].into()),
            None if placeholders::are_in(&namespaces.selector) => Place::all(sought, context),
            None => {
                let labels = &namespaces.selector.labels;
                Place::own_and(context.view.other_namespaces(sought, labels, certainty == Certainty::Perhaps), context)
            }
        },
        Namespaces::All => Place::all(sought, context),
    };
    Box::new(candidates.filter(move |it| it.is_looked_at_by(field, context).unwrap_or(certainty == Certainty::Perhaps)))
}

/// What a selector would match in the place of this field's, and where.
pub fn matches<'a, 's>(
    field: &'a SelectorField,
    selector: &'s Selector,
    context: Context<'a>,
) -> impl Iterator<Item = (Place<'a>, Target<'a>)> + use<'a, 's> {
    places(field, Sought::Labels(field.selects, &selector.labels), Certainty::Perhaps, context)
        .flat_map(move |place| place.view.selected_for(field.selects, selector).map(move |found| (place, found)))
}

pub fn stays_at_home(field: &SelectorField, context: Context<'_>) -> bool {
    match &field.namespaces {
        Namespaces::Own => true,
        Namespaces::Named(names) => names.iter().all(|name| name == context.namespace),
        Namespaces::Matching(_) | Namespaces::All => false,
    }
}

impl<'a> MatchSet<'a> {
    /// The namespaces that it looks in, and that may have what is sought.
    pub fn places(&self, sought: Sought<'_>, certainty: Certainty) -> Found<'a, Place<'a>> {
        places(self.field, sought, certainty, self.context)
    }

    /// The pods and templates that a selector matches in one namespace.
    pub fn selected_in<'s>(&'s self, place: Place<'a>, selector: &'s Selector) -> impl Iterator<Item = Match<'a>> + 's {
        let matches = place.view.selected_by(selector).take(self.context.limits.matches);
        matches.map(move |target| self.relate_in(place, target, selector))
    }

    /// Whether all that the selector could match is in view, so that no match means none.
    pub fn sees_all(&self) -> bool {
        let (field, context, view) = (self.field, self.context, self.context.view);
        let mut places = self.places(Sought::Placeholders, Certainty::Perhaps);
        (if field.selects == Kind::Pod { view.knows_all_pods() } else { view.is_known(field.selects) })
            && (stays_at_home(field, context) || view.is_known_everywhere(field.selects))
            && (field.namespace_selector().is_none() || view.is_known_everywhere(Kind::Namespace))
            && !places.any(|place| place.view.may_hide_a_match(field.selects, self.selector))
    }

    /// What the selector matches in the namespaces that it does not look in.
    pub fn matches_out_of_sight(&self) -> impl Iterator<Item = Match<'a>> {
        let Self { subject, field, selector, context, .. } = *self;
        // Where a namespace is only assumed or yet to be filled in, so is the mistake.
        let is_out_of_sight = move |place: &Place<'a>| {
            place.is_looked_at_by(field, context) == Some(false)
                && !place.view.is_assumed()
                && !context.view.is_assumed()
                && !placeholders::is_in(place.name(context))
                && !placeholders::is_in(context.namespace)
                // A copy of the whole application, with a monitor of its own, is not what this one was meant for.
                && (place.elsewhere.is_none() || place.view.selecting(subject.kind, &subject.name).is_none())
        };
        let places = Place::all(Sought::Labels(field.selects, &selector.labels), context);
        places.filter(is_out_of_sight).flat_map(move |place| {
            let found = place.view.selected_for(field.selects, selector).take(context.limits.matches);
            found.map(move |target| self.relate_in(place, target, selector))
        })
    }
}
