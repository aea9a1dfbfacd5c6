//! The engine's shortcuts give just what judging each object by itself, and afresh, does.

use std::collections::BTreeMap;

use proptest::{collection::vec, sample::select};

use super::{front_ends::in_a_file, *};
use crate::engine::{Engine, Outcome};

fn in_words(outcome: &Outcome) -> Vec<String> {
    let words =
        |judged: &Judged| format!("{:?} {} {}", judged.verdict(), judged.finding.rule, judged.finding.message());
    outcome.findings.iter().map(words).collect()
}

#[test]
fn objects_that_share_one_match_get_the_findings_that_each_would_alone() {
    let as_a_release = |object: Value| {
        let name = objects::name(&object).to_owned();
        let object = object.with("/metadata/ownerReferences", json!([])).of_release(&name, "cache-1.0.0");
        let is_a_workload = object["kind"] == "StatefulSet";
        if is_a_workload { object.keyed("/spec/template/metadata/labels", "release", &name) } else { object }
    };
    let instances = || (0..90).flat_map(|number| objects::leaky_instance("demo", number));
    let strays = [workload(Kind::Job, "backup", json!({"app": "cache"})), pod("debug", json!({"app": "cache"}))];
    for world in [
        World::new("").holding(instances()),
        World::new("").holding(instances().map(as_a_release)),
        World::new("").holding(instances().chain(strays)),
    ] {
        let (engine, view) = (Engine::new(&world.config, &world.index), world.index.view("demo"));
        let subjects = engine.subjects("demo");
        let together = engine.judge_stored("demo", &subjects);
        for (id, together) in subjects.iter().zip(together).step_by(29) {
            let Some(subject) = view.selecting(id.built_in_kind().unwrap(), &id.name) else { continue };
            assert!(!together.findings.is_empty());
            assert_eq!(in_words(&together), in_words(&engine.judge("demo", subject)), "{id}");
        }
    }
}

#[test]
fn from_one_set_of_files_to_the_next_no_finding_is_missed_or_made_up() {
    let cases = Vec::from_iter(["scenarios", "reports"].into_iter().flat_map(Case::all).map(|case| case.objects()));
    let strategy = (vec(select(cases), 1..3), vec(vec(0..40_usize, 0..3), 6));
    let outcome = generate::runner(120).run(&strategy, |(cases, left_out)| {
        let (config, read) = (Config::default(), in_a_file(&cases.concat()));
        let manifests = Vec::from_iter(&read.objects);
        let without = |some: &Vec<usize>| {
            Vec::from_iter((0..manifests.len()).filter(|it| some.iter().all(|out| out % manifests.len() != *it)))
        };
        let (sets, mut latest) = (Vec::from_iter(left_out.iter().map(without)), BTreeMap::new());
        let compare = |number: usize, outcomes: engine::Outcomes| {
            latest.extend(outcomes.iter().map(|(position, outcome)| (*position, in_words(outcome))));
            let afresh = engine::create_all(&config, &mut Index::default(), &read.at(&sets[number])).unwrap();
            for (position, afresh) in sets[number].iter().zip(afresh) {
                assert_eq!(latest[position], in_words(&afresh), "{} in set {number}", manifests[*position].id);
            }
        };
        engine::judge_sets(&config, &manifests, &sets, compare).unwrap();
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn what_alternatives_have_in_common_is_judged_once_unless_it_selects_them() {
    let app =
        |name: &str| [workload(Kind::Deployment, name, json!({"app": name})), service(name, json!({"app": name}))];
    let jobs =
        ["migrate", "migrate-too", "b"].map(|app| workload(Kind::Job, &format!("for-{app}"), json!({"app": app})));
    let read = in_a_file(&[&app("a")[..], &app("b"), &jobs].concat());
    let (sets, mut judged) = ([4, 5, 6].map(|job| vec![0, 1, 2, 3, job]), Vec::new());
    let note = |_, outcomes: engine::Outcomes| judged.push(Vec::from_iter(outcomes.into_keys()));
    engine::judge_sets(&Config::default(), &Vec::from_iter(&read.objects), &sets, note).unwrap();
    assert_eq!(judged[1..], [vec![5], vec![3, 6]]);
}
