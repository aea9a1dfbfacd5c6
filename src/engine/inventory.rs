//! What `audit` lists besides findings: it is no fault, but matters on the way in or out.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Engine, Outcome};
use crate::{
    config::SelectorPolicy,
    decode::{Object, PodTemplateRef, is_written_by_its_author},
    kinds::Kind,
    labels::keys,
    model::{Involved, Mode, ObjectId, SelectorObject, Target, owner_label},
    rules::{
        Write,
        edits::{self, InjectedList},
    },
    selection::MatchSet,
};

/// The lists, under the names that they have in `audit`'s JSON.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    pub unlabelled_workloads: BTreeSet<Listed>,
    /// Objects of every kind that selects, not only Services.
    pub dependent_services: BTreeSet<Listed>,
    pub finished_job_sets_without_ttl: BTreeSet<FinishedJobSet>,
    /// Entries for `owners` that would let each denied operator through.
    pub suggested_owners: BTreeSet<String>,
    /// People are shown each unlabelled workload, and not just their number.
    #[serde(skip)]
    pub lists_unlabelled: bool,
    /// The keys that Ringfence added to each object and its author has not written since, by its namespace and
    /// identity.
    #[serde(skip)]
    injected: HashMap<(String, ObjectId), BTreeSet<String>>,
}

/// An object in one of the lists.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Listed {
    pub namespace: String,
    pub kind: &'static str,
    pub name: String,
    /// The keys of the labels that it lacks, or depends on.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<String>,
}

/// A finished JobSet that stays until someone deletes it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FinishedJobSet {
    #[serde(flatten)]
    pub listed: Listed,
    /// How long ago it finished, if its status says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_seconds: Option<u64>,
    pub ttl_is_safe: bool,
    /// Why deleting it could lose or repeat work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Inventory {
    /// Takes note of an object as it is listed. The engine's index must have the Namespaces by then.
    pub fn note(&mut self, engine: Engine<'_>, kind: Kind, object: &Object<'_>, json: &str) {
        let injected = InjectedList::of([object]);
        if !injected.is_empty() {
            let key = (object.namespace().into(), ObjectId::of(kind, object.name()).into_owned());
            let keys = injected.all().filter(|key| !is_written_by_its_author(kind, object, json, key));
            self.injected.insert(key, keys.map(String::from).collect());
        }
        if !kind.is_workload() || object.is_terminating() || engine.mode(object.namespace()) == Mode::Off {
            return;
        }
        let write = Write::created(kind, object);
        if !(kind.is_batch() && object.is_finished_job()) {
            self.unlabelled_workloads.extend(unlabelled(engine, write));
        } else if kind == Kind::JobSet && object.ttl().is_none() {
            self.finished_job_sets_without_ttl.insert(finished_job_set(engine, write));
        }
    }

    /// Fills the lists that need the whole index, and the outcomes of its scan.
    pub fn complete(&mut self, engine: Engine<'_>, outcomes: &[(Box<str>, Outcome)]) {
        for (namespace, outcome) in outcomes {
            if let Some(Involved::Object(owner)) = &outcome.owner
                && outcome.findings.iter().any(|judged| judged.verdict().is_denied_when_enforced())
                && engine.config.selector_policy(namespace, Some(owner)) != SelectorPolicy::Repair
            {
                self.suggested_owners.insert(owner.narrow_owners_entry(namespace, "selector: warn"));
            }
        }
        let injected_keys = BTreeSet::from_iter(self.injected.values().flatten().cloned());
        let may_depend = |subject: &&SelectorObject| {
            subject.main.selector.terms().any(|term| injected_keys.contains(term.key.as_str()))
        };
        for namespace in engine.index.namespaces() {
            for subject in engine.index.view(&namespace).all_selecting().filter(may_depend) {
                let labels = self.dependencies(engine, &namespace, subject);
                if !labels.is_empty() {
                    self.dependent_services.insert(Listed::new(&namespace, subject.kind, &subject.name, labels));
                }
            }
        }
    }

    /// The keys of a selector that are on its pods, or in the selector, only because of Ringfence.
    fn dependencies(&self, engine: Engine<'_>, namespace: &str, subject: &SelectorObject) -> BTreeSet<String> {
        engine.with_context(namespace, |context| {
            let selection = MatchSet::whole(subject, context);
            let mut sources = BTreeSet::from([(namespace, subject.id())]);
            // A ServiceMonitor selects on a Service's own labels, to which Ringfence adds none.
            let pods = selection.selected.iter().filter(|it| !matches!(it.target, Target::Service(..)));
            for selected in pods {
                let namespace = selected.elsewhere.unwrap_or(namespace);
                sources.extend(selected.target.objects(&subject.main.selector).take(1).map(|id| (namespace, id)));
                let known = selected
                    .chain
                    .owners
                    .iter()
                    .filter_map(|it| Some(ObjectId::of(it.kind_in(context.view.kinds())?, it.name)));
                sources.extend(known.map(|id| (namespace, id)));
            }
            let added = sources
                .into_iter()
                .filter_map(|(namespace, id)| self.injected.get(&(namespace.into(), id.into_owned())));
            added.flatten().filter(|key| subject.main.selector.uses(key)).cloned().collect()
        })
    }
}

/// The workload, if it lacks owner labels and has not opted out.
fn unlabelled(engine: Engine<'_>, write: Write<'_>) -> Option<Listed> {
    let Write { kind, object, .. } = write;
    let templates = PodTemplateRef::all(kind, object);
    let due = owner_label::due(kind, object.name(), ObjectId::owner_of(object).as_ref()).into_iter();
    let lacking = due.filter(|label| templates.iter().any(|it| it.labels().get(&label.key) != Some(&label.value)));
    let labels: BTreeSet<_> = lacking.map(|label| label.key).collect();
    let wants_them = object
        .annotations()
        .flag(keys::INJECT)
        .unwrap_or(write.owner_settings(engine.config, object.namespace()).inject);
    (wants_them && !labels.is_empty()).then(|| Listed::new(object.namespace(), kind, object.name(), labels))
}

fn finished_job_set(engine: Engine<'_>, write: Write<'_>) -> FinishedJobSet {
    let Write { kind, object, .. } = write;
    let reason = engine.with_context(object.namespace(), |context| edits::ttl_objection(write, context));
    let finished = object.finished_at().and_then(|time| humantime::parse_rfc3339_weak(&time).ok());
    FinishedJobSet {
        listed: Listed::new(object.namespace(), kind, object.name(), BTreeSet::new()),
        age_seconds: finished.map(|time| time.elapsed().unwrap_or_default().as_secs()),
        ttl_is_safe: reason.is_none(),
        reason,
    }
}

impl Listed {
    fn new(namespace: &str, kind: Kind, name: &str, labels: BTreeSet<String>) -> Self {
        Self { namespace: namespace.into(), kind: kind.name(), name: name.into(), labels }
    }
}
