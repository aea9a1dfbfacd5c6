//! Objects that point at others with a selector: Services, budgets, policies, monitors and autoscalers.

use std::sync::Arc;

use compact_str::CompactString;

use super::{Ignore, ObjectId, Reference, Release};
use crate::{
    decode::{
        Allowance, Autoscaler, Edit, Monitor, Namespaces, Object, Particulars, PatchTarget, Policy, Port, Prometheus,
        Scaling, TargetPort, Timestamp,
    },
    kinds::{Kind, Purpose},
    labels::{LabelSet, Selector, keys, placeholders},
};

/// An object that selects, reduced to its selector and whose it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selecting {
    pub kind: Kind,
    pub name: CompactString,
    /// Missing for an autoscaler and a Prometheus. A policy's details hold those of its peers.
    pub selector: Selector,
    /// Its labels are written in the selector itself, and not under `matchLabels`.
    pub is_plain: bool,
    /// Its selector is empty only because its labels are written where the API server drops them.
    pub has_lost_its_terms: bool,
    pub details: Details,
    /// Its controller, or else its only owner. The index keeps one copy for all of that owner's objects.
    pub owner: Option<Arc<Reference>>,
    /// It has several owners and no controller.
    pub is_co_owned: bool,
    pub release: Option<Box<Release>>,
    /// The reason in its `ringfence/shared` annotation.
    pub shared: Option<Box<CompactString>>,
    pub ignore: Option<Box<Ignore>>,
    /// It is annotated `ringfence/inject: "false"`, and so is never repaired.
    pub opts_out: bool,
    /// It has the label that Velero puts on what it restores.
    pub has_restore_label: bool,
    pub is_terminating: bool,
}

/// What an object does with the things that it selects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Details {
    Service(ServiceDetails),
    Budget(Allowance),
    Policy(Policy),
    Monitor(Monitor),
    Autoscaler(Box<Autoscaler>),
    Prometheus(Box<Prometheus>),
}

/// What the rules read of a Service, besides its selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceDetails {
    /// Its own labels, which a ServiceMonitor selects it by.
    pub labels: LabelSet,
    pub ports: Box<[TargetPort]>,
    /// It has no cluster IP, so DNS gives clients the address of every selected pod.
    pub is_headless: bool,
    pub created_at: Option<Timestamp>,
}

impl Selecting {
    /// An object of a kind that selects, as it is once the edits are made.
    pub fn reduce(kind: Kind, object: &Object<'_>, edits: &[Edit]) -> Self {
        let purpose = kind.purpose().unwrap_or(Purpose::Traffic);
        let shared = object.annotations().get(keys::SHARED).map(str::trim);
        let details = Details::of(purpose, object);
        let selector = match &details {
            Details::Policy(Policy { translated: Some(selector), .. }) => Selector::clone(selector),
            _ => selector_of(kind, purpose, object, edits),
        };
        let written = object.spec.as_ref().and_then(|spec| spec.pod_selector.as_ref()).or(object.selector());
        Self {
            kind,
            name: object.display_name().into(),
            has_lost_its_terms: selector == Selector::default() && written.is_some_and(|it| it.has_plain_labels),
            selector,
            is_plain: kind.has_plain_selector()
                || (kind.is_configured() && object.selector().is_some_and(|it| !it.nested)),
            details,
            owner: object.owner().map(|owner| Arc::new(owner.into())),
            is_co_owned: object.is_co_owned(),
            release: Release::of(kind, object).map(Box::new),
            // Whoever writes "false" does not mean it as a reason.
            shared: shared
                .filter(|reason| !reason.is_empty() && !reason.eq_ignore_ascii_case("false"))
                .map(|it| Box::new(it.into())),
            ignore: Ignore::of(object),
            opts_out: object.annotations().flag(keys::INJECT) == Some(false),
            has_restore_label: object.has_restore_label(),
            is_terminating: object.is_terminating(),
        }
    }

    pub fn id(&self) -> ObjectId<&str> {
        ObjectId::of(self.kind, &self.name)
    }

    /// The path of the map that has the labels which it selects by.
    pub fn labels_field(&self) -> String {
        [self.kind.selector_path().unwrap_or_default(), if self.is_plain { "" } else { ".matchLabels" }].concat()
    }

    pub fn purpose(&self) -> Purpose {
        self.kind.purpose().unwrap_or(Purpose::Traffic)
    }

    pub fn as_service(&self) -> Option<&ServiceDetails> {
        if let Details::Service(service) = &self.details { Some(service) } else { None }
    }

    pub fn as_policy(&self) -> Option<&Policy> {
        if let Details::Policy(policy) = &self.details { Some(policy) } else { None }
    }

    pub fn as_monitor(&self) -> Option<&Monitor> {
        if let Details::Monitor(monitor) = &self.details { Some(monitor) } else { None }
    }

    pub fn as_autoscaler(&self) -> Option<&Autoscaler> {
        if let Details::Autoscaler(autoscaler) = &self.details { Some(autoscaler) } else { None }
    }

