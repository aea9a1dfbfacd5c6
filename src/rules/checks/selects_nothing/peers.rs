//! A policy's peer that matches no pod. Most of those are opt-in labels that no client has yet, so there must be a sign.

use super::{CHECK, MOST_COMPARED};
use crate::{
    decode::{Direction, Peer},
    kinds::Kind,
    labels::{LabelSet, Miss, Selector, keys, placeholders, syntax},
    model::{Involved, ObjectId, Selectable},
    rules::{
        Finding,
        fix::{Advice, Change, Label, SelectorChange, Step, choice},
    },
    selection::{Place, Selected, Selection, words},
    text,
};

/// The keys that name an application, and then those of two more families whose members are taken for each other.
const SYNONYMS: [&[&str]; 3] = [
    &keys::APPLICATION,
    &["component", "app.kubernetes.io/component"],
    &["release", "app.kubernetes.io/instance", "instance"],
];
const SYSTEM: &str = "kube-system";

/// What shows that a peer was meant to match something.
pub(super) enum Sign<'a> {
    /// It matches this before the change.
    Lost(Involved),
    /// It would match these pods after this change to its selector.
    NearPods(Selected<'a>, SelectorChange),
    /// It asks for this Namespace's name under these keys, which that lacks.
    NearNamespace(&'a str, Vec<Miss>),
    /// It has no `namespaceSelector`, and matches only in one other namespace.
    OutOfSight(Selected<'a>),
}

pub(super) fn judge(selection: &Selection<'_>) -> Option<Finding> {
    first_fault(selection).map(|(_, peer, sign)| finding(selection, peer, &sign))
}

pub(super) fn finding(selection: &Selection<'_>, peer: &Peer, sign: &Sign<'_>) -> Finding {
    let field = if matches!(sign, Sign::NearNamespace(..)) { peer.namespaces_field() } else { peer.field() };
    let (cause, involved) = match sign {
        Sign::Lost(had) => (format!("it loses its last match, {had}"), Some(had.clone())),
        Sign::NearPods(near, _) => {
            let misses = text::listing(near.misses(&selection.written_terms(Some(peer))));
            (format!("the pods of {} have {misses}", near.involved()), Some(near.involved()))
        }
        Sign::NearNamespace(name, misses) => (
            format!("Namespace {name} has {}", text::listing(misses)),
            Some(ObjectId::of(Kind::Namespace, name).into()),
        ),
        Sign::OutOfSight(found) => {
            (format!("{} matches, but it looks only in its own namespace", found.involved()), Some(found.involved()))
        }
    };
    let harm = match peer.rule.direction {
        Direction::Ingress => "it lets none in",
        Direction::Egress => "it lets nothing out to any",
        Direction::IngressDeny | Direction::EgressDeny => "it blocks none",
        Direction::EndpointSelector => "those rules apply to none",
    };
    let summary = format!("{} selects no pod at {}, so {harm}: {cause}.", selection.title(), text::bracketed(&field));
    selection.finding_at(&CHECK.rule, field).involving(involved).saying(|_| summary)
}

pub(super) fn advise<'a>(selection: &Selection<'a>) -> Option<Advice<'a>> {
    let (position, peer, sign) = first_fault(selection)?;
    let change = match sign {
        // A wider peer lets more in, so it must gain nothing but what was meant.
        Sign::NearPods(near, change) => {
            let mended = change.applied_to(&peer.pods);
            let is_exact = selection.selected_among(peer, &mended).all(|it| it.involved() == near.involved());
            let keeps_its_instance = !change.remove.iter().any(|key| choice::is_about_instances(key))
                || mended.labels.iter().any(|(key, _)| choice::is_about_instances(key));
            (is_exact && keeps_its_instance).then_some(Change::PeerPods(position, change))
        }
        Sign::NearNamespace(name, misses) => {
            let remove = misses.into_iter().map(|miss| miss.term.key).collect();
            let add = vec![Label::fixed(keys::NAMESPACE_NAME, name)];
            Some(Change::PeerNamespaces(position, SelectorChange { add, remove, ..SelectorChange::default() }))
        }
        Sign::Lost(_) | Sign::OutOfSight(_) => None,
    };
    let candidates = Vec::from_iter(change.map(|change| Step::on(selection.subject, change).into()));
    let blocks = !matches!(peer.rule.direction, Direction::Ingress | Direction::Egress);
    let caution = blocks.then_some("That rule then applies to those pods, and may cut connections that work today.");
    Some(Advice { candidates, caution, ..Advice::default() })
}

