//! How `check`, a live `diff` and the scan grow with namespaces whose selectors look into each other.

use std::{process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    RINGFENCE,
    load::{is_scanning, scan_cpu_seconds},
    shapes::within,
    statistics::{interleave, median, ratio},
    support::{
        kubectl::Output,
        objects::{Build, monitor, namespace, object, policy_admitting, service, workload},
        rig::Rig,
        wait_until,
    },
};

const SIZES: [usize; 2] = [100, 1000];

/// What each namespace has besides its application, given its name.
type Shape = fn(&str) -> Vec<Value>;

const SHAPES: [(&str, Shape); 7] = [
    ("peers by name", |_| peers(json!({"matchLabels": {"kubernetes.io/metadata.name": "team-0"}}))),
    ("peers by a label of their own namespace", |name| peers(json!({"matchLabels": {"team": name}}))),
    ("peers by a label of every namespace", |_| peers(json!({"matchLabels": {"tier": "apps"}}))),
    ("peers by {}", |_| peers(json!({}))),
    ("monitors that the one Prometheus leaves out", |name| scraping(name, name == "team-0", "other", json!({}))),
    ("a Prometheus in each, for its own", |name| scraping(name, true, name, Value::Null)),
    ("a Prometheus in each, that looks into all and selects none", |name| scraping(name, true, "other", json!({}))),
];

/// One peer matches in every namespace that it looks in, and one in none.
fn peers(namespaces: Value) -> Vec<Value> {
    let peer = |app: &str| json!({"namespaceSelector": namespaces, "podSelector": {"matchLabels": {"app": app}}});
    vec![
        policy_admitting("web", json!({"app": "web"}), json!({}))
            .with("/spec/ingress/0/from", json!([peer("web"), peer("client")])),
    ]
}

fn scraping(name: &str, has_a_prometheus: bool, release: &str, namespaces: Value) -> Vec<Value> {
    let spec = json!({"serviceMonitorSelector": {"matchLabels": {"release": name}}, "serviceMonitorNamespaceSelector": namespaces});
    let prometheus = has_a_prometheus.then(|| object("monitoring.coreos.com/v1", "Prometheus", "main", spec));
    prometheus
        .into_iter()
        .chain([monitor("ServiceMonitor", "web", json!({"app": "web"})).labelled("release", release)])
        .collect()
}

fn cluster(namespaces: usize, shape: Shape) -> Vec<Value> {
    let one = |number: usize| {
        let (name, labels) = (format!("team-{number}"), json!({"app": "web"}));
        let application =
            [workload("Deployment", "web", labels.clone()), service("web", labels).labelled("app", "web")];
        let objects = application.into_iter().chain(shape(&name)).map(|object| within(&name, object));
        Vec::from_iter(objects.chain([namespace(&name).labelled("team", &name).labelled("tier", "apps")]))
    };
    // This finding shows that a scan has begun. Its namespace sorts first, so the metric always has a series for it.
    (0..namespaces).flat_map(one).chain(crate::shapes::rivals("a", 1, 1)).collect()
}

pub fn scaling() {
    println!(
        "Milliseconds with {} and {} namespaces. The diff adds one workload that the peers match.",
        SIZES[0], SIZES[1]
    );
    for (title, shape) in SHAPES {
        let rigs = SIZES.map(|size| Rig::start(RINGFENCE, cluster(size, shape)));
        let files = [0, 1].map(|which| {
            let (Rig { workspace, stand_in, .. }, all) = (&rigs[which], cluster(SIZES[which], shape));
            let new = within("team-0", workload("Deployment", "canary", json!({"app": "web"})));
            let all = workspace.write("all.yaml", serde_saphyr::to_string_multiple(&all).expect("YAML"));
            (all, workspace.write("new.json", new.to_string()), stand_in.write_kubeconfig(workspace))
        });
        let timed = |command: &mut Command| {
            let started = Instant::now();
            let output = Output::of(command.arg("-ojson"), "");
            assert!(matches!(output.code, Some(0 | 1)), "{}", output.stderr);
            started.elapsed().as_secs_f64() * 1e3
        };
        let series = |level: &str| format!("findings{{namespace=\"a\",rule=\"unscoped-selector\",action=\"{level}\"}}");
        rigs.iter().for_each(|rig| wait_until("the first scan", || rig.server.metric(&series("deny")) == 1.0));
        rigs.iter().for_each(|rig| while is_scanning(&rig.server) {});
        let check = interleave(3, |it| timed(Command::new(RINGFENCE).arg("check").arg(&files[it].0)));
        let diff = interleave(3, |it| {
            timed(Command::new(RINGFENCE).args(["diff", "-A"]).arg(&files[it].1).arg("--kubeconfig").arg(&files[it].2))
        });
        let mut scan = [Vec::new(), Vec::new()];
        for level in ["warn", "deny", "warn"] {
            let before = rigs.each_ref().map(|rig| scan_cpu_seconds(&rig.server));
            rigs.iter().for_each(|rig| rig.configure(&format!("rules: {{unscoped-selector: {level}}}")));
            for (which, Rig { server, .. }) in rigs.iter().enumerate() {
                wait_until("the scan's verdict", || server.metric(&series(level)) == 1.0 && !is_scanning(server));
                scan[which].push((scan_cpu_seconds(server) - before[which]) * 1e3);
            }
        }
        println!("  {title}");
        for (name, [few, many]) in [("check", check), ("diff", diff), ("the scan's CPU", scan)] {
            println!("    {name}: {:.0} and {:.0}, ratio {}", median(&few), median(&many), ratio(&many, &few));
        }
    }
}
