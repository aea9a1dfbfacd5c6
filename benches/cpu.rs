//! The server's CPU for one review.

use std::{env, fs, path::Path, process::Command};

use serde_json::Value;

use crate::{
    RINGFENCE, baseline,
    load::{cpu_per_review, h2load, wait_for_the_scan_to_rest},
    population::{App, Population},
    statistics::{interleave, ratio, spread},
    support::{
        kubectl::Output,
        objects::{Build, review},
        pki::Authority,
        project_file,
        rig::Rig,
        server::Server,
        workspace::Workspace,
    },
};

const ROUNDS: usize = 31;
const REQUESTS: usize = 5000;

/// Each review's title, and whether it gets a patch.
pub fn updates() -> [(&'static str, Value, bool); 2] {
    let captured = fs::read(project_file("tests/data/reviews/deployment-update-mutating.json")).expect("the review");
    let captured: Value = serde_json::from_slice(&captured).expect("JSON");
    let label = "owner.ringfence/deployment.apps";
    let restoring = captured.clone().keyed("/request/oldObject/metadata/annotations", "ringfence/injected", label);
    let restoring = restoring.keyed("/request/oldObject/spec/template/metadata/labels", label, "web");
    [("as captured", captured, false), ("with a label to restore", restoring, true)]
}

pub fn deployment_update() {
    let rig = Rig::start(RINGFENCE, Population::of_apps(0).objects());
    let [floor, usual, lean] =
        ["floor", "usual", "lean"].map(|name| baseline::start(name, &rig.workspace, &rig.authority));
    let servers = [&floor, &usual, &lean, &rig.server];

    for (title, review, is_patched) in updates() {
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

/// Unlike time, instructions hardly differ from run to run. Those of the kernel are not counted.
pub fn instructions_for_an_update() {
    const COUNTED: usize = 1000;
    let (workspace, authority) = (Workspace::new(), Authority::new());
    let (certificate, key) = authority.issue().write(&workspace, "tls");
    let under_callgrind = |name: &str, program: &Path| {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=callgrind", "--quiet", "--combine-dumps=yes"]);
        valgrind.arg(format!("--callgrind-out-file={}", workspace.path(name).display())).arg(program);
        valgrind
    };
    let mut floor = under_callgrind("floor", &env::current_exe().expect("this program's path"));
    let floor = Server::listening(workspace.spawn(floor.args(["baseline", "floor"]).arg(&certificate).arg(&key)));
    let mut ours = under_callgrind("ours", Path::new(RINGFENCE));
    let ours =
        Server::start(&workspace, ours.arg("serve").arg("--tls-cert").arg(certificate).arg("--tls-key").arg(key));

    for (title, review, _) in updates() {
        let body = workspace.write("body.json", review.to_string());
        let [floor, ours] = [("floor", &floor), ("ours", &ours)].map(|(name, server)| {
            let control = |flag| {
                Output::of(Command::new("callgrind_control").arg(flag).arg(server.process.child.id().to_string()), "")
                    .ok()
            };
            // The first handshake of a process seeds its random numbers, which costs as much as many reviews.
            h2load(server, "/mutate", &body, "--h1 -c 1 -n 10");
            control("--zero");
            assert_eq!(h2load(server, "/mutate", &body, &format!("--h1 -c 1 -n {COUNTED}")), COUNTED);
            control("--dump");
            let dumps = fs::read_to_string(workspace.path(name)).expect("callgrind's file");
            let total = dumps.lines().rev().find_map(|line| line.strip_prefix("summary: ")?.parse::<f64>().ok());
            total.expect("a count") / COUNTED as f64
        });
        println!("  {title}: floor {floor:.0}, Ringfence {ours:.0}; Ringfence / floor: {:.2}", ours / floor);
    }
}

pub fn service_review() {
    let small = App { namespace: "small".into(), number: 50, services: 2 };
    let large = (0..100).map(|number| App { namespace: "large".into(), number, services: 50 });
    let rig = Rig::start(RINGFENCE, Population(large.chain([small.clone()]).collect()).objects());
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
