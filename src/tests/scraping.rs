//! `not-scraped` and `scraped-twice`

use super::*;

fn app() -> Value {
    json!({"app": "shop"})
}

fn server() -> Value {
    workload(Kind::StatefulSet, "shop", app()).listening("web", 8080)
}

fn front(name: &str) -> Value {
    service(name, app()).targeting("web").with("/spec/ports/0/name", "http").labelled("app", "shop")
}

fn scraping(kind: Kind, endpoints: Value) -> Value {
    let path = format!("/{}", kind.endpoints_path().replace('.', "/"));
    object(kind, "shop", json!({"selector": {"matchLabels": app()}})).with(&path, endpoints)
}

fn on_http() -> Value {
    scraping(Kind::ServiceMonitor, json!([{"port": "http"}]))
}

fn prometheus() -> Value {
    let spec = json!({"serviceMonitorSelector": {"matchLabels": {"release": "metrics"}}, "serviceMonitorNamespaceSelector": {}});
    object(Kind::Prometheus, "central", spec).within("observability")
}

#[test]
fn each_kind_looks_its_port_up_where_its_operator_does() {
    for (kind, endpoints, is_scraped) in [
        (Kind::ServiceMonitor, json!([{"port": "http"}]), true),
        (Kind::ServiceMonitor, json!([{"port": "web"}]), false),
        (Kind::ServiceMonitor, json!([{"port": "web"}, {"port": "http"}]), true),
        (Kind::ServiceMonitor, json!([{"targetPort": "web"}]), true),
        (Kind::ServiceMonitor, json!([{"targetPort": 80}]), false),
        (Kind::ServiceMonitor, json!([{"port": "ht.*"}]), true),
        (Kind::ServiceMonitor, json!([{}]), true),
        (Kind::VMServiceScrape, json!([{"port": "web"}]), false),
        (Kind::PodMonitor, json!([{"port": "web"}]), true),
        (Kind::PodMonitor, json!([{"port": "http"}]), false),
        (Kind::PodMonitor, json!([{"port": "http-envoy-prom"}]), true),
        (Kind::VMPodScrape, json!([{"portNumber": 8080}]), true),
        (Kind::VMPodScrape, json!([{"portNumber": 9090}]), false),
        (Kind::PodMonitoring, json!([{"port": 9090}]), true),
        (Kind::PodMonitoring, json!([{"port": "http"}]), false),
    ] {
        let found = faults([server(), front("shop"), scraping(kind, endpoints.clone())]);
        assert_eq!(found, &["shop not-scraped"][usize::from(is_scraped)..], "{kind} {endpoints}");
    }
}

#[test]
fn a_running_pods_own_ports_count_and_unread_ones_are_unknown() {
    let (monitor, running) = (
        scraping(Kind::PodMonitor, json!([{"port": "agent"}])),
        pod("shop-0", app()).under("apps/v1", "StatefulSet", "shop"),
    );
    let beside = |running: Value| faults([server(), monitor.clone(), running]);
    assert_eq!(beside(running.clone()), ["shop not-scraped"]);
    assert_eq!(beside(running.clone().listening("agent", 9090)), NO_FAULTS);
    assert_eq!(beside(running.with("/spec", Value::Null)), NO_FAULTS);
}

#[test]
fn a_tenant_is_told_the_label_only_of_a_prometheus_that_serves_several_namespaces() {
    let served = |namespace| on_http().labelled("release", "metrics").within(namespace);
    let world = World::new("").holding([prometheus(), on_http(), served("observability")]);
    assert_has(&world.audited(), "for Prometheus/central in namespace observability, it has no release=metrics");
    // That one may be another tenant's own, and a monitor with its label would feed it.
    let told = world.validate(&on_http()).warning();
    assert!(told.contains("Ask whoever runs your Prometheus") && !told.contains("metrics"), "{told}");

    let world = world.holding([served("payments")]);
    let answer = world.validate(&on_http());
    assert_has(
        &answer.warning(),
        "it has no release=metrics. Add `release: metrics` to the labels of ServiceMonitor/shop.",
    );
    assert!(!answer.response.to_string().contains("central") && !answer.response.to_string().contains("observability"));
    assert_eq!(world.validate(&on_http().labelled("release", "metrics")).verdict(), "allow");
}

