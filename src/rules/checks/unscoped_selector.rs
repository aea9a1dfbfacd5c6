//! `unscoped-selector`: nothing in the selector is particular to the Service's owner.
//!
//! This is the one denial short
//! of proof, because the fault is there before the second instance that would prove it. So anything
//! that speaks for the Service turns it into a warning.

use super::{Check, OnSelectors};
use crate::{
    kinds::{Effect, Kind},
    model::{ObjectId, Release},
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, scoping},
    },
    selection::{Match, MatchSet, Moment, Relation, SelectorOwner, tie, words},
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Traffic], judge: |it| Vec::from_iter(judge(it)), advise }),
    ..Check::of(Rule {
        name: "unscoped-selector",
        summary: "Nothing in a Service's selector is particular to its owner",
        levels: Levels::DenyByDefault,
        page: include_str!("unscoped_selector.md"),
    })
};

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    if selection.tie.is_some() {
        return None;
    }
    let (fault, sign) = match &selection.owner {
        SelectorOwner::Application(_) | SelectorOwner::Nobody => return None,
        SelectorOwner::Release(_) => ("would also match another release of the chart".into(), None),
        SelectorOwner::Object(owner, label) => {
            let fault = match selection.subject.main.selector.get(&label.key) {
                Some(other) => format!("names {}/{other} instead", owner.kind),
                None => format!("would also match the pods of any other {}", owner.kind),
            };
            (fault, sign_in_namespace(selection, owner))
        }
    };
    let finding = selection
        .finding(&CHECK.rule, Vec::from_iter(owning_workload(selection)))
        .doubted(sign.or_else(|| sign_in_request(selection)))
        .saying(|_| {
            format!("{} is not scoped to it: the selector {} {fault}.", selection.title(), selection.selector_text())
        });
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let mut advice = scoping::advise(selection);
    match selection.owner {
        SelectorOwner::Object(owner, _) => {
            advice.other_ways.extend(
                sign_in_namespace(selection, owner).map(|sign| format!("It is not denied, because {sign}.").into()),
            );
        }
        // Helm creates a release's Services before its workloads.
        SelectorOwner::Release(_) if selection.selected.is_empty() && selection.context.moment != Moment::Settled => {
            advice.without_a_fix = Some("Once its pods are there, `ringfence explain` gives the fix.".into());
        }
        SelectorOwner::Release(_) | SelectorOwner::Application(_) | SelectorOwner::Nobody => {}
    }
    advice
}

/// The owner, if it is a workload whose selector was looked up and found to be no tie.
fn owning_workload(selection: &MatchSet<'_>) -> Option<Witnesses> {
    let (kind, name) = tie::owning_workload(selection.subject)?;
    selection.context.view.workload(kind, name)?;
    Some(Witnesses(vec![ObjectId::of(kind, name).into_owned()]))
}

/// A sign in the Service itself that there may never be a second instance.
fn sign_in_request(selection: &MatchSet<'_>) -> Option<&'static str> {
    if selection.subject.release.as_deref().is_some_and(Release::is_helms) {
        Some("most charts are installed once in a namespace")
    } else if selection.subject.owner_id().is_some_and(is_one_per_cluster) {
        Some("its owner is named as if a cluster had only one")
    } else {
        None
    }
}

/// A sign in the namespace that the selector may be right as it is.
fn sign_in_namespace(selection: &MatchSet<'_>, owner: &ObjectId) -> Option<&'static str> {
    if selection.context.config.selectors.strict || selection.subject.main.selector.get(&owner.label().key).is_some() {
        return None;
    }
    if selection.owner_chain.is_broken {
        return Some("what owns its owner is unknown");
    }
    let mut own = selection.with_relation(Relation::Own);
    if selection.rivals().next().is_some() || own.any(|selected| is_named_after(selected, owner)) {
        None
    } else if selection.points_elsewhere() {
        Some("it already selects other pods, and may be meant for those")
    } else if !selection.selected.is_empty() && selection.selected.iter().all(|it| it.relation == Relation::Own) {
        Some("no workload that it selects is named after its owner, so a namespace may have room for only one")
    } else if selection.selected.iter().any(|selected| selected.chain.is_broken) {
        Some("the owners of some pods that it selects are unknown")
    } else if !selection.context.view.is_known(Kind::Pod) {
        Some("the namespace's pods are unknown")
    } else {
        None
    }
}

/// Whether these pods, or something between them and the owner, have a name that was made from the owner's.
fn is_named_after(selected: &Match<'_>, owner: &ObjectId) -> bool {
    let first_pod = selected.first_pod.map(|pod| pod.name);
    let below_the_owner = selected.chain.owners.iter().take_while(|link| !link.is(owner));
    let owner_makes_pods = owner.reviewed_kind().is_some();
    owner_makes_pods
        || below_the_owner.map(|link| link.name).chain(first_pod).any(|name| tie::is_named_after(name, &owner.name))
}

/// `APIServer/default` or `MetalLB/metallb`. Denying these would take a cluster's network down.
fn is_one_per_cluster(owner: &ObjectId) -> bool {
    let mut words = words::split(&owner.name).into_iter();
    words.all(|word| matches!(word, "default" | "cluster") || words::is_product_name(word, &owner.kind, &owner.group))
}
