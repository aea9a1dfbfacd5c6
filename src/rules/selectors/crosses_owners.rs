//! `crosses-owners`: the selector matches a pod of another instance of the owner's kind or chart.
//!
//! Reads: the selected pods and templates with their chains, and the Services of rival releases.

use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Party, Selected, Tie, advice, chain::Link};
use crate::model::{Action, Evidence, Finding, Kind, Rule, Service, owner_label, owner_label::OwnerLabel, text};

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
    let mut advice = advice::ways_out(case);
    let (action, evidence) = match case.party {
        _ if case.tie == Some(Tie::FixedName) => (Action::Warn, Vec::new()),
        Party::Release(_) => match twin(case, &rivals) {
            Some((release, twin)) => {
                let aftermath = format!(
                    "Denying this Service does not remove the pods of {}, and Service \"{}\" of Helm release {release} \
                     reaches them for as long as they run: mend its selector too, or uninstall this release.",
                    case.party, twin.name
                );
                advice.insert(1, aftermath);
                let twin = Evidence(vec![(Kind::Service, twin.name.to_string())]);
                (Action::Deny, vec![witnesses(case, |rival| rival == release), twin])
            }
            // A canary release adds pods to another release's Service, and has none of its own.
            None => (Action::Warn, Vec::new()),
        },
        _ => (Action::Deny, vec![witnesses(case, |_| true)]),
    };
    let rivals = text::listing(rivals.iter().map(|name| case.party.rival(name)))
        + if case.is_partial { ", at least," } else { "" };
    let summary = format!("{} reaches the pods of {rivals} with the selector {}.", case.title(), case.selector());
    Some(Finding { rule: Rule::CrossesOwners, action, summary, advice, evidence })
}

fn witnesses(case: &Case<'_>, counts: impl Fn(&str) -> bool) -> Evidence {
    let members = case.rivals().filter(|(name, _)| counts(name)).map(|(_, selected)| selected.member);
    let objects = members.flat_map(|member| member.objects(&case.service.selector));
    Evidence(objects.take(WITNESSES).map(|(kind, name)| (kind, name.to_owned())).collect())
}

/// A rival release that has a Service with the same selector, and that Service.
fn twin<'a>(case: &Case<'a>, rivals: &BTreeSet<&str>) -> Option<(&'a str, &'a Service)> {
    let selector = &case.service.selector;
    let services = case.context.view.services_within(&Vec::from_iter(selector.iter()));
    let twins = services.filter(|other| other.selector == *selector && other.name != case.service.name);
    let mut twins = twins.filter_map(|twin| Some((twin.release.as_ref()?.name.as_str(), twin)));
    twins.find(|(release, _)| rivals.contains(release))
}

/// A Service with no owner has no rivals, but two instances behind it are worth a look.
fn spans_instances(case: &Case<'_>) -> Option<Finding> {
    let mut products: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for Instance { product, name, title } in case.selected.iter().filter_map(instance) {
        products.entry(product).or_default().entry(name).or_insert(title);
    }
    let spanned = text::listing(products.into_values().find(|instances| instances.len() > 1)?.values());
    let summary = format!("{} reaches the pods of {spanned} with the selector {}.", case.title(), case.selector());
    Some(Finding { advice: advice::ways_out(case), ..Finding::warn(Rule::CrossesOwners, summary) })
}

struct Instance {
    /// A chart, or the owner label's key of a custom kind.
    product: String,
    name: String,
    title: String,
}

/// What stands at the top of a chain. A restored workload has only its owner label to tell.
fn instance(selected: &Selected<'_>) -> Option<Instance> {
    let (product, name, title) = match (selected.chain.release, selected.chain.owners.last()) {
        (Some(release), _) => (release.chart.as_ref()?.to_string(), release.name.to_string(), release.to_string()),
        (None, Some(top)) if top.is_custom() => {
            let label = OwnerLabel::new(top.group, top.kind, top.name);
            (label.key, label.value, top.to_string())
        }
        _ => selected.member.labels().iter().find_map(|(key, name)| {
            let (kind, group) = key.strip_prefix(owner_label::PREFIX)?.split_once('.')?;
            Link { group, kind, name }.is_custom().then(|| (key.into(), name.into(), format!("{kind}/{name}")))
        })?,
    };
    Some(Instance { product, name, title })
}
