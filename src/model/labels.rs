//! An owned set of labels, packed into one allocation.

use std::fmt;

/// Ends each key and each value. No valid label holds it.
const END: char = '\n';

/// Pairs sorted by key.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelSet(Box<str>);

impl LabelSet {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator(END);
        std::iter::from_fn(move || Some((parts.next()?, parts.next()?)))
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(other, _)| *other == key).map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.covers(other, |own, wanted| own == wanted)
    }

    /// Whether it has each key of `other`, with a value that `fits(own, wanted)`.
    pub fn covers(&self, other: &Self, mut fits: impl FnMut(&str, &str) -> bool) -> bool {
        let mut own = self.iter();
        other.iter().all(|(key, wanted)| {
            own.find(|(own_key, _)| *own_key >= key).is_some_and(|(found, value)| found == key && fits(value, wanted))
        })
    }

    pub fn with(&self, key: &str, value: &str) -> Self {
        self.iter().chain([(key, value)]).collect()
    }

    pub fn without(&self, key: &str) -> Self {
        self.iter().filter(|(other, _)| *other != key).collect()
    }
}

/// Of a repeated key, the last value stays.
impl<'a> FromIterator<(&'a str, &'a str)> for LabelSet {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().filter(|(k, v)| !k.contains(END) && !v.contains(END)).collect();
        pairs.reverse();
        pairs.sort_by_key(|(key, _)| *key);
        pairs.dedup_by_key(|(key, _)| *key);
        let mut packed = String::with_capacity(pairs.iter().map(|(key, value)| key.len() + value.len() + 2).sum());
        for part in pairs.into_iter().flat_map(<[&str; 2]>::from) {
            packed.push_str(part);
            packed.push(END);
        }
        Self(packed.into())
    }
}

/// In the syntax of `kubectl get -l`.
impl fmt::Display for LabelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key}={value}", if position == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl fmt::Debug for LabelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}
