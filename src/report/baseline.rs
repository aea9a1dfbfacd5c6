//! The findings that a repository has accepted, so that only new ones fail.
//!
//! ```text
//! ringfence baseline 1
//! deploy/shop.yaml job-pods default/Service/shop Job/migrate
//! ```
//!
//! An entry has no line number and no message, so it outlives edits to both. A finding has one entry for each thing
//! that it involves, so a new rival is a new entry.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;

use super::{Report, ReportedFinding};
use crate::{
    files::{Manifests, Reason, Repository, STANDARD_INPUT},
    model::{Installer, Involved},
    rules::checks::not_judged,
    text::{self, counted},
};

const HEADER: [&str; 2] = ["ringfence", "baseline"];
const VERSION: &str = "1";
const LEGEND: &str = "# Each line is a file, a rule, an object, and what else has a part in the finding.";
/// A field must stay one word, and must not begin a comment.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');
/// Stands for standard input, and in the last field of a finding that involves nothing else.
const NOTHING: &str = "-";

/// A set of accepted findings.
#[derive(Default)]
pub struct Baseline(BTreeSet<Entry>);

/// One line of a baseline. Its fields are kept as they are written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    file: String,
    fault: FindingKey,
}

/// What an entry says besides where.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct FindingKey {
    rule: String,
    object: String,
    involved: String,
}

/// The paths that a run looked at, as entries spell them. It knows nothing of an entry for any other.
pub struct Scope {
    checked: BTreeSet<String>,
    skipped: BTreeSet<String>,
}

/// What a baseline did to a report.
#[derive(Serialize)]
pub struct Effect {
    /// How many findings it kept out.
    accepted: usize,
    /// Its entries that no longer apply.
    pub stale: Vec<String>,
}

/// Why a file can't be used as a baseline.
#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("line {0}: {cause}", cause = text::NOT_TEXT)]
    NotText(usize),
    #[error("it does not begin with `ringfence baseline {VERSION}`")]
    NoHeader,
    #[error("it has version {0}, and this Ringfence reads version {VERSION}")]
    Version(String),
    #[error("line {0} must be a file, a rule, NAMESPACE/KIND/NAME and one more word, with spaces between them")]
    Entry(usize),
}

impl Baseline {
    pub fn of(report: &Report, repository: &Repository) -> Self {
        let faults = report.findings.iter().filter(|reported| is_a_fault(reported));
        Self(faults.flat_map(|reported| entries(reported, repository)).collect())
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let text = text::decode(bytes).map_err(Invalid::NotText)?;
        let words = |line| Vec::from_iter(str::split_whitespace(line).take_while(|word| !word.starts_with('#')));
        let mut lines = (1..).zip(text.lines().map(words)).filter(|(_, words)| !words.is_empty());
        match lines.next().unwrap_or_default().1[..] {
            [name, sort, VERSION] if [name, sort] == HEADER => {}
            [name, sort, version] if [name, sort] == HEADER => return Err(Invalid::Version(version.into())),
            _ => return Err(Invalid::NoHeader),
        }
        let entries = lines.map(|(number, words)| match words[..] {
            [file, rule, object, involved] if object.matches('/').count() >= 2 => {
                let fault = FindingKey { rule: rule.into(), object: object.into(), involved: involved.into() };
                Ok(Entry { file: file.into(), fault })
            }
            _ => Err(Invalid::Entry(number)),
        });
        entries.collect::<Result<_, _>>().map(Self)
    }

    /// Adds the entries of an earlier baseline for the files that this run did not look at.
    pub fn carry_over(&mut self, earlier: Self, scope: &Scope) {
        self.0.extend(earlier.0.into_iter().filter(|entry| !scope.has(entry)));
    }

    /// Takes the accepted findings out of a report.
    pub fn apply(&self, report: &mut Report, scope: &Scope, repository: &Repository) {
        let current = Self::of(report, repository).0;
        let mut unused = Vec::from_iter(self.0.difference(&current).filter(|entry| scope.has(entry)));

        // An object that has moved to another file takes its entry along.
        let mut new = BTreeSet::new();
        for entry in current.difference(&self.0) {
            match unused.iter().position(|old| old.fault == entry.fault) {
                Some(position) => drop(unused.remove(position)),
                None => drop(new.insert(entry)),
            }
        }
        let before = report.findings.len();
        let is_new = |reported: &ReportedFinding| entries(reported, repository).iter().any(|entry| new.contains(entry));
        report.findings.retain(|reported| !is_a_fault(reported) || is_new(reported));
        // What could not be read may still have its findings.
        let stale =
            if report.problems.is_empty() { unused.iter().map(ToString::to_string).collect() } else { Vec::new() };
        report.baseline = Some(Effect { accepted: before - report.findings.len(), stale });
    }
}

