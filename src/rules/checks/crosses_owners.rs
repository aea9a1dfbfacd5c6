//! `crosses-owners`: the selector matches a pod or a Service of another instance of the owner's kind or chart.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, OnSelectors, crosses_workloads};
use crate::{
    kinds::{Effect, Kind, Kinds},
    model::{Involved, ObjectId, Release, SelectorObject, Workload, owner_label},
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, WayOut, choice, scoping},
    },
    selection::{Match, MatchSet, Moment, Relation, SelectorOwner, Tie, words},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors {
        effects: &[Effect::Traffic, Effect::Budget, Effect::Scraping],
        judge: |it| Vec::from_iter(judge(it)),
        advise,
    }),
    supersedes: &[&crosses_workloads::CHECK],
    ..Check::of(Rule {
        name: "crosses-owners",
        summary: "A selector matches the pods or Services of another instance",
        levels: Levels::DenyByDefault,
        page: include_str!("crosses_owners.md"),
    })
};

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let is_a_service = selection.field.effect == Effect::Traffic;
    if selection.owner.name().is_none() {
        // Someone who writes one budget or monitor by hand for several instances means to.
        return if is_a_service { spans_instances(selection) } else { None };
    }
    selection.rivals().next()?;
    if may_be_ahead_of_its_rollout(selection) {
        return None;
    }
    let has_a_fixed_name = selection.tie == Some(Tie::FixedName);
    // An operator that makes one monitor of a fixed name for all its instances means to as well.
    if !is_a_service && has_a_fixed_name && matches!(selection.owner, SelectorOwner::Object(..)) {
        return None;
    }
    let mut witnesses = vec![selection.witnesses(selection.rivals().map(|(_, selected)| selected))];
    let doubt = if !is_a_service {
        Some("only a Service sends traffic to what it selects")
    } else if let Some((release, counterpart)) = counterpart(selection) {
        let its_pods = selection.with_relation(Relation::Rival(release));
        witnesses = vec![selection.witnesses(its_pods), Witnesses(vec![counterpart.id().into_owned()])];
        None
    } else if has_a_fixed_name {
        Some("it has a fixed name, and may span instances on purpose")
    } else if matches!(selection.owner, SelectorOwner::Release(_)) {
        Some("the other release has no such Service, and may be a canary of this one")
    } else {
        may_reach_only_children(selection).then_some("the other instances may be parts that its owner has made")
    };

    let (named, unnamed): (Vec<_>, Vec<_>) = selection.rivals().partition(|(_, selected)| selection.may_name(selected));
    let unnamed = BTreeSet::from_iter(unnamed.iter().map(|(name, selected)| (name, selected.elsewhere))).len();
    let instances = |named: &str| {
        let elsewhere = format!("{} outside its namespace", text::counted(unnamed, "other instance"));
        let all = match (named, unnamed) {
            (_, 0) => named.into(),
            ("", _) => elsewhere,
            _ => format!("{named}, and of {elsewhere},"),
        };
        if selection.is_partial { all + ", at least," } else { all }
    };
    let named = BTreeSet::from_iter(named.iter().map(|(name, selected)| (*name, selected.elsewhere)));
    let finding = selection
        .finding(&CHECK.rule, witnesses)
        .involving(named.into_iter().map(|(name, elsewhere)| selection.owner.instance(name).within(elsewhere)))
        .and_more(selection.left_out.values().sum())
        .doubted(doubt)
        .saying(|named| summary(selection, &instances(named)));
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let mut advice = scoping::advise(selection);
    let twin = counterpart(selection).filter(|(_, other)| other.main.selector == selection.subject.main.selector);
    let Some((release, twin)) = twin else { return advice };
    let other = format!("Service \"{}\" of Helm release {release} has the same selector", twin.name);
    let about_it = |text: String| WayOut { release: Some(release.into()), ..text.into() };
    if selection.with_relation(Relation::Own).next().is_some() {
        advice
            .other_ways
            .insert(0, about_it(format!("{other}, and reaches the pods of {}: mend it too.", selection.owner)));
    } else if selection.context.moment != Moment::Settled
        && let Some(key) = key_that_names(selection, release)
        && let Some(name) = selection.instance_name()
    {
        // Helm creates a release's Services before its workloads, and goes on to create those after a denial.
        let label = choice::label(selection, key, name);
        advice.without_a_fix = Some(format!("If this release brings pods of its own, add {label} to spec.selector."));
        advice.other_ways.insert(0, about_it(format!("{other}, and will reach such pods: mend it too.")));
    }
    advice
}

