//! The label that names an owner. Stored selectors depend on this encoding: it must never change.

use super::ObjectId;
use crate::{
    kinds::{Kind, Role},
    labels::syntax,
    text::digest,
};

pub const PREFIX: &str = "owner.ringfence/";

const KEPT_CHARS: usize = 52;
const DIGEST_BYTES: usize = 5;

/// A label such as `owner.ringfence/job.batch: train`, which says that a pod belongs to that object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnerLabel {
    pub key: String,
    pub value: String,
}

impl OwnerLabel {
    pub fn new(group: &str, kind: &str, name: &str) -> Self {
        Self { key: key(group, kind), value: encode(name.to_owned()) }
    }
}

/// The key of the label for any owner of this kind.
pub fn key(group: &str, kind: &str) -> String {
    let mut qualified = kind.to_ascii_lowercase();
    if !group.is_empty() {
        qualified.extend([".", group]);
    }
    [PREFIX, &encode(qualified)].concat()
}

/// Whether Ringfence labels the pods of such an object.
///
/// The pods of a labelled workload get their labels from its template.
pub fn applies_to(kind: Kind, owner: Option<&ObjectId>) -> bool {
    match kind.role() {
        Role::Namespace | Role::HasSelectors => false,
        Role::Pod => {
            owner.is_some_and(|it| !it.has_kind("", "Node") && !it.reviewed_kind().is_some_and(Kind::is_workload))
        }
        Role::Workload { .. } => kind.is_labelled(),
    }
}

/// One label for a workload that has a name, then one for its owner, whose value wins if the keys
/// are the same.
pub fn due(kind: Kind, name: &str, owner: Option<&ObjectId>) -> Vec<OwnerLabel> {
    if !applies_to(kind, owner) {
        return Vec::new();
    }
    let owners = owner.map(ObjectId::label);
    let own = (kind.is_workload() && !name.is_empty()).then(|| OwnerLabel::new(kind.group(), kind.name(), name));
    let own = own.filter(|own| owners.as_ref().is_none_or(|owners| owners.key != own.key));
    own.into_iter().chain(owners).collect()
}

/// Whether this is the key of some owner label.
pub fn is_key(key: &str) -> bool {
    key.starts_with(PREFIX)
}

fn encode(original: String) -> String {
    if syntax::is_name(&original) {
        return original;
    }
    let replaced = original.chars().map(|c| if syntax::is_label_char(c) { c } else { '-' });
    let kept: String = replaced.take(KEPT_CHARS).collect();
    match kept.trim_matches(|c: char| !c.is_ascii_alphanumeric()) {
        "" => short_digest(&original),
        readable => format!("{readable}-{}", short_digest(&original)),
    }
}

/// The first ten hex digits of the text's SHA-256.
pub fn short_digest(text: &str) -> String {
    digest(text, DIGEST_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_kind_in_lower_case_and_its_group() {
        assert_eq!(key("flux-framework.org", "MiniCluster"), "owner.ringfence/minicluster.flux-framework.org");
        assert_eq!(key("batch", "Job"), "owner.ringfence/job.batch");
        assert_eq!(key("", "Pod"), "owner.ringfence/pod");
        assert_eq!(
            key("datasciencepipelinesapplications.opendatahub.io", "DataSciencePipelinesApplication"),
            "owner.ringfence/datasciencepipelinesapplication.datasciencepipelines-b236d6dc60"
        );
    }

    #[test]
    fn a_name_is_encoded_only_where_a_label_cannot_hold_it() {
        let value = |name: &str| OwnerLabel::new("batch", "Job", name).value;
        assert_eq!(value("team-a.Alpha_1"), "team-a.Alpha_1");
        assert_eq!(value(&"a".repeat(63)), "a".repeat(63));
        assert_eq!(value(&"a".repeat(64)), "a".repeat(52) + "-ffe054fe7a");
        assert_eq!(value(&("a".repeat(51) + "-" + &"b".repeat(20))), "a".repeat(51) + "-c6901826cb");
        assert_eq!(value("system:node"), "system-node-324d760002");
        assert_eq!(value("-café-1"), "caf--1-6f1ee3ff28");
        assert_eq!(value(":::"), "f1ae2a75ed");
    }
}
