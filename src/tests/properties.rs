//! What must hold for every object and configuration.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*, sample::select};

use super::{
    generate::{config, name, runner, template_of},
    *,
};
use crate::{
    labels::{LabelSet, Requirement, Selector, syntax},
    model::{SelectorObject, owner_label::OwnerLabel},
};

const CASES: u32 = 600;

fn check<S: Strategy>(strategy: S, property: impl Fn(S::Value)) {
    let outcome = runner(CASES).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn any_object() -> impl Strategy<Value = Value> {
    prop_oneof![4 => generate::workload(), 1 => generate::service()]
}

fn template(object: &Value) -> &Value {
    object.pointer(template_of(object["kind"].as_str().unwrap())).unwrap_or(&Value::Null)
}

/// Every scalar, by its path. A null or an empty map is the same as nothing.
fn leaves(value: &Value, path: &[&str], found: &mut BTreeMap<Vec<String>, Value>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, value)| leaves(value, &[path, &[key]].concat(), found)),
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, item)| leaves(item, &[path, &[&at.to_string()]].concat(), found))
        }
        Value::Null => {}
        scalar => drop(found.insert(path.iter().map(ToString::to_string).collect(), scalar.clone())),
    }
}

fn assert_changes_only_its_own(sent: &Value, patched: &Value, old: Option<&Value>) {
    let [before, after] = [sent, patched].map(|object| {
        let mut found = BTreeMap::new();
        leaves(object, &[], &mut found);
        found
    });
    let lists =
        [Some(sent), old].map(|it| it.and_then(|it| it["metadata"]["annotations"][INJECTED].as_str()).unwrap_or(""));
    let was_listed = |key: &str| lists.iter().flat_map(|list| list.split([',', ':'])).any(|item| item == key);
    for path in before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)) {
        let is_new = !before.contains_key(path);
        let is_ours = match *Vec::from_iter(path.iter().map(String::as_str)) {
            ["metadata", "annotations", key] => [INJECTED, "ringfence/ttl-defaulted"].contains(&key),
            ["metadata", "labels", _] if sent["kind"] != "Pod" => false,
            [.., "metadata", "labels", key] => is_new || was_listed(key) || key.starts_with("owner.ringfence/"),
            ["spec", "selector", key] => sent["kind"] == "Service" && key.starts_with("owner.ringfence/"),
            ["spec", "ttlSecondsAfterFinished"] => {
                is_new || sent["metadata"]["annotations"]["ringfence/keep"] == "true"
            }
            _ => path.contains(&"topologySpreadConstraints".into()) && (is_new || was_listed("[spread]")),
        };
        assert!(is_ours, "changed {path:?}");
    }
}

/// `World` itself checks that each patch applies, and that a second pass makes none.
#[test]
fn every_patch_applies_changes_only_what_is_ringfences_and_is_idempotent() {
    check((config(), any_object(), any_object()), |(config, object, other)| {
        let world = World::new(&config);
        let stored = world.create(&object).object;
        assert_changes_only_its_own(&object, &stored, None);
        for sent in [object.clone(), stored.clone().with("/metadata", other["metadata"].clone())] {
            assert_changes_only_its_own(&sent, &world.update(&stored, &sent).object, Some(&stored));
        }
    });
}

#[test]
fn every_label_is_valid_and_different_names_stay_different() {
    // Kubernetes' rule for a label's value, and for the name in its key.
    let valid = regex_lite::Regex::new("^([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$").unwrap();
    let ending = || "\\PC{0,12}|[-_.:a-b]{0,4}";
    check(("[a-z.:-]{0,70}", ending(), ending()), |(beginning, one, other)| {
        let [a, b] = [&one, &other]
            .map(|ending| OwnerLabel::new(&format!("{beginning}{ending}"), "Kind", &format!("{beginning}{ending}")));
        assert!(
            valid.is_match(&a.value)
                && valid.is_match(a.key.strip_prefix("owner.ringfence/").unwrap())
                && syntax::is_key(&a.key)
        );
        assert_eq!((a.key == b.key, a.value == b.value), (one == other, one == other));
    });
}

#[test]
fn an_update_never_changes_a_template_that_its_author_did_not_unless_asked() {
    check((config(), config(), generate::workload(), any::<bool>()), |(then, now, manifest, predates)| {
        let stored = if predates { manifest.clone() } else { World::new(&then).create(&manifest).object };
        let asks = manifest["metadata"]["annotations"]["ringfence/inject"] == "true";
        if asks || manifest["kind"] == "Pod" {
            return;
        }
        let annotated = stored.clone().annotated("note", "x");
        assert_eq!(template(&World::new(&now).update(&stored, &annotated).object), template(&stored));
        // A copied label that was removed on CREATE comes back with the manifest. That is the author's change.
        let written = template(&manifest)["metadata"]["labels"].as_object().into_iter().flatten();
        if written.into_iter().all(|(key, value)| template(&stored)["metadata"]["labels"][key] == *value) {
            assert_eq!(template(&World::new(&now).update(&stored, &manifest).object), template(&stored));
        }
    });
}

