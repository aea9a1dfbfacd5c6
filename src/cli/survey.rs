//! The webhook's own evaluation, run over objects that came from files or from a list.

use anyhow::Result;
use serde_json::Value;

use super::output::Entry;
use crate::{
    admission::{self, Outcome, Phase, patch},
    config::Config,
    index::{Index, Reduced},
    manifests::{self, Manifest},
    model::{Edit, Kind, NamespaceSettings, Object},
    rules::{Context, Limits, Nearby, Subject},
};

pub struct Survey<'a> {
    config: &'a Config,
    pub index: Index,
}

/// What became of an object on its way in.
#[derive(Default)]
pub struct Admitted {
    pub edits: Vec<Edit>,
    pub findings: Vec<Entry>,
}

impl<'a> Survey<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, index: Index::default() }
    }

    /// Creates each manifest in a cluster that holds the others. The results are in their order.
    pub fn create_all(&mut self, manifests: &[Manifest]) -> Result<Vec<Admitted>> {
        let mut results: Vec<_> = manifests.iter().map(|_| Admitted::default()).collect();
        let mut known: Vec<_> = manifests.iter().enumerate().filter_map(|(at, it)| Some((it.kind?, at, it))).collect();
        // Namespaces first, then what a workload could adopt, then workloads, and Services last.
        known.sort_by_key(|(kind, ..)| *kind);
        for &(kind, position, manifest) in &known {
            let object = serde_json::from_str(&manifest.json)?;
            if !matches!(kind, Kind::Namespace | Kind::Service) {
                let outcome = self.evaluate(Phase::Mutate, kind, &manifest.namespace, &object);
                results[position].findings = Entry::all(&outcome, kind, &manifest.namespace, &object);
                results[position].edits = outcome.edits;
            }
            let mut reduced = Reduced::new(kind, &object, &results[position].edits);
            if let Some(nameless) = reduced.as_mut().filter(|_| manifest.name.is_empty()) {
                nameless.rename(&format!("{}{position}", object.display_name()));
            }
            self.index.put(kind, &manifest.namespace, &manifest.name, reduced);
        }
        for &(_, position, manifest) in known.iter().filter(|(kind, ..)| *kind == Kind::Service) {
            results[position] = self.create_service(&manifest.namespace, &manifest.json)?;
        }
        for (admitted, manifest) in results.iter_mut().zip(manifests) {
            admitted.findings.iter_mut().for_each(|finding| finding.locate(manifest));
        }
        Ok(results)
    }

    /// Takes a Service through both phases, as if it were new.
    pub fn create_service(&self, namespace: &str, json: &str) -> Result<Admitted> {
        let edits = self.evaluate(Phase::Mutate, Kind::Service, namespace, &serde_json::from_str(json)?).edits;
        let repaired = if edits.is_empty() { None } else { Some(patched(json, &edits)?.to_string()) };
        let object = serde_json::from_str(repaired.as_deref().unwrap_or(json))?;
        let outcome = self.evaluate(Phase::Validate, Kind::Service, namespace, &object);
        Ok(Admitted { edits, findings: Entry::all(&outcome, Kind::Service, namespace, &object) })
    }

    /// A namespace that no object describes has no settings of its own.
    pub fn within<T>(&self, namespace: &str, look: impl FnOnce(Context<'_>) -> T) -> T {
        let (view, none) = (self.index.view(namespace), NamespaceSettings::default());
        let settings = view.settings().or(self.index.is_known(Kind::Namespace).then_some(&none));
        look(Context {
            config: self.config,
            namespace: settings,
            view: &view,
            nearby: Nearby::Current(&view),
            limits: Limits::NONE,
        })
    }

    fn evaluate(&self, phase: Phase, kind: Kind, namespace: &str, object: &Object<'_>) -> Outcome {
        self.within(namespace, |context| admission::evaluate(phase, Subject::created(kind, object), namespace, context))
    }
}

pub fn patched(json: &str, edits: &[Edit]) -> Result<Value> {
    let mut object = manifests::to_value(json)?;
    json_patch::patch(&mut object, &patch::build(edits))?;
    Ok(object)
}
