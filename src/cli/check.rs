//! `ringfence check`: reads manifests, and reports what the engine finds in them.

use std::path::PathBuf;

use anyhow::Result;

use super::{Judging, Status, output};
use crate::{
    admission::patch,
    engine::{self, Outcome},
    files::{self, Manifest, Manifests},
    index::Index,
    report::{Format, Report, ReportedFinding},
};

/// The flags of `ringfence check`.
#[derive(clap::Args)]
pub struct Options {
    /// Files and folders of YAML or JSON, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, value_name = "NAME", default_value = "default")]
    namespace: String,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Output,
    #[command(flatten)]
    judging: Judging,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Human,
    Json,
    Sarif,
    /// The manifests with Ringfence's patches applied. Findings go to standard error
    Patched,
}

pub fn run(options: &Options) -> Result<Status> {
    let config = options.judging.config()?;
    let Manifests { objects, problems, skipped } = Manifests::read(&options.paths, &options.namespace);
    let outcomes = engine::create_all(&config, &mut Index::default(), &objects)?;
    let findings =
        objects.iter().zip(&outcomes).flat_map(|(manifest, outcome)| ReportedFinding::all_in(manifest, outcome));
    let report = Report::new(findings.collect(), objects.len(), problems, skipped);
    match options.output {
        Output::Human => output::print_report(&report, Format::Human, &())?,
        Output::Json => output::print_report(&report, Format::Json, &())?,
        Output::Sarif => output::print_report(&report, Format::Sarif, &())?,
        Output::Patched => {
            output::print(&patched_yaml(&objects, &outcomes)?)?;
            output::print_report_aside(&report)?;
        }
    }
    Ok(options.judging.status(&report))
}

/// The manifests as the API server would store them.
fn patched_yaml(manifests: &[Manifest], outcomes: &[Outcome]) -> Result<String> {
    let mut yaml = String::new();
    for (manifest, outcome) in manifests.iter().zip(outcomes) {
        let mut object = files::to_value(&manifest.json)?;
        json_patch::patch(&mut object, &patch::build(&outcome.edits))?;
        yaml.extend(["---\n", &serde_saphyr::to_string(&object)?]);
    }
    Ok(yaml)
}
