//! The namespaces that a selector looks in. Most look only in their own.

use std::collections::BTreeSet;

use super::{Context, Selected, Selection};
use crate::{
    decode::Namespaces,
    index::{Found, View},
    kinds::{Kind, Purpose},
    labels::{LabelSet, Selector, keys, placeholders},
    model::{Selectable, Selecting},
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

    /// The selector's own namespace, and then all the others.
    pub fn all(context: Context<'a>) -> impl Iterator<Item = Self> {
        let others = std::iter::once_with(move || context.view.other_namespaces()).flatten();
        std::iter::once(Self::own(context)).chain(others.map(|view| Self { elsewhere: Some(view.name), view }))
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

    pub fn is_looked_at_by(self, subject: &Selecting, context: Context<'_>) -> bool {
        // Manifests that name no namespace may well be applied in one of those that the monitor names.
        let is_assumed = self.elsewhere.is_none() && self.view.is_assumed();
        is_assumed || subject.namespaces().has(self.elsewhere.unwrap_or(context.namespace), context.namespace)
    }
}

/// The namespaces that an object looks in.
pub fn places<'a>(subject: &'a Selecting, context: Context<'a>) -> Found<'a, Place<'a>> {
    if stays_at_home(subject, context) {
        Box::new(std::iter::once(Place::own(context)))
    } else if let Namespaces::Named(names) = subject.namespaces() {
        let others = BTreeSet::from_iter(names.iter().filter(|name| *name != context.namespace));
        let own = Some(Place::own(context)).filter(|own| own.is_looked_at_by(subject, context));
        Box::new(own.into_iter().chain(others.into_iter().filter_map(move |name| Place::named(name, context))))
    } else {
        Box::new(Place::all(context).filter(move |place| place.is_looked_at_by(subject, context)))
    }
}

/// What a selector would match for this object, and where.
pub fn matches<'a, 's>(
    subject: &'a Selecting,
    selector: &'s Selector,
    context: Context<'a>,
) -> impl Iterator<Item = (Place<'a>, Selectable<'a>)> + use<'a, 's> {
    places(subject, context)
        .flat_map(move |place| place.view.selected_for(subject.purpose(), selector).map(move |found| (place, found)))
}

pub fn stays_at_home(subject: &Selecting, context: Context<'_>) -> bool {
    match subject.namespaces() {
        Namespaces::Own => true,
        Namespaces::Named(names) => names.iter().all(|name| name == context.namespace),
        Namespaces::All => false,
    }
}

impl<'a> Selection<'a> {
    /// Whether all that the selector could match is in view, so that no match means none.
    pub fn sees_all(&self) -> bool {
        let view = self.context.view;
        let Self { subject, context, .. } = *self;
        let (kind, is_known) = if subject.purpose() == Purpose::ScrapeServices {
            (Kind::Service, view.is_known(Kind::Service))
        } else {
            (Kind::Pod, view.knows_all_pods())
        };
        is_known
            && (stays_at_home(subject, context) || view.is_known_everywhere(kind))
            && !places(subject, context).any(|place| place.view.may_hide_a_match(subject.purpose(), self.selector))
    }

    /// What the selector matches in the namespaces that the subject does not look in.
    pub fn matches_out_of_sight(&self) -> impl Iterator<Item = Selected<'a>> {
        let Self { subject, context, .. } = *self;
        // Where a namespace is only assumed or yet to be filled in, so is the mistake.
        let is_out_of_sight = move |place: &Place<'_>| {
            !place.is_looked_at_by(subject, context)
                && !place.view.is_assumed()
                && !context.view.is_assumed()
                && !placeholders::is_in(place.elsewhere.unwrap_or(context.namespace))
                && !placeholders::is_in(context.namespace)
                // A copy of the whole application, with a monitor of its own, is not what this one was meant for.
                && (place.elsewhere.is_none() || place.view.selecting(subject.kind, &subject.name).is_none())
        };
        Place::all(context).filter(is_out_of_sight).flat_map(move |place| {
            let found = place.view.selected_for(subject.purpose(), &subject.selector).take(context.limits.matches);
            found.map(move |selectable| self.relate_in(place, selectable, &subject.selector))
        })
    }
}
