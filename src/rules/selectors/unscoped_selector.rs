//! `unscoped-selector`: nothing in the selector is particular to the Service's owner.
//!
//! Reads: the Service's name, selector and owner, and what it selects. This is the one denial short
//! of proof, because the fault is there before the second instance that would prove it. So anything
//! that speaks for the Service turns it into a warning.

use super::{Case, Party, Relation, Selected, advice, tie, words};
use crate::model::{Action, Evidence, Finding, Kind, Member, Owner, Rule};

pub fn check(case: &Case<'_>) -> Option<Finding> {
    if case.tie.is_some() {
        return None;
    }
    let (action, why, doubt) = match &case.party {
        Party::Nobody => return None,
        Party::Release(_) => (Action::Warn, "would also match another release of the chart".into(), None),
        Party::Owner(owner, label) => {
            let why = match case.service.selector.get(&label.key) {
                Some(other) => format!("names {}/{other} instead", owner.kind),
                None => format!("would also match the pods of any other {}", owner.kind),
            };
            let doubt = doubt(case, owner);
            let is_lenient = doubt.is_some() || case.service.release.is_some() || is_one_per_cluster(owner);
            (if is_lenient { Action::Warn } else { Action::Deny }, why, doubt)
        }
    };
    let looked_up =
        tie::owning_workload(case.service).filter(|(kind, name)| case.context.view.workload(*kind, name).is_some());
    let mut advice = advice::ways_out(case);
    advice.extend(doubt.map(|doubt| format!("It is not denied, because {doubt}.")));
    Some(Finding {
        rule: Rule::UnscopedSelector,
        action,
        summary: format!("{} is not scoped to it: the selector {} {why}.", case.title(), case.selector()),
        advice,
        evidence: looked_up.map(|(kind, name)| Evidence(vec![(kind, name.into())])).into_iter().collect(),
    })
}

/// A sign in the namespace that the selector may be right as it is.
fn doubt(case: &Case<'_>, owner: &Owner) -> Option<&'static str> {
    if case.context.config.selectors.strict || case.service.selector.get(&owner.label().key).is_some() {
        return None;
    }
    if case.kin.broken {
        return Some("what owns its owner is unknown");
    }
    let mut own = case.with_relation(Relation::Own);
    if case.rivals().next().is_some() || own.any(|selected| is_named_after(selected, owner)) {
        None
    } else if case.points_elsewhere() {
        Some("it already selects other pods, and may be meant for those")
    } else if !case.selected.is_empty() && case.selected.iter().all(|it| it.relation == Relation::Own) {
        Some("no workload that it selects is named after its owner, so a namespace may have room for only one")
    } else if case.selected.iter().any(|selected| selected.chain.broken) {
        Some("the owners of some pods that it selects are unknown")
    } else if !case.context.view.is_known(Kind::Pod) {
        Some("the namespace's pods are unknown")
    } else {
        None
    }
}

/// Whether these pods, or something between them and the owner, have a name that was made from the owner's.
fn is_named_after(selected: &Selected<'_>, owner: &Owner) -> bool {
    let first_pod = match selected.member {
        Member::Pods(group) => group.pods.first().map(|pod| &*pod.name),
        Member::Template(..) => None,
    };
    let below_the_owner = selected.chain.owners.iter().take_while(|link| !link.is(owner.into()));
    let owner_makes_pods = owner.known_kind().is_some();
    owner_makes_pods
        || below_the_owner.map(|link| link.name).chain(first_pod).any(|name| tie::is_named_after(name, &owner.name))
}

/// `APIServer/default` or `MetalLB/metallb`. Denying these would take a cluster's network down.
fn is_one_per_cluster(owner: &Owner) -> bool {
    let mut words = words::split(&owner.name).into_iter();
    words.all(|word| matches!(word, "default" | "cluster") || words::is_product_name(word, &owner.kind, &owner.group))
}
