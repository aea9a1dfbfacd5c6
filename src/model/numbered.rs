//! Labels that controllers number: `pod-name=db-0`, `pod-name=db-1` and so on.
//!
//! With a placeholder for the number, all the pods of a StatefulSet or an indexed Job share one
//! label set, and a template can stand for pods that don't exist yet. Neither placeholder is
//! valid in a real label.

use super::LabelSet;

/// Stands for a pod's ordinal or completion index.
pub const POD: char = '#';
/// Stands for a Job's index in its JobSet.
pub const JOB: char = '@';

pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub const JOB_NAMES: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
pub const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";

pub fn is_pod_key(key: &str) -> bool {
    [POD_NAME, POD_INDEX, COMPLETION_INDEX].contains(&key)
}

/// The part of a value that a numbered label has in common with its pattern.
pub fn stem<'a>(key: &str, value: &'a str) -> &'a str {
    if is_pod_key(key) || key == JOB_INDEX || JOB_NAMES.contains(&key) {
        value.trim_end_matches(|c: char| c.is_ascii_digit() || c == POD || c == JOB)
    } else {
        value
    }
}

/// Replaces a pod's number by its placeholder, and returns that number.
pub fn fold(labels: LabelSet) -> (LabelSet, u32) {
    let mut number = None;
    let mut patterns = Vec::new();
    for (key, value) in labels.iter().filter(|(key, _)| is_pod_key(key)) {
        let prefix = stem(key, value);
        if number_after(prefix, value).is_some_and(|found| *number.get_or_insert(found) == found) {
            patterns.push((key, format!("{prefix}{POD}")));
        }
    }
    match number {
        Some(number) => (labels.iter().chain(patterns.iter().map(|(k, v)| (*k, v.as_str()))).collect(), number),
        None => (labels, 0),
    }
}

/// The numbers that a selector asks for, where it asks for any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub pod: Option<u32>,
    pub job: Option<u32>,
}

impl Wanted {
    pub fn accepts(self, pod: u32) -> bool {
        self.pod.is_none_or(|wanted| wanted == pod)
    }
}

/// Matches a selector against labels that may hold placeholders.
pub fn matches(selector: &LabelSet, labels: &LabelSet) -> Option<Wanted> {
    let mut numbers = Wanted::default();
    let matched = labels.covers(selector, |value, wanted| {
        let (prefix, number) = match (value.strip_suffix(POD), value.strip_suffix(JOB)) {
            (Some(prefix), _) => (prefix, &mut numbers.pod),
            (_, Some(prefix)) => (prefix, &mut numbers.job),
            _ => return value == wanted,
        };
        number_after(prefix, wanted).is_some_and(|found| *number.get_or_insert(found) == found)
    });
    matched.then_some(numbers)
}

/// Only a number as controllers print it counts: `db-01` is not `db-1`.
pub fn number_after(prefix: &str, value: &str) -> Option<u32> {
    let digits = value.strip_prefix(prefix)?;
    let canonical = digits == "0" || !digits.starts_with(['0', '+']);
    digits.parse().ok().filter(|_| canonical)
}
