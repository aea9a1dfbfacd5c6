//! Creates manifests in an index, as the API server and the webhook would create them in a cluster.

use super::{Engine, Outcome, Phase, judge_write};
use crate::{
    config::Config,
    decode::Object,
    files::Manifest,
    index::{Index, Reduced},
    kinds::{Kind, Role},
    model::Selecting,
    rules::Write,
};

/// Judges each manifest as if it were created in a cluster that holds the others. The outcomes are in their order.
pub fn create_all(config: &Config, index: &mut Index, manifests: &[Manifest]) -> serde_json::Result<Vec<Outcome>> {
    let mut outcomes: Vec<_> = manifests.iter().map(|_| Outcome::default()).collect();
    let known = manifests.iter().enumerate().filter_map(|(position, manifest)| Some((manifest.kind?, position)));
    let mut known: Vec<(Kind, usize)> = known.collect();
    known.sort();

    for &(kind, position) in &known {
        let Manifest { namespace, id, json, .. } = &manifests[position];
        let object: Object<'_> = serde_json::from_str(json)?;
        match kind.role() {
            Role::Pod | Role::Workload { .. } => {
                outcomes[position] = mutate(Engine { config, index }, kind, namespace, &object)
            }
            Role::Namespace | Role::Selecting => {}
        }
        let mut reduced = Reduced::new(kind, &object, &outcomes[position].edits);
        if let Some(nameless) = &mut reduced
            && id.name.is_empty()
        {
            nameless.rename(&format!("{}{position}", object.display_name()));
        }
        index.put(kind, namespace, &id.name, reduced);
    }

    // What selects is judged last, when all that it could match is there.
    let engine = Engine { config, index };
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
    engine.with_context(namespace, |context| judge_write(Phase::Mutate, Write::created(kind, object), context))
}
