//! `blocks-drain`: a budget allows no eviction even while all its pods are healthy.

use std::collections::BTreeSet;

use super::{Check, OnSelectors, Reads};
use crate::{
    decode::{Allowance, KindFields, Scaling},
    kinds::{Effect, Kind},
    labels::keys,
    model::{ObjectId, SelectorObject, Target, Workload},
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, Apart, Operation, Step, narrowing},
    },
    selection::{Match, MatchSet},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Budget], judge: |it| Vec::from_iter(judge(it)), advise }),
    reads: &[Reads::Field("spec.minAvailable"), Reads::Field("spec.maxUnavailable")],
    ..Check::of(Rule {
        name: "blocks-drain",
        summary: "A budget allows no eviction even while all its pods are healthy",
        levels: Levels::WarnByDefault,
        page: include_str!("blocks_drain.md"),
    })
};

/// Why a budget allows no eviction.
enum Block<'s, 'a> {
    /// It needs to know how many pods are wanted, and nothing can say for these.
    Uncountable(Vec<&'s Match<'a>>),
    /// It says so, however many pods there are.
    Outright,
    /// It needs all the pods that these workloads have.
    TooFew(Vec<Size<'a>>),
}

/// The fewest pods that a workload runs.
struct Size<'a> {
    workload: &'a Workload,
    pods: u32,
    /// The autoscaler whose floor that is.
    autoscaler: Option<&'a SelectorObject>,
}

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let (allowance, block) = block(selection)?;
    let (title, servers) = (selection.title(), servers(selection));
    let begin = |witnesses| selection.finding(&CHECK.rule, witnesses);
    let at_its_field = |finding: Finding| match allowance.field() {
        Some(field) => Finding { path: format!("spec.{field}").into(), ..finding },
        None => finding,
    };
    Some(match block {
        Block::Uncountable(pods) => {
            let finding =
                begin(vec![selection.witnesses(pods.iter().copied())]).involving(pods.iter().map(|it| it.involved()));
            let (cause, harm) = if !pods.iter().all(|it| is_a_daemon(it)) {
                ("have no controller", "their nodes can't be drained")
            } else if pods.len() < servers.len() {
                ("have no scale", "the nodes of its other pods can't be drained")
            } else {
                ("have no scale", "whatever evicts them waits for ever, although kubectl drain does not")
            };
            finding.saying(|names| {
                format!("{title} can't count the pods of {names}, which {cause}. It allows no eviction, so {harm}.")
            })
        }
        Block::Outright => {
            let finding = begin(vec![selection.witnesses(servers.iter().copied())])
                .involving(servers.iter().map(|it| it.involved()));
            at_its_field(finding).saying(|names| {
                format!(
                    "{title} has {allowance}, so the pods of {names} can't be evicted and their nodes can't be drained."
                )
            })
        }
        Block::TooFew(sizes) => {
            let autoscalers = || sizes.iter().filter_map(|size| size.autoscaler).map(SelectorObject::id);
            let objects = || sizes.iter().map(|size| size.workload.id()).chain(autoscalers());
            let witnesses =
                objects().take(selection.context.limits.selectors).map(|id| Witnesses(vec![id.into_owned()]));
            let pods = text::counted(total(&sizes) as usize, "pod");
            let workloads = text::listing(sizes.iter().map(|size| size.workload.id()));
            let at_rest = if autoscalers().next().is_some() { " at the autoscaler's floor" } else { "" };
            at_its_field(begin(witnesses.collect()).involving(objects().map(Into::into))).saying(|_| {
                format!("{title} has {allowance} for the {pods} of {workloads}{at_rest}, so none can be evicted and drains hang.")
            })
        }
    })
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let Some((allowance, block)) = block(selection) else { return Advice::default() };
    let allow_one = vec![Step::on(selection.subject, "spec", Operation::AllowOne(allowance)).into()];
    match block {
        Block::Uncountable(_) => Advice {
            without_a_fix: Some("Use a whole number in minAvailable, which needs no count.".into()),
            ..narrowing::keeping(selection, Apart::Part, |it| it.is_a_server() && !is_a_daemon(it))
        },
        Block::Outright => Advice {
            candidates: allow_one,
            caution: Some("A drain can then evict any of its pods, even an only one."),
            other_ways: vec!["If someone must move these pods by hand, keep it as it is.".into()],
            ..Advice::default()
        },
        Block::TooFew(sizes) => Advice {
            candidates: allow_one,
            caution: (total(&sizes) == 1).then_some("An eviction then takes its only pod down for a while."),
            other_ways: vec!["Or run more pods than it needs, if the application can have more replicas.".into()],
            ..Advice::default()
        },
    }
}

fn servers<'s, 'a>(selection: &'s MatchSet<'a>) -> Vec<&'s Match<'a>> {
    let view = selection.context.view;
    let is_idle = |it: &Workload| {
        it.replicas == Some(0)
            && view.autoscalers_of(it).all(|scaler| scaler.kind != Kind::ScaledObject)
            && view.borrower_of(it).is_none()
    };
    let makes_no_pods =
        |selected: &Match<'_>| matches!(selected.target, Target::Template(workload, _) if is_idle(workload));
    selection.selected.iter().filter(|selected| selected.is_a_server() && !makes_no_pods(selected)).collect()
}

