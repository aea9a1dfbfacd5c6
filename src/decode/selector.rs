//! `spec.selector`, which is a plain map in a Service and a label selector in a workload.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};

use super::{
    Map, Text,
    json::{self, List, ListVisitor, MapVisitor, TextVisitor},
};
use crate::labels::{Requirement, Selector};

/// A selector as it is written, in either syntax.
#[derive(Debug, Default)]
pub struct RawSelector<'a> {
    pub labels: Map<'a>,
    pub expressions: Vec<Requirement>,
    /// It was written with `matchLabels` or `matchExpressions`.
    pub nested: bool,
    /// Some labels are written outside those.
    pub has_plain_labels: bool,
}

impl RawSelector<'_> {
    /// Whether any of its terms is about this key.
    pub fn uses(&self, key: &str) -> bool {
        self.labels.has(key) || self.expressions.iter().any(|requirement| requirement.key == key)
    }

    /// Whether a pod may have this label and still be selected.
    pub fn accepts(&self, key: &str, value: &str) -> bool {
        let mut about_key = self.expressions.iter().filter(|requirement| requirement.key == key);
        self.labels.get(key).is_none_or(|wanted| wanted == value)
            && about_key.all(|requirement| requirement.accepts(value))
    }

    pub fn reduce(&self) -> Selector {
        Selector::new(self.labels.iter().collect(), &self.expressions)
    }

    /// For a field that takes only `matchLabels` and `matchExpressions`. The API server drops labels written beside
    /// them.
    pub fn reduce_nested(&self) -> Selector {
        if self.nested { self.reduce() } else { Selector::default() }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for RawSelector<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SelectorVisitor)
    }
}

struct SelectorVisitor;

impl<'de> Visitor<'de> for SelectorVisitor {
    type Value = RawSelector<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = json::collect(|| {
            let Some(key) = map.next_key::<Text<'de>>()? else { return Ok(None) };
            let entry = match &*key {
                "matchLabels" | "matchExpressions" => map.next_value()?,
                _ => Entry::Value(map.next_value()?),
            };
            Ok(Some((key, entry)))
        })?;
        let mut selector = RawSelector::default();
        let mut plain = Vec::new();
        for (key, entry) in entries {
            selector.nested |= matches!(entry, Entry::Labels(_) | Entry::Expressions(_));
            match entry {
                Entry::Value(value) => plain.push((key, value)),
                Entry::Labels(labels) => selector.labels = labels,
                Entry::Expressions(expressions) => selector.expressions = expressions.to_vec(),
                Entry::Null => {}
            }
        }
        selector.has_plain_labels = !plain.is_empty();
        if !selector.nested {
            selector.labels = Map::new(plain);
        }
        Ok(selector)
    }
}

/// `matchLabels` is also a valid label key, so the value's type decides what it means.
enum Entry<'a> {
    Value(Text<'a>),
    Labels(Map<'a>),
    Expressions(List<Requirement>),
    Null,
}

impl<'de> Deserialize<'de> for Entry<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

impl<'de> Visitor<'de> for FieldVisitor {
    type Value = Entry<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of labels or a list of expressions")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        TextVisitor.visit_str(text).map(Entry::Value)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        MapVisitor.visit_map(map).map(Entry::Labels)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        ListVisitor(PhantomData).visit_seq(items).map(Entry::Expressions)
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Entry::Null)
    }
}
