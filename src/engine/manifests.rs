//! Creates manifests in an index, as the API server and the webhook would create them in a cluster.

use std::collections::HashMap;

use super::{Engine, Outcome, write};
use crate::{
    config::Config,
    decode::Object,
    files::Manifest,
    index::{Index, Reduced},
    kinds::{Kind, Role},
    model::{Foreign, Selecting, View, Workload},
    rules::Write,
};

/// Judges each manifest as if it were created in a cluster that holds the others. The outcomes are in their order.
pub fn create_all(config: &Config, index: &mut Index, manifests: &[&Manifest]) -> serde_json::Result<Vec<Outcome>> {
    let mut outcomes: Vec<_> = manifests.iter().map(|_| Outcome::default()).collect();
    let known = manifests.iter().enumerate().filter_map(|(position, manifest)| Some((manifest.kind?, position)));
    let mut known: Vec<(Kind, usize)> = known.collect();
    known.sort();
    let (mut to_judge, mut generated, mut generated_names) = (Vec::new(), HashMap::new(), HashMap::new());
    for Manifest { namespace, foreign, .. } in manifests {
        foreign.iter().for_each(|object| index.put_foreign(namespace, Foreign::clone(object)));
    }

    for &(kind, position) in &known {
        let Manifest { namespace, id, json, .. } = manifests[position];
        let object: Object<'_> = serde_json::from_str(json)?;
        match kind.role() {
            Role::Pod | Role::Workload { .. } => {
                outcomes[position] = mutate(Engine::new(config, index), kind, namespace, &object)
            }
            Role::Namespace | Role::Selecting(_) => {}
        }
        if kind != Kind::Namespace && object.namespace().is_empty() {
            index.assume_namespace(namespace);
        }
        let mut reduced = Reduced::new(kind, &object, &outcomes[position].edits);
        if let Some(nameless) = &mut reduced
            && id.name.is_empty()
        {
            // Only those of one prefix are counted, so that a name stays the same when other objects are added.
            let count: &mut usize = generated.entry((kind, namespace, object.display_name().to_owned())).or_default();
            *count += 1;
            nameless.rename(generated_names.entry(position).or_insert(format!("{}{count}", object.display_name())));
        }
        if let Some(Reduced::Workload(workload)) = &reduced
            && workload.has_something_to_judge()
        {
            // The edits have just taken any default TTL off a kept object.
            let name = object.display_name().into();
            to_judge.push((position, Workload { name, is_kept_in_vain: false, ..workload.clone() }));
        }
        index.put(kind, namespace, &id.name, reduced);
    }

    // Selectors are judged last, when all that they could match is there.
    let engine = Engine::new(config, index);
    for &(_, position) in known.iter().filter(|(kind, _)| *kind == Kind::Namespace) {
        outcomes[position] = engine.judge_namespace(&manifests[position].namespace);
    }
    for (position, workload) in to_judge {
        let outcome = engine.judge_workload(&manifests[position].namespace, &workload);
        outcomes[position].findings.extend(outcome.findings);
        outcomes[position].owner = outcome.owner;
    }
    for &(kind, position) in known.iter().filter(|(kind, _)| kind.is_selecting()) {
        let Manifest { namespace, json, .. } = manifests[position];
        let object: Object<'_> = serde_json::from_str(json)?;
        // It is judged under its prefix, so it would take its stored copy for another object.
        let stored =
            generated_names.get(&position).and_then(|name| index.view(namespace).selecting(kind, name).cloned());
        if let Some(stored) = &stored {
            index.put(kind, namespace, &stored.name, None);
        }
        let engine = Engine::new(config, index);
        let edits = mutate(engine, kind, namespace, &object).edits;
        let outcome = engine.judge(namespace, &Selecting::reduce(kind, &object, &edits));
        if let Some(stored) = stored {
            index.put(kind, namespace, &stored.name.clone(), Some(Reduced::Selecting(stored)));
        }
        outcomes[position] = Outcome { edits, ..outcome };
    }
    Ok(outcomes)
}

fn mutate(engine: Engine<'_>, kind: Kind, namespace: &str, object: &Object<'_>) -> Outcome {
    engine.with_context(namespace, |context| write::edit(Write::created(kind, object), context))
}
