//! `port-not-served`: a Service sends clients to pods that don't have its port.
//!
//! A container may listen on a port that it does not declare, so a missing declaration proves nothing alone. It does
//! beside a sibling that declares the port, and for a named port, which Kubernetes looks up in the declarations.
//! A [`policy`] has the like fault if it opens a Service's port.

mod policy;

use std::collections::BTreeSet;

use super::{Check, OnSelectors, Reads};
use crate::{
    decode::{Port, PortRef, ServiceFields, TargetPort},
    kinds::Effect,
    model::Pod,
    rules::{
        Finding, Levels, Rule,
        fix::{Advice, Apart, Fix, Step, narrowing, sentence},
    },
    selection::{Endpoint, Match, MatchSet, Moment, Relation},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Traffic, Effect::Policy], judge, advise }),
    reads: &[Reads::Field("spec.ingress[].ports[]"), Reads::Field("spec.egress[].ports[]"), Reads::PortsOfMatches],
    ..Check::of(Rule {
        name: "port-not-served",
        summary: "A Service or a policy has a port that its pods don't",
        levels: Levels::WarnOnly,
        page: include_str!("port_not_served.md"),
    })
};

/// Which pods lack which port.
struct LackingPort<'e, 's, 'a> {
    harm: Harm<'a>,
    serving: Vec<&'e Endpoint<'s, 'a>>,
    lacking: Vec<&'e Endpoint<'s, 'a>>,
}

enum Harm<'a> {
    /// Every port of the Service targets a name that no pod has.
    NoPortAtAll,
    /// The port at this position has a numeric target, so every selected pod gets its share of the connections.
    SomeRefused(usize, &'a TargetPort),
    /// The Service is headless, so DNS lists every selected pod.
    SomeListed,
}

/// What to make of running pods that were not read, and may have more ports than their template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unread {
    AreUnknown,
    AreLikeTheirTemplate,
}

fn judge(selection: &MatchSet<'_>) -> Vec<Finding> {
    if selection.field.effect == Effect::Policy {
        policy::judge(selection)
    } else {
        Vec::from_iter(judge_service(selection))
    }
}

fn judge_service(selection: &MatchSet<'_>) -> Option<Finding> {
    let endpoints = selection.endpoints();
    let LackingPort { harm, serving, lacking } = fault(selection, &endpoints, Unread::AreUnknown)?;
    let sides = [&serving, &lacking].into_iter().filter(|side| !side.is_empty());
    let witnesses = sides.map(|side| selection.witnesses(matches_of(side))).collect();
    let (title, service) = (selection.title(), selection.subject.as_service()?);
    let finding = selection.finding(&CHECK.rule, witnesses).involving(lacking.iter().map(|server| server.id.into()));
    let finding = finding.and_more(selection.more_like(matches_of(&lacking), Match::endpoint_id));
    Some(finding.saying(|names| match harm {
        Harm::NoPortAtAll => no_port_at_all(&title, service, &lacking, names),
        Harm::SomeRefused(_, target) => {
            format!("{title} also sends port {target} to {names}, where it is not declared, so expect refused connections.")
        }
        Harm::SomeListed => {
            format!("{title} is headless and also lists {names}, without its ports, so clients get addresses that refuse them.")
        }
    }))
}

/// A headless Service still lists its pods, so a client that knows the number can connect.
fn no_port_at_all(title: &str, service: &ServiceFields, lacking: &[&Endpoint<'_, '_>], names: &str) -> String {
    let harm = if service.is_headless {
        "lists its pods with no port, so SRV look-ups and scrapers find none"
    } else {
        "refuses every connection"
    };
    match service.ports.iter().find_map(|target| Some((target, of_another_protocol(target, lacking)?))) {
        Some((target, Port { name, protocol, .. })) => {
            format!(
                "{title} {harm}: its port is {}, and the one named {name} in {names} is {protocol}.",
                target.protocol
            )
        }
        None => format!("{title} {harm}: no port in the pods of {names} is named {}.", text::listing(&service.ports)),
    }
}

pub(super) fn pods_to_read<'a>(selection: &MatchSet<'a>) -> Vec<Pod<&'a str>> {
    let Some(service) = selection.subject.as_service() else { return Vec::new() };
    let could_have_a_finding = selection.selected.len() > 1 || service.ports.iter().all(TargetPort::is_named);
    let is_unread = |selected: &&Match<'a>| selected.is_live() && selection.own_ports(selected).is_none();
    if service.ports.is_empty() || !could_have_a_finding || !selection.selected.iter().any(|it| is_unread(&it)) {
        return Vec::new();
    }
    // A template tells its pods' ports well enough until there is a finding, which an injected sidecar could undo.
    let endpoints = selection.endpoints();
    let suspects = fault(selection, &endpoints, Unread::AreLikeTheirTemplate).map(|fault| matches_of(&fault.lacking));
    let with_no_template = selection.selected.iter().filter(|it| it.maker().is_none() && it.relation.rival().is_none());
    suspects.into_iter().flatten().chain(with_no_template).filter(is_unread).filter_map(|it| it.first_pod).collect()
}