fn first_fault<'a>(selection: &Selection<'a>) -> Option<(usize, &'a Peer, Sign<'a>)> {
    let mut peers = selection.peers().iter().enumerate().take(selection.context.limits.selectors);
    let fault = peers.find_map(|(position, peer)| Some((position, peer, sign(selection, peer)?)))?;
    (!selection.is_amid_an_install()).then_some(fault)
}

fn sign<'a>(selection: &Selection<'a>, peer: &Peer) -> Option<Sign<'a>> {
    let lasting = selection.written_terms(Some(peer));
    let has_no_match =
        || !placeholders::are_in(&peer.pods) && selection.selected_among(peer, &lasting).next().is_none();
    let by_its_pods = || {
        lost(selection, peer, &lasting)
            .or_else(|| near_pods(selection, peer, &lasting))
            .or_else(|| out_of_sight(selection, peer, &lasting))
    };
    let sign = near_namespace(selection, peer).or_else(|| has_no_match().then(by_its_pods)?)?;
    selection.sees_all_for(peer).then_some(sign)
}

fn lost<'a>(selection: &Selection<'a>, peer: &Peer, lasting: &Selector) -> Option<Sign<'a>> {
    let had_the_peer = |old: &Peer| old.pods == peer.pods && old.namespaces == peer.namespaces;
    let before = selection.before().filter(|before| before.peers().iter().any(had_the_peer))?;
    let had = before.selected_among(peer, lasting).filter(|had| had.is_a_server() && before.may_name(had));
    had.map(|had| had.involved()).min().map(Sign::Lost)
}

fn near_namespace<'a>(selection: &Selection<'a>, peer: &Peer) -> Option<Sign<'a>> {
    let (namespaces, context) = (peer.namespaces.as_deref()?, selection.context);
    let is_about_names =
        |key: &str| key != keys::NAMESPACE_NAME && (key.ends_with("name") || key.ends_with("namespace"));
    let (_, name) = namespaces.labels.iter().find(|(key, _)| is_about_names(key))?;
    // Every cluster has that one, so a tenant learns nothing from hearing of it.
    if !selection.may_tell_of(name) && name != SYSTEM {
        return None;
    }
    let (name, labels) = match Place::named(name, context)
        .and_then(|place| Some((place.name(context), place.view.namespace_labels()?)))
    {
        Some((name, labels)) => (name, labels.clone()),
        // Files seldom have this Namespace, which the API server makes with no label but its name.
        None if name == SYSTEM && context.view.namespace_labels().is_none() => {
            (SYSTEM, LabelSet::from_iter([(keys::NAMESPACE_NAME, SYSTEM)]))
        }
        None => return None,
    };
    let misses = namespaces.misses(&labels);
    let is_its_name =
        |miss: &Miss| miss.found.is_none() && miss.term.only_value() == Some(name) && is_about_names(&miss.term.key);
    // A chart that is meant for any cluster lists both spellings.
    let is_listed_too = |other: &Peer| {
        other.rule.direction == peer.rule.direction
            && other.namespaces.as_deref().is_some_and(|it| !it.has_no_terms() && it.select(&labels).is_some())
    };
    let is_near = !misses.is_empty()
        && misses.len() == namespaces.terms().count()
        && misses.iter().all(is_its_name)
        && !selection.places_of(peer).any(|(_, is_sure)| is_sure)
        && !selection.peers().iter().any(is_listed_too);
    is_near.then_some(Sign::NearNamespace(name, misses))
}

fn names_an_application(key: &str) -> bool {
    keys::APPLICATION.contains(&key)
}

