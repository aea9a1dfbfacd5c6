//! A change to many objects at once, seen at three moments: before it, just after the writes, and after the rollouts.

mod findings;
mod pods;
mod reach;
mod removal;
mod shifts;
mod update;

use std::collections::{BTreeSet, HashMap};

pub use self::{
    findings::Findings,
    reach::{Effect, Share},
    shifts::{Fate, Shift},
    update::StoredJson,
};
use super::{Engine, Outcome, manifests::Creation, workload};
use crate::{
    config::Config,
    decode::Object,
    files::Manifest,
    index::{Index, Reduced},
    model::{Involved, ObjectId, Reference, View},
    rules::{Write, checks},
};

/// The three states of the objects, and what differs between them.
pub struct Change<'a> {
    config: &'a Config,
    before: Index,
    /// Every write has been made, and the old pods still run.
    written: Index,
    /// Every rollout has ended.
    pub after: Index,
    /// The namespaces in which something is written or removed.
    namespaces: BTreeSet<Box<str>>,
    /// The findings on the writes that the API server will refuse. Those objects stay as they were.
    refusals: Vec<(Box<str>, Outcome)>,
}

impl<'a> Change<'a> {
    /// From some files to others. What the new ones lack is removed, and each old server is taken to be running.
    pub fn between(config: &'a Config, old: &[&Manifest], new: &[&Manifest]) -> serde_json::Result<Self> {
        let (before, written) = rayon::join(|| created(config, old), || created(config, new));
        let mut change = Self { written: written?, ..Self::of_nothing(config, before?) };
        let mut gone: HashMap<_, _> = old.iter().map(|it| ((&it.namespace, &it.id), *it)).collect();
        for manifest in new {
            let earlier = gone.remove(&(&manifest.namespace, &manifest.id));
            if earlier.is_none_or(|earlier| earlier.json != manifest.json) {
                change.namespaces.insert(manifest.namespace.as_str().into());
                if let (Some(kind), Some(earlier)) = (manifest.kind.filter(|kind| kind.is_workload()), earlier) {
                    let (old, object) = (Object::decode(kind, &earlier.json)?, Object::decode(kind, &manifest.json)?);
                    change.refuse_if_immutable(
                        &manifest.namespace,
                        Write { kind, object: &object, old: Some(&old), body: None },
                    );
                }
            }
        }
        change.namespaces.extend(gone.into_keys().map(|(namespace, _)| namespace.as_str().into()));
        change.lend_templates();
        change.imagine_the_old_pods();
        Ok(change.rolled_out())
    }

    /// Files that are applied to a cluster, after these objects, each with its namespace, are deleted from it.
    pub fn to_a_cluster(
        config: &'a Config,
        cluster: Index,
        stored: &StoredJson,
        applied: &[&Manifest],
        deleted: &[(String, ObjectId)],
    ) -> serde_json::Result<Self> {
        let mut change = Self::of_nothing(config, cluster);
        change.remove(deleted);
        let mut created = Vec::new();
        for (position, manifest) in applied.iter().enumerate() {
            change.namespaces.insert(manifest.namespace.as_str().into());
            match manifest.kind.zip(stored.of(manifest)) {
                Some((kind, json)) => change.update(kind, manifest, json)?,
                None => created.push(position),
            }
        }
        Creation::new(config, &mut change.written, applied).store_edited(&created)?;
        change.lend_templates();
        Ok(change.rolled_out())
    }

    fn of_nothing(config: &'a Config, before: Index) -> Self {
        let (after, namespaces, refusals) = Default::default();
        Self { config, written: before.clone(), before, after, namespaces, refusals }
    }

    /// Returns whether the API server will refuse this UPDATE. If so, the workload is put back as it was.
    fn refuse_if_immutable(&mut self, namespace: &str, write: Write<'_>) -> bool {
        let view = self.before.view(namespace);
        let Some(stored) = view.workload(write.kind, write.object.name()) else { return false };
        let Some(finding) = Engine::new(self.config, &self.before)
            .with_context(namespace, |context| checks::judge_immutable_fields(write, context))
        else {
            return false;
        };
        let mut outcome = Outcome { owner: Involved::owner_in(&stored.ownership), ..Outcome::default() };
        if let Some(Reduced::Workload(new)) = Reduced::new(write.kind, write.object, &[]) {
            Engine::new(self.config, &self.before).with_context(namespace, |context| {
                workload::add(vec![finding], &new, || Reference::to(write.kind, &new.name), context, &mut outcome);
            });
        }
        // Whoever has made an exception for it knows of a way to get it through.
        if outcome.findings.is_empty() {
            return false;
        }
        self.written.put(write.kind, namespace, &stored.name, Some(Reduced::Workload(stored.clone())));
        self.refusals.push((namespace.into(), outcome));
        true
    }

    /// The namespaces whose findings may differ: those that are changed, and those that look into others.
    fn namespaces_to_judge(&self) -> Vec<Box<str>> {
        let looks_out = |name: &str| self.after.view(name).all_selecting().any(|it| it.depends_on_other_namespaces());
        let others = self.after.namespaces().into_iter().filter(|name| !self.namespaces.is_empty() && looks_out(name));
        Vec::from_iter(BTreeSet::from_iter(others.chain(self.namespaces.iter().cloned())))
    }
}

fn created(config: &Config, manifests: &[&Manifest]) -> serde_json::Result<Index> {
    let mut index = Index::default();
    Creation::new(config, &mut index, manifests).store_edited(&Vec::from_iter(0..manifests.len()))?;
    Ok(index)
}
