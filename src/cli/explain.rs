//! `ringfence explain`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use termtree::Tree;

use super::{
    Format, Judging, Report, Status,
    live::Access,
    output::{Appendix, marked, safe},
    survey::Survey,
};
use crate::{
    admission,
    manifests::{Manifest, Manifests},
    model::{Edit, Kind, Member, Mode, Service, text},
    rules::selectors::{Case, Party, Relation, Selected},
};

/// The tree shows this many pods of a workload. JSON has them all.
const PODS_SHOWN: usize = 10;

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

#[derive(Serialize)]
struct Explanation {
    namespace: String,
    name: String,
    owner: String,
    selector: BTreeMap<String, String>,
    selected: Vec<Branch>,
    /// The tie that it has or lacks, or why no rule applies.
    basis: String,
}

/// The pods of one workload.
#[derive(Serialize)]
struct Branch {
    owner: String,
    relation: &'static str,
    workload: String,
    template: bool,
    pods: Vec<String>,
}

pub fn run(options: &Options) -> Result<Status> {
    let config = options.judging.config()?;
    let mut survey = Survey::new(&config);
    let (report, explanation) =
        if options.filename.is_empty() { on_cluster(options, &mut survey)? } else { in_files(options, &mut survey)? };
    report.print(options.output, &explanation)?;
    Ok(options.judging.status(&report))
}

fn on_cluster(options: &Options, survey: &mut Survey<'_>) -> Result<(Report, Explanation)> {
    let listing = options.access.list(false, survey, |_, _| {})?;
    let Some((namespace, _, json)) = listing.services.iter().find(|(_, name, _)| *name == options.service) else {
        Report::new(Vec::new(), listing.objects, listing.problems).print_problems();
        bail!("found no Service {:?} in namespace {:?}", options.service, listing.namespace.unwrap_or_default());
    };
    let admitted = survey.create_service(namespace, json)?;
    // The tree shows what the stored selector reaches, even where a new one would be repaired.
    let mut explanation = Explanation::new(survey, namespace, json, &[])?;
    if !admitted.edits.is_empty() {
        explanation.basis += " If it were created now, Ringfence would repair it.";
    }
    Ok((Report::new(admitted.findings, listing.objects, listing.problems), explanation))
}

fn in_files(options: &Options, survey: &mut Survey<'_>) -> Result<(Report, Explanation)> {
    let namespace = options.access.namespace.as_deref();
    let manifests = Manifests::read(&options.filename, namespace.unwrap_or("default"));
    let is_it = |it: &Manifest| {
        it.kind == Some(Kind::Service)
            && it.name == options.service
            && namespace.is_none_or(|wanted| wanted == it.namespace)
    };
    let results = manifests.objects.iter().zip(survey.create_all(&manifests.objects)?);
    let mut found: Vec<_> = results.filter(|(manifest, _)| is_it(manifest)).collect();
    if found.len() > 1 {
        let namespaces = text::listing(found.iter().map(|(manifest, _)| &manifest.namespace));
        bail!("the namespaces {namespaces} each have a Service {:?}; choose one with -n", options.service);
    }
    let (manifest, admitted) = found.pop().with_context(|| {
        Report::of_files(&manifests, Vec::new()).print_problems();
        format!("found no Service {:?} in those files", options.service)
    })?;
    let explanation = Explanation::new(survey, &manifest.namespace, &manifest.json, &admitted.edits)?;
    Ok((Report::of_files(&manifests, admitted.findings), explanation))
}

impl Explanation {
    fn new(survey: &Survey<'_>, namespace: &str, json: &str, edits: &[Edit]) -> Result<Self> {
        let service = Service::reduce(&serde_json::from_str(json)?, edits);
        Ok(survey.within(namespace, |context| {
            let case = Case::whole(&service, context);
            let basis = match (Case::open(&service, context).err(), case.tie, &case.party) {
                _ if admission::mode(namespace, context) == Mode::Off => {
                    "No rule applies: its namespace is exempt or off.".into()
                }
                (Some(exemption), ..) => format!("No rule applies: {exemption}."),
                (None, _, Party::Nobody) => "It has no owner, so its selector needs no tie.".into(),
                (None, Some(tie), _) => format!("The selector is tied to its owner: {tie}."),
                (None, None, _) => "Nothing ties the selector to its owner.".into(),
            };
            Self {
                namespace: namespace.into(),
                name: service.name.to_string(),
                owner: if service.co_owned { "several owners".into() } else { case.party.to_string() },
                selector: service.selector.iter().map(|(key, value)| (key.into(), value.into())).collect(),
                selected: branches(&case),
                basis,
            }
        }))
    }
}

fn branches(case: &Case<'_>) -> Vec<Branch> {
    let mut branches = BTreeMap::new();
    for selected in &case.selected {
        let (order, relation, owner) = match selected.relation {
            Relation::Own => (0, "own", case.party.to_string()),
            Relation::Rival(name) => (1, "rival", case.party.rival(name)),
            Relation::Stray => (2, "stray", top(selected)),
            Relation::Undecided => (3, "other", top(selected)),
        };
        let workload = selected.source();
        let key = (order, owner.clone(), workload.clone());
        let branch =
            branches.entry(key).or_insert(Branch { owner, relation, workload, template: false, pods: Vec::new() });
        match selected.member {
            Member::Template(..) => branch.template = true,
            pods => branch.pods.extend(pods.objects(&case.service.selector).map(|(_, name)| name.to_owned())),
        }
    }
    branches.values_mut().for_each(|branch| branch.pods.sort());
    branches.into_values().collect()
}

fn top(selected: &Selected<'_>) -> String {
    let owner = || selected.chain.owners.last().map_or_else(|| selected.source(), ToString::to_string);
    selected.chain.release.map_or_else(owner, ToString::to_string)
}

impl Appendix for Explanation {
    fn before(&self) -> String {
        let selector: Vec<_> = self.selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let root =
            format!("Service {}/{} of {} selects {{{}}}", self.namespace, self.name, self.owner, selector.join(","));
        let mut tree = Tree::new(safe(&root));
        for branches in self.selected.chunk_by(|a, b| (&a.owner, a.relation) == (&b.owner, b.relation)) {
            let mut owner = Tree::new(marked(&branches[0].owner, branches[0].relation));
            for branch in branches {
                let mut leaves = Vec::from_iter(branch.template.then(|| "its pod template".to_owned()));
                leaves.extend(branch.pods.iter().take(PODS_SHOWN).map(|pod| safe(&format!("pod {pod}"))));
                leaves
                    .extend(branch.pods.len().checked_sub(PODS_SHOWN + 1).map(|more| format!("and {} more", more + 1)));
                if branch.workload == branch.owner {
                    owner.extend(leaves);
                } else {
                    owner.push(Tree::new(safe(&branch.workload)).with_leaves(leaves));
                }
            }
            tree.push(owner);
        }
        if self.selected.is_empty() {
            tree.push("no pod or template".to_owned());
        }
        format!("{tree}\n{}\n\n", safe(&self.basis))
    }
}

fn service_name(text: &str) -> Result<String, String> {
    match text.split_once('/').unwrap_or(("service", text)) {
        (kind, name) if !name.is_empty() && ["service", "services", "svc"].contains(&&*kind.to_lowercase()) => {
            Ok(name.into())
        }
        _ => Err("only a Service can be explained: write service/NAME".into()),
    }
}
