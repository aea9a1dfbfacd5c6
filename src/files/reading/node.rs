//! A YAML or JSON value that knows its line.

use std::{collections::HashMap, rc::Rc};

use serde::{Serialize, Serializer};
use serde_json::Value;

/// An API server stores `managedFields` some hundreds of levels deep.
pub const MAX_DEPTH: usize = 1000;

/// A YAML or JSON value, and the line that it begins on.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

/// Shared, so that an alias costs nothing until it is written out.
#[derive(Clone, Debug)]
pub enum Content {
    Text(Rc<str>),
    /// A null, a boolean or a number.
    Scalar(Value),
    List(Rc<[Node]>),
    Map(Rc<[MapEntry]>),
}

/// One key of a map, with its line and its value.
#[derive(Clone, Debug)]
pub struct MapEntry {
    pub key: Rc<str>,
    pub line: usize,
    pub value: Node,
}

impl Content {
    /// Of a repeated key the last value wins, as it does when kubectl reads Helm's output.
    pub fn map(entries: impl IntoIterator<Item = MapEntry>) -> Self {
        let mut positions = HashMap::new();
        let mut unique: Vec<MapEntry> = Vec::new();
        for entry in entries {
            let position = *positions.entry(entry.key.clone()).or_insert(unique.len());
            match unique.get_mut(position) {
                Some(earlier) => *earlier = entry,
                None => unique.push(entry),
            }
        }
        Self::Map(unique.into())
    }
}

impl Node {
    pub fn entries(&self) -> &[MapEntry] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&MapEntry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// The line and the value at a path such as `spec.ingress[0].from`.
    pub fn at(&self, path: &str) -> Option<(usize, &Node)> {
        let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        steps.try_fold((self.line, self), |(_, node), step| match node.entry(step) {
            Some(entry) => Some((entry.line, &entry.value)),
            None => node.items().get(step.parse::<usize>().ok()?).map(|item| (item.line, item)),
        })
    }

    /// The paths that it has for a pattern in which `[]` stands for each item of a list.
    pub fn paths_like(&self, pattern: &str) -> Vec<String> {
        let Some((list, rest)) = pattern.split_once("[]") else {
            return Vec::from_iter(self.at(pattern).map(|_| pattern.into()));
        };
        let items = self.at(list).into_iter().flat_map(|(_, list)| list.items().iter().enumerate());
        let below = |(position, item): (usize, &Node)| {
            item.paths_like(rest).into_iter().map(move |path| format!("{list}[{position}]{path}"))
        };
        items.flat_map(below).collect()
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The text under this key, unless it is empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text()
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    pub fn is_true(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Bool(true)))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_))
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Text(text) => text.serialize(serializer),
            Content::Scalar(value) => value.serialize(serializer),
            Content::List(items) => items.serialize(serializer),
            Content::Map(entries) => serializer.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value))),
        }
    }
}