#[test]
fn a_service_with_its_owners_label_never_selects_a_rivals_pod() {
    check((generate::workload(), name(), name()), |(manifest, own, rival)| {
        // What is opted out, never labelled, or pinned by its own selector keeps the label that it was given.
        let manifest = manifest.with("/metadata/annotations", Value::Null);
        if own == rival || manifest["kind"] == "ReplicaSet" || manifest["spec"]["selector"].to_string().contains(CACHE)
        {
            return;
        }
        let world = World::new("");
        let original = world.create(&manifest.of_cache(&own)).object;
        let copy = world.create(&original.clone().with("/metadata/name", "copy").of_cache(&rival)).object;
        let label = |object| &template(object)["metadata"]["labels"][CACHE];
        assert!(label(&original).is_string() && label(&original) != label(&copy));
        let front = service("front", json!({CACHE: label(&original)})).of_cache(&own);
        let world = world.holding([original, copy]);
        let (view, selector) =
            (world.index.view("demo"), Selector::from(LabelSet::from_iter(pairs(&front["spec"]["selector"]))));
        let owners = view.selected_by(&selector).map(|pods| pods.ownership().owner().unwrap().name.to_string());
        assert_eq!(BTreeSet::from_iter(owners), BTreeSet::from([own]));
        assert_eq!(world.validate(&front).verdict(), "allow");
    });
}

/// Labels in which `$` stands for the instance's name.
fn patterns() -> impl Strategy<Value = BTreeMap<&'static str, &'static str>> {
    let keys = ["app", "cluster", "role", "version", "topology.kubernetes.io/zone"];
    proptest::collection::btree_map(select(keys.to_vec()), select(vec!["$", "$-db", "$-1.2", "db", "cache"]), 1..4)
}

#[test]
fn the_advised_line_or_a_repair_gives_a_service_that_passes_and_selects_its_owners_pods_alone() {
    let advised = regex_lite::Regex::new("`([^`{ ]+): ([^`]+)`").unwrap();
    let (followed, repaired) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    check(
        (patterns(), 1..8_usize, select(vec!["alpha", "beta"]), any::<bool>()),
        |(patterns, chosen, named, has_rival)| {
            let labels_of =
                |name: &str| Value::from_iter(patterns.iter().map(|(key, value)| (*key, value.replace('$', name))));
            let terms = labels_of(named);
            let terms = pairs(&terms).into_iter().enumerate().filter(|(position, _)| chosen >> position & 1 == 1);
            let front = service("alpha", terms.map(|(_, term)| term).collect()).of_cache("alpha");
            let [own, rival] =
                ["alpha", "beta"].map(|name| workload(Kind::StatefulSet, name, labels_of(name)).of_cache(name));
            let stored = |own: &Value| [own, &rival].map(|it| World::new("").create(it).object);
            let assert_mended = |front: &Value, own: &Value| {
                let selects = |workload: &Value| {
                    pairs(&front["spec"]["selector"])
                        .iter()
                        .all(|(key, value)| template(workload)["metadata"]["labels"][key] == *value)
                };
                assert_eq!(stored(own).each_ref().map(selects), [true, false], "{front}");
                assert_eq!(World::new("").holding(stored(own)).validate(front).verdict(), "allow", "{front}");
            };
            let world = World::new("owners: [{group: example.com, kind: Cache, selector: repair}]")
                .holding(stored(&own).into_iter().take(1 + usize::from(has_rival)));

            let repair = world.create(&front);
            if repair.is_patched() {
                repaired.set(repaired.get() + 1);
                assert_mended(&repair.object, &own);
            }
            let answer = world.validate(&front);
            let fix = answer.response["status"]["message"].as_str().and_then(|text| text.split(". ").nth(1));
            if let Some(fix) = fix.filter(|fix| fix.contains("spec.selector")) {
                followed.set(followed.get() + 1);
                let (mut front, mut own) = (front, own.clone());
                for (_, [key, value]) in advised.captures_iter(fix).map(|line| line.extract()) {
                    front = front.selecting(key, value);
                    if fix.contains("to both") {
                        own = own.keyed("/spec/template/metadata/labels", key, value);
                    }
                }
                assert_mended(&front, &own);
            }
        },
    );
    assert!(followed.get() > 100 && repaired.get() > 50, "{followed:?} {repaired:?}");
}

