//! How `ringfence check` grows with the objects of one namespace, with alternatives, and with a file that has none.

use std::{fs, process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    RINGFENCE,
    statistics::{interleave, ratio, spread},
    support::{
        kubectl::Output,
        objects::{Build, cache, service, workload},
        workspace::Workspace,
    },
};

pub fn scaling() {
    let workspace = Workspace::new();
    for (title, leaks, sizes) in [
        ("every Service scoped", false, [2_000, 20_000]),
        ("every Service reaching every workload", true, [400, 4_000]),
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

/// Each alternative is an environment with its own copy of one application. There are as many files in common.
pub fn alternatives() {
    let application = |name: &str| {
        let labels = json!({"app": name, "tier": "web"});
        let objects = [workload("Deployment", name, labels.clone()), service(name, labels)];
        serde_saphyr::to_string_multiple(&objects).expect("YAML")
    };
    let workspaces = [100, 1000].map(|count| {
        let workspace = Workspace::new();
        for number in 0..count {
            workspace.write(&format!("common/{number}.yaml"), application(&format!("shared-{number}")));
            workspace.write(&format!("environments/{number}/shop.yaml"), application("shop"));
        }
        workspace
    });
    let [few, many] = interleave(5, |which| {
        let started = Instant::now();
        Output::of(Command::new(RINGFENCE).arg("check").arg(workspaces[which].path("")), "").ok();
        started.elapsed().as_secs_f64() * 1e3
    });
    println!("  ms: 100 alternatives and 100 common files {}, 1,000 of each {}", spread(&few), spread(&many));
    println!("  many / few: {}", ratio(&many, &few));
}

/// The file is like an API's schema, which has the words of a manifest all over.
pub fn beside_a_large_file() {
    let workspace = Workspace::new();
    let definition = json!({"properties": {"apiVersion": {}, "kind": {}, "metadata": {}}, "required": [1, 2, 3]});
    let definitions = Value::from_iter((0..570_000).map(|number| (format!("Kind{number}"), definition.clone())));
    let schema = workspace.write("files/schema.json", json!({"definitions": definitions}).to_string());
    workspace.write("files/web.json", service("web", json!({"app": "web"})).to_string());
    let mut timed = Command::new("time");
    timed.args(["--format=%M", "--output"]).arg(workspace.path("peak"));
    Output::of(timed.args([RINGFENCE, "check"]).arg(workspace.path("files")), "").ok();
    let kib: f64 = fs::read_to_string(workspace.path("peak")).expect("its report").trim().parse().expect("a number");
    let megabytes = fs::metadata(schema).expect("the file").len() as f64 / 1e6;
    println!("  beside {megabytes:.0} MB of JSON: peak {:.1} MiB", kib / 1024.0);
}
