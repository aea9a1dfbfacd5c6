//! Pods that each have a label of their own share one group, and are judged as if they did not.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;
use crate::labels::{LabelSet, Requirement, Selector};

const SIZE: usize = 40;

fn member(number: usize) -> Value {
    pod(&format!("grid-{number:02}"), json!({"app": "grid", "member": format!("m{number}")})).of_cache("grid")
}

fn crowded() -> World {
    World::new("").holding((0..SIZE).map(member))
}

fn groups(world: &World) -> usize {
    world.index.view("demo").targets_with(&LabelSet::default()).count()
}

#[test]
fn only_the_many_pods_of_one_owner_are_folded() {
    assert_eq!(groups(&crowded()), 1);
    assert_eq!(groups(&World::new("").holding((0..15).map(member))), 15);
    let bare = (0..SIZE).map(|number| member(number).with("/metadata/ownerReferences", json!([])));
    assert_eq!(groups(&World::new("").holding(bare)), SIZE);
    let of_others = (0..SIZE).map(|number| member(number).labelled(CACHE, &number.to_string()));
    assert_eq!(groups(&World::new("").holding(of_others)), SIZE);
}

#[test]
fn an_event_that_changes_nothing_wakes_no_scan_and_a_new_value_does() {
    let mut world = crowded();
    assert!(!world.store(&member(7)));
    assert!(world.store(&member(7).labelled("member", "other")));
}

#[test]
fn budgets_overlap_on_one_member_whichever_comes_second() {
    let (all, one) = (budget("all", json!({"app": "grid"})), budget("one", json!({"member": "m30"})));
    assert_eq!(crowded().holding([one.clone()]).validate(&all).verdict(), "warn overlapping-budgets");
    assert_eq!(crowded().holding([all]).validate(&one).verdict(), "warn overlapping-budgets");
    assert_eq!(crowded().holding([one]).validate(&budget("other", json!({"member": "m31"}))).verdict(), "allow");
}

#[test]
fn a_finding_names_the_member_that_is_selected() {
    let front = service("front", json!({"member": "m30"})).targeting("http");
    let warning = crowded().validate(&front).warning();
    assert!(warning.contains("no port in the pods of Pod/grid-30 is named http"), "{warning}");
}

#[test]
fn a_selector_that_loses_its_member_is_told_the_difference() {
    let [old, new] = ["m30", "m99"].map(|member| service("front", json!({"member": member})));
    let warning = crowded().validate_update(&old, &new).warning();
    assert!(warning.contains("member=m30 instead of member=m99"), "{warning}");
}

#[test]
fn a_label_that_one_of_a_rivals_members_has_is_not_advised() {
    let own = workload(Kind::StatefulSet, "m30", json!({"app": "grid", "member": "m30"})).of_cache("m30");
    let front = service("m30", json!({"app": "grid"})).of_cache("m30");
    let advice = |world: World| world.holding([own.clone()]).validate(&front).message().to_owned();
    assert!(advice(World::new("").holding((0..30).map(member))).contains("`member: m30`"));
    assert!(!advice(crowded()).contains("`member: m30`"));
}

#[test]
fn a_member_that_owns_a_service_makes_no_other_member_its_own() {
    let peer = service("grid-03-peer", json!({"member": "m12"})).under("v1", "Pod", "grid-03");
    for world in [World::new("").holding((0..15).map(member)), crowded()] {
        assert_eq!(world.validate(&peer).verdict(), "warn unscoped-selector");
    }
}

#[test]
fn an_adopting_workload_gets_no_label_in_which_its_orphans_differ() {
    let pods = (0..SIZE).map(|number| {
        pod(&format!("db-{number}"), json!({"app": "db", "shard": number.to_string()})).under(
            "apps/v1",
            "StatefulSet",
            "db",
        )
    });
    let world = World::new("labels: {cluster: {shard: any}}").holding(pods);
    let answer = world.create(&workload(Kind::StatefulSet, "db", json!({"app": "db"})));
    assert_eq!(answer.template_labels(), &json!({"app": "db"}));
}

#[test]
fn the_ports_of_one_member_do_not_prove_that_a_service_is_dead() {
    let mut world = World::new("").holding((0..SIZE).map(|number| member(number).with("/spec", Value::Null)));
    world.pod_ports.insert("grid-00".into(), [].into());
    let verdict = |selector| world.validate(&service("front", selector).targeting("http")).verdict();
    assert_eq!(verdict(json!({"app": "grid"})), "allow");
    assert_eq!(verdict(json!({"member": "m0"})), "warn port-not-served");
}

#[test]
fn a_budget_is_not_advised_to_give_up_a_crowd_for_one_member() {
    let lead = workload(Kind::Deployment, "lead", json!({"app": "grid", "component": "lead"}));
    let world = crowded().holding([lead, budget("one", json!({"member": "m30"}))]);
    let warning = world.validate(&budget("all", json!({"app": "grid"}))).warning();
    assert!(warning.contains("Narrow them until each pod is under one."), "{warning}");
}

/// A pod's number, and either its two values or `None` to delete it.
fn change() -> impl Strategy<Value = (usize, Option<[usize; 2]>)> {
    prop_oneof![
        (0..SIZE, [0..2 * SIZE, 0..2 * SIZE]).prop_map(|(number, values)| (number, Some(values))),
        (0..SIZE).prop_map(|number| (number, None)),
    ]
}

fn selector() -> impl Strategy<Value = Selector> {
    let value = || (0..2 * SIZE).prop_map(|value| value.to_string());
    let term = (select(&["a", "b"][..]), select(&["In", "NotIn", "Exists"][..]), vec(value(), 1..SIZE));
    (vec(value(), 0..2), vec(term, 0..3)).prop_map(|(equal, terms)| {
        let terms = terms.iter().map(|(key, operator, values)| {
            Requirement::deserialize(json!({"key": key, "operator": operator, "values": values})).unwrap()
        });
        Selector::new(equal.iter().map(|value| ("a", value.as_str())).collect(), &Vec::from_iter(terms))
    })
}

#[test]
fn through_any_changes_a_selector_matches_just_the_pods_that_it_would_match_alone() {
    let outcome = generate::runner(60).run(&(vec(change(), 0..120), vec(selector(), 20)), |(changes, selectors)| {
        let (mut world, mut alone) = (World::new(""), BTreeMap::<String, LabelSet>::new());
        for (number, values) in (0..SIZE).map(|number| (number, Some([number, number]))).chain(changes) {
            let name = format!("p{number}");
            if let Some([a, b]) = values.map(|values| values.map(|value| value.to_string())) {
                world.store(&pod(&name, json!({"a": a, "b": b})).of_cache("grid"));
                alone.insert(name, LabelSet::from_iter([("a", &*a), ("b", &*b)]));
            } else {
                world.index.put(Kind::Pod, "demo", &name, None);
                alone.remove(&name);
            }
        }
        let view = world.index.view("demo");
        for (name, labels) in &alone {
            let json = pod(name, Value::from_iter(labels.iter())).of_cache("grid").to_string();
            assert!(view.has(&Reduced::new(Kind::Pod, &serde_json::from_str(&json).unwrap(), &[]).unwrap()));
        }
        for selector in selectors {
            let found = view.selected_by(&selector).flat_map(|pods| pods.objects(&selector));
            let expected = alone.iter().filter(|(_, labels)| selector.select(labels).is_some());
            assert_eq!(
                BTreeSet::from_iter(found.map(|id| id.name)),
                BTreeSet::from_iter(expected.map(|(name, _)| name.as_str()))
            );
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
