//! The rule `port-not-served`.

use super::*;

const WARN: &str = "warn port-not-served";

fn web() -> Value {
    workload(Kind::Deployment, "shop", json!({"app": "shop", "component": "web"})).listening("http", 8080)
}

fn worker() -> Value {
    workload(Kind::Deployment, "shop-worker", json!({"app": "shop", "component": "worker"}))
}

fn front(target: impl Into<Value>) -> Value {
    service("shop", json!({"app": "shop"})).targeting(target)
}

fn judged(service: &Value, objects: impl IntoIterator<Item = Value>) -> Answer {
    World::new("").holding(objects).validate(service)
}

#[test]
fn a_sibling_behind_a_numeric_port_is_named_with_the_label_that_leaves_it_out() {
    let warning = judged(&front(8080), [web(), worker()]).warning();
    assert!(
        warning.contains("port 8080 to Deployment/shop-worker") && warning.contains("Add `component: web`"),
        "{warning}"
    );
    assert_eq!(judged(&front(8080).selecting("component", "web"), [web(), worker()]).verdict(), "allow");
}

#[test]
fn without_a_label_to_tell_them_apart_the_advice_is_the_ports_name() {
    let web = workload(Kind::Deployment, "shop", json!({"app": "shop"})).listening("http", 8080);
    assert!(judged(&front(8080), [web.clone(), worker()]).warning().contains("`targetPort: http`"));
    assert_eq!(judged(&front("http"), [web, worker()]).verdict(), "allow");
}

#[test]
fn what_does_no_harm_or_proves_nothing_passes() {
    let test = pod("shop-test", json!({"app": "shop"})).annotated("helm.sh/hook", "test");
    let sidecar = json!([{"name": "proxy", "restartPolicy": "Always", "ports": [{"containerPort": 8080}]}]);
    let spare = json!([{"port": 80, "targetPort": "http"}, {"port": 81, "targetPort": "metrics"}]);
    for (why, service, other) in [
        ("a number that nobody declares", front(9000), worker()),
        ("a chart's test", front(8080), test),
        ("a sidecar's port", front(8080), worker().with("/spec/template/spec/initContainers", sidecar)),
        ("one spare port", front(0).with("/spec/ports", spare), worker()),
        (
            "a pod that is known by its metadata alone",
            front(8080),
            pod("p", json!({"app": "shop"})).with("/spec", Value::Null),
        ),
    ] {
        assert_eq!(judged(&service, [web(), other]).verdict(), "allow", "{why}");
    }
}

#[test]
fn the_port_is_the_target_where_none_is_given() {
    let plain = service("shop", json!({"app": "shop"}));
    assert_eq!(judged(&plain, [web().listening("http", 80), worker()]).verdict(), WARN);
}

#[test]
fn a_headless_service_lists_a_sibling_even_behind_a_named_port() {
    let headless = front("http").with("/spec/clusterIP", "None");
    assert_eq!(judged(&headless, [web(), worker()]).verdict(), WARN);
    assert_eq!(judged(&headless, [web(), worker().listening("gossip", 7946)]).verdict(), "allow");
}

#[test]
fn a_name_that_no_pod_has_is_told_with_the_names_that_they_do_have() {
    let warning = judged(&front("web"), [web()]).warning();
    assert!(warning.contains("refuses every connection") && warning.contains("Write `targetPort: http`"), "{warning}");
    let either = judged(&front("web"), [web(), worker().listening("admin", 9000)]).warnings().concat();
    assert_has(&either, "they have admin (9000) and http (8080)");
    assert_eq!(judged(&front("http").with("/spec/ports/0/protocol", "UDP"), [web()]).verdict(), WARN);
}

#[test]
fn a_port_that_a_webhook_gave_the_pods_counts() {
    let injected =
        pod("shop-0", json!({"app": "shop"})).under("apps/v1", "Deployment", "shop").listening("proxy", 4143);
    assert_eq!(judged(&front("proxy"), [web(), injected]).verdict(), "allow");
}

#[test]
fn a_missing_name_waits_while_the_pods_that_have_it_may_be_yet_to_come() {
    assert_eq!(judged(&front("http"), [worker().just_created()]).verdict(), "allow");
    assert_eq!(judged(&front("http"), [worker()]).verdict(), WARN);
    assert_eq!(World::new("").holding([front("http")]).validate(&worker()).verdict(), "allow");
}

#[test]
fn whichever_side_comes_second_is_warned_and_a_bystander_is_not() {
    let arriving = |there: Value, new: Value| World::new("").holding([front(8080), there]).validate(&new).verdict();
    assert_eq!([arriving(web(), worker()), arriving(worker(), web())], [WARN, WARN]);
    let canary = web().with("/metadata/name", "shop-canary");
    assert_eq!(World::new("").holding([front(8080), web(), worker()]).validate(&canary).verdict(), "allow");
}

#[test]
fn an_update_of_either_sides_port_is_warned_unless_it_is_part_of_an_upgrade() {
    let world = World::new("").holding([front("http"), web()]);
    let (renamed, retargeted) = (web().listening("web", 8080), front("web"));
    assert_eq!(world.validate_update(&web(), &renamed).verdict(), WARN);
    assert_eq!(world.validate_update(&front("http"), &retargeted).verdict(), WARN);
    assert_eq!(world.validate_update(&web(), &renamed.labelled("helm.sh/chart", "shop-2.0.0")).verdict(), "allow");
    assert_eq!(world.validate_update(&front("http"), &retargeted.labelled("version", "2")).verdict(), "allow");
}

#[test]
fn a_name_is_advised_only_if_it_would_reach_the_servers_and_not_the_sibling() {
    let web = workload(Kind::Deployment, "shop", json!({"app": "shop"})).listening("http", 8080);
    let over_udp = front(8080).with("/spec/ports/0/protocol", "UDP");
    assert!(!judged(&over_udp, [web.clone(), worker()]).warnings().concat().contains("targetPort: http"));
    assert!(
        !judged(&front(8080), [web, worker().listening("http", 9000)]).warnings().concat().contains("targetPort: http")
    );
}

#[test]
fn a_label_that_a_pod_got_in_an_election_is_not_advised() {
    let leader = pod("db-0", json!({"app": "shop", "role": "primary"})).listening("sql", 5432);
    let warning = judged(&front(5432), [leader, pod("agent", json!({"app": "shop"}))]).warnings().concat();
    assert!(warning.contains("port-not-served") && !warning.contains("role"), "{warning}");
}

#[test]
fn an_upgrade_that_moves_a_port_is_not_warned_halfway() {
    let canary = web().with("/metadata/name", "shop-canary");
    let world = World::new("").holding([front(9090), web(), canary]);
    let moved = web().listening("http", 9090);
    assert_eq!(world.validate_update(&web(), &moved).verdict(), WARN);
    assert_eq!(world.validate_update(&web(), &moved.labelled("chart", "shop-2")).verdict(), "allow");
}

#[test]
fn a_headless_service_with_no_port_is_not_said_to_refuse_connections() {
    let warning = judged(&front("web").with("/spec/clusterIP", "None"), [web()]).warning();
    assert_has(&warning, "lists its pods with no port");
}
