//! `ringfence check`.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    Format, Judging, Report, Status, output,
    survey::{Survey, patched},
};
use crate::manifests::Manifests;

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
    let mut survey = Survey::new(&config);
    let manifests = Manifests::read(&options.paths, &options.namespace);
    let mut results = survey.create_all(&manifests.objects)?;
    let findings = results.iter_mut().flat_map(|admitted| admitted.findings.drain(..)).collect();
    let report = Report::of_files(&manifests, findings);
    match options.output {
        Output::Human => report.print(Format::Human, &())?,
        Output::Json => report.print(Format::Json, &())?,
        Output::Sarif => report.print(Format::Sarif, &())?,
        Output::Patched => {
            let mut yaml = String::new();
            for (manifest, admitted) in manifests.objects.iter().zip(&results) {
                yaml.extend(["---\n", &output::yaml(&patched(&manifest.json, &admitted.edits)?)?]);
            }
            output::print(&yaml)?;
            report.print_aside();
        }
    }
    Ok(options.judging.status(&report))
}
