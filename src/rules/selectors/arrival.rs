//! Judges the Services that a new workload or pod falls under, as if it were there already.

use super::{Case, Exemption, Gap, Relation, label_not_on_pods, soften};
use crate::{
    model::{Edit, Finding, Found, Kind, LabelSet, Member, PodGroup, Rule, Service, Site, View, Workload},
    rules::{Context, Limits, Subject},
};

/// The findings that an arrival causes or adds to. They are warnings: a workload is never denied.
#[derive(Default)]
pub struct Arrival<'a> {
    pub findings: Vec<(&'a Service, Finding)>,
    pub gaps: Vec<Gap>,
}

pub fn arrival<'a>(subject: Subject<'_>, edits: &[Edit], context: Context<'a>) -> Arrival<'a> {
    let mut arrival = Arrival::default();
    let Some(newcomer) = Newcomer::reduce(subject, edits) else { return arrival };
    let members = newcomer.members();
    let absent: Vec<_> = members.iter().map(|member| member.absent_labels()).collect();
    let labels: Vec<_> = members.iter().map(|member| member.labels()).chain(&absent).flat_map(LabelSet::iter).collect();
    let mut candidates = context.view.services_within(&labels).filter(|service| {
        members.iter().any(|member| concerns(service, *member))
            && Exemption::of(service, context).is_none()
            && !is_more_of_the_same(service, &newcomer, context)
    });
    let mut services: Vec<_> = candidates.by_ref().take(context.limits.services).collect();
    if candidates.next().is_some() {
        arrival.gaps.push(Gap::TooManyServices(context.limits.services));
    }
    services.sort_by_key(|service| &service.name);

    // The Services share the limit, but each gets enough to be worth judging.
    let matches = context.limits.matches / services.len().clamp(1, 10);
    let before = Context { limits: Limits { matches, ..context.limits }, ..context };
    let after = Including { view: context.view, newcomer: &newcomer };
    for service in services {
        let Ok(case) = Case::open(service, Context { view: &after, ..before }) else { continue };
        if case.is_partial && !arrival.gaps.contains(&Gap::TooManyMatches(matches)) {
            arrival.gaps.push(Gap::TooManyMatches(matches));
        }
        arrival.findings.extend(caused(&case, &members, before).into_iter().map(|finding| (service, finding)));
    }
    arrival
}

/// Whether the newcomer is one more pod of the Service's owner, beside others that it already selects.
fn is_more_of_the_same(service: &Service, newcomer: &Newcomer, context: Context<'_>) -> bool {
    let Newcomer::Pod(pod) = newcomer else { return false };
    let is_selected = |member: Member<'_>| member.is_selected_by(&service.selector);
    is_selected(Member::Pods(pod))
        && Case::unexamined(service, context).relate(Member::Pods(pod)).relation == Relation::Own
        && (context.view.members_with(&service.selector).take(context.limits.matches))
            .any(|member| *member.lineage() == pod.shape.lineage && is_selected(member))
}

fn concerns(service: &Service, member: Member<'_>) -> bool {
    member.is_selected_by(&service.selector) || label_not_on_pods::lacking(service, member).is_some()
}

fn caused<'a>(case: &Case<'a>, members: &[Member<'a>], before: Context<'_>) -> Vec<Finding> {
    let mut findings = case.findings();
    findings.retain(|finding| finding.rule != Rule::UnscopedSelector);
    if findings.is_empty() {
        return findings;
    }
    let earlier = Case::open(case.service, before).map(|case| case.findings()).unwrap_or_default();
    let arrived = case.classify(members.to_vec());
    findings.retain(|finding| {
        let adds_to_it = arrived.iter().any(|it| match finding.rule {
            Rule::CrossesOwners => matches!(it.relation, Relation::Rival(_) | Relation::Undecided),
            Rule::StrayPods => it.relation == Relation::Stray,
            Rule::JobPods => it.member.maker().is_some_and(Kind::is_batch),
            _ => !matches!(it.relation, Relation::Rival(_)),
        });
        adds_to_it || earlier.iter().all(|earlier| earlier.rule != finding.rule)
    });
    soften(&mut findings);
    findings
}

enum Newcomer {
    Pod(PodGroup),
    Workload(Workload),
}

impl Newcomer {
    /// Nothing arrives with a workload's own pod, or with an UPDATE that leaves the labels alone.
    fn reduce(subject: Subject<'_>, edits: &[Edit]) -> Option<Self> {
        let Subject { kind, object, old, .. } = subject;
        if kind == Kind::Pod {
            let pod = PodGroup::reduce(object, edits).filter(|_| old.is_none())?;
            return Member::Pods(&pod).maker().is_none().then_some(Self::Pod(pod));
        }
        if let Some(old) = old {
            let (sites, old_sites) = (Site::all(kind, object), Site::all(kind, old));
            let is_unchanged = |(site, old): (&Site<'_>, &Site<'_>)| {
                site.labels() == old.labels()
                    || site.labels_place().after(site.labels(), edits).iter().eq(old.labels().iter())
            };
            if sites.iter().zip(&old_sites).all(is_unchanged) {
                return None;
            }
        }
        Workload::reduce(kind, object, edits).map(Self::Workload)
    }

    fn members(&self) -> Vec<Member<'_>> {
        match self {
            Self::Pod(group) => vec![Member::Pods(group)],
            Self::Workload(workload) => Member::templates_of(workload).collect(),
        }
    }

    fn as_workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        match self {
            Self::Workload(workload) if workload.kind == kind && workload.name == name => Some(workload),
            _ => None,
        }
    }
}

/// The namespace as it will be once the newcomer is stored.
struct Including<'a> {
    view: &'a dyn View,
    newcomer: &'a Newcomer,
}

impl View for Including<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        self.view.is_known(kind)
    }

    fn members_with(&self, labels: &LabelSet) -> Found<'_, Member<'_>> {
        let is_replaced = |member: &Member<'_>| matches!(member, Member::Template(old, _) if self.newcomer.as_workload(old.kind, &old.name).is_some());
        Box::new(
            self.newcomer
                .members()
                .into_iter()
                .chain(self.view.members_with(labels).filter(move |it| !is_replaced(it))),
        )
    }

    fn services_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Service> {
        self.view.services_within(labels)
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.newcomer.as_workload(kind, name).or_else(|| self.view.workload(kind, name))
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.view.pod(name)
    }
}