fn near_pods<'a>(selection: &Selection<'a>, peer: &Peer, lasting: &Selector) -> Option<Sign<'a>> {
    let names =
        Vec::from_iter(lasting.labels.iter().filter(|(key, _)| names_an_application(key)).map(|(_, name)| name));
    let is_like_one = |(key, value): (&str, &str)| {
        names_an_application(key) && names.iter().any(|name| *name == value || words::is_a_typo_of(name, value))
    };
    let may_be_told = |place: &Place<'_>| selection.may_tell_of(place.name(selection.context));
    let places =
        selection.places_of(peer).filter(|(place, is_sure)| *is_sure && may_be_told(place) && !names.is_empty());
    let all =
        places.flat_map(|(place, _)| place.view.selectables_with(&LabelSet::default()).map(move |it| (place, it)));
    let alike = all.take(MOST_COMPARED).filter(|(_, it)| it.labels().iter().any(is_like_one));
    let candidates = alike.map(|(place, it)| selection.relate_in(place, it, lasting));
    let near = candidates.filter_map(|candidate| Some((mending(selection, lasting, &candidate)?, candidate)));
    let (change, near) =
        near.filter(|(_, it)| is_left_out(selection, peer, it)).min_by_key(|(_, it)| (it.is_live(), it.involved()))?;
    Some(Sign::NearPods(near, change))
}

/// Whether these are servers that have been there for a while, and that no other peer names.
fn is_left_out(selection: &Selection<'_>, peer: &Peer, candidate: &Selected<'_>) -> bool {
    let names_them = |other: &Peer| {
        other != peer
            && other.rule.direction == peer.rule.direction
            && !other.pods.has_no_terms()
            && candidate.selectable.is_selected_by(&other.pods)
            && selection.places_of(other).any(|(place, _)| place.elsewhere == candidate.elsewhere)
    };
    candidate.is_a_server()
        && selection.context.moment.has_settled(candidate.selectable.created_at())
        && !selection.peers().iter().any(names_them)
}

/// The change that makes a selector match, if each term that fails is a known slip and an application is still named.
fn mending(selection: &Selection<'_>, selector: &Selector, candidate: &Selected<'_>) -> Option<SelectorChange> {
    let (labels, own) = (candidate.selectable.labels(), &selection.subject.selector);
    let mut change = SelectorChange::default();
    for Miss { term, found } in candidate.misses(selector) {
        let (key, value) = (term.key.as_str(), selector.get(&term.key)?);
        let mut synonyms = SYNONYMS.iter().filter(|family| family.contains(&key)).flat_map(|family| *family);
        if let Some(right) =
            synonyms.find(|other| found.is_none() && !selector.uses(other) && labels.get(other) == Some(value))
        {
            change.remove.push(key.into());
            change.add.push(choice::label(selection, right, value));
        } else if let Some(right) = found
            .as_deref()
            .filter(|it| !choice::is_about_instances(key) && words::is_a_typo_of(it, value) && syntax::is_value(it))
        {
            change.replace.push(choice::label(selection, key, right));
        } else if own.get(key) == Some(value) && (found.is_none() || names_an_application(key)) {
            // kustomize adds an application's own labels to every selector, those of its peers too.
            change.remove.push(key.into());
        } else {
            return None;
        }
    }
    let mended = change.applied_to(selector);
    let names_another =
        mended.labels.iter().any(|(key, value)| names_an_application(key) && own.get(key) != Some(value));
    names_another.then_some(change)
}

fn out_of_sight<'a>(selection: &Selection<'a>, peer: &Peer, lasting: &Selector) -> Option<Sign<'a>> {
    let Selection { subject, context, .. } = *selection;
    let names_another =
        lasting.labels.iter().any(|(key, value)| names_an_application(key) && subject.selector.get(key) != Some(value));
    let is_local = peer.namespaces.is_none() && peer.rule.direction != Direction::EndpointSelector;
    // A policy that is just being written may be ahead of its clients.
    if !is_local || !names_another || context.view.is_assumed() || selection.is_being_written() {
        return None;
    }
    let is_a_workload = |it: &Selected<'_>| matches!(it.selectable, Selectable::Template(..));
    let mut found =
        Place::all(context).skip(1).filter(|place| selection.may_tell_of(place.name(context))).filter_map(|place| {
            Some((place, selection.selected_in(place, lasting).filter(is_a_workload).min_by_key(Selected::involved)?))
        });
    let (place, only) = found.next().filter(|_| found.next().is_none())?;
    // A copy of the whole application has clients of its own.
    let is_a_copy = place.view.selecting(subject.kind, &subject.name).is_some()
        || place.view.selected_by(&subject.selector).next().is_some_and(|_| !subject.selector.has_no_terms());
    (!is_a_copy && !place.view.is_assumed() && is_left_out(selection, peer, &only)).then_some(Sign::OutOfSight(only))
}
