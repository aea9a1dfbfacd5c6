//! A NetworkPolicy that opens a Service's port. It sees a connection only after that port has become the pod's.

use std::collections::BTreeSet;

use super::CHECK;
use crate::{
    decode::{Direction, OpenPort, Port, Target, TargetPort},
    labels::Selector,
    model::{Selectable, Selecting},
    rules::{
        Finding,
        fix::{Advice, Change, Fix, Step},
    },
    selection::{Place, Selected, Selection},
    text,
};

/// A rule for more templates and groups of pods than this is not about one Service.
const MOST_DESTINATIONS: usize = 64;

/// One of a policy's ports, and one Service that changes it on the way to its pods.
struct Mistaken<'a> {
    position: usize,
    open: &'a OpenPort,
    service: &'a Selecting,
    pods_port: u16,
}

pub(super) fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let all = mistaken(selection);
    let first = all.first().filter(|_| !selection.is_amid_an_install())?;
    let of_that_service = || all.iter().filter(|it| it.service == first.service);
    let summary = format!(
        "{} opens port {} of Service \"{}\", and not {} of its pods, so it lets none of those connections through.",
        selection.title(),
        text::listing(BTreeSet::from_iter(of_that_service().filter_map(|it| Some(it.open.port.as_ref()?.to_string())))),
        first.service.name,
        text::listing(BTreeSet::from_iter(of_that_service().map(|it| it.pods_port))),
    );
    Some(
        selection
            .finding_at(&CHECK.rule, first.open.field())
            .involving([first.service.id().into()])
            .saying(|_| summary),
    )
}

pub(super) fn advise<'a>(selection: &Selection<'a>) -> Advice<'a> {
    let ports = BTreeSet::from_iter(mistaken(selection).iter().map(|it| (it.position, it.pods_port)));
    let has_one_for_each = BTreeSet::from_iter(ports.iter().map(|(position, _)| position)).len() == ports.len();
    let step = |(position, number)| Step::on(selection.subject, Change::OpenPort(position, Target::Number(number)));
    Advice {
        candidates: Vec::from_iter(has_one_for_each.then(|| Fix::from_iter(ports.into_iter().map(step)))),
        without_a_fix: Some("Open the ports that the pods listen on.".into()),
        ..Advice::default()
    }
}

fn mistaken<'a>(selection: &Selection<'a>) -> Vec<Mistaken<'a>> {
    let policy = selection.subject.as_policy().filter(|_| selection.context.view.knows_all_pods());
    let ports =
        policy.into_iter().flat_map(|policy| &policy.ports).enumerate().take(selection.context.limits.selectors);
    let mut all =
        Vec::from_iter(ports.flat_map(|(position, open)| through_services(selection, position, open)).flatten());
    all.sort_by_key(|it| (it.position, &it.service.name, it.pods_port));
    all
}

/// Each Service that has this port for the pods that the rule leads to. `None` if the port may be right for one.
fn through_services<'a>(selection: &Selection<'a>, position: usize, open: &'a OpenPort) -> Option<Vec<Mistaken<'a>>> {
    let opened = open.port.as_ref().filter(|_| open.end.is_none())?;
    let is_the_services =
        |port: &TargetPort| *opened == Target::Number(port.number) || *opened == Target::Name(port.name.clone());
    let mut found = Vec::new();
    for template in destinations(selection, open, opened)? {
        let labels = Vec::from_iter(template.selectable.labels().iter());
        let around = selection
            .context
            .view
            .selecting_within(&labels)
            .filter(|it| template.selectable.is_selected_by(&it.selector));
        let around = Vec::from_iter(around.take(selection.context.limits.selectors));
        for service in &around {
            let ports =
                service.as_service().into_iter().flat_map(|it| &it.ports).filter(|port| port.protocol == open.protocol);
            for port in ports {
                if port.target == *opened {
                    return None;
                }
                let Some(pods_port) = pods_port(selection, &template, port).filter(|_| is_the_services(port)) else {
                    continue;
                };
                // Another policy over those pods may open it, but only this one counts for what goes out.
                let others = around
                    .iter()
                    .copied()
                    .filter(|other| open.rule.direction == Direction::Ingress && other.id() != selection.subject.id());
                let mut open_too =
                    others.chain([selection.subject]).filter_map(Selecting::as_policy).flat_map(|it| &it.ports);
                if open_too.any(|other| other.rule.direction == open.rule.direction && other.admits(&pods_port)) {
                    return None;
                }
                found.push(Mistaken { position, open, service, pods_port: pods_port.number });
            }
        }
    }
    Some(found)
}

/// The templates of the pods that the rule lets connections through to. `None` if one of them may have this port.
fn destinations<'a>(selection: &Selection<'a>, open: &OpenPort, opened: &Target) -> Option<Vec<Selected<'a>>> {
    let selectors: Vec<&Selector> = if open.rule.direction == Direction::Ingress {
        vec![selection.selector]
    } else {
        // Another namespace's ports are none of this one's business.
        let peers = selection.peers().iter().filter(|peer| peer.rule == open.rule);
        peers.map(|peer| peer.namespaces.is_none().then_some(&peer.pods)).collect::<Option<_>>()?
    };
    let all = selectors.into_iter().flat_map(|selector| selection.selected_in(Place::own(selection.context), selector));
    let mut templates = Vec::new();
    for (count, pods) in all.enumerate() {
        // The server has no ports for live pods, so every front end goes by their templates.
        let may_have_it = match pods.selectable {
            Selectable::Template(_, template) => {
                template.ports.as_ref().is_none_or(|ports| ports.iter().any(|port| opened.names(port)))
            }
            _ => pods.selectable.maker().is_none() && pods.is_a_server(),
        };
        if may_have_it || count == MOST_DESTINATIONS {
            return None;
        }
        templates.extend((!pods.is_live()).then_some(pods));
    }
    Some(templates)
}

/// The port of these pods that a Service's port leads to.
fn pods_port<'a>(selection: &Selection<'a>, template: &Selected<'a>, port: &TargetPort) -> Option<Port> {
    let declared = selection.own_ports(template).into_iter().flatten().find(|it| port.is(it)).cloned();
    match port.target {
        Target::Number(number) => declared.or(Some(Port { name: "".into(), number, protocol: port.protocol })),
        Target::Name(_) => declared,
    }
}
