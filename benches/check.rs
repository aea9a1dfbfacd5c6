//! How `ringfence check` grows with the objects of one namespace.

use std::{process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    RINGFENCE,
    statistics::{interleave, ratio, spread},
    support::{
        objects::{Build, cache, service, workload},
        workspace::Workspace,
    },
};

pub fn scaling() {
    let workspace = Workspace::new();
    for (title, leaks) in [("every Service scoped", false), ("every Service reaching every workload", true)] {
        let instance = |number: usize| -> [Value; 2] {
            let name = format!("cache-{number}");
            let labels = json!({"app": "cache", "instance": name});
            let selector = if leaks { json!({"app": "cache"}) } else { labels.clone() };
            [workload("StatefulSet", &name, labels), service(&name, selector)]
                .map(|object| object.owned_by(&cache(&name)))
        };
        let files = [2_000, 20_000].map(|count| {
            let objects: Vec<_> = (0..count / 2).flat_map(instance).collect();
            workspace.write(&format!("{count}.yaml"), serde_saphyr::to_string_multiple(&objects).expect("YAML"))
        });
        let [few, many] = interleave(3, |which| {
            let started = Instant::now();
            let output =
                Command::new(RINGFENCE).args(["check", "-ojson"]).arg(&files[which]).output().expect("it runs");
            assert_eq!(output.status.code(), Some(leaks.into()));
            started.elapsed().as_secs_f64()
        });
        println!(
            "  {title}: 2,000 objects {} s, 20,000 {} s, ratio {}",
            spread(&few),
            spread(&many),
            ratio(&many, &few)
        );
    }
}
