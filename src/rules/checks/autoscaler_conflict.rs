//! `autoscaler-conflict`: an autoscaler goes by its target's selector, and that also matches pods that are not its own.

use super::{Check, OnSelectors};
use crate::{
    decode::Scaling,
    kinds::{Effect, Kind},
    model::{SelectorObject, Target, Workload},
    rules::{Finding, Levels, Rule, fix::Advice},
    selection::{Match, MatchSet, original_of},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Autoscaling], judge: |it| Vec::from_iter(judge(it)), advise }),
    ..Check::of(Rule {
        name: "autoscaler-conflict",
        summary: "Two autoscalers are over one pod, or one counts another workload's pods",
        levels: Levels::WarnOnly,
        page: include_str!("autoscaler_conflict.md"),
    })
};

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let Scaling::Horizontal { counts_pods, .. } = selection.subject.as_autoscaler()?.scaling else { return None };
    let target = selection.context.view.scaled_by(selection.subject)?;
    let (others, strangers) = (other_autoscalers(selection, target), strangers(selection, target));
    let (title, finding) = (selection.title(), selection.finding(&CHECK.rule, Vec::new()));
    let finding = if !others.is_empty() {
        // An upgrade that swaps one kind of autoscaler for another creates the new one first.
        let is_of_its_release = |other: &&SelectorObject| {
            other.release.as_deref().zip(selection.subject.release.as_deref()).is_some_and(|(a, b)| a.is(b))
        };
        if selection.is_being_written() && others.iter().all(is_of_its_release) {
            return None;
        }
        let names = text::listing(others.iter().map(|other| other.id()));
        finding
            .involving(others.iter().map(|other| other.id().into()).chain(strangers.iter().map(|it| it.involved())))
            .saying(|_| format!("{title} is over the same pods as {names}, so neither scales (AmbiguousSelector)."))
    } else if counts_pods && !strangers.is_empty() {
        finding.involving(strangers.iter().map(|it| it.involved())).saying(|names| {
            format!("{title} also counts the pods of {names}, which the selector of {} matches, so it scales by the wrong figures.", target.id())
        })
    } else {
        return None;
    };
    (!selection.is_mid_rename()).then_some(finding)
}

/// A workload's selector can't be changed, so there is no fix to try.
fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let Some(target) = selection.context.view.scaled_by(selection.subject) else { return Advice::default() };
    let has_the_same_target = |other: &&SelectorObject| other.target() == selection.subject.target();
    let advice = if other_autoscalers(selection, target).iter().any(has_the_same_target) {
        "Keep one autoscaler for the workload, and give it all the metrics."
    } else {
        "Each workload's selector must leave out the other's pods, and can't be changed in place. Roll out a label \
         that sets its pods apart, and select by that after a `kubectl delete --cascade=orphan`."
    };
    Advice { without_a_fix: Some(advice.into()), ..Advice::default() }
}

/// The other workloads' pods that the target's selector matches. A bare Pod, such as a chart's test, is no workload's.
fn strangers<'s, 'a>(selection: &'s MatchSet<'a>, target: &'a Workload) -> Vec<&'s Match<'a>> {
    let borrowed = selection.context.view.target_of(target).map(Workload::id);
    let is_a_stranger = |it: &&Match<'_>| {
        let makes_none = matches!(it.target, Target::Template(workload, _) if workload.replicas == Some(0) || workload.is_a_delete_hook);
        it.maker().is_some_and(|maker| maker != Kind::Canary)
            && !it.chain.has(target.id())
            && !it.chain.is_broken
            && Some(it.source()) != borrowed
            && !makes_none
    };
    selection.selected.iter().filter(is_a_stranger).collect()
}

/// The other horizontal autoscalers over some pod that this one is over, by name.
fn other_autoscalers<'a>(selection: &MatchSet<'a>, target: &'a Workload) -> Vec<&'a SelectorObject> {
    let MatchSet { subject, context, .. } = *selection;
    let mut others = Vec::from_iter(context.view.autoscalers_of(target));
    let runs_pods =
        |it: &&Match<'_>| matches!(it.target, Target::Template(workload, _) if workload.replicas != Some(0));
    for selected in selection.selected.iter().filter(runs_pods).take(context.limits.selectors) {
        let over_them = context.view.autoscalers_over(&Vec::from_iter(selected.target.labels().iter()));
        let is_over = |other: &&SelectorObject| {
            selected.target.is_selected_by_both(selection.selector, context.view.selector_of(other))
        };
        others.extend(over_them.filter(is_over).take(context.limits.selectors));
    }
    others.retain(|other| {
        other.id() != subject.id() && other.scales_horizontally() && original_of(other, context).is_none()
    });
    others.sort_by_key(|other| other.id());
    others.dedup_by_key(|other| other.id());
    others
}
