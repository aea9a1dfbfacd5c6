//! `ringfence explain` on files.

use crate::prelude::*;

fn explained(target: &str, case: &str) -> String {
    ringfence(&format!("explain {target} -f tests/data/reports/{case}.yaml"), "").ok().stdout
}

#[test]
fn a_service_with_no_endpoints_is_shown_its_nearest_miss() {
    insta::assert_snapshot!(explained("svc/tower", "service-surplus-component"));
    let waiting = explained("main-safe-active", "service-deliberate-leader-label");
    assert!(waiting.contains("Near miss: StatefulSet/main-safe has no safe-active=true."), "{waiting}");
}

#[test]
fn each_port_is_shown_with_the_workloads_that_declare_it() {
    let text = explained("service/hub-builder", "service-node-agent-sibling");
    assert!(
        text.contains("Port 8080 is declared by Deployment/hub-builder, and not by DaemonSet/hub-builder-engine."),
        "{text}"
    );
}

#[test]
fn every_kind_that_selects_can_be_explained_under_kubectls_names() {
    for (target, case, expected) in [
        ("pdb/logs-voters", "budget-deliberate-per-role", "set in (voter-a,voter-b)"),
        ("poddisruptionbudgets.policy/main-kv", "budget-snapshot-cronjob", "CronJob/main-kv-snapshot"),
        ("networkpolicy/default-deny", "policy-deliberate-default-deny", "it applies to every pod"),
        ("servicemonitor/alpha-push", "monitor-all-releases", "Helm release beta (rival)\n    └── Service/beta-push"),
        ("PodMonitor/serving", "monitor-deliberate-every-instance", "Deployment/large"),
    ] {
        let text = explained(target, case);
        assert!(text.contains(expected), "{text}");
    }
    assert!(ringfence("explain deployment/web -f -", "").refused().contains("pdb, networkpolicy"));
}

#[test]
fn a_pod_is_shown_everything_that_selects_it() {
    let labels = json!({"app": "web"});
    let term = json!([{"maxSkew": 1, "topologyKey": "zone", "labelSelector": {"matchLabels": labels}}]);
    let from_afar = monitor("PodMonitor", "all", labels.clone()).with("/metadata/namespace", "watching");
    let objects = [
        pod("web-0", labels.clone()),
        service("web", labels.clone()),
        service("other", json!({"app": "other"})),
        budget("one", labels.clone()),
        budget("two", json!({})),
        network_policy("default-deny", json!({})),
        from_afar.clone().with("/spec/namespaceSelector/any", true),
        from_afar.with("/metadata/name", "own-namespace"),
        workload("Deployment", "web", labels).with("/spec/template/spec/topologySpreadConstraints", term),
    ];
    let output = ringfence("explain pod/web-0 -f -", objects.map(|object| format!("{object}\n")).concat());
    insta::assert_snapshot!(output.ok().stdout.split("warn[").next().unwrap());
}

#[test]
fn a_policy_is_not_spoken_of_as_a_service() {
    let of = |object: Value, owner| object.owned_by(&cache(owner));
    let objects = [
        of(network_policy("db-access", json!({"app": "db"})), "blue"),
        of(workload("Deployment", "blue", json!({"app": "db"})), "blue"),
    ];
    let explained =
        ringfence("explain netpol/db-access -f -", String::from_iter(objects.iter().map(Value::to_string))).ok().stdout;
    assert!(explained.contains("has a fixed name") && !explained.contains("Service"), "{explained}");
}
