//! `scraped-twice`: a monitor reaches one port of one pod through two Services, as with a headless twin.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Check, OnSelectors, Reads};
use crate::{
    decode::{PortRef, ScrapedPort, ServiceFields},
    kinds::{Effect, Kind},
    labels::keys,
    model::{Involved, Target},
    rules::{
        Finding, Levels, Rule,
        fix::{Advice, Apart, narrowing},
    },
    selection::{Match, MatchSet, Moment},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Scraping], judge: |it| Vec::from_iter(judge(it)), advise }),
    reads: &[Reads::PortsOfMatches],
    ..Check::of(Rule {
        name: "scraped-twice",
        summary: "A monitor reaches one pod and port through two Services",
        levels: Levels::WarnOnly,
        page: include_str!("scraped_twice.md"),
    })
};

/// The position of an endpoint, which has a path of its own, and the pods' port that it leads to.
type Aim = (usize, PortRef);

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let is_filtered =
        selection.subject.as_monitor().filter(|_| selection.field.selects == Kind::Service)?.filters_its_targets;
    let (services, _) = selection.targets();
    if is_filtered || services.len() < 2 || selection.context.moment == Moment::Upgrade {
        return None;
    }
    let mut reached: BTreeMap<Involved, Vec<(Aim, &Match<'_>)>> = BTreeMap::new();
    // A rival's Services are the business of `crosses-owners`.
    for service in services.iter().filter(|it| it.relation.rival().is_none() && selection.may_name(it)) {
        for (pods, port) in scrapes(selection, service) {
            let earlier = reached.entry(pods.clone()).or_default();
            if let Some((_, first)) =
                earlier.iter().find(|(other, first)| *other == port && have_a_pod_in_common(first, service))
            {
                return (!selection.is_mid_rename()).then(|| finding(selection, [first, service], &pods));
            }
            earlier.push((port, service));
        }
    }
    None
}

fn finding(selection: &MatchSet<'_>, services: [&Match<'_>; 2], pods: &Involved) -> Finding {
    let (finding, title) = (selection.finding(&CHECK.rule, Vec::new()), selection.title());
    let names = text::listing(services.map(Match::involved));
    finding
        .involving(services.map(Match::involved))
        .saying(|_| format!("{title} scrapes the pods of {pods} through both {names}, so their series are doubled."))
}

/// Prefers a Service that is there for metrics, and then one that has a cluster IP. It drops each that adds nothing to those before it.
fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let without_a_fix = Some("Select one of those Services, by a label that only it has.".into());
    // During a rollout, Argo points each of a Rollout's Services at other pods, so none is spare.
    let is_a_rollouts = |service| selection.pods_behind(service).iter().any(|it| it.source().kind == "Rollout");
    if selection.selected.iter().any(is_a_rollouts) {
        return Advice { without_a_fix: Some("Scrape those pods with a PodMonitor.".into()), ..Advice::default() };
    }
    if !selection.has_every_match() || !selection.selected.iter().all(|it| selection.may_name(it)) {
        return Advice { without_a_fix, ..Advice::default() };
    }
    let mut services = Vec::from_iter(selection.selected.iter().filter(|it| it.relation.rival().is_none()));
    services.sort_by_key(|it| {
        (
            has_a_changing_selector(it),
            !it.id().name.contains("metrics"),
            details(it).is_some_and(|details| details.is_headless),
        )
    });
    let (mut seen, mut needed) = (HashSet::new(), BTreeSet::new());
    for service in services {
        let scrapes =
            Vec::from_iter(scrapes(selection, service).into_iter().map(|(pods, port)| (pods.to_string(), port)));
        // One whose pods are not in view may be needed for all that is known.
        let may_have_others = scrapes.is_empty() && selection.pods_behind(service).is_empty();
        if may_have_others || scrapes.iter().any(|scrape| !seen.contains(scrape)) {
            needed.insert(service.involved());
        }
        seen.extend(scrapes);
    }
    Advice { without_a_fix, ..narrowing::keeping(selection, Apart::Part, |it| needed.contains(&it.involved())) }
}

fn details<'a>(selected: &Match<'a>) -> Option<&'a ServiceFields> {
    if let Target::Service(_, details) = selected.target { Some(details) } else { None }
}

/// Whether it takes only some of a workload's pods, such as its leader or its first.
fn has_a_changing_selector(selected: &Match<'_>) -> bool {
    matches!(selected.target, Target::Service(service, _) if service.main.selector.labels.iter().any(|(key, _)| keys::is_set_at_run_time(key)))
}

/// Two Services may take different pods of one workload, by their numbers or their roles.
fn have_a_pod_in_common(one: &Match<'_>, other: &Match<'_>) -> bool {
    let (Target::Service(one, _), Target::Service(other, _)) = (one.target, other.target) else {
        return false;
    };
    let agrees = |(key, value): (&str, &str)| other.main.selector.get(key).is_none_or(|wanted| wanted == value);
    one.name != other.name && one.main.selector.labels.iter().all(agrees)
}

/// The workloads that the monitor scrapes through one Service, and how.
fn scrapes<'a>(selection: &MatchSet<'a>, service: &Match<'a>) -> Vec<(Involved, Aim)> {
    let (Some(monitor), Some(details)) = (selection.subject.as_monitor(), details(service)) else { return Vec::new() };
    let mut all = Vec::new();
    // A template gives the same answer in every front end, so running pods count only where they have none.
    let pods = selection
        .pods_behind(service)
        .into_iter()
        .filter(|it| it.is_a_server() && (!it.is_live() || it.maker().is_none()));
    for pods in pods.filter(|it| it.relation.rival().is_none()) {
        let declared = if pods.is_live() { None } else { selection.own_ports(&pods) };
        let resolved = |target: &PortRef| match (declared.into_iter().flatten().find(|port| target.names(port)), target)
        {
            (Some(port), _) => Some(PortRef::Number(port.number)),
            (None, PortRef::Name(_)) if declared.is_some() => None,
            (None, _) => Some(target.clone()),
        };
        for (position, scraped) in monitor.ports.iter().enumerate() {
            let ports: Vec<PortRef> = match scraped {
                ScrapedPort::OfService(name) => details
                    .ports
                    .iter()
                    .filter(|port| port.name == name)
                    .filter_map(|port| resolved(&port.target))
                    .collect(),
                ScrapedPort::Any => details.ports.iter().filter_map(|port| resolved(&port.target)).collect(),
                ScrapedPort::Declared(target) => declared
                    .into_iter()
                    .flatten()
                    .filter(|port| target.names(port))
                    .map(|port| PortRef::Number(port.number))
                    .collect(),
                ScrapedPort::Unknown => Vec::new(),
            };
            all.extend(ports.into_iter().map(|port| (pods.involved(), (position, port))));
        }
    }
    all
}
