//! How a selector shows that it is meant for one owner's pods.
//!
//! "Some value equals the owner's name" would reject about a third of real operators' Services.

use super::{Context, SelectorOwner, owner_chain::OwnerChain, words};
use crate::{
    kinds::Kind,
    labels::LabelSet,
    model::{SelectorObject, Workload, owner_label},
};

/// Operators cut a long name short to fit a suffix into a label.
const TRUNCATED_NAME: usize = 24;

/// A sign that a selector is particular to its owner. The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub enum Tie {
    #[display("it has the owner label")]
    OwnerLabel,
    #[display("a Rollout adds the hash of its own pods to it")]
    RolloutHash,
    #[display("a value is the owner's UID")]
    Uid,
    #[display("a value is the owner's name")]
    ExactName,
    #[display("a value holds the owner's name")]
    NameInValue,
    #[display("its values hold every word of the owner's name")]
    NameAcrossValues,
    #[display("a value holds the beginning of the owner's long name")]
    TruncatedName,
    #[display("a key holds the owner's name")]
    NameInKey,
    #[display("it selects one pod by name")]
    OnePod,
    #[display("a value holds the name of the owner's own owner")]
    OwnersOwner,
    #[display("a value looks like a hash")]
    OpaqueValue,
    #[display("it includes the selector of the workload that owns it")]
    WorkloadSelector,
    /// This limits the Services to one, but not the pods that it selects.
    #[display("it has a fixed name, so a namespace can have only one")]
    FixedName,
    #[display("it may include the selector of the workload that owns it, which is not in view")]
    Unknown,
}

impl Tie {
    /// The strongest sign that this selector has, for an owner of this name.
    pub fn find(
        subject: &SelectorObject,
        owner: &SelectorOwner<'_>,
        name: &str,
        owner_chain: &OwnerChain<'_>,
        context: Context<'_>,
    ) -> Option<Self> {
        let selector = &subject.main.selector.labels;
        if rollout_of(subject, context).is_some() {
            return Some(Self::RolloutHash);
        }
        if let SelectorOwner::Object(_, label) = owner
            && let Some(value) = selector.get(&label.key)
        {
            return (value == label.value).then_some(Self::OwnerLabel);
        }
        let by_value = Self::by_value(selector, name, subject.owner_uid());
        if context.config.selectors.strict {
            return by_value.filter(|tie| *tie <= Self::ExactName);
        }
        by_value.or_else(|| {
            let mut above = owner_chain.owners.iter().skip(1);
            let ties = [
                has_name_in_key(subject, name).then_some(Self::NameInKey),
                selector.iter().any(|(key, _)| names_a_pod(key)).then_some(Self::OnePod),
                above.any(|owner| Self::by_value(selector, owner.name, "").is_some()).then_some(Self::OwnersOwner),
                by_workload(subject, context),
                has_fixed_name(subject, name).then_some(Self::FixedName),
            ];
            ties.into_iter().flatten().min()
        })
    }

    /// The strongest sign in the selector's values alone.
    fn by_value(selector: &LabelSet, name: &str, uid: &str) -> Option<Self> {
        let any = |test: &dyn Fn(&str) -> bool| selector.values().any(test);
        let beginning = if name.len() > TRUNCATED_NAME { name.get(..TRUNCATED_NAME) } else { None };
        let is_spread = || {
            let mut plain = words::split(name);
            plain.retain(|word| !words::is_opaque(word));
            !plain.is_empty() && plain.iter().all(|word| any(&|value| words::holds(value, word)))
        };
        if !uid.is_empty() && any(&|value| value == uid) {
            Some(Self::Uid)
        } else if any(&|value| value == name) {
            Some(Self::ExactName)
        } else if any(&|value| words::holds(value, name)) {
            Some(Self::NameInValue)
        } else if is_spread() {
            Some(Self::NameAcrossValues)
        } else if beginning.is_some_and(|beginning| any(&|value| value.contains(beginning))) {
            Some(Self::TruncatedName)
        } else if any(&|value| words::split(value).into_iter().any(words::is_opaque)) {
            Some(Self::OpaqueValue)
        } else {
            None
        }
    }
}

/// The Argo Rollout that keeps this Service to its own pods.
pub fn rollout_of<'a>(subject: &SelectorObject, context: Context<'a>) -> Option<&'a Workload> {
    subject.as_service().and_then(|_| context.view.rollout_naming(&subject.name))
}

/// The kind of the Service's owner, if it is a workload that has a selector.
pub fn owning_workload(subject: &SelectorObject) -> Option<(Kind, &str)> {
    let owner = subject.owner_id()?;
    let kind = owner.reviewed_kind().filter(|kind| kind.is_long_running() || *kind == Kind::Job)?;
    Some((kind, &owner.name))
}

fn by_workload(subject: &SelectorObject, context: Context<'_>) -> Option<Tie> {
    let (kind, name) = owning_workload(subject)?;
    let Some(workload) = context.view.workload(kind, name) else { return Some(Tie::Unknown) };
    (!workload.selector.has_no_terms() && subject.main.selector.is_within(&workload.selector))
        .then_some(Tie::WorkloadSelector)
}

/// A key's prefix counts only if it is no product's domain: `mysql.example.com/role` names no MySQL called `mysql`.
fn has_name_in_key(subject: &SelectorObject, owner: &str) -> bool {
    let group = subject.owner_id().map_or("", |owner| &owner.group);
    let mut keys = subject.main.selector.labels.iter().map(|(key, _)| key).filter(|key| !owner_label::is_key(key));
    keys.any(|key| {
        let (prefix, name) = key.split_once('/').unwrap_or(("", key));
        let is_domain = prefix.ends_with("kubernetes.io") || prefix.ends_with("k8s.io") || words::holds(group, owner);
        words::holds(name, owner) || (!is_domain && words::holds(prefix, owner))
    })
}

/// Whether a label with this key holds one pod's name, however the operator spells it.
fn names_a_pod(key: &str) -> bool {
    key.replace(['-', '_', '.'], "").to_ascii_lowercase().ends_with("podname")
}

/// Whether a name was made from the owner's, so that another instance would get another.
pub fn is_named_after(name: &str, owner: &str) -> bool {
    words::holds_all(name, owner) || owner.get(..TRUNCATED_NAME).is_some_and(|beginning| name.contains(beginning))
}

fn has_fixed_name(subject: &SelectorObject, owner: &str) -> bool {
    !words::holds_all(&subject.name, owner)
        && subject.main.selector.labels.values().any(|value| words::holds_or_pluralises(&subject.name, value))
}
