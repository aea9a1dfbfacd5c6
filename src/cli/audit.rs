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
    rules::{
        Subject,
        edits::{self, Record},
        selectors::Case,
    },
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
    finished_job_sets_without_ttl: BTreeSet<FinishedJobSet>,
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

/// A finished JobSet that stays until someone deletes it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct FinishedJobSet {
    #[serde(flatten)]
    listed: Listed,
    /// How long ago it finished, if its status says.
    #[serde(skip_serializing_if = "Option::is_none")]
    age_seconds: Option<u64>,
    ttl_is_safe: bool,
    /// Why deleting it could lose or repeat work.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl FinishedJobSet {
    fn new(object: &Object<'_>, survey: &Survey<'_>) -> Self {
        let subject = Subject::created(Kind::JobSet, object);
        let reason = survey.within(object.namespace(), |context| edits::ttl_objection(subject, context));
        let finished = object.finished_at().and_then(|time| humantime::parse_rfc3339_weak(&time).ok());
        Self {
            listed: Listed::new(Kind::JobSet, object, BTreeSet::new()),
            age_seconds: finished.map(|time| time.elapsed().unwrap_or_default().as_secs()),
            ttl_is_safe: reason.is_none(),
            reason,
        }
    }

    fn line(&self) -> String {
        let age = match self.age_seconds {
            Some(seconds @ 86_400..) => format!("{}d ago", seconds / 86_400),
            Some(seconds @ 3_600..) => format!("{}h ago", seconds / 3_600),
            Some(seconds) => format!("{}m ago", seconds / 60),
            None => "at an unknown time".into(),
        };
        let verdict =
            self.reason.as_ref().map_or("a TTL would be safe".into(), |why| format!("keep it, because {why}"));
        format!("{}  finished {age}; {verdict}", self.listed.line())
    }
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

    for json in &listing.job_sets {
        let object: Object<'_> = serde_json::from_str(json)?;
        inventory.finished_job_sets_without_ttl.insert(FinishedJobSet::new(&object, &survey));
    }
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
    inventory.finished_job_sets_without_ttl.retain(|job_set| is_covered(&job_set.listed));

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
        if !kind.is_workload() || object.is_terminating() || (kind.is_batch() && object.is_finished_job()) {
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

    fn line(&self) -> String {
        let labels = Vec::from_iter(self.labels.iter().map(String::as_str)).join(", ");
        format!("{} {}/{}  {labels}", self.kind, self.namespace, self.name).trim_end().into()
    }
}

impl Appendix for Inventory {
    fn after(&self) -> String {
        let mut text = String::new();
        let job_sets = self.finished_job_sets_without_ttl.iter().map(FinishedJobSet::line);
        for (title, lines) in [
            (
                "Workloads that lack their owner labels",
                Vec::from_iter(self.unlabelled_workloads.iter().map(Listed::line)),
            ),
            ("Services that depend on an injected label", self.dependent_services.iter().map(Listed::line).collect()),
            ("Finished JobSets that have no TTL", job_sets.collect()),
        ] {
            if !lines.is_empty() {
                text += &heading(title);
                text.extend(lines.iter().map(|line| format!("  {}\n", safe(line))));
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
