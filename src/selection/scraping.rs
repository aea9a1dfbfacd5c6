//! Both ends of a monitor: the Prometheuses that take it up, and the pods behind what it selects.

use std::borrow::Cow;

use super::{Place, Selected, Selection};
use crate::{
    decode::Port,
    kinds::Kind,
    labels::{LabelSet, Miss, placeholders},
    model::{Details, Foreign, Selectable, Selecting},
};

/// The labels by which the pods of other scrapers are known on a cluster, where their own kinds are not read.
const OTHER_SCRAPERS_PODS: [(&str, &str); 4] = [
    ("app.kubernetes.io/name", "vmagent"),
    ("app.kubernetes.io/component", "opentelemetry-targetallocator"),
    ("app.kubernetes.io/name", "grafana-agent-operator"),
    ("app.kubernetes.io/name", "alloy-metrics"),
];

/// A Prometheus, as seen from one monitor.
pub struct Taker<'a> {
    pub namespace: &'a str,
    pub prometheus: &'a Selecting,
    pub interest: Interest,
}

/// Whether a Prometheus takes a monitor up.
pub enum Interest {
    /// It does, or nothing shows that it does not.
    Takes,
    /// It would, but the monitor's labels fail these terms.
    Misses(Vec<Miss>),
    /// It does not look for monitors of that kind in that namespace.
    LooksElsewhere,
}

impl Selecting {
    /// What this Prometheus, whose namespace is `home`, makes of a monitor. `None` if it takes no monitors at all.
    fn interest_in(&self, home: &str, monitor: &Selection<'_>) -> Option<Interest> {
        let Details::Prometheus(prometheus) = &self.details else { return None };
        let (context, labels) = (monitor.context, &monitor.subject.as_monitor()?.labels);
        let Some(choice) = prometheus.choice_of(monitor.subject.kind) else {
            return prometheus.takes_monitors().then_some(Interest::LooksElsewhere);
        };
        let is_vague = |name: &str| {
            placeholders::is_in(name) || Place::named(name, context).is_some_and(|it| it.view.is_assumed())
        };
        let may_look_here = match &choice.namespaces {
            Some(namespaces) => Place::own(context).is_matched_by(namespaces, context) != Some(false),
            None => home == context.namespace || is_vague(home) || is_vague(context.namespace),
        };
        Some(if !may_look_here {
            Interest::LooksElsewhere
        } else if placeholders::are_in(&choice.selector) || placeholders::may_match(&choice.selector, labels) {
            Interest::Takes
        } else {
            Interest::Misses(choice.selector.misses(labels))
        })
    }
}

impl<'a> Selection<'a> {
    /// Every Prometheus that takes monitors, in order. There are none for a kind of monitor that no Prometheus reads.
    pub fn takers(&self) -> Vec<Taker<'a>> {
        if !matches!(self.subject.kind, Kind::ServiceMonitor | Kind::PodMonitor) {
            return Vec::new();
        }
        let mut takers = Vec::from_iter(self.context.view.prometheuses().filter_map(|(namespace, prometheus)| {
            Some(Taker { namespace, prometheus, interest: prometheus.interest_in(namespace, self)? })
        }));
        takers.sort_by_key(|taker| (taker.namespace, taker.prometheus.id()));
        takers
    }

    /// Whether a Prometheus takes monitors in more than one namespace already, as a platform's does.
    pub fn serves_several_namespaces(&self, taker: &Taker<'_>) -> bool {
        let Details::Prometheus(prometheus) = &taker.prometheus.details else { return false };
        let takes_one_in = |place: &Place<'_>| {
            place.view.monitors().any(|monitor| {
                let Some((choice, monitor)) = prometheus.choice_of(monitor.kind).zip(monitor.as_monitor()) else {
                    return false;
                };
                let looks_there = match &choice.namespaces {
                    Some(namespaces) => place.is_matched_by(namespaces, self.context) == Some(true),
                    None => place.name(self.context) == taker.namespace,
                };
                looks_there && choice.selector.select(&monitor.labels).is_some()
            })
        };
        Place::all(self.context).filter(takes_one_in).nth(1).is_some()
    }

    /// Whether something other than a Prometheus may act on this monitor.
    pub fn has_another_scraper(&self) -> bool {
        let (view, name) = (self.context.view, &self.subject.name);
        let signs = OTHER_SCRAPERS_PODS.map(|label| LabelSet::from_iter([label]).into());
        [Kind::VMServiceScrape, Kind::VMPodScrape].iter().any(|kind| view.selecting(*kind, name).is_some())
            || Place::all(self.context).any(|place| {
                place.view.foreign().any(|it| Foreign::is_a_scraper(&it.id))
                    || signs.iter().any(|sign| place.view.selected_by(sign).next().is_some())
            })
    }

    /// What a monitor selects, and whether that is all of it. A review looks at only a few of a whole cluster's.
    pub fn targets(&self) -> (Cow<'_, [Selected<'a>]>, bool) {
        if self.has_every_match() {
            return (Cow::Borrowed(&self.selected), !self.is_partial && !self.has_more_own);
        }
        let mut targets = Vec::from_iter(self.selected_by(self.selector).take(self.context.limits.selectors));
        targets.sort_by_key(Selected::order);
        let are_all = targets.len() < self.context.limits.selectors;
        (targets.into(), are_all)
    }

    /// The pods and templates that a selected Service reaches. Anything else stands for itself.
    pub fn pods_behind(&self, target: &Selected<'a>) -> Vec<Selected<'a>> {
        let Selectable::Service(service, _) = target.selectable else { return vec![target.clone()] };
        let place = Place::named(target.elsewhere.unwrap_or(self.context.namespace), self.context);
        let mut pods = Vec::from_iter(place.into_iter().flat_map(|place| self.selected_in(place, &service.selector)));
        pods.sort_by_key(Selected::order);
        pods
    }

    /// The ports that these pods declare. Pods are read only in the subject's own namespace.
    pub fn declared_ports(&self, pods: &Selected<'a>) -> Option<&'a [Port]> {
        match pods.selectable {
            Selectable::Pods(group) if pods.elsewhere.is_some() => group.shape.ports.as_deref(),
            _ => self.own_ports(pods),
        }
    }
}
