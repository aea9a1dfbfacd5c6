//! The findings that stand, as the scanner hands them to the writer.
//!
//! A cluster may have tens of thousands, so these have no words. The writer judges an object again when it needs those.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use compact_str::CompactString;

use crate::{
    engine::{Judged, Outcome},
    metrics::Metrics,
    model::{Involved, ObjectId, owner_label::short_digest},
    rules::{Finding, Rule, checks},
    text,
};

/// Past this many series, further namespaces are counted together under [`OTHER_NAMESPACES`].
const MAX_SERIES: usize = 1000;
/// No namespace can have this name.
const OTHER_NAMESPACES: &str = "(other)";
/// How many of the owners whose pods a selector reaches get an Event.
const MOST_TOLD: usize = 3;

/// The latest findings.
#[derive(Clone, Default)]
pub struct Standing {
    /// For each namespace that has findings, the objects that have them.
    pub namespaces: BTreeMap<Box<str>, Arc<[ObjectFindings]>>,
    /// The namespaces that have yet to be judged for the first time, or `None` until the scan has begun. Nothing may be
    /// deleted in those.
    pub unjudged: Option<BTreeSet<Box<str>>>,
}

/// An object that has findings.
#[derive(Debug, PartialEq, Eq)]
pub struct ObjectFindings {
    pub subject: ObjectId,
    /// It changes when a Report on the object is worth writing again.
    pub digest: CompactString,
    /// Its namespace is in `audit` mode, and gets no Events.
    pub is_silent: bool,
    pub findings: Box<[FindingSummary]>,
}

/// What is kept of one finding.
#[derive(Debug, PartialEq, Eq)]
pub struct FindingSummary {
    pub rule: &'static Rule,
    pub is_denied_when_enforced: bool,
    /// A digest of the other owners who should hear of it.
    pub sides: CompactString,
}

impl ObjectFindings {
    /// `None` if it has no findings.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let what_matters = |judged: &Judged| {
            // Where a finding only counts what it involves, one more or less tells a reader nothing new.
            let Finding { summary, involved, more_involved, .. } = &judged.finding;
            let summary = (involved.len() + more_involved <= text::MOST_LISTED).then_some(summary);
            format!("{} {} {summary:?}\n", judged.finding.rule, judged.verdict().is_denied_when_enforced())
        };
        let gist = |judged: &Judged| FindingSummary {
            rule: judged.finding.rule,
            is_denied_when_enforced: judged.verdict().is_denied_when_enforced(),
            sides: short_digest(&text::listing(other_sides(judged))).into(),
        };
        Some(Self {
            subject: outcome.findings.first()?.finding.subject.clone(),
            digest: short_digest(&String::from_iter(outcome.findings.iter().map(what_matters))).into(),
            is_silent: outcome.is_silent,
            findings: outcome.findings.iter().map(gist).collect(),
        })
    }

    pub fn is_denied_when_enforced(&self) -> bool {
        self.findings.iter().any(|gist| gist.is_denied_when_enforced)
    }
}

/// The other owners whose pods the subject reaches, as far as they get an Event.
pub fn other_sides(judged: &Judged) -> &[Involved] {
    let finding = &judged.finding;
    let reached = if checks::reaches_other_owners(finding.rule) { &finding.involved[..] } else { &[] };
    // The witnesses don't say which release they belong to, so only one can be found.
    let most = if matches!(reached.first(), Some(Involved::Release(..))) { 1 } else { MOST_TOLD };
    &reached[..reached.len().min(most)]
}

type Series = BTreeMap<[(&'static str, String); 3], i64>;

/// Keeps `ringfence_findings` equal to the findings.
#[derive(Default)]
pub struct Gauge(Series);

impl Gauge {
    pub fn update(&mut self, standing: &Standing, metrics: &Metrics) {
        let mut series = Series::new();
        for (namespace, all) in &standing.namespaces {
            let namespace = if series.len() < MAX_SERIES { namespace } else { OTHER_NAMESPACES };
            let mut counts = BTreeMap::<_, i64>::new();
            for gist in all.iter().flat_map(|faulty| &faulty.findings) {
                *counts
                    .entry((gist.rule.name, if gist.is_denied_when_enforced { "deny" } else { "warn" }))
                    .or_default() += 1;
            }
            for ((rule, action), count) in counts {
                let labels = [("namespace", namespace), ("rule", rule), ("action", action)];
                *series.entry(labels.map(|(key, value)| (key, value.into()))).or_default() += count;
            }
        }
        for (labels, count) in &series {
            metrics.findings.get_or_create(labels).set(*count);
        }
        for labels in self.0.keys().filter(|labels| !series.contains_key(*labels)) {
            metrics.findings.remove(labels);
        }
        self.0 = series;
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{decode::FieldPath, kinds::Kind, model::Reference};

    /// A Service of this name that reaches these Jobs.
    pub fn faulty(name: &str, jobs: &[&str]) -> ObjectFindings {
        let (rule, subject) = (Rule::check_named("job-pods").unwrap(), ObjectId::of(Kind::Service, name));
        let finding = Finding::new(rule, subject, FieldPath::METADATA)
            .involving(jobs.iter().map(|job| ObjectId::of(Kind::Job, job).into()))
            .saying(|jobs| format!("It reaches {jobs}."));
        let judged =
            Judged { finding, circumstances: Default::default(), recipient: Reference::to(Kind::Service, name) };
        ObjectFindings::of(&Outcome { findings: vec![judged], ..Outcome::default() }).unwrap()
    }

    #[test]
    fn the_digest_follows_what_a_finding_names_and_not_what_it_counts() {
        let digest = |jobs: &[&str]| faulty("web", jobs).digest;
        assert_ne!(digest(&["b", "c"]), digest(&["b", "c", "d"]));
        assert_ne!(digest(&["b", "c", "d"]), digest(&["b", "c", "d", "e"]));
        assert_eq!(digest(&["b", "c", "d", "e"]), digest(&["a", "b", "c", "d", "e"]));
    }

    #[test]
    fn the_series_are_capped_and_still_add_up() {
        let namespaces =
            (0..1500).map(|number| (format!("team-{number}").into(), [faulty("web", &[])].into())).collect();
        let (mut gauge, metrics) = (Gauge::default(), Metrics::default());

        gauge.update(&Standing { namespaces, unjudged: None }, &metrics);
        assert_eq!(metrics.encode().matches("\nringfence_findings{").count(), MAX_SERIES + 1);
        assert!(metrics.encode().contains("{namespace=\"(other)\",rule=\"job-pods\",action=\"warn\"} 500"));

        gauge.update(&Standing::default(), &metrics);
        assert!(!metrics.encode().contains("\nringfence_findings{"));
    }
}
