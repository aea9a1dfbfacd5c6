//! A Service, with what it selects and whose each of those is. Worked out once for all the rules.

use std::{collections::BTreeSet, fmt};

use super::{Tie, chain::Chain};
use crate::{
    config::SelectorPolicy,
    model::{Kind, MAX_EXAMINED, Map, Member, Owner, Release, Service, owner_label::OwnerLabel, text},
    rules::Context,
};

/// Keeps a long selector from crowding the rest out of a warning.
const SELECTOR_SHOWN: usize = 200;

pub struct Case<'a> {
    pub service: &'a Service,
    pub party: Party<'a>,
    pub policy: SelectorPolicy,
    pub tie: Option<Tie>,
    /// In a stable order: templates before pods, and then by name.
    pub selected: Vec<Selected<'a>>,
    /// It selects more than was examined.
    pub is_partial: bool,
    pub context: Context<'a>,
    /// The owner and its own owners, whose other pods are no strangers.
    kin: Chain<'a>,
}

/// Whose Service it is.
#[derive(Debug)]
pub enum Party<'a> {
    Owner(&'a Owner, OwnerLabel),
    Release(&'a Release),
    Nobody,
}

/// Why no rule applies.
#[derive(Debug, PartialEq, Eq)]
pub enum Exemption {
    NoSelector,
    CoOwned,
    Shared(Box<str>),
    Allowed,
}

#[derive(Debug)]
pub struct Selected<'a> {
    pub member: Member<'a>,
    pub chain: Chain<'a>,
    pub relation: Relation<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation<'a> {
    Own,
    /// Another instance of the owner's kind or chart, by name.
    Rival(&'a str),
    Stray,
    /// The Service has no owner, or the chain is broken, or both have an owner in common.
    Undecided,
}

impl<'a> Case<'a> {
    /// The case to judge, or why there is none.
    pub fn open(service: &'a Service, context: Context<'a>) -> Result<Self, Exemption> {
        match service {
            _ if service.selector.is_empty() => Err(Exemption::NoSelector),
            Service { shared: Some(reason), .. } => Err(Exemption::Shared(reason.clone())),
            Service { co_owned: true, .. } => Err(Exemption::CoOwned),
            _ => Some(Self::examine(service, context, MAX_EXAMINED))
                .filter(|case| case.policy != SelectorPolicy::Allow)
                .ok_or(Exemption::Allowed),
        }
    }

    /// All that a Service selects, however much that is, and whether it is exempt or not.
    pub fn whole(service: &'a Service, context: Context<'a>) -> Self {
        Self::examine(service, context, usize::MAX)
    }

    fn examine(service: &'a Service, context: Context<'a>, limit: usize) -> Self {
        let policy = context.config.treatment(service.owner.as_ref(), Map::EMPTY).selector;
        let party = Party::of(service);
        let tie = Tie::find(service, &party, context);
        let kin = service.owner.as_ref().map(|owner| Chain::above(owner, context.view)).unwrap_or_default();
        let mut case = Self { service, party, policy, tie, selected: Vec::new(), is_partial: false, context, kin };
        if !service.selector.is_empty() {
            let members =
                context.view.members_with(&service.selector).filter(|it| it.is_selected_by(&service.selector));
            let (mut own, mut others) = (Vec::new(), Vec::new());
            // Counted apart, so that a crowd of the owner's own pods can't hide a rival's.
            for member in members {
                let kept = if case.party.plainly_owns(member) { &mut own } else { &mut others };
                case.is_partial |= kept.len() == limit;
                kept.extend((kept.len() < limit).then_some(member));
                if case.is_partial && others.len() == limit {
                    break;
                }
            }
            case.selected = case.classify([own, others].concat());
        }
        case
    }

    pub fn classify(&self, mut members: Vec<Member<'a>>) -> Vec<Selected<'a>> {
        members.sort_by_key(|member| match *member {
            Member::Template(workload, _) => (false, workload.name.as_str(), workload.kind),
            Member::Pods(group) => (true, group.pods.first().map_or("", |pod| &pod.name), Kind::Pod),
        });
        let classified = members.into_iter().map(|member| {
            let chain = Chain::of(member, self.context.view);
            Selected { member, relation: self.relation(member, &chain), chain }
        });
        classified.collect()
    }

    pub fn with_relation(&self, relation: Relation<'a>) -> impl Iterator<Item = &Selected<'a>> {
        self.selected.iter().filter(move |selected| selected.relation == relation)
    }

    pub fn rivals(&self) -> impl Iterator<Item = (&'a str, &Selected<'a>)> {
        self.selected.iter().filter_map(|selected| match selected.relation {
            Relation::Rival(name) => Some((name, selected)),
            _ => None,
        })
    }

    /// `Service "web" of Cache/alpha`, to begin a summary with.
    pub fn title(&self) -> String {
        match &self.party {
            Party::Nobody => format!("Service \"{}\"", self.service.name),
            party => format!("Service \"{}\" of {party}", self.service.name),
        }
    }

    pub fn selector(&self) -> String {
        format!("{{{}}}", text::one_line(&self.service.selector.to_string(), SELECTOR_SHOWN))
    }

    fn relation(&self, member: Member<'a>, chain: &Chain<'a>) -> Relation<'a> {
        let own_or_rival = match &self.party {
            Party::Nobody => return Relation::Undecided,
            Party::Owner(owner, label) => by_owner(owner, label, member, chain),
            Party::Release(own) => chain.release.and_then(|release| match release {
                _ if release.name == own.name => Some(Relation::Own),
                _ => release.is_rival_of(own).then_some(Relation::Rival(&release.name)),
            }),
        };
        let same_release = self.service.release.as_deref().or(self.kin.release).zip(chain.release);
        let is_kin = same_release.is_some_and(|(own, release)| own.name == release.name)
            || self.kin.owners.iter().any(|owner| chain.has(*owner));
        own_or_rival.unwrap_or(if chain.broken || is_kin { Relation::Undecided } else { Relation::Stray })
    }
}

fn by_owner<'a>(owner: &Owner, label: &OwnerLabel, member: Member<'a>, chain: &Chain<'a>) -> Option<Relation<'a>> {
    let labelled = member.labels().get(&label.key);
    let is_the_owner =
        matches!(member, Member::Pods(group) if owner.has_kind("", "Pod") && group.position(&owner.name).is_ok());
    if is_the_owner || chain.has(owner.into()) || labelled == Some(&label.value) {
        return Some(Relation::Own);
    }
    let rival = chain.owners.iter().find(|link| link.has_kind_of(owner.into())).map(|link| link.name);
    rival.or(labelled).map(Relation::Rival)
}

impl<'a> Party<'a> {
    pub fn of(service: &'a Service) -> Self {
        match (&service.owner, &service.release) {
            (Some(owner), _) => Self::Owner(owner, owner.label()),
            (None, Some(release)) if !service.co_owned => Self::Release(release),
            (None, _) => Self::Nobody,
        }
    }

    pub fn name(&self) -> Option<&'a str> {
        match self {
            Self::Owner(owner, _) => Some(&owner.name),
            Self::Release(release) => Some(&release.name),
            Self::Nobody => None,
        }
    }

    /// Whether that shows without following a chain.
    fn plainly_owns(&self, member: Member<'_>) -> bool {
        let Self::Owner(owner, label) = self else { return false };
        member.lineage().owner() == Some(owner) || member.labels().get(&label.key) == Some(&label.value)
    }

    /// What to call another instance of the same kind or chart.
    pub fn rival(&self, name: &str) -> String {
        match self {
            Self::Owner(owner, _) => format!("{}/{name}", owner.kind),
            Self::Release(_) | Self::Nobody => format!("Helm release {name}"),
        }
    }
}

impl fmt::Display for Party<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner(owner, _) => owner.fmt(f),
            Self::Release(release) => release.fmt(f),
            Self::Nobody => f.write_str("no owner"),
        }
    }
}

impl Selected<'_> {
    /// What people know these pods by: their topmost workload, else their owner, else the first pod.
    pub fn source(&self) -> String {
        let workloads = self.chain.owners.iter().take_while(|link| link.known_kind().is_some_and(Kind::is_workload));
        match (workloads.last().or(self.chain.owners.first()), self.member) {
            (Some(source), _) => source.to_string(),
            (None, Member::Pods(group)) => format!("Pod/{}", group.pods.first().map_or("", |pod| &pod.name)),
            (None, Member::Template(workload, _)) => format!("{}/{}", workload.kind, workload.name),
        }
    }
}

/// "Deployment/a and Job/b".
pub fn sources<'s, 'a: 's>(selected: impl IntoIterator<Item = &'s Selected<'a>>) -> String {
    text::listing(selected.into_iter().map(Selected::source).collect::<BTreeSet<_>>())
}

impl fmt::Display for Exemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSelector => f.write_str("it selects no pods"),
            Self::CoOwned => f.write_str("it has several owners and no controller"),
            Self::Shared(reason) => write!(f, "it is shared on purpose: {reason}"),
            Self::Allowed => f.write_str("its owners entry has selector: allow"),
        }
    }
}
