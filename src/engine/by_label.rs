//! Finds those of a write's templates that a selector could match.
//!
//! A JobSet can bring a thousand templates into a namespace of a thousand Services, so trying each pair is too slow.

use hashbrown::HashMap;

use crate::{
    labels::{LabelSet, ordinals},
    model::Target,
};

/// The templates of one write, or its pod or Service, by label.
pub struct ByLabel<'a> {
    all: &'a [Target<'a>],
    /// For each label, the positions in `all` of those that have it or are expected to, in order.
    having: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// For each key, how many of them have it.
    with_key: HashMap<&'a str, usize>,
}

impl<'a> ByLabel<'a> {
    /// `absent` has, at each one's position, the labels that someone may expect of it in vain. It may be empty.
    pub fn new(all: &'a [Target<'a>], absent: &'a [LabelSet]) -> Self {
        let mut index = Self { all, having: HashMap::new(), with_key: HashMap::new() };
        for (position, target) in all.iter().enumerate() {
            for (key, _) in target.labels().iter() {
                *index.with_key.entry(key).or_default() += 1;
            }
            for label in target.labels().iter().chain(absent.get(position).into_iter().flat_map(LabelSet::iter)) {
                index.having.entry(stemmed(label)).or_default().push(position);
            }
        }
        index
    }

    pub fn all_have_key(&self, key: &str) -> bool {
        self.with_key.get(key) == Some(&self.all.len())
    }

    /// Whether any of those that have all these labels passes the test. A few others may be tried too.
    pub fn any<'l>(&self, labels: impl Iterator<Item = (&'l str, &'l str)>, test: impl Fn(Target<'a>) -> bool) -> bool {
        let having: &HashMap<(&str, &str), _> = &self.having;
        let lists: Option<Vec<&Vec<usize>>> = labels.map(|label| having.get(&stemmed(label))).collect();
        let Some(lists) = lists else { return false };
        let Some(shortest) = lists.iter().min_by_key(|list| list.len()) else {
            return self.all.iter().copied().any(test);
        };
        let is_in_all = |position: &&usize| lists.iter().all(|list| list.binary_search(position).is_ok());
        shortest.iter().filter(is_in_all).any(|position| test(self.all[*position]))
    }
}

/// A numbered label is filed with its pattern.
fn stemmed<'l>((key, value): (&'l str, &'l str)) -> (&'l str, &'l str) {
    (key, ordinals::stem(key, value))
}
