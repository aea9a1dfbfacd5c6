//! `owners`: settings for the objects of one operator.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::{Config, Glob, Ttl, file, values::LabelKey};
use crate::{decode::Map, model::ObjectId};

static BUILT_IN: LazyLock<Config> = LazyLock::new(|| {
    file::parse(include_str!("built-in-owners.yaml")).expect("the built-in entries are a valid configuration")
});

/// What to do about an owner's Service that fails a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SelectorPolicy {
    #[default]
    /// The rules decide.
    Deny,
    /// Denials become warnings.
    Warn,
    /// No rule runs.
    Allow,
    /// The owner label is added to the selector.
    Repair,
}

/// One entry of `owners`, whose fields have been checked against each other.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Fields")]
pub struct OwnersEntry(Fields);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map such as {group: example.com, kind: Cache}")]
struct Fields {
    group: Option<String>,
    kind: Option<String>,
    namespace: Option<Glob>,
    name: Option<Glob>,
    pod_labels: Option<BTreeMap<LabelKey, Glob>>,
    selector: Option<SelectorPolicy>,
    inject: Option<bool>,
    propagate: Option<Vec<Glob>>,
    job_ttl: Option<Ttl>,
    spread_by: Option<LabelKey>,
    /// For the people who read the file, or the output of `status`.
    reason: Option<String>,
}

impl TryFrom<Fields> for OwnersEntry {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let by_labels = fields.pod_labels.as_ref().is_some_and(|labels| !labels.is_empty());
        Err(match (&fields.group, &fields.kind) {
            (Some(_), None) => "`group` needs a `kind`",
            (None, None) if !by_labels => "an entry needs `group` and `kind`, or `podLabels`",
            (None, Some(_)) => "`kind` needs a `group`; write group: \"\" for a core kind",
            (Some(group), _) if group.contains('/') => "`group` is the part of an apiVersion before the slash",
            (None, None) if fields.name.is_some() => "`name` is an owner's, and needs `group` and `kind`",
            _ if by_labels && fields.selector.is_some() => "`selector` is for Services, which `podLabels` can't match",
            _ if fields.selector == Some(SelectorPolicy::Repair) && fields.inject == Some(false) => {
                "`selector: repair` needs the labels that `inject: false` withholds"
            }
            _ => return Ok(Self(fields)),
        })
    }
}

impl OwnersEntry {
    pub fn selector(&self) -> Option<SelectorPolicy> {
        self.0.selector
    }

    pub fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    /// The owners that it is about, such as "DaskCluster etl-* in analytics".
    pub fn title(&self) -> String {
        let name = self.0.name.as_ref().map_or(String::new(), |name| format!(" {name}"));
        let namespace = self.0.namespace.as_ref().map_or(String::new(), |namespace| format!(" in {namespace}"));
        format!("{}{name}{namespace}", self.0.kind.as_deref().unwrap_or("pods"))
    }

    fn matches(&self, namespace: &str, owner: Option<&ObjectId>, pod_labels: &Map<'_>) -> bool {
        let kind = self.0.group.as_ref().zip(self.0.kind.as_ref());
        let mut labels = self.0.pod_labels.iter().flatten();
        kind.is_none_or(|(group, kind)| owner.is_some_and(|owner| owner.has_kind(group, kind)))
            && self.0.namespace.as_ref().is_none_or(|glob| glob.matches(namespace))
            && self.0.name.as_ref().is_none_or(|glob| owner.is_some_and(|owner| glob.matches(&owner.name)))
            && labels.all(|(key, value)| pod_labels.get(key).is_some_and(|found| value.matches(found)))
    }
}

/// The settings for one object. Each comes from the first entry that matches and has it.
#[derive(Debug)]
pub struct OwnerSettings<'a> {
    pub selector: SelectorPolicy,
    pub inject: bool,
    pub propagate: &'a [Glob],
    pub job_ttl: Option<Ttl>,
    pub spread_by: Option<&'a str>,
}

impl Config {
    /// What the `owners` entries say about the selectors of this owner's objects.
    pub fn selector_policy(&self, namespace: &str, owner: Option<&ObjectId>) -> SelectorPolicy {
        self.selector_entry(namespace, owner).and_then(OwnersEntry::selector).unwrap_or_default()
    }

    /// The entry that this comes from.
    pub fn selector_entry(&self, namespace: &str, owner: Option<&ObjectId>) -> Option<&OwnersEntry> {
        let mut all = self.owners.iter().chain(&BUILT_IN.owners);
        all.find(|entry| entry.0.selector.is_some() && entry.matches(namespace, owner, Map::EMPTY))
    }

    /// What the `owners` entries say about an object with this owner, whose pods have these labels.
    pub fn owner_settings(&self, namespace: &str, owner: Option<&ObjectId>, pod_labels: &Map<'_>) -> OwnerSettings<'_> {
        let all = self.owners.iter().chain(&BUILT_IN.owners);
        let entries: Vec<_> =
            all.filter(|entry| entry.matches(namespace, owner, pod_labels)).map(|entry| &entry.0).collect();
        let selector = entries.iter().find_map(|entry| entry.selector).unwrap_or_default();
        OwnerSettings {
            selector,
            inject: selector == SelectorPolicy::Repair || entries.iter().find_map(|entry| entry.inject).unwrap_or(true),
            propagate: entries.iter().find_map(|entry| entry.propagate.as_deref()).unwrap_or_default(),
            job_ttl: entries.iter().find_map(|entry| entry.job_ttl),
            spread_by: entries.iter().find_map(|entry| entry.spread_by.as_deref()),
        }
    }
}
