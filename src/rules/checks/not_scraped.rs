//! `not-scraped`: a monitor's selector is right, and still nothing comes of it.
//!
//! Reads: the monitor's ports and own labels, the ports of what it selects, and each Prometheus' selectors.

use std::collections::BTreeSet;

use compact_str::CompactString;

use super::{Check, Needs, OnSelectors, Reads};
use crate::{
    decode::{ScrapedPort, Target},
    kinds::{Effect, Kind},
    labels::{Miss, placeholders},
    model::{Involved, Pod, Selectable},
    rules::{
        Finding, Levels, Rule,
        fix::{Advice, Change, Label, Step},
    },
    selection::{Audience, Interest, Selected, Selection, Taker},
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "not-scraped",
        summary: "A monitor's targets have none of its ports, or no Prometheus selects it",
        levels: Levels::WarnOnly,
        page: include_str!("not_scraped.md"),
    },
    on_selectors: Some(OnSelectors { effects: &[Effect::Scraping], judge, advise }),
    on_workloads: None,
    reads: &[
        Reads::Field(OWN_LABELS),
        Reads::Field("spec.endpoints"),
        Reads::Field("spec.podMetricsEndpoints"),
        Reads::PortsOfMatches,
    ],
    needs: Needs::Kinds(&[]),
    supersedes: &[],
};

/// The ports for metrics of the sidecars that Istio and Linkerd add. No template shows them.
const SIDECAR_NAMES: [&str; 2] = ["http-envoy-prom", "linkerd-admin"];
const SIDECAR_NUMBERS: [u16; 3] = [15020, 15090, 4191];

const OWN_LABELS: &str = "metadata.labels";
/// How many Prometheuses are compared to find the one that a monitor comes closest to.
const MOST_COMPARED: usize = 20;

fn judge(selection: &Selection<'_>) -> Vec<Finding> {
    judge_its_ports(selection).into_iter().chain(judge_its_labels(selection)).collect()
}

fn judge_its_ports(selection: &Selection<'_>) -> Option<Finding> {
    let lacking = Lacking::find(selection).filter(|lacking| lacking.unread.is_empty())?;
    let ports = &selection.subject.as_monitor()?.ports;
    let wanted = text::listing(BTreeSet::from_iter(ports.iter().filter_map(shown)));
    let is_behind =
        selection.field.selects == Kind::Service && ports.iter().all(|port| matches!(port, ScrapedPort::Declared(_)));
    let place = if is_behind { "the containers behind " } else { "" };
    let named = lacking.targets.iter().filter(|it| selection.may_name(it));
    let finding = selection
        .finding_at(&CHECK.rule, selection.subject.kind.endpoints_path())
        .involving(named.map(Selected::involved))
        .saying(|names| format!("{} scrapes nothing: there is no port {wanted} on {place}{names}.", selection.title()));
    Some(finding)
}

fn judge_its_labels(selection: &Selection<'_>) -> Option<Finding> {
    let (takers, title) = (takers_that_leave_it_out(selection)?, selection.title());
    let finding = selection.finding_at(&CHECK.rule, OWN_LABELS);
    let opening = format!("{title} is selected by no Prometheus, so nothing is scraped");
    let Some(Taker { namespace, prometheus, interest }) = takers.first() else {
        return Some(finding.saying(|_| format!("{opening}.")));
    };
    let is_for_a_user = selection.context.audience == Audience::User;
    let elsewhere = Some(*namespace).filter(|it| *it != selection.context.namespace);
    let involved = is_for_a_user.then(|| Involved::from(prometheus.id()).within(elsewhere));
    Some(finding.involving(involved).saying(|name| match interest {
        Interest::Misses(misses) if is_for_a_user => {
            format!("{opening}: for {name}, it has {}.", text::listing(misses))
        }
        Interest::Misses(misses) => format!("{opening}: it has {}.", text::listing(misses)),
        Interest::Takes | Interest::LooksElsewhere if is_for_a_user => {
            format!("{opening}: none looks for a {} in its namespace.", selection.subject.kind)
        }
        Interest::Takes | Interest::LooksElsewhere => format!("{opening}."),
    }))
}

