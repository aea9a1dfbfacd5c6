//! Counts what `enforce` would do about all that is stored.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Engine;

/// The counts, under the names that they have in the JSON of `status`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub findings: BTreeMap<&'static str, Count>,
    /// How many objects would be denied, if they were created now.
    pub would_deny: usize,
}

/// One rule's findings.
#[derive(Default, Serialize)]
pub struct Count {
    pub deny: usize,
    pub warn: usize,
}

impl Engine<'_> {
    pub fn tally(self) -> Tally {
        let mut tally = Tally::default();
        for (_, outcome) in self.scan() {
            tally.would_deny += usize::from(outcome.findings.iter().any(|it| it.verdict().is_denied_when_enforced()));
            for judged in &outcome.findings {
                let Count { deny, warn } = tally.findings.entry(judged.finding.rule.name).or_default();
                *(if judged.verdict().is_denied_when_enforced() { deny } else { warn }) += 1;
            }
        }
        tally
    }
}
