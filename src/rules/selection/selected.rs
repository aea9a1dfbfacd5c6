//! One match of a selector, and how it is related to the selector's owner.

use super::{Chain, Place, Selection, SelectorOwner};
use crate::{
    kinds::Kind,
    labels::{Miss, Selector},
    model::{ObjectId, Pod, Release, Selectable, owner_label::OwnerLabel},
    rules::Involved,
};

/// Pods, a template or a Service, with their owners.
#[derive(Debug)]
pub struct Selected<'a> {
    pub selectable: Selectable<'a>,
    /// For live pods: the one that stands for them all, in messages and when their ports are read.
    pub first_pod: Option<Pod<&'a str>>,
    pub chain: Chain<'a>,
    pub relation: Relation<'a>,
    /// Its namespace, if that is not the selector's own.
    pub elsewhere: Option<&'a str>,
}

/// Whose some pods are, as seen from a selector's owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation<'a> {
    Own,
    /// They belong to another instance of the owner's kind or chart, which has this name.
    Rival(&'a str),
    /// They have nothing to do with the owner.
    Stray,
    /// The selector has no owner, or the chain is broken, or both have an owner in common.
    Undecided,
}

impl<'a> Relation<'a> {
    /// The rival's name, if they are a rival's.
    pub fn rival(self) -> Option<&'a str> {
        match self {
            Self::Rival(name) => Some(name),
            Self::Own | Self::Stray | Self::Undecided => None,
        }
    }
}

/// The order of matches in a selection, so that a message never depends on the order of events.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order<'a> {
    is_live: bool,
    name: &'a str,
    kind: Kind,
    elsewhere: Option<&'a str>,
}

impl<'a> Selected<'a> {
    pub(super) fn order(&self) -> Order<'a> {
        let (name, elsewhere) = (self.id().name, self.elsewhere);
        match self.selectable {
            Selectable::Template(workload, _) => Order { is_live: false, name, kind: workload.kind, elsewhere },
            Selectable::Pods(_) => Order { is_live: true, name, kind: Kind::Pod, elsewhere },
            Selectable::Service(service, _) => Order { is_live: true, name, kind: service.kind, elsewhere },
        }
    }

    /// The template's workload, the pod that stands for the rest, or the Service.
    pub fn id(&self) -> ObjectId<&'a str> {
        self.first_pod.map_or_else(|| self.selectable.id(), |pod| ObjectId::of(Kind::Pod, pod.name))
    }

    /// The terms of a selector that it fails. For a crowd, they are those of the pod that stands for the rest.
    pub fn misses(&self, selector: &Selector) -> Vec<Miss> {
        if let Selectable::Pods(group) = self.selectable
            && let Some(position) = group.position(self.id().name)
        {
            return selector.misses(&group.shape_at(position).labels);
        }
        selector.misses(self.selectable.labels())
    }

    /// What people know these pods by: their topmost workload, else their owner, else the first pod.
    pub fn source(&self) -> ObjectId<&'a str> {
        if let Selectable::Service(service, _) = self.selectable {
            return service.id();
        }
        let workloads = self.chain.owners.iter().take_while(|owner| owner.known_kind().is_some_and(Kind::is_workload));
        workloads.last().or(self.chain.owners.first()).copied().unwrap_or_else(|| self.id())
    }

    /// The source, as a finding names it.
    pub fn involved(&self) -> Involved {
        self.source().into()
    }
}

