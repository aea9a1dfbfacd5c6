//! Findings as text for people, as JSON and as SARIF. Nothing here judges or prints.

mod explanation;
mod finding;
mod fold;
pub mod human;
mod inventory;
pub mod open_report;
mod sarif;
mod status;

use serde::{Serialize, Serializer};

pub use self::{
    explanation::{Facts, PodExplanation, SelectorExplanation},
    finding::ReportedFinding,
    status::{Installed, Overview},
};
use crate::{index::Problem, text::harmless_json};

/// The forms that a report can take.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
}

/// The result of one command. It owns all its text, so it can be sent between threads.
#[derive(Serialize)]
pub struct Report {
    pub findings: Vec<ReportedFinding>,
    /// How many objects were read.
    objects: usize,
    /// What could not be read. With any of these, the result is not clean.
    #[serde(rename = "errors", serialize_with = "each_as_text")]
    pub problems: Vec<Problem>,
    /// For a cluster: where the configuration came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<String>,
    /// What was left out on purpose. These go to standard error.
    #[serde(skip)]
    pub skipped: Vec<Problem>,
}

/// What a command has to say besides its findings. In JSON, its fields join the report's.
pub trait Appendix: Serialize {
    /// Text for people, ahead of the findings.
    fn before(&self) -> String {
        String::new()
    }

    /// Text for people, between the findings and their count.
    fn after(&self) -> String {
        String::new()
    }

    /// Text for people, after the count.
    fn last(&self) -> String {
        String::new()
    }
}

impl Appendix for () {}

impl Report {
    pub fn new(
        findings: Vec<ReportedFinding>,
        objects: usize,
        mut problems: Vec<Problem>,
        skipped: Vec<Problem>,
    ) -> Self {
        problems.sort();
        let mut report = Self { findings: Vec::new(), objects, problems, configuration: None, skipped };
        report.add(findings);
        report
    }

    pub fn add(&mut self, findings: Vec<ReportedFinding>) {
        self.findings.extend(findings);
        self.findings.sort_by(|one, other| one.order().cmp(&other.order()));
    }

    /// The text for people has colour, which the caller strips where it is not wanted.
    pub fn render(&self, format: Format, appendix: &impl Appendix) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct Whole<'a, A> {
            #[serde(flatten)]
            report: &'a Report,
            #[serde(flatten)]
            appendix: &'a A,
        }

        match format {
            Format::Human => Ok(human::render(self, appendix)),
            Format::Json => json(&Whole { report: self, appendix }),
            Format::Sarif => json(&sarif::render(self)),
        }
    }
}

fn json(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(harmless_json(&serde_json::to_string_pretty(value)?) + "\n")
}

fn each_as_text<S: Serializer>(values: &[Problem], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(values.iter().map(ToString::to_string))
}

/// This fails to compile if a report can't be sent between threads.
const _: fn(Report) -> Box<dyn Send> = |report| Box::new(report);
