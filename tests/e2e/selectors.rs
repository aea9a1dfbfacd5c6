//! Budgets, policies and monitors: their calls, their rights, their CRDs and their place in an audit.

use std::fs;

use crate::{prelude::*, support::registration::documents};

#[test]
fn a_correct_chart_gets_no_warning_in_whatever_order_it_arrives() {
    let fence = Fence::on("correct-chart", "");
    let helm = |verb: &str, release: &str| {
        let mut helm = fence.cluster.tool("helm");
        Output::of(helm.args([verb, release, "-n", &fence.namespace]).arg(project_file("tests/data/shop")), "").ok()
    };
    assert!(!helm("install", "first").stderr.contains("ringfence"));
    // Each object comes first once, with the others after it in both directions. A unit test has every other order.
    for turn in 0..12 {
        let mut objects = documents(&helm("template", &format!("turn{turn}")).stdout);
        objects.rotate_left(turn % 6);
        if turn >= 6 {
            objects.reverse();
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        assert_eq!(fence.send("create", &list).ok().stderr, "", "turn {turn}");
    }
    assert_eq!(fence.ringfence("audit -o json").ok().json()["findings"], json!([]));
}

#[test]
fn a_correct_chart_gets_no_warning_when_it_is_installed_scaled_renamed_and_rolled_back() {
    let fence = Fence::on("renamed-chart", "");
    let chart = project_file("tests/data/store").display().to_string();
    for arguments in [
        format!("install main {chart}"),
        format!("upgrade main {chart} --set minReplicas=4"),
        format!("upgrade main {chart} --set fullnameOverride=renamed"),
        "rollback main 1".into(),
    ] {
        let said =
            Output::of(fence.cluster.tool("helm").args(arguments.split(' ')).args(["-n", &fence.namespace]), "").ok();
        assert!(!said.stderr.contains("ringfence"), "{arguments}: {}", said.stderr);
    }
    eventually(|| fence.ringfence("audit -o json").ok().json()["findings"].take(), json!([]));
}

#[test]
fn only_a_new_selector_or_port_is_worth_a_call() {
    let fence = Fence::on("spared-selectors", "");
    let calls = |objects: &[Value]| {
        let before = fence.server().reviews();
        objects.iter().for_each(|object| drop(fence.apply(object)));
        fence.server().reviews() - before
    };
    let all = |app: &str| {
        let labels = json!({"app": app});
        let monitors = ["PodMonitor", "ServiceMonitor"].map(|kind| monitor(kind, "web", labels.clone()));
        [[budget("web", labels.clone()), network_policy("web", labels)], monitors].concat()
    };
    assert_eq!(calls(&all("one")), 4.0);
    assert_eq!(calls(&Vec::from_iter(all("one").into_iter().map(|object| object.labelled("chart", "web-2")))), 0.0);
    assert_eq!(calls(&all("two")), 4.0);
    let with_rules = network_policy("web", json!({"app": "two"})).with("/spec/ingress", json!([{}]));
    assert_eq!(calls(&[with_rules, network_policy("default-deny", json!({}))]), 0.0);
    assert_eq!(calls(&[budget("web", json!({"app": "two"})).with("/spec/maxUnavailable", "10%")]), 1.0);

    let scaler = autoscaler("web", "web");
    assert_eq!(calls(&[scaler.clone(), scaler.with("/spec/minReplicas", 3)]), 1.0);
    let every = |interval| {
        monitor("PodMonitor", "web", json!({"app": "two"}))
            .with("/spec/podMetricsEndpoints", json!([{"port": "http", "interval": interval}]))
    };
    assert_eq!(calls(&[every("30s"), every("60s")]), 1.0);

    let (web, front) = (workload("Deployment", "web", json!({"app": "web"})), service("web", json!({"app": "web"})));
    assert_eq!(calls(&[web.clone(), front.clone()]), 2.0);
    assert_eq!(calls(&[web.listening("http", 8080), front.targeting("http")]), 2.0);
}

#[test]
fn the_monitors_crds_may_arrive_one_at_a_time_and_leave() {
    let cluster = Lent::wait();
    let mut fence = Fence::off(&cluster, "late-monitors");
    fence.switch_on("");
    let crds = documents(&fs::read_to_string(project_file("tests/data/crds.yaml")).unwrap());
    fence.send("create", crds.iter().find(|crd| name(crd).starts_with("podmonitors")).unwrap()).ok();
    let scraper = monitor("PodMonitor", "alpha", json!({"app": "db"})).owned_by(&cache("alpha"));
    wait_until("the CRD", || fence.send("create", &scraper).succeeded());

    let rival = workload("Deployment", "beta", json!({"app": "db"})).owned_by(&cache("beta"));
    let is_warned = || fence.dry_run(&rival).ok().stderr.contains("PodMonitor \"alpha\"");
    wait_until("the monitor to be judged", is_warned);
    // The group is there now, but has no ServiceMonitor.
    assert!(!fence.ringfence("audit").ok().stderr.contains("monitors"));
    eventually(|| fence.server().metric("index_synced{kind=\"ServiceMonitor\"}"), 1.0);

    cluster.create(&crd("monitoring.coreos.com", "v1", "Prometheus"));
    let takes =
        json!({"podMonitorSelector": {"matchLabels": {"release": "metrics"}}, "podMonitorNamespaceSelector": {}});
    let prometheus =
        object("monitoring.coreos.com/v1", "Prometheus", "central", takes).with("/metadata/namespace", "default");
    wait_until("its CRD", || cluster.kubectl_with("create --validate=false -f -", prometheus.to_string()).succeeded());
    let another = monitor("PodMonitor", "another", json!({"app": "web"}));
    // Until it serves several namespaces, it may be another tenant's own.
    let told = wait_for("the warning", || Some(fence.dry_run(&another).stderr).filter(|it| it.contains("not-scraped")));
    assert!(!told.contains("metrics"), "{told}");
    for namespace in ["default", "kube-public"] {
        cluster.create(&another.clone().labelled("release", "metrics").with("/metadata/namespace", namespace));
    }
    let told = wait_for("the label", || {
        Some(fence.dry_run(&another).stderr).filter(|it| it.contains("Add `release: metrics`"))
    });
    assert!(!told.contains("central"), "{told}");
    assert!(fence.ringfence("audit").stdout.contains("for Prometheus/central in namespace default"));

    cluster.create(&crd("security.istio.io", "v1", "AuthorizationPolicy"));
    let malformed = object("security.istio.io/v1", "AuthorizationPolicy", "broken", json!({"selector": ["app"]}));
    let admitted = wait_for("its CRD", || Some(fence.send("create", &malformed)).filter(Output::succeeded));
    assert!(admitted.stderr.contains("without being judged: spec.selector: "), "{}", admitted.stderr);
    assert!(fence.ringfence("audit").refused().contains("broken: spec.selector: invalid type"));

    cluster.kubectl("delete crd podmonitors.monitoring.coreos.com").ok();
    eventually(|| (is_warned(), fence.server().metric("index_synced{kind=\"PodMonitor\"}")), (false, 1.0));
}

#[test]
fn an_audit_lists_a_budget_on_an_injected_label_until_the_author_writes_that_label() {
    let fence = Fence::on("dependent-budgets", "");
    let label = "owner.ringfence/deployment.apps";
    let ways = [("client", "apply"), ("server", "apply --server-side")];
    for (name, apply) in ways {
        fence.send(apply, &workload("Deployment", name, json!({"app": name}))).ok();
        fence.apply(&budget(name, json!({label: name})));
    }
    let dependent = || {
        let report = fence.ringfence("audit -o json").json();
        Vec::from_iter(
            report["dependentServices"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| format!("{} {}", it["kind"], it["name"]).replace('"', "")),
        )
    };
    fence.run_pods(2);
    assert_eq!(dependent(), ["PodDisruptionBudget client", "PodDisruptionBudget server"]);

    for (name, apply) in ways {
        fence
            .send(
                apply,
                &workload("Deployment", name, json!({"app": name})).keyed(
                    "/spec/template/metadata/labels",
                    label,
                    name,
                ),
            )
            .ok();
    }
    assert_eq!(dependent(), [""; 0]);
}

#[test]
fn the_event_of_a_service_that_argo_cd_tracks_stays_on_the_service() {
    let fence = Fence::on("tracked", "");
    let tracked = |object: Value, application: &str| {
        let id = format!("{application}:/Kind:tracked/{}", name(&object));
        object.annotated("argocd.argoproj.io/tracking-id", &id)
    };
    for application in ["shop", "blog"] {
        fence.apply(&tracked(workload("Deployment", application, json!({"app": "web"})), application));
    }
    let front = tracked(service("front", json!({"app": "web"})), "shop");
    wait_until("the warning", || fence.dry_run(&front).stderr.contains("stray-pods"));
    fence.apply(&front);
    let event = wait_for("an Event", || fence.events().pop());
    assert_eq!([&event["involvedObject"]["kind"], &event["involvedObject"]["name"]], ["Service", "front"]);
}

#[test]
fn a_raised_rule_denies_once_confirmed_and_an_ignore_lets_one_object_through() {
    let fence = Fence::on("raised", "rules: {overlapping-budgets: deny}");
    fence.apply(&workload("Deployment", "web", json!({"app": "web"})));
    fence.apply(&budget("web", json!({"app": "web"})));
    let second = budget("second", json!({"app": "web"}));
    wait_until("the denial", || fence.dry_run(&second).stderr.contains("denied the request: overlapping-budgets"));

    let ignoring = second.annotated("ringfence/ignore", "overlapping-budgets: until Friday");
    assert_eq!(fence.send("apply", &ignoring).ok().stderr, "");
    wait_until("the audit log", || Value::from(fence.cluster.audit_log("raised")).to_string().contains("until Friday"));
    let wrong = fence.send("apply", &ignoring.annotated("ringfence/ignore", "overlapping-budgets")).ok().stderr;
    assert!(wrong.contains("it gives no reason"), "{wrong}");
}
