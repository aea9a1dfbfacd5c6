//! `crosses-owners`: the selector matches a pod or a Service of another instance of the owner's kind or chart.
//!
//! Reads: the selected pods and templates with their chains, and the Services of rival releases.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Judges, OnArrival};
use crate::{
    kinds::Purpose,
    model::{ObjectId, Selecting, owner_label},
    rules::{
        Finding, Involved, Levels, Proof, Rule, Witnesses,
        selection::{Relation, Selected, Selection, SelectorOwner, Tie, advice},
    },
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "crosses-owners",
        summary: "A selector matches the pods or Services of another instance",
        levels: Levels::DenyByDefault,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Traffic, Purpose::Budget, Purpose::ScrapePods, Purpose::ScrapeServices],
        judge,
        on_arrival: OnArrival::IfNewOr(|_, arrived| {
            matches!(arrived.relation, Relation::Rival(_) | Relation::Undecided)
        }),
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let is_a_service = selection.subject.purpose() == Purpose::Traffic;
    if selection.owner.name().is_none() {
        // Someone who writes one budget or monitor by hand for several instances means to.
        return if is_a_service { spans_instances(selection) } else { None };
    }
    let rivals: BTreeSet<_> = selection.rivals().map(|(name, _)| name).collect();
    // An operator that makes one monitor of a fixed name for all its instances means to as well.
    if rivals.is_empty()
        || (!is_a_service
            && matches!(selection.owner, SelectorOwner::Object(..))
            && selection.tie == Some(Tie::FixedName))
    {
        return None;
    }
    let mut advice = advice::ways_out(selection);
    let mut witnesses = vec![selection.witnesses(selection.rivals().map(|(_, selected)| selected))];
    let mut doubt = None;
    if !is_a_service {
        doubt = Some("only a Service sends traffic to what it selects");
    } else if selection.tie == Some(Tie::FixedName) {
        doubt = Some("it has a fixed name, and may span instances on purpose");
    } else if matches!(selection.owner, SelectorOwner::Release(_)) {
        match twin(selection, &rivals) {
            Some((release, twin)) => {
                let its_pods = selection.with_relation(Relation::Rival(release));
                witnesses = vec![selection.witnesses(its_pods), Witnesses(vec![twin.id().into_owned()])];
                advice.insert(1, aftermath(selection, release, twin));
            }
            None => doubt = Some("the other release has no such Service, and may be a canary of this one"),
        }
    }
    let at_least = if selection.is_partial { ", at least," } else { "" };
    let finding = selection
        .finding(&CHECK.rule, Proof::Index(witnesses))
        .involving(rivals.iter().map(|name| selection.owner.instance(name)))
        .doubted(doubt)
        .saying(|rivals| summary(selection, &format!("{rivals}{at_least}")))
        .advising(advice);
    Some(finding)
}

fn summary(selection: &Selection<'_>, instances: &str) -> String {
    let (title, selector) = (selection.title(), selection.selector_text());
    match selection.subject.purpose() {
        Purpose::Traffic | Purpose::Policy => {
            format!("{title} reaches the pods of {instances} with the selector {selector}.")
        }
        Purpose::Budget => {
            format!(
                "{title} counts the pods of {instances} with the selector {selector}, so it allows or blocks \
                 the wrong evictions."
            )
        }
        Purpose::ScrapePods | Purpose::ScrapeServices => format!(
            "{title} also scrapes the {}s of {instances} with the selector {selector}, so their series are \
             doubled or mixed up.",
            selection.noun()
        ),
    }
}

/// A rival release that has a Service with the same selector, and that Service.
fn twin<'a>(selection: &Selection<'a>, rivals: &BTreeSet<&str>) -> Option<(&'a str, &'a Selecting)> {
    let Selecting { kind, name, selector, .. } = selection.subject;
    let candidates = selection.context.view.selecting_within(&Vec::from_iter(selector.labels.iter()));
    let twins = candidates.filter(|other| other.kind == *kind && other.selector == *selector && other.name != *name);
    let mut twins =
        twins.filter_map(|twin| Some((twin.release.as_ref().filter(|it| it.is_helms())?.name.as_str(), twin)));
    twins.find(|(release, _)| rivals.contains(release))
}

/// Helm leaves the pods of a release that has failed, so a denial is only half of the cure.
fn aftermath(selection: &Selection<'_>, release: &str, twin: &Selecting) -> String {
    format!(
        "Denying this Service does not remove the pods of {}, and Service \"{}\" of Helm release {release} \
         reaches them for as long as they run: mend its selector too, or uninstall this release.",
        selection.owner, twin.name
    )
}

/// A Service with no owner has no rivals, but two instances behind it are worth a look.
fn spans_instances(selection: &Selection<'_>) -> Option<Finding> {
    let mut products: BTreeMap<String, BTreeMap<String, Involved>> = BTreeMap::new();
    for Instance { product, name, involved } in selection.selected.iter().filter_map(instance) {
        products.entry(product).or_default().entry(name).or_insert(involved);
    }
    let spanned = products.into_values().find(|instances| instances.len() > 1)?;
    let finding = selection
        .finding(&CHECK.rule, Proof::Index(vec![selection.witnesses(&selection.selected)]))
        .involving(spanned.into_values())
        .doubted(Some("it has no owner, and may be meant for them all"))
        .saying(|instances| summary(selection, instances))
        .advising(advice::ways_out(selection));
    Some(finding)
}

/// A Helm release or a custom resource, in a form that is equal however it was recognised.
struct Instance {
    /// A chart, or the owner label's key of a custom kind.
    product: String,
    /// The release's name, or the owner label's value.
    name: String,
    involved: Involved,
}

/// What stands at the top of a chain.
fn instance(selected: &Selected<'_>) -> Option<Instance> {
    if let Some(release) = selected.chain.release.filter(|release| release.is_helms()) {
        let (product, name) = (release.chart.as_ref()?.to_string(), release.name.to_string());
        return Some(Instance { product, name, involved: release.into() });
    }
    if let Some(top) = selected.chain.owners.last().filter(|top| top.is_custom()) {
        let label = top.label();
        return Some(Instance { product: label.key, name: label.value, involved: (*top).into() });
    }
    // A workload that was restored from a backup has only its owner label to tell.
    selected.selectable.labels().iter().find_map(|(key, name)| {
        let (kind, group) = key.strip_prefix(owner_label::PREFIX)?.split_once('.')?;
        let owner = ObjectId { group, kind, name };
        owner.is_custom().then(|| Instance { product: key.into(), name: name.into(), involved: owner.into() })
    })
}