fn advise<'a>(selection: &Selection<'a>, finding: &Finding) -> Advice<'a> {
    if finding.path != OWN_LABELS.into() {
        return Lacking::find(selection).map(|lacking| lacking.advice(selection)).unwrap_or_default();
    }
    let asking = |advice: &str| Advice { without_a_fix: Some(advice.into()), ..Advice::default() };
    let takers = takers_that_leave_it_out(selection).unwrap_or_default();
    let Some(Taker { interest: Interest::Misses(misses), .. }) = takers.first() else {
        return asking("Ask whoever runs your Prometheus which monitors it selects.");
    };
    // Whose Prometheus should get the series is not Ringfence's to choose.
    let asks_for_others = |taker: &Taker<'_>| match &taker.interest {
        Interest::Misses(its) => its.len() == misses.len() && its.iter().zip(misses).any(|(a, b)| a.term != b.term),
        Interest::Takes | Interest::LooksElsewhere => false,
    };
    if takers.iter().any(asks_for_others) {
        return asking("Other labels would do too, so ask whoever runs your Prometheus which it selects.");
    }
    let label = |miss: &Miss| Some(Label::fixed(&miss.term.key, miss.term.only_value()?));
    let step = misses
        .iter()
        .map(label)
        .collect::<Option<_>>()
        .map(|labels| Step::on(selection.subject, OWN_LABELS, Change::OwnLabels(labels)));
    Advice { candidates: Vec::from_iter(step.map(Into::into)), ..Advice::default() }
}

pub(super) fn pods_to_read<'a>(selection: &Selection<'a>) -> Vec<Pod<&'a str>> {
    let unread = Lacking::find(selection).into_iter().flat_map(|lacking| lacking.unread);
    unread.filter(|pods| pods.elsewhere.is_none()).filter_map(|pods| pods.first_pod).collect()
}

fn shown(port: &ScrapedPort) -> Option<String> {
    match port {
        ScrapedPort::OfService(name) | ScrapedPort::Declared(Target::Name(name)) => Some(format!("named {name}")),
        ScrapedPort::Declared(Target::Number(number)) => Some(format!("declared as {number}")),
        ScrapedPort::Any | ScrapedPort::Unknown => None,
    }
}

/// If no Prometheus takes the monitor, and nothing else would: those that its reader may hear of, the nearest first.
fn takers_that_leave_it_out<'a>(selection: &Selection<'a>) -> Option<Vec<Taker<'a>>> {
    let distance = |taker: &Taker<'_>| match &taker.interest {
        Interest::Takes => 0,
        Interest::Misses(misses) => misses.len(),
        Interest::LooksElsewhere => usize::MAX,
    };
    let sees_them_all =
        [Kind::Prometheus, Kind::PrometheusAgent].iter().all(|kind| selection.context.view.is_known_everywhere(*kind));
    if !sees_them_all || selection.prometheuses().next().is_none() {
        return None;
    }
    if selection.prometheuses_that_select_it().next().is_some() || selection.has_another_scraper() {
        return None;
    }
    let mut takers = Vec::from_iter(selection.prometheuses().take(MOST_COMPARED));
    takers.sort_by_key(|taker| (distance(taker), taker.namespace));
    // With the labels of another tenant's own Prometheus, a tenant could have it scrape whatever they like.
    let is_shared =
        |taker: &Taker<'a>| matches!(taker.interest, Interest::Misses(_)) && selection.serves_several_namespaces(taker);
    takers.retain(|taker| selection.may_tell_of(taker.namespace) || is_shared(taker));
    Some(takers)
}

/// The targets of a monitor, of which none is known to have any of its ports.
struct Lacking<'a> {
    targets: Vec<Selected<'a>>,
    /// Running pods whose own ports may yet prove that wrong.
    unread: Vec<Selected<'a>>,
}

