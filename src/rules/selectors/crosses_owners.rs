//! `crosses-owners`: the selector matches a pod of another instance of the owner's kind or chart.
//!
//! Reads: the selected pods and templates with their chains, and the Services of rival releases.

use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Party, Selected, Tie, advice};
use crate::model::{Action, Evidence, Finding, Kind, Rule, Service, text};

/// How many of the rivals' objects a live read looks at, to confirm a denial.
const WITNESSES: usize = 4;

pub fn check(case: &Case<'_>) -> Option<Finding> {
    if matches!(case.party, Party::Nobody) {
        return spans_instances(case);
    }
    let rivals: BTreeSet<_> = case.rivals().map(|(name, _)| name).collect();
    if rivals.is_empty() {
        return None;
    }
    let (action, evidence) = match case.party {
        _ if case.tie == Some(Tie::FixedName) => (Action::Warn, Vec::new()),
        Party::Release(_) => match twin(case, &rivals) {
            Some((release, twin)) => {
                let twin = Evidence(vec![(Kind::Service, twin.name.to_string())]);
                (Action::Deny, vec![witnesses(case, |rival| rival == release), twin])
            }
            // A canary release adds pods to another release's Service, and has none of its own.
            None => (Action::Warn, Vec::new()),
        },
        _ => (Action::Deny, vec![witnesses(case, |_| true)]),
    };
    let rivals = text::listing(rivals.iter().map(|name| case.party.rival(name)));
    let summary = format!("{} reaches the pods of {rivals} with the selector {}.", case.title(), case.selector());
    Some(Finding { rule: Rule::CrossesOwners, action, summary, advice: advice::ways_out(case), evidence })
}

fn witnesses(case: &Case<'_>, counts: impl Fn(&str) -> bool) -> Evidence {
    let members = case.rivals().filter(|(name, _)| counts(name)).map(|(_, selected)| selected.member);
    let objects = members.flat_map(|member| member.objects(&case.service.selector));
    Evidence(objects.take(WITNESSES).map(|(kind, name)| (kind, name.to_owned())).collect())
}

/// A rival release that has a Service with the same selector, and that Service.
fn twin<'a>(case: &Case<'a>, rivals: &BTreeSet<&str>) -> Option<(&'a str, &'a Service)> {
    let selector = &case.service.selector;
    let services = case.context.view.services_within(&Vec::from_iter(selector.iter())).into_iter();
    let twins = services.filter(|other| other.selector == *selector && other.name != case.service.name);
    let twins = twins.filter_map(|twin| Some((twin.release.as_ref()?.name.as_str(), twin)));
    twins.filter(|(release, _)| rivals.contains(release)).min_by_key(|(_, twin)| &twin.name)
}

/// A Service with no owner has no rivals, but two instances behind it are worth a look.
fn spans_instances(case: &Case<'_>) -> Option<Finding> {
    let mut instances: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (product, name) in case.selected.iter().filter_map(instance) {
        instances.entry(product).or_default().insert(name);
    }
    let spanned = text::listing(instances.into_values().find(|names| names.len() > 1)?);
    let summary = format!("{} reaches the pods of {spanned} with the selector {}.", case.title(), case.selector());
    Some(Finding { advice: advice::ways_out(case), ..Finding::warn(Rule::CrossesOwners, summary) })
}

/// The custom kind or the chart at the top of a chain, and which one of those it is.
fn instance(selected: &Selected<'_>) -> Option<(String, String)> {
    match (selected.chain.release, selected.chain.owners.last()) {
        (Some(release), _) => Some((release.chart.as_ref()?.to_string(), release.to_string())),
        (None, Some(top)) if top.is_custom() => {
            Some((format!("{}/{}", top.group, top.kind.to_ascii_lowercase()), top.to_string()))
        }
        _ => None,
    }
}