/// Helm creates a release's Services before its Rollout. If each rival's Rollout names that release's copy of this
/// Service, then this release's Rollout will name this one, and keep it to its own pods.
fn may_be_ahead_of_its_rollout(selection: &MatchSet<'_>) -> bool {
    let (SelectorOwner::Release(own), view) = (&selection.owner, selection.context.view) else { return false };
    let names_its_copy = |rival: &Match<'_>| {
        let workload = view.workload_by_id(rival.source());
        let rollout = workload.map(|workload| view.borrower_of(workload).unwrap_or(workload));
        let mut services = rollout.into_iter().flat_map(Workload::services);
        services.any(|name| {
            let copy = view.selecting(Kind::Service, name).zip(rival.chain.release);
            copy.is_some_and(|(copy, release)| name_in_chart(copy, release) == name_in_chart(selection.subject, own))
        })
    };
    let (with_a_rollout, others): (Vec<_>, Vec<_>) = selection.rivals().partition(|(_, rival)| names_its_copy(rival));
    selection.subject.as_service().is_some()
        && selection.is_being_written()
        && others.iter().all(|(name, _)| with_a_rollout.iter().any(|(other, _)| other == name))
}

/// The key under which all of a rival release's pods have its name, unless the selector has that key already.
fn key_that_names<'a>(selection: &MatchSet<'a>, release: &'a str) -> Option<&'a str> {
    let its_pods = Vec::from_iter(selection.with_relation(Relation::Rival(release)));
    let first = its_pods.first()?;
    let is_its_name = |value: &str| value == release || first.chain.release.and_then(Release::alias) == Some(value);
    let mut labels = first.target.labels().iter().filter(|(key, value)| {
        choice::is_about_instances(key)
            && is_its_name(value)
            && its_pods.iter().all(|pods| pods.target.labels().get(key) == Some(value))
    });
    labels.next().map(|(key, _)| key).filter(|key| !selection.subject.main.selector.uses(key))
}

/// Whether the selector has its owner's very name, and each rival's name begins with that. An operator may make an
/// instance of its own kind for each shard, and a custom resource's owners can't be seen on a cluster.
fn may_reach_only_children(selection: &MatchSet<'_>) -> bool {
    let Some(owner) = selection.subject.owner_id().filter(|owner| owner.reviewed_kind().is_none()) else {
        return false;
    };
    let may_be_a_child = |name: &str| name.strip_prefix(owner.name.as_str()).is_some_and(|rest| rest.starts_with('-'));
    selection.subject.main.selector.labels.values().any(|value| value == owner.name)
        && selection.rivals().all(|(name, _)| may_be_a_child(name))
}

fn summary(selection: &MatchSet<'_>, instances: &str) -> String {
    let (title, selector) = (selection.title(), selection.selector_text());
    match selection.field.effect {
        Effect::Budget => {
            format!(
                "{title} counts the pods of {instances} with the selector {selector}, so it allows or blocks \
                 the wrong evictions."
            )
        }
        Effect::Scraping => format!(
            "{title} also scrapes the {}s of {instances} with the selector {selector}, so their series are \
             doubled or mixed up.",
            selection.noun()
        ),
        _ => format!("{title} reaches the pods of {instances} with the selector {selector}."),
    }
}