impl<'a> Selection<'a> {
    /// Works out whose these pods are.
    pub fn relate(&self, selectable: Selectable<'a>) -> Selected<'a> {
        self.relate_in(Place::own(self.context), selectable, &self.subject.selector)
    }

    /// `selector` is the one that found it, and so says which pods of a crowd are meant.
    pub(super) fn relate_in(&self, place: Place<'a>, selectable: Selectable<'a>, selector: &Selector) -> Selected<'a> {
        let chain = Chain::of(selectable, place.view);
        let relation = match &self.owner {
            SelectorOwner::Object(owner, _) if is_among(owner, selectable, selector) => Some(Relation::Own),
            SelectorOwner::Object(owner, label) => self.relation_to_object(owner, label, selectable, &chain),
            SelectorOwner::Release(release) => relation_to_release(release, &chain),
            SelectorOwner::Application(application) => relation_to_application(application, &chain),
            SelectorOwner::Nobody => Some(Relation::Undecided),
        };
        // The pods of a crowd need not be replicas, so the one that stands for them must be one that is selected.
        let first_pod = match selectable {
            Selectable::Pods(group) if group.is_a_crowd() => group.selected_by(selector).next().or(group.pods().next()),
            Selectable::Pods(group) => group.pods().next(),
            Selectable::Template(..) | Selectable::Service(..) => None,
        };
        Selected {
            selectable,
            first_pod,
            relation: relation.unwrap_or_else(|| self.relation_of_others(&chain)),
            chain,
            elsewhere: place.elsewhere,
        }
    }

    /// `None` if no instance of the owner's kind is above these pods.
    fn relation_to_object(
        &self,
        owner: &ObjectId,
        label: &OwnerLabel,
        selectable: Selectable<'a>,
        chain: &Chain<'a>,
    ) -> Option<Relation<'a>> {
        let labelled = selectable.labels().get(&label.key);
        if chain.has(owner.borrowed()) || labelled == Some(&label.value) {
            return Some(Relation::Own);
        }
        let instance = chain.owners.iter().find(|link| link.has_kind_of(owner));
        let rival = instance.map(|instance| instance.name).or(labelled)?;
        // Pods and workloads nest, so the owner may stand above the break. A custom resource ends a
        // chain anyway, so its label tells as much as the missing links would.
        let may_be_own = chain.is_broken && (owner.known_kind().is_some() || instance.is_some());
        let has_an_owner = chain.release.is_some_and(Release::is_helms)
            || chain.owners.last().is_some_and(|top| !top.has_kind_of(owner));
        let may_be_kin = self.kin.meets(chain) || (self.kin.is_broken && has_an_owner);
        if may_be_own || (may_be_kin && !self.context.config.selectors.strict) {
            return Some(Relation::Undecided);
        }
        Some(Relation::Rival(rival))
    }

    /// The relation of pods that are neither the owner's nor a rival's.
    fn relation_of_others(&self, chain: &Chain<'a>) -> Relation<'a> {
        let releases = self.subject.release.as_deref().zip(chain.release);
        let is_kin = releases.is_some_and(|(own, other)| own.is(other)) || self.kin.meets(chain);
        if chain.is_broken || is_kin { Relation::Undecided } else { Relation::Stray }
    }
}

/// Whether the owner is itself one of these pods.
fn is_among(owner: &ObjectId, selectable: Selectable<'_>, selector: &Selector) -> bool {
    let Selectable::Pods(group) = selectable else { return false };
    owner.has_kind("", "Pod")
        && group.position(&owner.name).is_some()
        && (!group.is_a_crowd() || group.selected_by(selector).any(|pod| pod.name == owner.name))
}

/// `None` if no release of the same chart is above these pods.
fn relation_to_release<'a>(own: &Release, chain: &Chain<'a>) -> Option<Relation<'a>> {
    let release = chain.release?;
    if release.is(own) {
        Some(Relation::Own)
    } else {
        release.is_rival_of(own).then_some(Relation::Rival(&release.name))
    }
}

/// `None` if these pods are plainly not the application's.
fn relation_to_application<'a>(own: &Release, chain: &Chain<'a>) -> Option<Relation<'a>> {
    match chain.release {
        Some(release) if release.is(own) => Some(Relation::Own),
        // The application may have installed that chart, or the custom resource at the top of the chain.
        Some(release) if release.is_helms() => Some(Relation::Undecided),
        None if chain.owners.last().is_some_and(ObjectId::is_custom) => Some(Relation::Undecided),
        Some(_) | None => None,
    }
}
