//! What the commands print.

mod human;
mod sarif;

use std::{
    io::{self, ErrorKind, Write},
    rc::Rc,
};

use anyhow::{Context, Result};
use serde::{Serialize, Serializer};
use serde_json::Value;

pub use self::human::{complain, heading, marked, safe};
use crate::{
    admission::Outcome,
    manifests::{Manifest, Manifests, Problem},
    model::{Action, Finding, Kind, Object, Rule, text::harmless_json},
};

const SKIPS_SHOWN: usize = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
}

/// A finding, and the object that it is about.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(serialize_with = "as_text")]
    rule: Rule,
    pub action: Action,
    #[serde(serialize_with = "as_text")]
    kind: Kind,
    namespace: String,
    name: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    /// True for a denial, and for a warning that only the mode has made one.
    pub denied_when_enforced: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Rc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip)]
    excerpt: Option<String>,
    #[serde(skip)]
    finding: Finding,
}

impl Entry {
    pub fn all(outcome: &Outcome, kind: Kind, namespace: &str, object: &Object<'_>) -> Vec<Self> {
        let entries = outcome.reports.iter().map(|report| Self {
            rule: report.finding.rule,
            action: report.finding.action,
            kind,
            namespace: namespace.into(),
            name: object.display_name().into(),
            message: report.finding.message(),
            owner: outcome.owner.clone(),
            denied_when_enforced: report.finding.is_denial() || report.softened,
            file: None,
            line: None,
            excerpt: None,
            finding: report.finding.clone(),
        });
        entries.collect()
    }

    pub fn locate(&mut self, manifest: &Manifest) {
        (self.file, self.line) = (Some(manifest.file.clone()), Some(manifest.line));
        self.excerpt.clone_from(&manifest.excerpt);
    }
}

#[derive(Serialize)]
pub struct Report {
    pub findings: Vec<Entry>,
    /// How many were read.
    objects: usize,
    #[serde(rename = "errors", serialize_with = "each_as_text")]
    pub problems: Vec<Problem>,
    #[serde(skip)]
    skipped: Vec<Problem>,
}

/// What a command has to say besides its findings. In JSON, its fields join the report's.
pub trait Appendix: Serialize {
    /// For people, ahead of the findings.
    fn before(&self) -> String {
        String::new()
    }

    /// Between the findings and the count.
    fn after(&self) -> String {
        String::new()
    }

    fn last(&self) -> String {
        String::new()
    }
}

impl Appendix for () {}

impl Report {
    pub fn new(mut findings: Vec<Entry>, objects: usize, mut problems: Vec<Problem>) -> Self {
        findings.sort_by(|a, b| {
            (&a.file, a.line, &a.namespace, a.kind, &a.name, a.rule).cmp(&(
                &b.file,
                b.line,
                &b.namespace,
                b.kind,
                &b.name,
                b.rule,
            ))
        });
        problems.sort();
        Self { findings, objects, problems, skipped: Vec::new() }
    }

    pub fn of_files(manifests: &Manifests, findings: Vec<Entry>) -> Self {
        Self {
            skipped: manifests.skipped.clone(),
            ..Self::new(findings, manifests.objects.len(), manifests.problems.clone())
        }
    }

    pub fn print(&self, format: Format, appendix: &impl Appendix) -> Result<()> {
        #[derive(Serialize)]
        struct Whole<'a, A> {
            #[serde(flatten)]
            report: &'a Report,
            #[serde(flatten)]
            appendix: &'a A,
        }

        self.print_problems();
        match format {
            Format::Human => write(anstream::stdout(), &human::render(self, appendix)),
            Format::Json => print_json(&Whole { report: self, appendix }),
            Format::Sarif => print_json(&sarif::render(self)),
        }
    }

    /// On standard error, when standard output is taken.
    pub fn print_aside(&self) {
        self.print_problems();
        let _ = write(anstream::stderr(), &human::render(self, &()));
    }

    pub fn print_problems(&self) {
        self.skipped.iter().take(SKIPS_SHOWN).for_each(|skipped| human::note(&format!("skipped {skipped}")));
        if self.skipped.len() > SKIPS_SHOWN {
            human::note(&format!("skipped {} more of that sort", self.skipped.len() - SKIPS_SHOWN));
        }
        self.problems.iter().for_each(|problem| complain(&problem.to_string()));
    }
}

pub fn print(text: &str) -> Result<()> {
    write(io::stdout(), text)
}

fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(harmless_json(&serde_json::to_string_pretty(value)?) + "\n"))
}

/// A reader that has seen enough, as `head` has, is no error.
fn write(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

pub fn yaml(object: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(object)?)
}

fn as_text<S: Serializer>(value: &impl ToString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&value.to_string())
}

fn each_as_text<S: Serializer>(values: &[Problem], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(values.iter().map(ToString::to_string))
}
