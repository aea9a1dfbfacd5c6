//! `audit`'s lists, as text for people.

use super::{
    Appendix,
    human::{heading, safe},
};
use crate::engine::{FinishedJobSet, Inventory, Listed};

impl Appendix for Inventory {
    fn after(&self) -> String {
        let (services, others): (Vec<_>, Vec<_>) =
            self.dependent_services.iter().partition(|listed| listed.kind == "Service");
        [
            unlabelled(self),
            section("Services that depend on an injected label", services.into_iter().map(line)),
            section("Other selectors that depend on an injected label", others.into_iter().map(line)),
            section("Finished JobSets that have no TTL", self.finished_job_sets_without_ttl.iter().map(job_set_line)),
        ]
        .concat()
    }

    fn last(&self) -> String {
        let entries: String = self.suggested_owners.iter().map(|entry| format!("  - {}\n", safe(entry))).collect();
        if entries.is_empty() {
            return entries;
        }
        format!("\n{}owners:\n{entries}", heading("To let the denied operators through, configure"))
    }
}

/// Before Ringfence is installed that is every workload, which would bury the findings.
fn unlabelled(inventory: &Inventory) -> String {
    let (title, workloads) = ("Workloads that lack their owner labels", &inventory.unlabelled_workloads);
    if inventory.lists_unlabelled || workloads.is_empty() {
        section(title, workloads.iter().map(line))
    } else {
        format!("{title}: {}. Add --unlabelled to list them.\n\n", workloads.len())
    }
}

/// A list under its heading, or nothing if it is empty.
fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.map(|line| format!("  {}\n", safe(&line))).collect();
    if lines.is_empty() { lines } else { format!("{}{lines}\n", heading(title)) }
}

fn line(listed: &Listed) -> String {
    let labels = Vec::from_iter(listed.labels.iter().map(String::as_str)).join(", ");
    format!("{} {}/{}  {labels}", listed.kind, listed.namespace, listed.name).trim_end().into()
}

fn job_set_line(job_set: &FinishedJobSet) -> String {
    let age = match job_set.age_seconds {
        Some(seconds @ 86_400..) => format!("{}d ago", seconds / 86_400),
        Some(seconds @ 3_600..) => format!("{}h ago", seconds / 3_600),
        Some(seconds) => format!("{}m ago", seconds / 60),
        None => "at an unknown time".into(),
    };
    let verdict = job_set
        .reason
        .as_ref()
        .map_or("nothing shows that it must be kept".into(), |why| format!("keep it, because {why}"));
    format!("{}  finished {age}; {verdict}", line(&job_set.listed))
}