fn fault<'e, 's, 'a>(
    selection: &MatchSet<'a>,
    endpoints: &'e [Endpoint<'s, 'a>],
    unread: Unread,
) -> Option<LackingPort<'e, 's, 'a>> {
    let service = selection.subject.as_service()?;
    let is_sure = |endpoint: &Endpoint<'_, '_>| unread == Unread::AreLikeTheirTemplate || !endpoint.has_unread_pods;
    if has_no_port_at_all(selection, service, endpoints) {
        let lacking = Vec::from_iter(endpoints.iter().filter(|endpoint| endpoint.is_a_server()));
        let is_a_fault = !lacking.is_empty() && lacking.iter().all(|server| is_sure(server));
        return is_a_fault.then(|| LackingPort { harm: Harm::NoPortAtAll, serving: Vec::new(), lacking });
    }
    // A rival's pods are the business of `crosses-owners`.
    let is_a_rivals = |endpoint: &Endpoint<'_, '_>| endpoint.matches.iter().any(|it| it.relation.rival().is_some());
    let servers =
        Vec::from_iter(endpoints.iter().filter(|it| it.is_a_server() && it.ports.is_some() && !is_a_rivals(it)));
    let between_siblings = |harm, lacks: &dyn Fn(&Endpoint<'_, '_>) -> bool| {
        let (mut lacking, serving): (Vec<_>, Vec<_>) = servers.iter().copied().partition(|server| lacks(server));
        lacking.retain(|server| is_sure(server));
        // An upgrade that moves a port changes one workload before the other.
        let is_changing = || selection.context.moment == Moment::Upgrade || selection.is_mid_rename();
        let may_be_moving = !lacking.is_empty() && is_changing() && lacking.iter().all(|it| !it.has_no_ports());
        (!serving.is_empty() && !lacking.is_empty() && !may_be_moving).then_some(LackingPort { harm, serving, lacking })
    };
    if !service.is_headless {
        let mut numeric = service.ports.iter().enumerate().filter(|(_, target)| !target.is_named());
        return numeric.find_map(|(position, target)| {
            between_siblings(Harm::SomeRefused(position, target), &|server| !server.declares(target))
        });
    }
    // The members of a ring often declare different ports, so a server stands out only if it has none at all, or none
    // of the Service's numbers where another has one.
    let has_a_target = |server: &Endpoint<'_, '_>| service.ports.iter().any(|target| server.declares(target));
    let is_by_number = !service.ports.iter().any(TargetPort::is_named) && servers.iter().any(|it| has_a_target(it));
    between_siblings(Harm::SomeListed, &|server| server.has_no_ports() || (is_by_number && !has_a_target(server)))
}

/// One spare port does no harm, but with no port at all the Service is dead.
fn has_no_port_at_all(selection: &MatchSet<'_>, service: &ServiceFields, endpoints: &[Endpoint<'_, '_>]) -> bool {
    let is_missing = |target: &TargetPort| target.is_named() && !endpoints.iter().any(|it| it.declares(target));
    !service.ports.is_empty()
        && service.ports.iter().all(is_missing)
        && selection.sees_all()
        && !selection.is_partial
        && !selection.has_more_own
        && endpoints.iter().all(|endpoint| endpoint.ports.is_some())
        && !selection.selected.iter().any(|selected| selection.has_unread_ports(selected))
        && !may_be_served_later(selection)
}

fn of_another_protocol<'a>(target: &TargetPort, endpoints: &[&Endpoint<'_, 'a>]) -> Option<&'a Port> {
    declared_by(endpoints).find(|port| target.differs_in_protocol_from(port))
}

fn declared_by<'a>(endpoints: &[&Endpoint<'_, 'a>]) -> impl Iterator<Item = &'a Port> {
    endpoints.iter().flat_map(|endpoint| endpoint.ports.iter().flatten().copied())
}

fn advise<'a>(selection: &MatchSet<'a>, finding: &Finding) -> Advice<'a> {
    if selection.field.effect == Effect::Policy {
        return policy::advise(selection, finding);
    }
    let endpoints = selection.endpoints();
    let (Some(fault), Some(service)) =
        (fault(selection, &endpoints, Unread::AreUnknown), selection.subject.as_service())
    else {
        return Advice::default();
    };
    match fault.harm {
        Harm::NoPortAtAll => retargeting(selection, service, &fault.lacking),
        Harm::SomeListed => {
            Advice { other_ways: vec![sentence::share(selection.subject.kind)], ..leaving_out(selection, &fault) }
        }
        Harm::SomeRefused(position, target) => {
            let mut advice = leaving_out(selection, &fault);
            // A narrower selector would cut a sibling off from another port that it does serve.
            if fault.lacking.iter().any(|server| service.ports.iter().any(|other| server.declares(other))) {
                advice.candidates.clear();
            }
            if let Some(name) = telling_name(selection, target, &fault) {
                // A port's name tells the parts of one application apart. The next unrelated one may well have it too.
                let before_a_rollout = advice.candidates.iter().take_while(|fix| fix.steps.len() == 1).count();
                let rank = if are_siblings(&fault) { before_a_rollout } else { advice.candidates.len() };
                advice.candidates.insert(rank, Step::on_target_port(selection.subject, position, name).into());
            }
            advice
                .other_ways
                .push(format!("If those pods do listen on {target}, declare it as a containerPort.").into());
            advice
        }
    }
}

