//! `misses-own-pods`: a template asks for its pods to be kept apart, with a selector that does not match them.
//!
//! Nothing fails, and every replica may end up on one node.
//!
//! Reads: each template's labels, spread constraints and anti-affinity terms, and the other templates and pods.

use super::{Check, Judges};
use crate::{
    decode::{Placement, PlacementTerm},
    labels::{Miss, keys},
    model::{ObjectId, Template, Workload},
    rules::{Action, Context, Field, Finding, Proof, Rule, selection::words},
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "misses-own-pods",
        summary: "A spread constraint or an anti-affinity term does not match its own pods",
        level: Action::Warn,
    },
    judges: Judges::Workloads(judge),
};

fn judge(workload: &Workload, context: Context<'_>) -> Option<Finding> {
    // The Job of a CronJob or a JobSet repeats its parent's template, and the parent is the one to mend.
    if workload.lineage.owner().and_then(ObjectId::known_kind).is_some_and(|kind| kind.is_batch()) {
        return None;
    }
    let mut terms =
        workload.templates.iter().flat_map(|template| template.foreign_terms.iter().map(move |term| (template, term)));
    terms.find_map(|(template, term)| judge_term(workload, template, term, context))
}

fn judge_term(workload: &Workload, template: &Template, term: &PlacementTerm, context: Context<'_>) -> Option<Finding> {
    let lasting = term.selector.only_keys(|key| !keys::is_set_at_run_time(key));
    let misses = lasting.misses(&template.labels);
    let is_not_me = term.excludes_own_labels || misses.iter().any(|miss| miss.term.is_negative());
    if is_not_me || !term.looks_only_in(context.namespace) {
        return None;
    }
    let id = ObjectId::of(workload.kind, &workload.name);
    let opening = format!("The pods of {id} are not kept apart: its {}", term.placement);
    let (proof, summary) = if lasting.is_missing() {
        if term.adds_own_labels {
            return None;
        }
        (Proof::Request, format!("{opening} has no labelSelector, and so matches no pod."))
    } else if misses.is_empty() {
        return None;
    } else {
        let summary = format!("{opening} does not match them, since they have {}.", text::listing(&misses));
        match term.placement {
            Placement::Spread => (Proof::Request, summary),
            Placement::AntiAffinity => {
                let matches_nothing = context.view.is_complete() && context.view.selected_by(&lasting).next().is_none();
                let is_aimed_elsewhere = misses.iter().any(|miss| names_another_release(workload, template, miss));
                if !matches_nothing || is_aimed_elsewhere || !context.moment.has_settled(workload.created_at) {
                    return None;
                }
                (Proof::Suspicion(Vec::new()), summary)
            }
        }
    };
    let fix = if workload.selector.has_no_terms() || workload.kind.is_batch() {
        "Write labels of the pod template in that labelSelector."
    } else {
        "Write the workload's own spec.selector as that labelSelector."
    };
    Some(Finding::new(&CHECK.rule, id, Field::PodTemplate, proof).saying(|_| summary).advising([fix]))
}

/// Whether a term is about another release, which may be installed later. A name made from its own is a slip instead.
fn names_another_release(workload: &Workload, template: &Template, miss: &Miss) -> bool {
    let is_about_releases = ["instance", "release"].iter().any(|word| miss.term.key.ends_with(word));
    let is_a_name_of_its_own =
        |value: &str| words::holds(&workload.name, value) || template.labels.values().any(|own| own == value);
    is_about_releases && miss.found.is_some() && !miss.term.values().any(is_a_name_of_its_own)
}
