//! `ringfence explain`: finds one Service in a cluster or in files, and shows what it selects.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Judging, Status, access::Access, output};
use crate::{
    config::Config,
    engine::{self, Engine},
    files::{Manifest, Manifests},
    index::Index,
    kinds::Kind,
    model::Selecting,
    report::{Explanation, Format, Report, ReportedFinding},
    text,
};

/// The flags of `ringfence explain`.
#[derive(clap::Args)]
pub struct Options {
    /// The Service
    #[arg(value_name = "service/NAME", value_parser = service_name)]
    service: String,
    /// Read these files and folders, or - for standard input, instead of a cluster
    #[arg(short, long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "context"])]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    access: Access,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,
    #[command(flatten)]
    judging: Judging,
}

pub fn run(options: &Options) -> Result<Status> {
    let config = options.judging.config()?;
    let (report, explanation) =
        if options.filename.is_empty() { on_cluster(options, &config)? } else { in_files(options, &config)? };
    output::print_report(&report, options.output, &explanation)?;
    Ok(options.judging.status(&report))
}

fn on_cluster(options: &Options, config: &Config) -> Result<(Report, Explanation)> {
    // The index leaves out a Service that is terminating or has no selector, and those can be explained too.
    let mut found = None;
    let listing = options.access.list(false, |_, kind, object| {
        if kind == Kind::Service && object.name() == options.service {
            found = Some(Selecting::reduce(kind, object, &[]));
        }
    })?;
    let namespace = listing.namespace.unwrap_or_default();
    let Some(subject) = found else {
        output::print_problems(&listing.problems, &listing.skipped);
        bail!("found no Service {:?} in namespace {namespace:?}", options.service);
    };
    let engine = Engine { config, index: &listing.index };
    let findings = ReportedFinding::all(&namespace, &engine.judge(&namespace, &subject));
    let report = Report::new(findings, listing.objects, listing.problems, listing.skipped);
    Ok((report, Explanation::new(engine, &namespace, &subject)))
}

fn in_files(options: &Options, config: &Config) -> Result<(Report, Explanation)> {
    let namespace = options.access.namespace.as_deref();
    let Manifests { objects, problems, skipped } = Manifests::read(&options.filename, namespace.unwrap_or("default"));
    let mut index = Index::default();
    let outcomes = engine::create_all(config, &mut index, &objects)?;
    let is_it = |manifest: &Manifest| {
        manifest.kind == Some(Kind::Service)
            && manifest.id.name == options.service
            && namespace.is_none_or(|wanted| wanted == manifest.namespace)
    };
    let found: Vec<_> = objects.iter().zip(&outcomes).filter(|(manifest, _)| is_it(manifest)).collect();
    let (manifest, outcome) = match found[..] {
        [only] => only,
        [] => {
            output::print_problems(&problems, &skipped);
            bail!("found no Service {:?} in those files", options.service);
        }
        _ => {
            let namespaces = text::listing(found.iter().map(|(manifest, _)| &manifest.namespace));
            bail!("the namespaces {namespaces} each have a Service {:?}; choose one with -n", options.service);
        }
    };
    let subject = Selecting::reduce(Kind::Service, &serde_json::from_str(&manifest.json)?, &outcome.edits);
    let explanation = Explanation::new(Engine { config, index: &index }, &manifest.namespace, &subject);
    Ok((Report::new(ReportedFinding::all_in(manifest, outcome), objects.len(), problems, skipped), explanation))
}

fn service_name(text: &str) -> Result<String, String> {
    match text.split_once('/').unwrap_or(("service", text)) {
        (kind, name) if !name.is_empty() && ["service", "services", "svc"].contains(&&*kind.to_lowercase()) => {
            Ok(name.into())
        }
        _ => Err("only a Service can be explained: write service/NAME".into()),
    }
}