#[test]
fn a_prometheus_looks_only_in_the_namespaces_that_it_selects() {
    let monitor = on_http().labelled("release", "metrics");
    let looking = |namespaces: Value, home: Value| {
        faults([prometheus().with("/spec/serviceMonitorNamespaceSelector", namespaces), monitor.clone(), home]).len()
    };
    let (opted_in, home) = (json!({"matchLabels": {"scrape": "yes"}}), objects::namespace("demo"));
    assert_eq!(looking(Value::Null, home.clone()), 1);
    assert_eq!(looking(opted_in.clone(), home.clone()), 1);
    assert_eq!(looking(opted_in.clone(), home.labelled("scrape", "yes")), 0);
    assert_eq!(looking(opted_in, objects::namespace("another")), 0);
}

#[test]
fn a_monitor_passes_if_anything_else_may_scrape_it() {
    let takes_all = object(Kind::PrometheusAgent, "agent", json!({"serviceMonitorSelector": {}}));
    let converted = scraping(Kind::VMServiceScrape, json!([{"port": "http"}]));
    let allocator =
        workload(Kind::Deployment, "otel", json!({"app.kubernetes.io/component": "opentelemetry-targetallocator"}));
    for other in [takes_all, converted, allocator.within("otel")] {
        assert_eq!(faults([prometheus(), on_http(), other]), NO_FAULTS);
    }
    assert_eq!(faults([prometheus().with("/spec", json!({})), on_http()]), NO_FAULTS);
    let mut world = World::new("").holding([prometheus(), on_http()]);
    world.index.set_partial(Kind::PrometheusAgent);
    assert_eq!(world.faults(), NO_FAULTS);
}

#[test]
fn a_converted_monitor_does_not_repeat_the_finding_on_its_original() {
    let monitors = [Kind::ServiceMonitor, Kind::VMServiceScrape].map(|kind| scraping(kind, json!([{"port": "web"}])));
    assert_eq!(faults([server(), front("shop")].into_iter().chain(monitors)), ["shop not-scraped"]);
}

#[test]
fn a_command_judges_the_monitors_of_a_namespace_that_is_exempt_only_by_default() {
    let all = [
        server(),
        front("shop"),
        scraping(Kind::PodMonitor, json!([{"port": "http"}])),
        budget_keeping("shop", app(), "100%"),
    ];
    let in_system = |config| World::new(config).holding(all.clone().map(|it| it.within("kube-system"))).faults();
    assert_eq!(in_system(""), ["shop not-scraped"]);
    assert_eq!(in_system("exemptNamespaces: [kube-system]"), NO_FAULTS);
}

#[test]
fn two_services_double_the_series_only_if_they_lead_to_one_port_of_one_pod() {
    let beside =
        |monitor: Value, twin: Value| faults([server().with("/spec/replicas", 2), front("shop"), twin, monitor]);
    assert_eq!(beside(on_http(), front("twin").targeting(8080)), ["shop scraped-twice"]);
    assert_eq!(beside(on_http(), front("twin").targeting(9090)), NO_FAULTS);
    for (action, findings) in [("replace", 1), ("Keep", 0), ("drop", 0)] {
        let monitor = on_http().with("/spec/endpoints/0/relabelings", json!([{"action": action}]));
        assert_eq!(beside(monitor, front("twin")).len(), findings, "{action}");
    }
    let for_one = |number| front(&format!("shop-{number}")).selecting("apps.kubernetes.io/pod-index", number);
    assert_eq!(faults([server().with("/spec/replicas", 2), for_one("0"), for_one("1"), on_http()]), NO_FAULTS);
}

#[test]
fn the_second_service_is_warned_as_it_arrives() {
    let world = World::new("").holding([server(), front("shop"), on_http()]);
    assert_has(&world.validate(&front("twin")).warnings()[0], "scraped-twice: ");
}

#[test]
fn a_tenant_learns_nothing_of_another_namespaces_services() {
    let elsewhere =
        [server(), front("shop").labelled("customer", "secret"), front("twin")].map(|it| it.within("other"));
    let monitor = on_http().with("/spec/namespaceSelector/matchNames", json!(["other"]));
    let world = World::new("").holding(elsewhere);
    assert_eq!(world.validate(&monitor).verdict(), "allow");
    assert_eq!(world.holding([monitor]).faults(), ["shop scraped-twice"]);
}

#[test]
fn no_label_is_offered_if_two_prometheuses_ask_for_different_ones() {
    let other = prometheus().within("a-tenant").with("/spec/serviceMonitorSelector/matchLabels", json!({"team": "a"}));
    assert!(World::new("").holding([prometheus(), other, on_http()]).audit()[0].finding.fix.is_none());
}
