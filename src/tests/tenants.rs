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
fn a_monitor_is_neither_told_where_a_namesake_is_nor_to_scrape_it() {
    let world = || World::new("").holding([away(service("redis", json!({"app": "redis"})).labelled("app", "redis"))]);
    let scraper = monitor("ServiceMonitor", "redis", json!({"app": "redis"}));
    let said = told(world(), scraper.clone());
    assert_has(&said, "1 match is in a namespace where it does not look");
    assert!(!said.contains("project-merger") && !said.contains("namespaceSelector"), "{said}");
    // Whoever runs `audit` has read that Service with their own rights.
    assert_has(&world().holding([scraper]).audited(), "is in namespace project-merger");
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