impl<'a> Lacking<'a> {
    fn find(selection: &Selection<'a>) -> Option<Self> {
        let ports =
            &selection.subject.as_monitor().filter(|it| !it.ports.is_empty() && !selection.selected.is_empty())?.ports;
        // In most cases the first match settles it.
        if may_have_one(selection, selection.selected.first()?, ports, &mut Vec::new()) {
            return None;
        }
        let ((targets, are_all), mut unread) = (selection.targets(), Vec::new());
        let is_served = targets.iter().any(|target| may_have_one(selection, target, ports, &mut unread));
        let is_sure = are_all && selection.sees_all() && !selection.is_amid_an_install();
        let may_be_told = targets.iter().any(|target| selection.may_name(target));
        (!is_served && is_sure && may_be_told).then(|| Self { targets: targets.into_owned(), unread })
    }

    /// Only its name shows that a port is for metrics, so no other is offered as a fix.
    fn advice(&self, selection: &Selection<'a>) -> Advice<'a> {
        let names =
            self.targets.iter().filter(|it| selection.may_name(it)).flat_map(|target| match target.selectable {
                Selectable::Service(_, service) => Vec::from_iter(service.ports.iter().map(|port| &port.name)),
                _ => selection.declared_ports(target).into_iter().flatten().map(|port| &port.name).collect(),
            });
        let names = BTreeSet::from_iter(names.filter(|name| !name.is_empty()));
        // A monitor that asks for `frr-metrics` does not mean any other port for metrics.
        let is_for_metrics = |name: &str| name.contains("metric") || name.contains("prom");
        let meant = match selection.subject.as_monitor().map(|monitor| &monitor.ports[..]) {
            Some([ScrapedPort::OfService(wanted) | ScrapedPort::Declared(Target::Name(wanted))]) => {
                let is_meant =
                    |name: &&&CompactString| **name == wanted || (is_for_metrics(name) && !is_for_metrics(wanted));
                Vec::from_iter(names.iter().filter(is_meant))
            }
            _ => Vec::new(),
        };
        let candidates = match meant[..] {
            [name] => {
                let path = format!("{}[0]", selection.subject.kind.endpoints_path());
                vec![Step::on(selection.subject, path, Change::ScrapedPort((*name).clone())).into()]
            }
            _ => Vec::new(),
        };
        let they_have = if names.is_empty() { String::new() } else { format!("; there is {}", text::listing(&names)) };
        let advice =
            format!("Give the port that has the metrics a name, and write that as the endpoint's `port`{they_have}.");
        Advice { candidates, without_a_fix: Some(advice), ..Advice::default() }
    }
}

/// Whether a target has one of these ports, or that is unknown. Running pods that were not read are put into `unread`.
fn may_have_one<'a>(
    selection: &Selection<'a>,
    target: &Selected<'a>,
    ports: &[ScrapedPort],
    unread: &mut Vec<Selected<'a>>,
) -> bool {
    ports.iter().any(|port| match (port, target.selectable) {
        // Whoever writes the endpoints of a Service that has no selector may name their ports otherwise.
        (ScrapedPort::OfService(name), Selectable::Service(service, details)) => {
            service.main.selector.is_missing()
                || details.ports.is_empty()
                || details.ports.iter().any(|port| port.name == name || placeholders::is_in(&port.name))
        }
        (ScrapedPort::Declared(wanted), _) if !is_a_sidecars(wanted) => {
            let pods = selection.pods_behind(target);
            pods.is_empty()
                || pods.into_iter().any(|pods| match selection.declared_ports(&pods) {
                    Some(declared) => {
                        declared.iter().any(|port| wanted.names(port)) || selection.has_unread_ports(&pods)
                    }
                    None if pods.is_live() => {
                        unread.push(pods);
                        false
                    }
                    None => true,
                })
        }
        _ => true,
    })
}

fn is_a_sidecars(port: &Target) -> bool {
    match port {
        Target::Name(name) => SIDECAR_NAMES.contains(&name.as_str()),
        Target::Number(number) => SIDECAR_NUMBERS.contains(number),
    }
}
