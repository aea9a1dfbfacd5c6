//! `port-not-served`: a Service sends clients to pods that don't have its port.
//!
//! A container may listen on a port that it does not declare, so a missing declaration proves nothing alone. It does
//! beside a sibling that declares the port, and for a named port, which Kubernetes looks up in the declarations.
//!
//! Reads: the Service's ports and `clusterIP`, and the ports of the selected templates and pods.

use std::collections::BTreeSet;

use super::{Check, Judges, OnArrival};
use crate::{
    decode::TargetPort,
    kinds::Purpose,
    model::ServiceDetails,
    rules::{
        Finding, Levels, Moment, Proof, Rule,
        selection::{Endpoint, Selected, Selection, advice},
    },
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "port-not-served",
        summary: "A Service sends clients to pods that don't have its port",
        levels: Levels::WarnOnly,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Traffic],
        judge,
        on_arrival: OnArrival::IfNewOr(|finding, arrived| finding.involves(arrived.endpoint_id())),
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let service = selection.subject.as_service()?;
    let endpoints = selection.endpoints();
    // A rival's pods are the business of `crosses-owners`.
    let is_a_rivals = |endpoint: &Endpoint<'_, '_>| endpoint.matches.iter().any(|it| it.relation.rival().is_some());
    let servers: Vec<_> =
        endpoints.iter().filter(|it| it.is_a_server() && it.ports.is_some() && !is_a_rivals(it)).collect();
    no_named_port_exists(selection, service, &endpoints).or_else(|| {
        if service.is_headless {
            lists_a_sibling(selection, service, &servers)
        } else {
            reaches_a_sibling(selection, service, &servers)
        }
    })
}

/// With a numeric target, every selected pod gets its share of the connections.
fn reaches_a_sibling<'a>(
    selection: &Selection<'a>,
    service: &ServiceDetails,
    servers: &[&Endpoint<'_, 'a>],
) -> Option<Finding> {
    service.ports.iter().filter(|target| !target.is_named()).find_map(|target| {
        let (serving, lacking): (Vec<_>, Vec<_>) = servers.iter().copied().partition(|server| server.declares(target));
        let finding = sibling_finding(selection, &serving, &lacking)?.saying(|names| {
            format!(
                "{} also sends port {target} to {names}, where it is not declared, so expect refused connections.",
                selection.title()
            )
        });
        // A narrower selector would cut a sibling off from another port that it does serve.
        let serves_another = lacking.iter().any(|server| service.ports.iter().any(|other| server.declares(other)));
        let narrowing = if serves_another {
            None
        } else {
            advice::narrowing(selection, &matches_of(&serving), &matches_of(&lacking))
        };
        let undeclared = format!("If those pods do listen on {target}, declare it as a containerPort.");
        Some(finding.advising([narrowing.unwrap_or_else(|| by_name(target, &serving, &lacking)), undeclared]))
    })
}

/// DNS lists every selected pod, whatever its ports. The members of a ring often declare different ones, so a server
/// stands out only if it has none at all, or none of the Service's numbers where another has one.
fn lists_a_sibling<'a>(
    selection: &Selection<'a>,
    service: &ServiceDetails,
    servers: &[&Endpoint<'_, 'a>],
) -> Option<Finding> {
    let has_a_target = |server: &Endpoint<'_, '_>| service.ports.iter().any(|target| server.declares(target));
    let is_by_number =
        !service.ports.iter().any(TargetPort::is_named) && servers.iter().any(|server| has_a_target(server));
    let stands_out = |server: &&Endpoint<'_, '_>| {
        server.ports.as_ref().is_some_and(Vec::is_empty) || (is_by_number && !has_a_target(server))
    };
    let (lacking, serving): (Vec<_>, Vec<_>) = servers.iter().copied().partition(stands_out);
    let fix = advice::narrowing(selection, &matches_of(&serving), &matches_of(&lacking));
    let finding = sibling_finding(selection, &serving, &lacking)?
        .saying(|names| {
            format!(
                "{} is headless and also lists {names}, without its ports, so clients get addresses that refuse them.",
                selection.title()
            )
        })
        .advising([fix.unwrap_or_else(|| {
            "Give the pods that serve a label that the others lack, and add it to spec.selector.".into()
        })])
        .advising([advice::share(selection)]);
    Some(finding)
}