impl Scope {
    pub fn of(paths: &[PathBuf], manifests: &Manifests, repository: &Repository) -> Self {
        let named = paths.iter().map(|path| path.to_string_lossy());
        // What is piped in may point at templates that are under none of the paths.
        let piped =
            manifests.objects.iter().filter(|_| paths.iter().any(|path| path == "-")).map(|it| (*it.file).into());
        let paths = BTreeSet::from_iter(named.chain(piped));
        let skipped = manifests.skipped.iter().filter(|it| !matches!(it.reason, Reason::NoObject | Reason::EmptyChart));
        let unseen = manifests.not_judged.iter().flat_map(|it| {
            let files = it.inputs.iter().filter(|input| input.is_file()).map(|file| file.to_string_lossy());
            files.chain([&it.path, &it.render.file].map(|path| Cow::from(&**path)))
        });
        Self {
            checked: paths.iter().map(|path| file_field(path, repository)).collect(),
            skipped: skipped
                .map(|it| Cow::from(&*it.path))
                .chain(unseen)
                .map(|path| file_field(&path, repository))
                .collect(),
        }
    }

    fn has(&self, entry: &Entry) -> bool {
        let is_under = |paths: &BTreeSet<String>| {
            Path::new(&entry.file).ancestors().any(|folder| paths.contains(&*folder.to_string_lossy()))
        };
        if entry.file == NOTHING {
            self.checked.contains(NOTHING)
        } else {
            is_under(&self.checked) && !is_under(&self.skipped)
        }
    }
}

impl Effect {
    pub(super) fn sentence(&self) -> String {
        let accepted = format!("The baseline accepts {}", counted(self.accepted, "finding"));
        match self.stale.len() {
            0 => accepted + ".",
            stale => {
                format!("{accepted}, and has {} that --write-baseline would remove.", counted(stale, "stale line"))
            }
        }
    }
}

/// A baseline that accepted `not-judged` would pass every later run that judges nothing.
fn is_a_fault(reported: &ReportedFinding) -> bool {
    reported.finding.rule != &not_judged::CHECK.rule
}

fn entries(reported: &ReportedFinding, repository: &Repository) -> Vec<Entry> {
    let file =
        file_field(reported.rendered_by.as_deref().or(reported.file.as_deref()).unwrap_or(STANDARD_INPUT), repository);
    let finding = &reported.finding;
    let mut involved = Vec::from_iter(finding.involved.iter().map(involved_field));
    // Those past the limit have no names here, but one more of them is still one more entry.
    involved.extend((1..=finding.more_involved).map(|number| format!("more/{number}")));
    if involved.is_empty() {
        involved.push(NOTHING.into());
    }
    let (rule, object) = (finding.rule.name, word(&reported.qualified_name()));
    let fault = |involved: String| FindingKey { rule: rule.into(), object: object.clone(), involved: word(&involved) };
    involved.into_iter().map(|involved| Entry { file: file.clone(), fault: fault(involved) }).collect()
}

/// The format has no place for another namespace.
fn involved_field(involved: &Involved) -> String {
    match involved {
        Involved::Object(id) => format!("{}/{}", id.kind, id.name),
        Involved::Release(Installer::Helm, name) => format!("helm/{name}"),
        Involved::Release(Installer::ArgoCd, name) => format!("argocd/{name}"),
        Involved::Release(Installer::Flux, name) => format!("flux/{name}"),
        Involved::Elsewhere(_, involved) => involved_field(involved),
    }
}

fn file_field(path: &str, repository: &Repository) -> String {
    if path == "-" || path == STANDARD_INPUT { NOTHING.into() } else { word(&repository.path_of(path)) }
}

fn word(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FindingKey { rule, object, involved } = &self.fault;
        write!(f, "{} {rule} {object} {involved}", self.file)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {VERSION}\n{LEGEND}", HEADER.join(" "))?;
        self.0.iter().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