fn leaving_out<'a>(selection: &MatchSet<'a>, fault: &LackingPort<'_, '_, 'a>) -> Advice<'a> {
    let apart = if are_siblings(fault) { Apart::Part } else { Apart::Application };
    let mut advice =
        narrowing::keeping_only(selection, apart, &matches_of(&fault.serving), &matches_of(&fault.lacking));
    advice.caution = Some("See first that those pods don't listen there undeclared.");
    advice
        .to_drop
        .extend(selection.selected.iter().filter(|it| !it.is_a_server() || it.relation.rival().is_some()).cloned());
    advice
}

/// Whether all these workloads have the subject's owner, or names that begin with the same word.
fn are_siblings(fault: &LackingPort<'_, '_, '_>) -> bool {
    let all = || fault.serving.iter().chain(&fault.lacking);
    let first_words = BTreeSet::from_iter(all().map(|endpoint| endpoint.id.name.split('-').next()));
    first_words.len() == 1 || all().flat_map(|endpoint| &endpoint.matches).all(|it| it.relation == Relation::Own)
}

/// A name that every serving pod and template gives this port, and that the others don't have.
fn telling_name(selection: &MatchSet<'_>, target: &TargetPort, fault: &LackingPort<'_, '_, '_>) -> Option<PortRef> {
    let named = declared_by(&fault.serving).filter(|port| target.is(port) && !port.name.is_empty());
    let is_telling = |by_name: &TargetPort| {
        let has_it = |ports: &[Port]| ports.iter().any(|port| by_name.is(port) && target.is(port));
        matches_of(&fault.serving).iter().all(|selected| selection.own_ports(selected).is_none_or(has_it))
            && !fault.lacking.iter().any(|server| server.declares(by_name))
    };
    named.map(|port| target.aimed_at(PortRef::Name(port.name.clone()))).find(is_telling).map(|it| it.target)
}

/// Aims each port of the Service at the declared port that was plainly meant, if each has one.
fn retargeting<'a>(selection: &MatchSet<'a>, service: &ServiceFields, servers: &[&Endpoint<'_, 'a>]) -> Advice<'a> {
    let is_the_only = |port: &Port| service.ports.len() == 1 && declared_by(servers).all(|other| other == port);
    let meant = |target: &TargetPort| {
        let by_number = of_another_protocol(target, servers).map(|port| PortRef::Number(port.number));
        let mut fitting = declared_by(servers).filter(|port| port.protocol == target.protocol);
        let is_meant = |port: &&Port| (!port.name.is_empty() && port.name == target.name) || is_the_only(port);
        let as_target = |port: &Port| {
            if port.name.is_empty() { PortRef::Number(port.number) } else { PortRef::Name(port.name.clone()) }
        };
        by_number.or_else(|| fitting.find(is_meant).map(as_target))
    };
    let step = |(position, target)| Some(Step::on_target_port(selection.subject, position, meant(target)?));
    let steps: Option<Fix> = service.ports.iter().enumerate().map(step).collect();
    let named = declared_by(servers).filter(|port| !port.name.is_empty());
    let named = BTreeSet::from_iter(named.map(|port| format!("{} ({})", port.name, port.number)));
    let they_have = if named.is_empty() { String::new() } else { format!("; they have {}", text::listing(named)) };
    Advice {
        candidates: Vec::from_iter(steps),
        without_a_fix: Some(format!(
            "Declare a container's port of that name and protocol, or target the one that is meant{they_have}."
        )),
        ..Advice::default()
    }
}

/// Whether the pods that have the port may be yet to come. They are not, if the workload of the very same name is
/// there.
fn may_be_served_later(selection: &MatchSet<'_>) -> bool {
    let moment = selection.context.moment;
    let is_namesake = |selected: &Match<'_>| selected.is_called(&selection.subject.name);
    if selection.selected.iter().any(is_namesake) {
        return !moment.has_settled(None);
    }
    !selection.selected.iter().all(|selected| moment.has_settled(selected.target.created_at()))
}

fn matches_of<'s, 'a>(endpoints: &[&Endpoint<'s, 'a>]) -> Vec<&'s Match<'a>> {
    endpoints.iter().flat_map(|endpoint| endpoint.matches.iter().copied()).collect()
}
