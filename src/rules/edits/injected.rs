//! The annotation `ringfence/injected`: what Ringfence added to an object.
//!
//! It is a comma-separated list of label keys, and `[spread]` for spread constraints. An item that
//! only some templates of a JobSet got has the replicated job's name and a colon in front.

use std::collections::{BTreeMap, BTreeSet};

use crate::{decode::Object, labels::keys};

/// No label key can be mistaken for it.
pub const SPREAD: &str = "[spread]";

/// The items of that list, each with the name of the template that got it.
#[derive(Debug, Default)]
pub struct InjectedList<'a>(BTreeSet<(&'a str, &'a str)>);

impl<'a> FromIterator<(&'a str, &'a str)> for InjectedList<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

/// Stands for every template.
const EVERYWHERE: &str = "";

impl<'a> InjectedList<'a> {
    /// What any of these objects lists.
    pub fn of(objects: impl IntoIterator<Item = &'a Object<'a>>) -> Self {
        let lists = objects.into_iter().filter_map(|object| object.annotations().get(keys::INJECTED));
        let entries = lists.flat_map(|list| list.split(',')).map(str::trim).filter(|entry| !entry.is_empty());
        Self(entries.map(|entry| entry.split_once(':').unwrap_or((EVERYWHERE, entry))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, template: &str, item: &str) -> bool {
        self.0.contains(&(EVERYWHERE, item)) || self.0.contains(&(template, item))
    }

    /// The items for one template, each once.
    pub fn items(&self, template: &'a str) -> impl Iterator<Item = &'a str> {
        let at =
            |template| self.0.range((template, "")..).take_while(move |entry| entry.0 == template).map(|entry| entry.1);
        at(EVERYWHERE).chain(at(template).filter(|item| !self.0.contains(&(EVERYWHERE, item))))
    }

    /// The items for any template.
    pub fn all(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(_, item)| *item)
    }

    pub fn insert(&mut self, template: &'a str, item: &'a str) {
        self.0.insert((template, item));
    }

    /// The annotation's value, for an object with this many templates.
    pub fn render(&self, templates: usize) -> Option<String> {
        let mut places: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (template, item) in &self.0 {
            places.entry(item).or_default().push(template);
        }
        let mut entries = Vec::new();
        for (item, places) in places {
            if places.len() >= templates || places.contains(&EVERYWHERE) {
                entries.push(item.to_owned());
            } else {
                entries.extend(places.iter().map(|template| format!("{template}:{item}")));
            }
        }
        (!entries.is_empty()).then(|| entries.join(","))
    }
}
