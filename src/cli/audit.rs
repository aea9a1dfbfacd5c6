//! `ringfence audit`: lists a cluster, and reports what the engine finds in it.

use anyhow::Result;

use super::{Judging, Status, access::Access, output};
use crate::{
    engine::{Engine, Inventory},
    report::{Format, Report, ReportedFinding},
};

/// The flags of `ringfence audit`.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    access: Access,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    #[command(flatten)]
    judging: Judging,
}

pub fn run(options: &Options) -> Result<Status> {
    let config = &options.judging.config()?;
    let mut inventory = Inventory::default();
    let listing = options.access.list(options.all_namespaces, &[], |index, kind, object| {
        inventory.note(Engine { config, index }, kind, object);
    })?;
    let engine = Engine { config, index: &listing.index };
    let outcomes = engine.scan();
    inventory.complete(engine, &outcomes);

    let findings = outcomes.iter().flat_map(|(namespace, outcome)| ReportedFinding::all(namespace, outcome));
    let report = Report::new(findings.collect(), listing.objects, listing.problems, listing.skipped);
    output::print_report(&report, options.output, &inventory)?;
    Ok(options.judging.status(&report))
}
