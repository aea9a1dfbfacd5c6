//! What a rule found, as data. Whether it is denied or warned about is not part of it.

use super::{Rule, fix::Fix};
use crate::{
    decode::FieldPath,
    model::{Involved, ObjectId},
    rules::fix::WayOut,
    text,
};

/// If every selector in a namespace reached every workload, whole lists would take memory by the square.
const MOST_INVOLVED: usize = 32;

/// One fault in one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static Rule,
    /// The object at fault.
    pub subject: ObjectId,
    /// The field that is at fault. In a file, the finding points at its line.
    pub path: FieldPath,
    /// The selector that was judged, if it is not the subject's main one: its position in `others`.
    pub other_selector: Option<usize>,
    /// What else has a part in it, such as the rivals that a Service reaches or a second budget. Sorted.
    pub involved: Vec<Involved>,
    /// How many more are involved than that list has room for.
    pub more_involved: usize,
    /// What it rests on besides the request. The index may be behind, so the webhook reads these live before it denies.
    pub witnesses: Vec<Witnesses>,
    /// Something that speaks for the subject, as a clause that can follow "because". With it, there is no denial.
    pub doubt: Option<&'static str>,
    /// One sentence on what is wrong, made from the fields above.
    pub summary: String,
    /// The steps that mend it, if some are known to be safe.
    pub fix: Option<Fix>,
    /// The other ways out, a sentence each, the best first.
    pub advice: Vec<WayOut>,
}

/// Objects of which at least one must still be as the index has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witnesses(pub Vec<ObjectId>);

impl Finding {
    /// A finding that involves nothing else, and has yet to be put into words.
    pub fn new(rule: &'static Rule, subject: ObjectId<&str>, path: FieldPath) -> Self {
        let subject = subject.into_owned();
        Self {
            rule,
            subject,
            path,
            other_selector: None,
            involved: Vec::new(),
            more_involved: 0,
            witnesses: Vec::new(),
            doubt: None,
            summary: String::new(),
            fix: None,
            advice: Vec::new(),
        }
    }

    pub fn involving(mut self, involved: impl IntoIterator<Item = Involved>) -> Self {
        let mut involved = Vec::from_iter(involved);
        involved.sort_by(|one, other| one.sort_key().cmp(&other.sort_key()));
        involved.dedup();
        self.more_involved = involved.len().saturating_sub(MOST_INVOLVED);
        self.involved = involved.into_iter().take(MOST_INVOLVED).collect();
        self.involved.shrink_to_fit();
        self
    }

    /// Counts further things that are involved, and that come after those that it has been given.
    pub fn and_more(self, more: usize) -> Self {
        Self { more_involved: self.more_involved + more, ..self }
    }

    pub fn involves(&self, object: ObjectId<&str>) -> bool {
        self.involved.iter().any(|involved| matches!(involved, Involved::Object(id) if id.is(&object)))
    }

    /// Whether it is the fault that `earlier` was. One more rival makes it another fault, and one less does not.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.repeats_but_for_names(earlier, |_, _| false)
    }

    /// The same where a change renames objects, as it may a Job in each release. `is_renamed` gets the old name first.
    pub fn repeats_but_for_names(&self, earlier: &Self, is_renamed: impl Fn(&ObjectId, &ObjectId) -> bool) -> bool {
        let was_involved = |new: &Involved| {
            earlier.involved.iter().any(|old| match (old, new) {
                (Involved::Object(old), Involved::Object(new)) => old == new || is_renamed(old, new),
                _ => old == new,
            })
        };
        self.rule == earlier.rule
            && self.path.is_like(&earlier.path)
            && (self.subject == earlier.subject
                || (!self.involved.is_empty() && is_renamed(&earlier.subject, &self.subject)))
            && self.involved.len() <= earlier.involved.len()
            && self.more_involved <= earlier.more_involved
            && self.involved.iter().all(was_involved)
    }

    pub fn doubted(self, doubt: Option<&'static str>) -> Self {
        Self { doubt, ..self }
    }

    /// Puts it into words. `summary` is given a listing of what is involved, such as "Job/a and Job/b", so call
    /// [`Self::involving`] first.
    pub fn saying(self, summary: impl FnOnce(&str) -> String) -> Self {
        Self { summary: summary(&text::listing_and_more(&self.involved, self.more_involved)), ..self }
    }

    pub fn advising(mut self, advice: impl IntoIterator<Item = impl Into<WayOut>>) -> Self {
        self.advice.extend(advice.into_iter().map(Into::into));
        self
    }

    /// The fix in words, and then the other ways out.
    pub fn ways_out(&self) -> impl Iterator<Item = String> {
        self.fix
            .iter()
            .map(|fix| fix.sentence(self.subject.borrowed()))
            .chain(self.advice.iter().map(|way| way.text.clone()))
    }

    /// The summary and every way out.
    pub fn message(&self) -> String {
        self.ways_out().fold(self.summary.clone(), |text, way| text + " " + &way)
    }
}

impl Witnesses {
    /// How many objects a live read looks at, to confirm one thing that a denial rests on.
    const MOST: usize = 4;

    pub fn first_of<'a>(objects: impl Iterator<Item = ObjectId<&'a str>>) -> Self {
        Self(objects.take(Self::MOST).map(ObjectId::into_owned).collect())
    }
}

/// The findings of `after` that repeat none of `before`. Each earlier finding accounts for one later finding at most.
pub fn only_new<T>(mut after: Vec<T>, before: &[T], repeats: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut unused = Vec::from_iter(before);
    after.retain(|later| {
        unused.iter().position(|earlier| repeats(later, earlier)).map(|at| unused.remove(at)).is_none()
    });
    after
}
