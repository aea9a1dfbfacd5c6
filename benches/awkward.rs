//! How the cost of a review or a command grows with an awkward namespace.

use std::{process::Command, time::Instant};

use serde_json::json;

use crate::{
    RINGFENCE,
    load::{cpu_per_review, wait_for_the_scan_to_rest},
    shapes,
    statistics::{interleave, ratio, spread},
    support::{kubectl::Output, objects::review, rig::Rig, stand_in::StandIn, workspace::Workspace},
};

const ROUNDS: usize = 11;

pub fn job_set_among_services() {
    let rig = Rig::start(RINGFENCE, shapes::near_misses("few", 20).chain(shapes::near_misses("many", 2000)));
    let job_set = shapes::job_set(1000, json!({"team": "research"}));
    let [few, many] =
        cpu_in(&rig, ["few", "many"], &job_set, 20).map(|all| Vec::from_iter(all.iter().map(|us| us / 1e3)));
    println!("  ms for 1,000 replicated jobs: among 20 Services {}, among 2,000 {}", spread(&few), spread(&many));
    println!("  many / few: {}", ratio(&many, &few));
}

pub fn one_more_pod() {
    let rig = Rig::start(RINGFENCE, shapes::grid("few", 1000, 50).chain(shapes::grid("many", 10_000, 50)));
    let [few, many] = cpu_in(&rig, ["few", "many"], &shapes::member("", 10_000), 1000);
    println!("  µs under 50 Services: among 1,000 pods {}, among 10,000 {}", spread(&few), spread(&many));
    println!("  many / few: {}", ratio(&many, &few));
}

/// The server's CPU for the CREATE of one object in each of two namespaces, which must be patched and have no finding.
fn cpu_in(rig: &Rig, namespaces: [&str; 2], object: &serde_json::Value, requests: usize) -> [Vec<f64>; 2] {
    let bodies = namespaces.map(|namespace| {
        let review = review(namespace, object, None);
        let response = rig.ask("/mutate", &review);
        assert!(response.get("patch").is_some() && response.get("warnings").is_none(), "{}", response["warnings"]);
        rig.workspace.write(&format!("{namespace}.json"), review.to_string())
    });
    wait_for_the_scan_to_rest(&rig.server);
    interleave(ROUNDS, |which| cpu_per_review(&rig.server, "/mutate", &bodies[which], requests))
}

pub fn commands() {
    const SIZES: [usize; 2] = [1000, 10_000];
    let grid = |pods: usize| shapes::grid("grid", pods, pods / 20);
    let workspaces = SIZES.map(|_| Workspace::new());
    let stand_ins = SIZES.map(|pods| StandIn::start(grid(pods)));
    let paths = [0, 1].map(|which| {
        let (pods, workspace) = (SIZES[which], &workspaces[which]);
        let yaml = serde_saphyr::to_string_multiple(&Vec::from_iter(grid(pods))).expect("YAML");
        [workspace.write("grid.yaml", yaml), stand_ins[which].write_kubeconfig(workspace)]
    });
    for (input, arguments) in [&["check"][..], &["audit", "-A", "--kubeconfig"]].into_iter().enumerate() {
        let [few, many] = interleave(5, |which| {
            let started = Instant::now();
            let output = Output::of(Command::new(RINGFENCE).args(arguments).arg(&paths[which][input]), "").ok();
            let read = format!("Read {} objects: 0 denials, 0 warnings", 1 + SIZES[which] + SIZES[which] / 20);
            assert!(output.stdout.contains(&read), "{}", output.stdout);
            started.elapsed().as_secs_f64()
        });
        let name = arguments[0];
        println!("  {name}, s: 1,000 pods {}, 10,000 {}, ratio {}", spread(&few), spread(&many), ratio(&many, &few));
    }
}