    /// The object that it scales, if it is an autoscaler that names one.
    pub fn target(&self) -> Option<ObjectId<&str>> {
        let [group, kind, name] = self.as_autoscaler()?.target.each_ref().map(CompactString::as_str);
        (!name.is_empty()).then_some(ObjectId { group, kind, name })
    }

    pub fn scales_horizontally(&self) -> bool {
        self.as_autoscaler().is_some_and(|it| matches!(it.scaling, Scaling::Horizontal { .. }))
    }

    /// Those that its own selector looks in.
    pub fn namespaces(&self) -> &Namespaces {
        match &self.details {
            Details::Monitor(monitor) => &monitor.namespaces,
            Details::Policy(policy) if policy.is_mesh_wide => &Namespaces::All,
            _ => &Namespaces::Own,
        }
    }

    /// Whether a change in another namespace can alter its findings.
    pub fn depends_on_other_namespaces(&self) -> bool {
        self.as_monitor().is_some() || self.as_policy().is_some_and(|it| it.is_mesh_wide || !it.peers.is_empty())
    }

    /// Whether a part of what it selects by has yet to be filled in.
    pub fn has_placeholders(&self) -> bool {
        placeholders::are_in(&self.selector)
            || matches!(self.namespaces(), Namespaces::Named(names) if names.iter().any(|it| placeholders::is_in(it)))
            || self.as_autoscaler().is_some_and(|it| it.target.iter().any(|part| placeholders::is_in(part)))
    }

    pub fn owner_id(&self) -> Option<&ObjectId> {
        self.owner.as_ref().map(|owner| &owner.id)
    }

    /// Empty if it has no owner.
    pub fn owner_uid(&self) -> &str {
        self.owner.as_ref().map_or("", |owner| &owner.uid)
    }
}

impl Details {
    /// Whether both do the same with what they select. A Service's own labels play no part in that.
    pub fn selects_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Service(one), Self::Service(other)) => {
                one.ports == other.ports && one.is_headless == other.is_headless
            }
            _ => self == other,
        }
    }

    fn of(purpose: Purpose, object: &Object<'_>) -> Self {
        let spec = object.spec.as_ref();
        match (object.particulars.as_deref(), purpose) {
            (Some(Particulars::Policy(policy)), _) => Self::Policy(policy.clone()),
            (Some(Particulars::Monitor(monitor)), _) => Self::Monitor(monitor.clone()),
            (Some(Particulars::Autoscaler(autoscaler)), _) => Self::Autoscaler(autoscaler.clone().into()),
            (Some(Particulars::Prometheus(prometheus)), _) => Self::Prometheus(prometheus.clone().into()),
            (None, Purpose::Traffic) => Self::Service(ServiceDetails {
                labels: object.labels().iter().collect(),
                ports: spec.map(TargetPort::all).unwrap_or_default(),
                is_headless: spec.is_some_and(|spec| &*spec.cluster_ip == "None"),
                created_at: object.created_at(),
            }),
            (None, Purpose::Budget) => Self::Budget(Allowance::of(object)),
            // Only a NetworkPolicy whose rules can't be read comes this far.
            (None, _) => Self::Policy(Policy::default()),
        }
    }
}

impl ServiceDetails {
    /// Whether clients are sent to a selected pod that declares these ports. A named port leaves out those that lack
    /// it.
    pub fn sends_clients_to(&self, ports: &[&Port]) -> bool {
        let is_reached = |target: &TargetPort| !target.is_named() || ports.iter().any(|port| target.is(port));
        self.is_headless || self.ports.is_empty() || self.ports.iter().any(is_reached)
    }
}

/// Each kind has its own meaning for a selector that is missing or empty.
fn selector_of(kind: Kind, purpose: Purpose, object: &Object<'_>, edits: &[Edit]) -> Selector {
    let spec = object.spec.as_ref();
    match (purpose, object.selector()) {
        (_, written) if kind.is_configured() => written.map(|written| written.reduce()).unwrap_or_default(),
        (Purpose::Policy, written) => {
            let written =
                if kind.is_read_by_path() { written } else { spec.and_then(|spec| spec.pod_selector.as_ref()) };
            written.map(|written| written.reduce_nested()).unwrap_or_default()
        }
        (_, None) if matches!(kind, Kind::VMPodScrape | Kind::VMServiceScrape) => Selector::default(),
        (_, None) | (Purpose::Scale | Purpose::Collect, _) => Selector::missing(),
        (Purpose::Traffic, Some(written)) => {
            let labels = PatchTarget::selector().after(&written.labels, edits);
            let is_external = spec.is_some_and(|spec| &*spec.r#type == "ExternalName");
            if labels.is_empty() || is_external { Selector::missing() } else { labels.into() }
        }
        (Purpose::Budget | Purpose::ScrapePods | Purpose::ScrapeServices, Some(written)) => {
            let selector = written.reduce_nested();
            // Charts still render this version when they see no cluster. In it, an empty selector matches nothing.
            let is_old_budget = &*object.api_version == "policy/v1beta1";
            if is_old_budget && selector.has_no_terms() { Selector::missing() } else { selector }
        }
    }
}
