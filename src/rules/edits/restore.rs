//! Puts back what an UPDATE drops of Ringfence's earlier edits, so that it changes no template.
//!
//! Reads: the old object's `ringfence/injected` and templates. The configuration plays no part.

use std::collections::BTreeMap;

use super::{Mutation, Record, record::SPREAD, spread};
use crate::model::{Kind, Object, Rule, Site, keys, owner_label};

pub fn templates(kind: Kind, object: &Object<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let listed = Record::of([old]);
    // The API server refuses any change to these templates, so they can't opt out.
    let immutable = matches!(kind, Kind::Job | Kind::JobSet);
    let opted_out = !immutable && object.annotations().flag(keys::INJECT) == Some(false);
    // A Deployment's annotations are copied to its ReplicaSets.
    if listed.is_empty() || opted_out || kind.is_replicator() {
        return;
    }
    let sites = Site::all(kind, object);
    let old_sites: BTreeMap<_, _> = Site::all(kind, old).into_iter().map(|site| (site.name(), site)).collect();
    let mut record = Record::default();
    let mut shrunk = false;
    for (site, old_site) in sites.iter().filter_map(|site| Some((site, old_sites.get(site.name())?))) {
        for item in listed.items(site.name()) {
            let still_ours = match item {
                SPREAD => constraints(site, old_site, mutation),
                key => label(key, site, old_site, mutation),
            };
            if still_ours {
                record.insert(site.name(), item);
            }
            shrunk |= !still_ours;
        }
    }
    let shorter = shrunk.then(|| record.render(sites.len()));
    let value = shorter.as_ref().map_or(old.annotations().get(keys::INJECTED), Option::as_deref);
    mutation.annotate(object, keys::INJECTED, value);
    if !mutation.edits.is_empty() {
        let restored: Vec<_> = mutation.edits.iter().map(|edit| edit.key.as_str()).collect();
        mutation.did(Rule::OwnerLabels, format!("restored {}", restored.join(", ")));
    }
}

/// An owner label goes back even if it was changed: Flagger copies one workload's labels to another.
fn label(key: &str, site: &Site<'_>, old: &Site<'_>, mutation: &mut Mutation) -> bool {
    let Some(stored) = old.labels().get(key) else { return false };
    match site.labels().get(key) {
        Some(sent) if sent == stored => true,
        Some(_) if !owner_label::is_key(key) => false,
        _ => {
            mutation.edits.push(site.labels_place().set(key, stored));
            true
        }
    }
}

fn constraints(site: &Site<'_>, old: &Site<'_>, mutation: &mut Mutation) -> bool {
    let parsed = |site: &Site<'_>| site.constraints.and_then(spread::parse);
    match (parsed(site), parsed(old).filter(|stored| !stored.is_empty())) {
        (Some(sent), Some(stored)) if sent.is_empty() => {
            mutation.edits.push(site.spec_place().set(spread::FIELD, stored));
            true
        }
        (Some(sent), Some(stored)) if sent != stored => {
            if let Some(authors) = spread::without_ours(&sent, &stored) {
                mutation.edits.push(site.spec_place().set(spread::FIELD, authors));
                mutation.did(Rule::Spread, "made way for the author's spread constraints");
            }
            false
        }
        (_, stored) => stored.is_some(),
    }
}
