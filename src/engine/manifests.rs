//! Creates manifests in an index, as the API server and the webhook would create them in a cluster.

use super::{Engine, Outcome, write};
use crate::{
    config::Config,
    decode::Object,
    files::Manifest,
    index::{Index, Reduced},
    kinds::{Kind, Role},
    model::{Selecting, Workload},
    rules::Write,
};

/// Judges each manifest as if it were created in a cluster that holds the others. The outcomes are in their order.
pub fn create_all(config: &Config, index: &mut Index, manifests: &[Manifest]) -> serde_json::Result<Vec<Outcome>> {
    let mut outcomes: Vec<_> = manifests.iter().map(|_| Outcome::default()).collect();
    let known = manifests.iter().enumerate().filter_map(|(position, manifest)| Some((manifest.kind?, position)));
    let mut known: Vec<(Kind, usize)> = known.collect();
    known.sort();
    let mut with_terms = Vec::new();

    for &(kind, position) in &known {
        let Manifest { namespace, id, json, .. } = &manifests[position];
        let object: Object<'_> = serde_json::from_str(json)?;
        match kind.role() {
            Role::Pod | Role::Workload { .. } => {
                outcomes[position] = mutate(Engine { config, index }, kind, namespace, &object)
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
            nameless.rename(&format!("{}{position}", object.display_name()));
        }
        if let Some(Reduced::Workload(workload)) = &reduced
            && workload.templates.iter().any(|template| !template.foreign_terms.is_empty())
        {
            with_terms.push((position, Workload { name: object.display_name().into(), ..workload.clone() }));
        }
        index.put(kind, namespace, &id.name, reduced);
    }

    // Selectors are judged last, when all that they could match is there.
    let engine = Engine { config, index };
    for (position, workload) in with_terms {
        let outcome = engine.judge_workload(&manifests[position].namespace, &workload);
        outcomes[position].findings.extend(outcome.findings);
        outcomes[position].owner = outcome.owner;
    }
    for &(kind, position) in known.iter().filter(|(kind, _)| kind.is_selecting()) {
        let Manifest { namespace, json, .. } = &manifests[position];
        let object: Object<'_> = serde_json::from_str(json)?;
        let edits = mutate(engine, kind, namespace, &object).edits;
        let outcome = engine.judge(namespace, &Selecting::reduce(kind, &object, &edits));
        outcomes[position] = Outcome { edits, ..outcome };
    }
    Ok(outcomes)
}

fn mutate(engine: Engine<'_>, kind: Kind, namespace: &str, object: &Object<'_>) -> Outcome {
    engine.with_context(namespace, |context| write::edit(Write::created(kind, object), context))
}
