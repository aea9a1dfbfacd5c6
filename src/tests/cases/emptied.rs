//! A change that leaves a selector with nothing gives a finding, or a true reason why that is no fault.
//!
//! What a selector matches is worked out here from the JSON, with no code of the product's.

use std::{cell::Cell, collections::BTreeMap};

use proptest::{collection::btree_map, option, prelude::*, sample::select};

use super::front_ends::in_a_file;
use crate::{engine::NoFindingReason, model::Pair, tests::*};

type Labels = BTreeMap<&'static str, &'static str>;

const WORKLOADS: [(Kind, &str); 3] = [(Kind::Deployment, "web"), (Kind::StatefulSet, "db"), (Kind::CronJob, "backup")];

/// The labels of each workload's pods if it is there, and the terms of every selector.
#[derive(Clone, Debug)]
struct Side {
    pods: [Option<Labels>; 3],
    terms: Labels,
}

fn side() -> impl Strategy<Value = Side> {
    let labels = |sizes| {
        btree_map(select(vec!["app", "role", "real-estate"]), select(vec!["web", "web", "web", "db", "primary"]), sizes)
    };
    let pods = || option::weighted(0.7, labels(0..=3));
    ([pods(), pods(), pods()], labels(1..=2)).prop_map(|(pods, terms)| Side { pods, terms })
}

impl Side {
    fn selecting(&self) -> [Value; 5] {
        let terms = || json!(self.terms);
        [
            service("front", terms()),
            budget("budget", terms()),
            network_policy("policy", terms()),
            policy_admitting("peer", json!({}), json!({"podSelector": {"matchLabels": terms()}})),
            monitor("PodMonitor", "monitor", terms()),
        ]
    }

    fn objects(&self) -> Vec<Value> {
        let workloads = WORKLOADS.iter().zip(&self.pods).filter_map(|((kind, name), labels)| {
            let path = format!("{}/metadata/labels", generate::template_of(kind.name()));
            Some(workload(*kind, name, json!({"id": name})).with(&path, json!(labels.as_ref()?).with("/id", *name)))
        });
        workloads.chain(self.selecting()).collect()
    }

    fn matches(&self) -> Vec<Kind> {
        let has_all = |labels: &Labels| self.terms.iter().all(|(key, value)| labels.get(key) == Some(value));
        let workloads = WORKLOADS.iter().zip(&self.pods);
        workloads.filter(|(_, labels)| labels.as_ref().is_some_and(has_all)).map(|((kind, _), _)| *kind).collect()
    }

    /// Whether the selector asks for a leader, among pods that meet its other terms.
    fn waits_for_a_leader(&self) -> bool {
        let others = self.terms.iter().filter(|(_, value)| **value != "primary");
        let others = Self { terms: others.map(|(key, value)| (*key, *value)).collect(), ..self.clone() };
        let lacks_a_role =
            self.terms.contains_key("role") && self.pods.iter().flatten().any(|it| !it.contains_key("role"));
        lacks_a_role || (others.terms != self.terms && !others.matches().is_empty())
    }
}

#[test]
fn a_diff_that_leaves_a_selector_with_nothing_gives_a_finding_or_says_why_that_is_no_fault() {
    let (config, with_a_finding, with_an_excuse) = (World::new("").config, Cell::new(0), Cell::new(0));
    let changes = (side(), side(), any::<bool>())
        .prop_map(|(old, new, keeps_its_terms)| {
            let terms = if keeps_its_terms { old.terms.clone() } else { new.terms };
            (old, Side { terms, pods: new.pods })
        })
        .prop_filter("it empties no selector", |(old, new)| !old.matches().is_empty() && new.matches().is_empty());
    let outcome = generate::runner(300).run(&changes, |(old, new)| {
        let files = [&old, &new].map(|side| in_a_file(&side.objects()));
        let [before, after] = files.each_ref().map(|side| Vec::from_iter(&side.objects));
        let pair = Pair { old: before, new: after, without_an_old_side: Vec::new() };
        let (deltas, findings) = engine::judge_pair(&config, &pair).unwrap();
        for name in new.selecting().iter().map(objects::name) {
            let mut found = findings.new.iter().flat_map(|(_, outcome)| &outcome.findings);
            if found.any(|it| it.finding.subject.name == name) {
                with_a_finding.set(with_a_finding.get() + 1);
                continue;
            }
            let is_true = match deltas.iter().filter(|it| it.subject.name == name).find_map(|it| it.excuse.as_ref()) {
                Some(NoFindingReason::OnlyJobsWereSelected) => old.matches() == [Kind::CronJob],
                Some(NoFindingReason::WaitsForALabel) => new.waits_for_a_leader(),
                _ => false,
            };
            prop_assert!(is_true, "{name}: {:#?}", Vec::from_iter(deltas.iter().filter(|it| it.subject.name == name)));
            with_an_excuse.set(with_an_excuse.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(with_a_finding.get() > with_an_excuse.get() && with_an_excuse.get() > 0, "these cases try too little");
}
