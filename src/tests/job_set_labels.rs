//! The labels that a JobSet's templates count with, before its controller has made any Job.

use super::*;
use crate::labels::LabelSet;

/// Two drivers, then three workers of another group, then one more of the default group.
fn train() -> Value {
    let job = |name: &str, replicas: u32| {
        let set = workload(Kind::JobSet, "", json!({"part": name}));
        set["spec"]["replicatedJobs"][0].clone().with("/name", name).with("/replicas", replicas)
    };
    let jobs = [job("drivers", 2), job("workers", 3).with("/groupName", "gpu"), job("last", 1)];
    object(
        Kind::JobSet,
        "train",
        json!({"replicatedJobs": jobs, "coordinator": {"replicatedJob": "drivers", "podIndex": 1}}),
    )
}

#[test]
fn each_label_selects_the_replicated_jobs_that_the_controller_would_give_it() {
    let world = World::new("").holding([train()]);
    let view = world.index.view("demo");
    for (key, value, expected) in [
        ("job-global-index", "1", "drivers"),
        ("job-global-index", "2", "workers"),
        ("job-global-index", "5", "last"),
        ("job-global-index", "6", ""),
        ("job-group-index", "2", "workers last"),
        ("group-name", "default", "drivers last"),
        ("group-replicas", "3", "drivers workers last"),
        ("global-replicas", "6", "drivers workers last"),
        ("replicatedjob-replicas", "3", "workers"),
        ("restart-attempt", "0", "drivers workers last"),
        ("coordinator", "train-drivers-0-1.train", "drivers workers last"),
    ] {
        let selector = LabelSet::from_iter([(&*format!("jobset.sigs.k8s.io/{key}"), value)]).into();
        let parts = view.selected_by(&selector).map(|template| template.labels().get("part").unwrap());
        assert_eq!(Vec::from_iter(parts).join(" "), expected, "{key}={value}");
    }
}
