//! The server's CPU for one review.

use std::{env, fs, process::Command};

use serde_json::Value;

use crate::{
    load::{cpu_per_review, wait_for_the_scan_to_rest},
    population::{App, Population},
    rig::Rig,
    statistics::{interleave, ratio, spread},
    support::{
        objects::{Build, review},
        project_file,
        server::Server,
    },
};

const ROUNDS: usize = 31;
const REQUESTS: usize = 5000;

pub fn deployment_update() {
    let rig = Rig::start(Population::of_apps(0).objects());
    let (certificate, key) = rig.authority.issue().write(&rig.workspace, "baseline");
    let [floor, usual, lean] = ["floor", "usual", "lean"].map(|name| {
        let mut command = Command::new(env::current_exe().expect("this program's path"));
        Server::listening(rig.workspace.spawn(command.args(["baseline", name]).arg(&certificate).arg(&key)))
    });
    let servers = [&floor, &usual, &lean, &rig.server];

    let captured = fs::read(project_file("tests/data/reviews/deployment-update-mutating.json")).expect("the review");
    let captured: Value = serde_json::from_slice(&captured).expect("JSON");
    let label = "owner.ringfence/deployment.apps";
    let restoring = captured.clone().keyed("/request/oldObject/metadata/annotations", "ringfence/injected", label);
    let restoring = restoring.keyed("/request/oldObject/spec/template/metadata/labels", label, "web");
    for (title, review, is_patched) in [("as captured", captured, false), ("with a label to restore", restoring, true)]
    {
        for server in &servers[1..] {
            assert_eq!(server.ask(&rig.authority.client(), "/mutate", &review).get("patch").is_some(), is_patched);
        }
        let body = rig.workspace.write("body.json", review.to_string());
        let [floor, usual, lean, ours] =
            interleave(ROUNDS, |which| cpu_per_review(servers[which], "/mutate", &body, REQUESTS));
        println!("A Deployment update of {} bytes, {title}", review.to_string().len());
        println!("  µs: floor {}, Ringfence {}", spread(&floor), spread(&ours));
        println!("  µs: usual way {}, without axum's Json {}", spread(&usual), spread(&lean));
        println!("  usual way / Ringfence: {}, without axum's Json {}", ratio(&usual, &ours), ratio(&lean, &ours));
        println!("  Ringfence / floor: {}", ratio(&ours, &floor));
    }
}

pub fn service_review() {
    let small = App { namespace: "small".into(), number: 50, services: 2 };
    let large = (0..100).map(|number| App { namespace: "large".into(), number, services: 50 });
    let rig = Rig::start(Population(large.chain([small.clone()]).collect()).objects());
    let bodies = ["small", "large"].map(|namespace| {
        let review = review(namespace, &small.service(0), None);
        assert_eq!(
            rig.server.ask(&rig.authority.client(), "/validate", &review)["auditAnnotations"]["decision"],
            "allow"
        );
        rig.workspace.write(&format!("{namespace}.json"), review.to_string())
    });
    assert_eq!(rig.server.metric("index_objects{kind=\"Service\"}"), 5002.0);
    wait_for_the_scan_to_rest(&rig.server);
    let [small, large] = interleave(ROUNDS, |which| cpu_per_review(&rig.server, "/validate", &bodies[which], REQUESTS));
    println!("  µs: among 30 pods {}, among 3,000 pods and 5,000 Services {}", spread(&small), spread(&large));
    println!("  large / small: {}", ratio(&large, &small));
}