#[derive(Clone, Debug)]
enum Event {
    Stored(Value),
    Deleted(Kind, String),
    /// A new list of a kind, which finds only the objects of this name.
    Listed(Kind, String),
}

fn few_labels() -> impl Strategy<Value = Value> {
    let pair = prop_oneof![
        (select(vec!["a", "b"]), "x|y".boxed()),
        (Just("statefulset.kubernetes.io/pod-name"), "(db|x)-(0|1|01)".boxed())
    ];
    vec(pair, 1..4).prop_map(Value::from_iter)
}

fn event() -> impl Strategy<Value = Event> {
    let kinds = select(vec![Kind::Pod, Kind::Pod, Kind::Deployment, Kind::Job, Kind::Service]);
    (kinds, "[pqrs]", few_labels(), 0..10).prop_map(|(kind, name, labels, choice)| match (choice, kind) {
        (0 | 1, _) => Event::Deleted(kind, name),
        (2, _) => Event::Listed(kind, name),
        (_, Kind::Pod) => {
            Event::Stored(pod(&name, labels).with("/status/phase", if choice == 3 { "Failed" } else { "Running" }))
        }
        (_, Kind::Service) => Event::Stored(service(&name, labels)),
        _ => Event::Stored(workload(kind, &name, labels)),
    })
}

fn pairs(labels: &Value) -> Vec<(&str, &str)> {
    labels.as_object().unwrap().iter().map(|(key, value)| (key.as_str(), value.as_str().unwrap())).collect()
}

#[test]
fn the_index_answers_as_a_plain_scan_does_after_any_order_of_events() {
    check((vec(event(), 0..30), few_labels()), |(events, query)| {
        let (mut world, mut plain) = (World::new(""), BTreeMap::new());
        for event in events {
            match event {
                Event::Stored(object) => {
                    world.store(&object);
                    plain.insert((kind_of(&object), objects::name(&object).to_owned()), object);
                }
                Event::Deleted(kind, name) => {
                    world.index.put(kind, "demo", &name, None);
                    plain.remove(&(kind, name));
                }
                Event::Listed(kind, name) => {
                    plain.retain(|key, _| key.0 != kind || key.1 == name);
                    world.index.begin_list(kind);
                    plain.get(&(kind, name)).into_iter().for_each(|object| _ = world.store(object));
                    world.index.sweep(kind, "demo");
                    world.index.set_known(kind, true);
                }
            }
        }
        let within = |part: &Value, whole: &Value| pairs(part).iter().all(|pair| pairs(whole).contains(pair));
        let scanned = plain.iter().filter(|((kind, _), object)| match *kind {
            Kind::Service => within(&object["spec"]["selector"], &query),
            _ => object["status"]["phase"] != "Failed" && within(&query, &template(object)["metadata"]["labels"]),
        });

        let (view, labels) = (world.index.view("demo"), LabelSet::from_iter(pairs(&query)));
        let selector = Selector::from(labels.clone());
        let selected = view.selected_by(&selector).flat_map(|pods| pods.objects(&selector));
        let services = view.selecting_within(&pairs(&query)).filter(|it| it.main.selector.select(&labels).is_some());
        let found = selected.chain(services.map(SelectorObject::id));
        let mut found = Vec::from_iter(found.map(|id| (id.built_in_kind().unwrap(), id.name)));
        found.sort();
        assert_eq!(found, Vec::from_iter(scanned.map(|((kind, name), _)| (*kind, name.as_str()))));
        let live =
            plain.iter().filter(|((kind, _), object)| *kind == Kind::Pod && object["status"]["phase"] != "Failed");
        assert_eq!(world.index.count(Kind::Pod), live.map(|(key, _)| key).collect::<BTreeSet<_>>().len());
    });
}

#[test]
fn a_selector_that_requires_no_label_is_found_for_every_pod_until_it_is_removed() {
    let json = service("any", json!({"app": "web"})).to_string();
    let service = SelectorObject::reduce(Kind::Service, &serde_json::from_str(&json).unwrap(), &[]);
    let exists: Requirement = serde_json::from_value(json!({"key": "role", "operator": "Exists"})).unwrap();
    for selector in [Selector::default(), Selector::new(LabelSet::default(), &[exists])] {
        let mut index = Index::default();
        index.put(
            Kind::Service,
            "demo",
            "any",
            Some(Reduced::SelectorObject(SelectorObject {
                main: crate::decode::SelectorField { selector, ..service.main.clone() },
                ..service.clone()
            })),
        );
        assert_eq!(index.view("demo").selecting_within(&[("role", "primary")]).count(), 1);
        index.put(Kind::Service, "demo", "any", Some(Reduced::SelectorObject(service.clone())));
        assert_eq!(index.view("demo").selecting_within(&[("role", "primary")]).count(), 0);
    }
}
