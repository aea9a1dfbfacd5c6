//! A Service, with what it selects and whose each of those is. Worked out once for all the rules.

use std::{collections::BTreeSet, fmt};

use super::{Tie, chain::Chain};
use crate::{
    config::SelectorPolicy,
    model::{Kind, LabelSet, Map, Member, Owner, Release, Service, owner_label::OwnerLabel, text},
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
    /// It selects more of other owners' pods than were examined.
    pub is_partial: bool,
    /// It selects more of its owner's pods than `selected` has room for.
    pub has_more_own: bool,
    pub context: Context<'a>,
    /// The owner and its own owners, whose other pods are no strangers.
    pub kin: Chain<'a>,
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
        match Exemption::of(service, context) {
            Some(exemption) => Err(exemption),
            None => Ok(Self::examine(service, context, context.limits.matches)),
        }
    }

    /// All that a Service selects, however much that is, and whether it is exempt or not.
    pub fn whole(service: &'a Service, context: Context<'a>) -> Self {
        Self::examine(service, context, usize::MAX)
    }

    /// The Service and its owner, before anything that it selects has been looked up.
    pub fn unexamined(service: &'a Service, context: Context<'a>) -> Self {
        let policy = context.config.treatment(service.owner.as_ref(), Map::EMPTY).selector;
        let party = Party::of(service);
        let kin = service.owner.as_ref().map(|owner| Chain::above(owner, context.view)).unwrap_or_default();
        let tie = Tie::find(service, &party, &kin, context);
        Self { service, party, policy, tie, selected: Vec::new(), is_partial: false, has_more_own: false, context, kin }
    }

    fn examine(service: &'a Service, context: Context<'a>, limit: usize) -> Self {
        let mut case = Self::unexamined(service, context);
        if service.selector.is_empty() {
            return case;
        }
        // The owner's pods are counted apart, so that a crowd of them can't hide a rival's.
        let (mut own, mut others) = (0, 0);
        for member in context.view.members_with(&service.selector).filter(|it| it.is_selected_by(&service.selector)) {
            if case.has_more_own && case.party.plainly_owns(member) {
                continue;
            }
            let selected = case.relate(member);
            if selected.relation == Relation::Own {
                own += 1;
                case.has_more_own = own > limit;
                if case.has_more_own {
                    continue;
                }
            } else {
                others += 1;
                case.is_partial = others > limit;
                if case.is_partial {
                    break;
                }
            }
            case.selected.push(selected);
        }
        case.selected.sort_by_key(Selected::order);
        case
    }

    pub fn relate(&self, member: Member<'a>) -> Selected<'a> {
        let chain = Chain::of(member, self.context.view);
        Selected { member, relation: self.relation(member, &chain), chain }
    }

    pub fn classify(&self, members: Vec<Member<'a>>) -> Vec<Selected<'a>> {
        let mut classified: Vec<_> = members.into_iter().map(|member| self.relate(member)).collect();
        classified.sort_by_key(Selected::order);
        classified
    }

    /// What another selector would match, if this Service had it.
    pub fn selected_by<'s>(&'s self, selector: &'s LabelSet) -> impl Iterator<Item = Selected<'a>> + 's {
        let members = self.context.view.members_with(selector).filter(|member| member.is_selected_by(selector));
        members.take(self.context.limits.matches).map(|member| self.relate(member))
    }

    /// The owner's pods and templates, selected or not. A release's can't be looked up, so it has none.
    pub fn owners_pods(&self) -> Vec<Selected<'a>> {
        let Party::Owner(_, label) = &self.party else { return Vec::new() };
        let due = self.context.view.members_with(&LabelSet::from_iter([(&*label.key, &*label.value)]));
        let mut pods = self.classify(due.collect());
        pods.retain(|selected| selected.relation == Relation::Own);
        pods
    }

    /// Whether it selects pods, and none of them is its owner's or a rival's.
    pub fn points_elsewhere(&self) -> bool {
        let is_other = |it: &Selected<'_>| matches!(it.relation, Relation::Stray | Relation::Undecided);
        !self.selected.is_empty() && self.selected.iter().all(is_other)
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
            Party::Owner(owner, label) => self.by_owner(owner, label, member, chain),
            Party::Release(own) => chain.release.and_then(|release| match release {
                _ if release.name == own.name => Some(Relation::Own),
                _ => release.is_rival_of(own).then_some(Relation::Rival(&release.name)),
            }),
        };
        own_or_rival.unwrap_or_else(|| {
            let same_release = self.service.release.as_deref().zip(chain.release);
            let is_kin = same_release.is_some_and(|(own, other)| own.name == other.name) || self.kin.meets(chain);
            if chain.broken || is_kin { Relation::Undecided } else { Relation::Stray }
        })
    }

    fn by_owner(
        &self,
        owner: &Owner,
        label: &OwnerLabel,
        member: Member<'a>,
        chain: &Chain<'a>,
    ) -> Option<Relation<'a>> {
        let labelled = member.labels().get(&label.key);
        let is_the_owner =
            matches!(member, Member::Pods(group) if owner.has_kind("", "Pod") && group.position(&owner.name).is_ok());
        if is_the_owner || chain.has(owner.into()) || labelled == Some(&label.value) {
            return Some(Relation::Own);
        }
        let link = chain.owners.iter().find(|link| link.has_kind_of(owner.into()));
        let rival = link.map(|link| link.name).or(labelled)?;
        // Pods and workloads nest, so the owner may stand above the break. A custom resource ends a
        // chain anyway, so its label tells as much as the missing links would.
        let may_be_own = chain.broken && (owner.known_kind().is_some() || link.is_some());
        let has_an_owner =
            chain.release.is_some() || chain.owners.last().is_some_and(|top| !top.has_kind_of(owner.into()));
        let may_be_kin = self.kin.meets(chain) || (self.kin.broken && has_an_owner);
        if may_be_own || (may_be_kin && !self.context.config.selectors.strict) {
            return Some(Relation::Undecided);
        }
        Some(Relation::Rival(rival))
    }
}

impl Exemption {
    pub fn of(service: &Service, context: Context<'_>) -> Option<Self> {
        if service.selector.is_empty() {
            Some(Self::NoSelector)
        } else if let Some(reason) = &service.shared {
            Some(Self::Shared(reason.clone()))
        } else if service.co_owned {
            Some(Self::CoOwned)
        } else if context.config.treatment(service.owner.as_ref(), Map::EMPTY).selector == SelectorPolicy::Allow {
            Some(Self::Allowed)
        } else {
            None
        }
    }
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

impl<'a> Selected<'a> {
    /// Templates come before pods, and then they go by name.
    fn order(&self) -> (bool, &'a str, Kind) {
        match self.member {
            Member::Template(workload, _) => (false, workload.name.as_str(), workload.kind),
            Member::Pods(group) => (true, group.pods.first().map_or("", |pod| &pod.name), Kind::Pod),
        }
    }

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
