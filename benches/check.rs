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
    // Where every Service reaches every workload, the matches to examine grow by the square.
    for (title, leaks, sizes) in [
        ("every Service scoped", false, [2_000, 20_000]),
        ("every Service reaching every workload", true, [200, 2_000]),
    ] {
        let instance = |number: usize| -> [Value; 2] {
            let name = format!("cache-{number}");
            let labels = json!({"app": "cache", "instance": name});
            let selector = if leaks { json!({"app": "cache"}) } else { labels.clone() };
            [workload("StatefulSet", &name, labels), service(&name, selector)]
                .map(|object| object.owned_by(&cache(&name)))
        };
        let files = sizes.map(|count| {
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
            "  {title}: {} objects {} s, {} objects {} s, ratio {}",
            sizes[0],
            spread(&few),
            sizes[1],
            spread(&many),
            ratio(&many, &few)
        );
    }
}
