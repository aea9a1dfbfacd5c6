//! What the peers of a policy match.

use super::{Context, Place, Selected, Selection};
use crate::{
    decode::Peer,
    index::Found,
    kinds::{Kind, Purpose},
    labels::{Selector, keys},
};

impl<'a> Selection<'a> {
    pub fn peers(&self) -> &'a [Peer] {
        self.subject.as_policy().map_or(&[], |policy| &policy.peers)
    }

    /// The namespaces that a peer looks in or may, each with whether that is sure.
    pub fn places_of<'p>(&self, peer: &'p Peer) -> Found<'p, (Place<'a>, bool)>
    where
        'a: 'p,
    {
        places(peer, self.context)
    }

    /// What a selector matches in the namespaces that a peer looks in or may.
    pub fn selected_among<'s>(
        &'s self,
        peer: &'s Peer,
        selector: &'s Selector,
    ) -> impl Iterator<Item = Selected<'a>> + 's {
        self.places_of(peer).flat_map(move |(place, _)| self.selected_in(place, selector))
    }

    /// The pods and templates that a selector matches in one namespace.
    pub fn selected_in<'s>(
        &'s self,
        place: Place<'a>,
        selector: &'s Selector,
    ) -> impl Iterator<Item = Selected<'a>> + 's {
        let matches = place.view.selected_by(selector).take(self.context.limits.matches);
        matches.map(move |selectable| self.relate_in(place, selectable, selector))
    }

    /// Whether all that a peer could match is in view, so that no match means none.
    pub fn sees_all_for(&self, peer: &Peer) -> bool {
        let view = self.context.view;
        view.knows_all_pods()
            && (peer.namespaces.is_none()
                || (view.is_known_everywhere(Kind::Pod) && view.is_known_everywhere(Kind::Namespace)))
            && !self.places_of(peer).any(|(place, _)| place.view.may_hide_a_match(Purpose::Policy, &peer.pods))
    }
}

fn places<'a: 'p, 'p>(peer: &'p Peer, context: Context<'a>) -> Found<'p, (Place<'a>, bool)> {
    let Some(namespaces) = &peer.namespaces else { return Box::new([(Place::own(context), true)].into_iter()) };
    let candidates: Found<'a, Place<'a>> = match namespaces.get(keys::NAMESPACE_NAME) {
        Some(name) if name != context.namespace => {
            Box::new([Place::own(context)].into_iter().chain(Place::named(name, context)))
        }
        Some(_) => Box::new([Place::own(context)].into_iter()),
        None => Box::new(Place::all(context)),
    };
    Box::new(candidates.filter_map(move |place| match place.is_matched_by(namespaces, context) {
        Some(false) => None,
        verdict => Some((place, verdict.is_some())),
    }))
}
