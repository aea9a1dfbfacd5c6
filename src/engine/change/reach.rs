//! Which workloads one selector has an effect on, at one moment.

use std::{
    collections::{BTreeMap, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use serde::Serialize;

use crate::{
    decode::Direction,
    kinds::{Kind, Purpose},
    labels::Selector,
    model::{Involved, Selectable, Template, Workload},
    selection::{Interest, Place, Selected, Selection},
};

/// What a selector gives to what it selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Traffic,
    Budget,
    Policy,
    IngressPeers,
    EgressPeers,
    DeniedIngressPeers,
    DeniedEgressPeers,
    Scraping,
    /// The other way round: it is the Prometheuses that take the monitor up.
    Prometheus,
    Autoscaling,
}

impl Effect {
    /// That of an object's own selector.
    pub(super) fn of(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Traffic => Self::Traffic,
            Purpose::Budget => Self::Budget,
            Purpose::Policy => Self::Policy,
            Purpose::ScrapePods | Purpose::ScrapeServices | Purpose::Collect => Self::Scraping,
            Purpose::Scale => Self::Autoscaling,
        }
    }

    pub(super) fn of_peers(direction: Direction) -> Self {
        match direction {
            Direction::Ingress => Self::IngressPeers,
            Direction::Egress => Self::EgressPeers,
            Direction::IngressDeny => Self::DeniedIngressPeers,
            Direction::EgressDeny => Self::DeniedEgressPeers,
            Direction::EndpointSelector => Self::Policy,
        }
    }
}

/// How much of one workload is selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// `None` for a Service, a Prometheus, and pods whose number is unknown.
    pub ready_pods: Option<usize>,
    /// A digest of the selected pods' names, which is 0 if only a template is selected.
    pub(super) pods: u64,
    /// How many pods its template would make that are selected.
    pub(super) wanted: Option<usize>,
}

/// What a selector has an effect on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum End {
    #[strum(transparent)]
    One(Involved),
    /// The peers of a policy that leaves a direction open.
    #[strum(to_string = "everyone")]
    Everyone,
}

pub type Reach = BTreeMap<Effect, BTreeMap<End, Share>>;

/// Whether the pod of this namespace and name is Ready.
pub type IsReady<'a> = &'a (dyn Fn(&str, &str) -> bool + Sync);

pub fn of(selection: &Selection<'_>, is_ready: IsReady<'_>) -> Reach {
    let own = Effect::of(selection.subject.purpose());
    let mut reach = Reach::new();
    let mut add = |effect, selected: &Selected<'_>, selector: &Selector| {
        if let Some(share) = share(selection, selected, selector, is_ready) {
            reach.entry(effect).or_default().entry(End::One(selected.involved())).or_default().add(share);
        }
    };
    for selected in selection.selected.iter().filter(|it| selection.sends_clients_to(it)) {
        add(own, selected, selection.selector);
    }
    let mut seen = HashSet::new();
    for peer in selection.peers() {
        let effect = Effect::of_peers(peer.rule.direction);
        let places = selection.places_of(peer).filter(|(_, is_sure)| *is_sure);
        for selected in places.flat_map(|(place, _)| selection.selected_in(place, &peer.pods)) {
            if seen.insert((effect as u8, selected.elsewhere, selected.id(), selected.selectable.template_position())) {
                add(effect, &selected, &peer.pods);
            }
        }
    }
    for taker in selection.takers().into_iter().filter(|it| matches!(it.interest, Interest::Takes)) {
        let elsewhere = Some(taker.namespace).filter(|it| *it != selection.context.namespace);
        reach
            .entry(Effect::Prometheus)
            .or_default()
            .insert(End::One(Involved::from(taker.prometheus.id()).within(elsewhere)), Share::default());
    }
    let is_open = selection.subject.as_policy().map_or([false; 2], |policy| policy.is_open);
    for (effect, _) in [Effect::IngressPeers, Effect::EgressPeers].into_iter().zip(is_open).filter(|(_, it)| *it) {
        reach.entry(effect).or_default().insert(End::Everyone, Share::default());
    }
    reach.values_mut().for_each(|shares| shares.retain(|_, share| share.pods != 0 || share.wanted != Some(0)));
    reach
}

/// `None` if the match stands for no pod that runs.
fn share(
    selection: &Selection<'_>,
    selected: &Selected<'_>,
    selector: &Selector,
    is_ready: IsReady<'_>,
) -> Option<Share> {
    let namespace = selected.elsewhere.unwrap_or(selection.context.namespace);
    match selected.selectable {
        Selectable::Service(..) => Some(Share::default()),
        Selectable::Pods(group) if group.shape.is_test => None,
        Selectable::Pods(group) => {
            let digest = |name: &str| BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
            let pods = group.selected_by(selector).fold(0, |sum: u64, pod| sum.wrapping_add(digest(pod.name)));
            let ready = group.selected_by(selector).filter(|pod| is_ready(namespace, pod.name)).count();
            Some(Share { ready_pods: Some(ready), pods, wanted: None })
        }
        Selectable::Template(workload, template) => {
            let view = Place::named(namespace, selection.context)?.view;
            // A server that has pods is reached through those, and they may be behind their template.
            let is_ahead = workload.kind.is_long_running() && view.pods_of(workload).next().is_some();
            let has_a_selected_pod =
                || view.pods_of(workload).any(|group| Selectable::Pods(group).is_selected_by(selector));
            (!is_ahead || has_a_selected_pod())
                .then(|| Share { wanted: wanted(workload, template, selector), ..Share::default() })
        }
    }
}

fn wanted(workload: &Workload, template: &Template, selector: &Selector) -> Option<usize> {
    const MOST_COUNTED: usize = 10_000;
    if workload.kind != Kind::StatefulSet {
        return workload
            .replicas
            .map(|replicas| replicas as usize)
            .filter(|count| *count == 0 || workload.templates.len() == 1);
    }
    let numbers = selector.select(&template.labels)?.pod;
    Some(template.numbers().take(MOST_COUNTED).filter(|number| numbers.has(*number)).count())
}

impl Share {
    fn add(&mut self, other: Self) {
        self.ready_pods = other.ready_pods.map(|ready| ready + self.ready_pods.unwrap_or(0)).or(self.ready_pods);
        self.pods = self.pods.wrapping_add(other.pods);
        self.wanted = self.wanted.or(other.wanted);
    }
}
