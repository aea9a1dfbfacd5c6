//! The findings that stand, as the scanner hands them to the writer.

use std::{collections::BTreeMap, sync::Arc};

use crate::{engine::Outcome, metrics::Metrics};

/// Past this many series, further namespaces are counted together under [`OTHER_NAMESPACES`].
const MAX_SERIES: usize = 1000;
/// No namespace can have this name.
const OTHER_NAMESPACES: &str = "(other)";

/// For each namespace that has findings, one outcome for each object that has some.
pub type Outcomes = BTreeMap<Box<str>, Arc<[Outcome]>>;

/// The latest findings.
#[derive(Default)]
pub struct Standing {
    pub outcomes: Outcomes,
    /// Counts the changes. It is 0 until every namespace has been judged once, and until then nothing may be deleted.
    pub generation: u64,
}

type Series = BTreeMap<[(&'static str, String); 3], i64>;

/// Keeps `ringfence_findings` equal to the findings.
#[derive(Default)]
pub struct Gauge(Series);

impl Gauge {
    pub fn update(&mut self, outcomes: &Outcomes, metrics: &Metrics) {
        let mut series = Series::new();
        for (namespace, outcomes) in outcomes {
            let namespace = if series.len() < MAX_SERIES { namespace } else { OTHER_NAMESPACES };
            for judged in outcomes.iter().flat_map(|outcome| &outcome.findings) {
                let action = if judged.verdict().is_denied_when_enforced() { "deny" } else { "warn" };
                let labels = [("namespace", namespace), ("rule", judged.finding.rule.name), ("action", action)];
                *series.entry(labels.map(|(key, value)| (key, value.into()))).or_default() += 1;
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
mod tests {
    use super::*;
    use crate::{
        engine::Judged,
        kinds::Kind,
        model::{ObjectId, Reference},
        rules::{Field, Finding, Proof, Rule},
    };

    #[test]
    fn the_series_are_capped_and_still_add_up() {
        let finding = Finding::new(
            Rule::check_named("job-pods").unwrap(),
            ObjectId::of(Kind::Service, "web"),
            Field::Selector,
            Proof::Request,
        );
        let judged =
            Judged { finding, circumstances: Default::default(), recipient: Reference::to(Kind::Service, "web") };
        let faulty = |number| {
            (format!("team-{number}").into(), [Outcome { findings: vec![judged.clone()], ..Outcome::default() }].into())
        };
        let (mut gauge, metrics) = (Gauge::default(), Metrics::default());

        gauge.update(&(0..1500).map(faulty).collect(), &metrics);
        assert_eq!(metrics.encode().matches("\nringfence_findings{").count(), MAX_SERIES + 1);
        assert!(metrics.encode().contains("{namespace=\"(other)\",rule=\"job-pods\",action=\"warn\"} 500"));

        gauge.update(&Outcomes::new(), &metrics);
        assert!(!metrics.encode().contains("\nringfence_findings{"));
    }
}
