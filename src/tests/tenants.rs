//! The server tells a namespace the name of nothing outside it.

use super::*;

fn away(object: Value) -> Value {
    object.with("/metadata/namespace", "project-merger")
}

/// All that the webhook and the scan say about this monitor.
fn told(world: World, monitor: Value) -> String {
    let (answer, world, no_ports) = (world.validate(&monitor), world.holding([monitor]), PodPorts::new());
    let scanned = engine::Engine::new(&world.config, &world.index).for_tenants(&no_ports).scan();
    let [(_, outcome)] = &scanned[..] else { panic!("{scanned:?}") };
    let finding = &outcome.findings[0].finding;
    format!("{} {} {:?} {:?}", answer.response, finding.message(), finding.involved, finding.fix)
}

#[test]
fn a_guess_at_what_another_namespace_holds_gets_the_same_answer_right_or_wrong() {
    let redis = || json!({"app": "redis"});
    let there = [
        away(service("redis", redis()).labelled("app", "redis")),
        away(workload(Kind::StatefulSet, "redis", json!({"app": "redis", "tier": "cache"}))),
        objects::namespace("project-merger"),
    ];
    let looking_there = |it: Value| it.with("/spec/namespaceSelector/matchNames", json!(["project-merger"]));
    let from = |namespaces: Value| {
        policy_admitting("store", json!({}), json!({"namespaceSelector": {"matchLabels": namespaces}}))
    };
    for guess in [
        monitor("ServiceMonitor", "redis", redis()),
        monitor("PodMonitor", "redis", redis()),
        looking_there(monitor("PodMonitor", "redis", json!({"app": "redis", "tier": "db"}))),
        looking_there(monitor("ServiceMonitor", "redis", json!({"app": "redis", "tier": "db"}))),
        policy_admitting("store", json!({}), json!({"podSelector": {"matchLabels": redis()}})),
        from(json!({"name": "project-merger"})),
    ] {
        let here = || World::new("").holding([workload(Kind::Deployment, "store", json!({"app": "store"}))]);
        let (if_right, if_wrong) = (here().holding(there.clone()), here());
        assert_eq!(if_right.validate(&guess).response, if_wrong.validate(&guess).response, "{guess}");
        // Whoever runs `audit` has read the other namespace with their own rights.
        assert_ne!(if_right.holding([guess.clone()]).faults(), NO_FAULTS, "{guess}");
    }
}

#[test]
fn a_monitor_of_every_namespace_hears_how_many_other_releases_it_reaches_and_not_which() {
    let exposed = |release| {
        service(release, json!({"release": release})).labelled("app", "push").of_release(release, "push-1.0.0")
    };
    let world = World::new("").holding([exposed("ours"), away(exposed("takeover")), away(exposed("layoffs"))]);
    let scraper = monitor("ServiceMonitor", "ours", json!({"app": "push"})).of_release("ours", "push-1.0.0");
    let said = told(world, scraper.with("/spec/namespaceSelector/any", true));
    assert_has(&said, "2 other instances outside its namespace");
    assert!(["project-merger", "takeover", "layoffs"].iter().all(|name| !said.contains(name)), "{said}");
}

#[test]
fn an_owner_in_another_namespace_is_not_taken_for_its_namesake_here() {
    let exporter = |name| workload(Kind::StatefulSet, name, json!({"app": "cache"})).of_cache(name);
    let scraper = monitor("PodMonitor", "alpha", json!({"app": "cache"})).of_cache("alpha");
    let world = World::new("").holding([
        exporter("alpha"),
        away(exporter("beta")),
        scraper.with("/spec/namespaceSelector/any", true),
    ]);
    let [judged] = &world.audit()[..] else { panic!() };
    // The other side's Event goes to what a finding involves.
    assert!(!judged.finding.involves(crate::model::ObjectId { group: "example.com", kind: "Cache", name: "beta" }));
    assert_eq!(judged.finding.involved[0].to_string(), "Cache/beta in namespace project-merger");
}