fn sibling_finding<'a>(
    selection: &Selection<'a>,
    serving: &[&Endpoint<'_, 'a>],
    lacking: &[&Endpoint<'_, 'a>],
) -> Option<Finding> {
    // An upgrade that moves a port changes one workload before the other.
    let may_be_moving = selection.context.moment == Moment::Upgrade
        && lacking.iter().all(|server| server.ports.iter().flatten().next().is_some());
    if serving.is_empty() || lacking.is_empty() || may_be_moving {
        return None;
    }
    let proof = Proof::Index(vec![selection.witnesses(matches_of(serving)), selection.witnesses(matches_of(lacking))]);
    Some(selection.finding(&CHECK.rule, proof).involving(lacking.iter().map(|server| server.id.into())))
}

/// The advice to target a port by name, which sends traffic only to the pods that declare it.
fn by_name(target: &TargetPort, serving: &[&Endpoint<'_, '_>], lacking: &[&Endpoint<'_, '_>]) -> String {
    let declared = serving.iter().flat_map(|server| server.ports.iter().flatten()).filter(|port| target.is(port));
    let named = declared.filter(|port| !port.name.is_empty()).map(|port| (&port.name, target.by_name(&port.name)));
    let mut telling = named.filter(|(_, named)| {
        serving.iter().all(|server| server.declares(named)) && !lacking.iter().any(|server| server.declares(named))
    });
    match telling.next() {
        Some((name, _)) => {
            format!("Write `{}`, so that only the pods that declare it get traffic.", advice::line("targetPort", name))
        }
        None => {
            "Give that port a name that only the pods that serve it have, and use the name as the targetPort.".into()
        }
    }
}

/// One spare port does no harm, but with no port at all the Service is dead.
fn no_named_port_exists<'a>(
    selection: &Selection<'a>,
    service: &ServiceDetails,
    endpoints: &[Endpoint<'_, 'a>],
) -> Option<Finding> {
    let is_missing =
        |target: &TargetPort| target.is_named() && !endpoints.iter().any(|endpoint| endpoint.declares(target));
    let is_sure = selection.sees_all()
        && !selection.is_partial
        && !selection.has_more_own
        && endpoints.iter().all(|it| it.ports.is_some())
        && !selection.selected.iter().any(|it| selection.has_unread_ports(it));
    let servers: Vec<_> = endpoints.iter().filter(|endpoint| endpoint.is_a_server()).collect();
    if service.ports.is_empty()
        || servers.is_empty()
        || !service.ports.iter().all(is_missing)
        || !is_sure
        || may_be_served_later(selection)
    {
        return None;
    }
    let declared =
        endpoints.iter().flat_map(|endpoint| endpoint.ports.iter().flatten()).filter(|port| !port.name.is_empty());
    let declared = BTreeSet::from_iter(declared.map(|port| format!("{} ({})", port.name, port.number)));
    let fix = if declared.is_empty() {
        "Give the container's port that name.".into()
    } else {
        format!(
            "Give the container's port that name, or target the one that is meant; they have {}.",
            text::listing(declared)
        )
    };
    let (title, targets) = (selection.title(), text::listing(&service.ports));
    let finding = selection
        .finding(&CHECK.rule, Proof::Index(vec![selection.witnesses(&selection.selected)]))
        .involving(servers.iter().map(|server| server.id.into()))
        .saying(|names| format!("{title} refuses every connection: no port in the pods of {names} is named {targets}."))
        .advising([fix]);
    Some(finding)
}

/// Whether the pods that have the port may be yet to come. They are not, if the workload of the very same name is
/// there.
fn may_be_served_later(selection: &Selection<'_>) -> bool {
    let moment = selection.context.moment;
    let is_namesake = |selected: &Selected<'_>| selected.is_called(&selection.subject.name);
    if selection.selected.iter().any(is_namesake) {
        return !moment.has_settled(None);
    }
    !selection.selected.iter().all(|selected| moment.has_settled(selected.selectable.created_at()))
}

fn matches_of<'s, 'a>(endpoints: &[&Endpoint<'s, 'a>]) -> Vec<&'s Selected<'a>> {
    endpoints.iter().flat_map(|endpoint| endpoint.matches.iter().copied()).collect()
}
