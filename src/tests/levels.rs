//! The one function that turns a finding into its action.

use std::collections::BTreeSet;

use super::*;
use crate::{
    config::SelectorPolicy,
    engine::levels::{Circumstances, Leniency, Verdict, verdict},
    model::{Mode, ObjectId},
    rules::{Finding, Rule},
};

fn finding(rule: &str) -> Finding {
    let rule = Rule::all().find(|it| it.name == rule).unwrap();
    Finding::new(rule, ObjectId::of(Kind::Service, "web"), "spec.selector".into())
}

#[test]
fn a_denial_needs_every_circumstance_and_a_warning_says_which_one_failed() {
    let (leak, plain) = (finding("crosses-owners"), Circumstances::default());
    assert_eq!(verdict(&leak, plain), Verdict::Deny);
    assert_eq!(verdict(&finding("job-pods"), plain), Verdict::Warn(Leniency::Level));
    assert_eq!(verdict(&leak.clone().doubted(Some("it may be right")), plain), Verdict::Warn(Leniency::Doubt));
    for (circumstances, leniency) in [
        (Circumstances { policy: SelectorPolicy::Warn, ..plain }, Leniency::OwnersEntry),
        (Circumstances { leniency: Some(Leniency::OldFault), ..plain }, Leniency::OldFault),
        (Circumstances { leniency: Some(Leniency::Arrival), ..plain }, Leniency::Arrival),
        (Circumstances { leniency: Some(Leniency::Unconfirmed), ..plain }, Leniency::Unconfirmed),
    ] {
        assert_eq!(verdict(&leak, circumstances), Verdict::Warn(leniency));
        // Such a finding is not one that `enforce` would deny.
        assert_eq!(verdict(&leak, Circumstances { mode: Mode::Warn, ..circumstances }), Verdict::Warn(leniency));
    }
    assert_eq!(verdict(&leak, Circumstances { mode: Mode::Audit, ..plain }), Verdict::Warn(Leniency::Mode));
}

#[test]
fn a_finding_names_its_subject_its_rivals_and_the_objects_that_prove_it() {
    let pods = |owner: &str| workload(Kind::StatefulSet, owner, json!({"app": "alpha"})).of_cache(owner);
    let front = service("front", json!({"app": "alpha"})).of_cache("alpha");
    let world = World::new("").holding([pods("alpha"), pods("beta"), front]);

    let scanned = engine::Engine::new(&world.config, &world.index).scan();

    let [(_, outcome)] = &scanned[..] else { panic!("{scanned:?}") };
    let finding = &outcome.denial().unwrap().finding;
    assert_eq!((finding.subject.to_string(), finding.path.clone()), ("Service/front".into(), "spec.selector".into()));
    assert_eq!(Vec::from_iter(finding.involved.iter().map(ToString::to_string)), ["Cache/beta"]);
    assert_eq!(outcome.witnesses(), [ObjectId::of(Kind::StatefulSet, "beta").into_owned()]);
}

#[test]
fn no_two_rules_have_the_same_name() {
    assert_eq!(BTreeSet::from_iter(Rule::all().map(|rule| rule.name)).len(), Rule::all().count());
}