/// A rival release that has this Service too, and that Service. Such a release is no canary, since it has its own way
/// in.
///
/// That Service has the same selector, or else the same name but for the release's and a selector that was mended.
fn counterpart<'a>(selection: &MatchSet<'a>) -> Option<(&'a str, &'a SelectorObject)> {
    let SelectorOwner::Release(own) = selection.owner else { return None };
    let subject = selection.subject;
    subject.as_service()?;
    let has_own_pods = selection.with_relation(Relation::Own).next().is_some();
    let is_the_same = |other: &SelectorObject, release: &Release, rival: &Match<'_>| {
        other.main.selector == subject.main.selector
            || (has_own_pods
                && other.main.selector.is_within(&subject.main.selector)
                && rival.target.is_selected_by(&other.main.selector)
                && name_in_chart(other, release) == name_in_chart(subject, own))
    };
    let mut rivals: BTreeMap<&str, Vec<&Match<'a>>> = BTreeMap::new();
    selection.rivals().for_each(|(name, selected)| rivals.entry(name).or_default().push(selected));
    let as_counterpart = |other: &'a SelectorObject| {
        let release = other.release.as_deref().filter(|release| release.is_helms())?;
        let its_pods =
            rivals.get(release.name.as_str()).filter(|_| other.kind == subject.kind && other.name != subject.name)?;
        its_pods.iter().any(|rival| is_the_same(other, release, rival)).then_some((release.name.as_str(), other))
    };
    let among_twins = selection.twins().into_iter().filter_map(as_counterpart).min_by_key(|(_, twin)| &twin.name);
    among_twins.or_else(|| {
        let labels = BTreeSet::from_iter(selection.rivals().flat_map(|(_, selected)| selected.target.labels().iter()));
        let services = selection.context.view.selecting_within(&Vec::from_iter(labels));
        services
            .filter_map(as_counterpart)
            .min_by_key(|(_, other)| (other.main.selector != subject.main.selector, &other.name))
    })
}

/// The words of a Service's name that are neither its release's nor its chart's: `api` in `blue-shop-api`.
fn name_in_chart<'s>(service: &'s SelectorObject, release: &Release) -> Vec<&'s str> {
    let names = [Some(release.name.as_str()), release.alias(), release.chart.as_deref()];
    let mut name = words::split(&service.name);
    name.retain(|word| !names.iter().flatten().any(|other| words::holds(other, word)));
    name
}

/// A Service with no owner has no rivals, but two instances behind it are worth a look.
fn spans_instances(selection: &MatchSet<'_>) -> Option<Finding> {
    let mut products: BTreeMap<String, BTreeMap<String, Involved>> = BTreeMap::new();
    for Instance { product, name, involved } in
        selection.selected.iter().filter_map(|it| instance(it, selection.context.view.kinds()))
    {
        products.entry(product).or_default().entry(name).or_insert(involved);
    }
    let spanned = products.into_values().find(|instances| instances.len() > 1)?;
    let finding = selection
        .finding(&CHECK.rule, vec![selection.witnesses(&selection.selected)])
        .involving(spanned.into_values())
        .doubted(Some("it has no owner, and may be meant for them all"))
        .saying(|instances| summary(selection, instances));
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
fn instance(selected: &Match<'_>, kinds: &Kinds) -> Option<Instance> {
    if let Some(release) = selected.chain.release.filter(|release| release.is_helms()) {
        let (product, name) = (release.chart.as_ref()?.to_string(), release.name.to_string());
        return Some(Instance { product, name, involved: release.into() });
    }
    // Two Rollouts are no more two instances of one product than two Deployments are.
    let is_an_instance = |it: &ObjectId<&str>| {
        it.is_custom() && !it.kind_in(kinds).is_some_and(|kind| kind.is_workload() && kind.is_only_read())
    };
    if let Some(top) = selected.chain.owners.last().filter(|top| is_an_instance(top)) {
        let label = top.label();
        return Some(Instance { product: label.key, name: label.value, involved: (*top).into() });
    }
    // A workload that was restored from a backup has only its owner label to tell.
    selected.target.labels().iter().find_map(|(key, name)| {
        let (kind, group) = key.strip_prefix(owner_label::PREFIX)?.split_once('.')?;
        let owner = ObjectId { group, kind, name };
        is_an_instance(&owner).then(|| Instance { product: key.into(), name: name.into(), involved: owner.into() })
    })
}
