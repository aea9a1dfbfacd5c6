//! `ringfence audit`.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::{
    Format, Judging, Report, Status,
    live::Access,
    output::{Appendix, heading, safe},
    survey::Survey,
};
use crate::{
    admission,
    config::Config,
    model::{Kind, Map, Mode, Object, Owner, Service, Site, keys, owner_label},
    rules::{edits::Record, selectors::Case},
};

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

/// What is no finding, but matters on the way in or out.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Inventory {
    unlabelled_workloads: BTreeSet<Listed>,
    dependent_services: BTreeSet<Listed>,
    finished_job_sets_without_ttl: BTreeSet<Listed>,
    suggested_owners: BTreeSet<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Listed {
    namespace: String,
    kind: &'static str,
    name: String,
    /// The keys of the labels that it lacks, or depends on.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    labels: BTreeSet<String>,
}

/// What Ringfence added to each object, by its namespace, kind and name.
type Injected = HashMap<(String, Kind, String), BTreeSet<String>>;

pub fn run(options: &Options) -> Result<Status> {
    let config = options.judging.config()?;
    let mut survey = Survey::new(&config);
    let (mut inventory, mut injected) = (Inventory::default(), Injected::new());
    let listing = options.access.list(options.all_namespaces, &mut survey, |kind, object| {
        inventory.note(kind, object, &config);
        let record = Record::of([object]);
        if !record.is_empty() {
            injected.insert(
                (object.namespace().into(), kind, object.name().into()),
                record.all().map(String::from).collect(),
            );
        }
    })?;

    let mut findings = Vec::new();
    for (namespace, _, json) in &listing.services {
        let object: Object<'_> = serde_json::from_str(json)?;
        if object.is_terminating() {
            continue;
        }
        let (service, judged) = (Service::reduce(&object, &[]), survey.create_service(namespace, json)?.findings);
        if let Some(owner) =
            service.owner.as_ref().filter(|_| judged.iter().any(|finding| finding.denied_when_enforced))
        {
            inventory.suggested_owners.insert(owner.entry("selector: warn"));
        }
        findings.extend(judged);
        let labels = dependencies(&service, namespace, &survey, &injected);
        if !labels.is_empty() {
            inventory.dependent_services.insert(Listed::new(Kind::Service, &object, labels));
        }
    }
    let is_covered =
        |listed: &Listed| survey.within(&listed.namespace, |it| admission::mode(&listed.namespace, it)) != Mode::Off;
    inventory.unlabelled_workloads.retain(is_covered);
    inventory.finished_job_sets_without_ttl.retain(is_covered);

    let report = Report::new(findings, listing.objects, listing.problems);
    report.print(options.output, &inventory)?;
    Ok(options.judging.status(&report))
}

/// The keys of its selector that are on its pods, or in the selector, only because of Ringfence.
fn dependencies(service: &Service, namespace: &str, survey: &Survey<'_>, injected: &Injected) -> BTreeSet<String> {
    survey.within(namespace, |context| {
        let case = Case::whole(service, context);
        let sources = case.selected.iter().flat_map(|selected| {
            let above = selected.chain.owners.iter().filter_map(|link| Some((link.known_kind()?, link.name)));
            selected.member.objects(&service.selector).take(1).chain(above)
        });
        let sources = sources.chain([(Kind::Service, service.name.as_str())]);
        let added = sources.filter_map(|(kind, name)| injected.get(&(namespace.into(), kind, name.into()))).flatten();
        added.filter(|key| service.selector.get(key).is_some()).cloned().collect()
    })
}

impl Inventory {
    fn note(&mut self, kind: Kind, object: &Object<'_>, config: &Config) {
        if !kind.is_workload() || object.is_terminating() {
            return;
        }
        if kind.is_batch() && object.is_finished_job() {
            if kind == Kind::JobSet && object.ttl().is_none() {
                self.finished_job_sets_without_ttl.insert(Listed::new(kind, object, BTreeSet::new()));
            }
            return;
        }
        let (owner, sites) = (object.owner().map(Owner::from), Site::all(kind, object));
        let treatment = config.treatment(owner.as_ref(), sites.first().map_or(Map::EMPTY, Site::labels));
        let due = owner_label::due(kind, object.name(), owner.as_ref()).into_iter();
        let lacking = due.filter(|label| sites.iter().any(|site| site.labels().get(&label.key) != Some(&label.value)));
        let labels: BTreeSet<_> = lacking.map(|label| label.key).collect();
        if !labels.is_empty() && object.annotations().flag(keys::INJECT).unwrap_or(treatment.inject) {
            self.unlabelled_workloads.insert(Listed::new(kind, object, labels));
        }
    }
}

impl Listed {
    fn new(kind: Kind, object: &Object<'_>, labels: BTreeSet<String>) -> Self {
        Self { namespace: object.namespace().into(), kind: kind.name(), name: object.name().into(), labels }
    }
}

impl Appendix for Inventory {
    fn after(&self) -> String {
        let mut text = String::new();
        for (title, objects) in [
            ("Workloads that lack their owner labels", &self.unlabelled_workloads),
            ("Services that depend on an injected label", &self.dependent_services),
            ("Finished JobSets that have no TTL", &self.finished_job_sets_without_ttl),
        ] {
            if !objects.is_empty() {
                text += &heading(title);
                for Listed { namespace, kind, name, labels } in objects {
                    let labels = Vec::from_iter(labels.iter().map(String::as_str)).join(", ");
                    text += &format!("  {}\n", safe(format!("{kind} {namespace}/{name}  {labels}").trim_end()));
                }
                text += "\n";
            }
        }
        text
    }

    fn last(&self) -> String {
        let entries: String = self.suggested_owners.iter().map(|entry| format!("  - {}\n", safe(entry))).collect();
        if entries.is_empty() {
            return entries;
        }
        format!("\n{}owners:\n{entries}", heading("To let the denied operators through, configure"))
    }
}