fn is_a_daemon(selected: &Match<'_>) -> bool {
    matches!(selected.maker(), Some(Kind::DaemonSet | Kind::KruiseDaemonSet))
}

fn block<'s, 'a>(selection: &'s MatchSet<'a>) -> Option<(Allowance, Block<'s, 'a>)> {
    let KindFields::Budget(allowance) = selection.subject.fields else { return None };
    let servers = servers(selection);
    if servers.is_empty() {
        return None;
    }
    let is_unmanaged = |it: &&Match<'_>| it.is_live() && it.target.ownership().references().is_empty();
    let sees_all = || selection.sees_all() && !selection.is_partial && !selection.has_more_own;
    let block = if allowance.needs_scale() && servers.iter().any(|it| is_a_daemon(it)) {
        Block::Uncountable(servers.into_iter().filter(|it| is_a_daemon(it)).collect())
    } else if is_an_operators(selection, &servers) {
        return None;
    } else if allowance.forbids_evictions() {
        Block::Outright
    } else if allowance.needs_scale() && servers.iter().all(is_unmanaged) && sees_all() && !selection.is_mid_install() {
        Block::Uncountable(servers)
    } else {
        let sizes = sizes(selection, &servers)?;
        let is_blocked = total(&sizes) > 0 && allowance.evictions_among(total(&sizes))? == 0;
        (is_blocked && sees_all() && !selection.is_mid_install()).then_some(Block::TooFew(sizes))?
    };
    Some((allowance, block))
}

/// An operator may pin a pod until it has handed over, and then lifts its budget itself. Not all mark it as theirs.
fn is_an_operators(selection: &MatchSet<'_>, servers: &[&Match<'_>]) -> bool {
    let is_an_operator = |owner: &ObjectId<&str>| {
        owner.is_custom() && !owner.kind_in(selection.context.view.kinds()).is_some_and(Kind::is_workload)
    };
    selection.subject.owner.is_some()
        || selection
            .selector
            .terms()
            .any(|term| keys::is_set_at_run_time(&term.key) && servers.iter().all(|it| it.is_live()))
        || (selection.subject.release.is_none() && servers.iter().all(|it| it.chain.owners.iter().any(is_an_operator)))
}

/// `None` if the number of some pods is unknown, or the selector takes only a part of a workload's.
fn sizes<'a>(selection: &MatchSet<'a>, servers: &[&Match<'a>]) -> Option<Vec<Size<'a>>> {
    let mut counted = BTreeSet::new();
    let mut workloads = Vec::new();
    for selected in servers.iter().filter(|it| it.target.template_position() == Some(0)) {
        let Target::Template(workload, _) = selected.target else { continue };
        // A Rollout takes a Deployment's place as that is scaled to zero, and so does Flagger's copy.
        let runner = match selection.context.view.borrower_of(workload) {
            None => workload,
            Some(rollout) if rollout.kind == Kind::Rollout && workload.replicas == Some(0) => rollout,
            Some(_) => return None,
        };
        counted.extend([workload.id(), runner.id()]);
        workloads.push(runner);
    }
    let is_counted = |it: &&Match<'_>| counted.contains(&it.source()) || counted.contains(&it.id());
    if !servers.iter().all(is_counted) || selection.selector.terms().any(|term| keys::is_volatile(&term.key)) {
        return None;
    }
    workloads.into_iter().map(|workload| size(selection, workload)).collect()
}

fn size<'a>(selection: &MatchSet<'a>, workload: &'a Workload) -> Option<Size<'a>> {
    let (view, moment) = (selection.context.view, selection.context.moment);
    if !view.is_known(Kind::HorizontalPodAutoscaler) || !view.is_known(Kind::ScaledObject) {
        return None;
    }
    let floors = view.autoscalers_of(workload).filter_map(|autoscaler| match autoscaler.as_autoscaler()?.scaling {
        Scaling::Horizontal { floor, .. } => Some(floor.map(|floor| (floor, autoscaler))),
        Scaling::Paused => Some(None),
        Scaling::Vertical => None,
    });
    let highest =
        floors.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|(floor, autoscaler)| (*floor, autoscaler.id()));
    match (highest, workload.replicas) {
        (Some((pods, autoscaler)), replicas) if replicas != Some(0) || autoscaler.kind == Kind::ScaledObject => {
            Some(Size { workload, pods, autoscaler: Some(autoscaler) })
        }
        // Its autoscaler may be the next object to come.
        _ if workload.has_default_replicas && !moment.has_settled(workload.created_at) => None,
        (_, replicas) => Some(Size { workload, pods: replicas?, autoscaler: None }),
    }
}

fn total(sizes: &[Size<'_>]) -> u64 {
    sizes.iter().map(|size| u64::from(size.pods)).sum()
}
