use crate::prelude::*;

fn leaky(name: &str) -> Value {
    service(name, json!({"role": "master"})).owned_by(&cache("alpha"))
}

#[test]
fn the_flux_service_reaches_two_mini_clusters_until_ringfence_denies_it() {
    let mut fence = Fence::off(cluster(), "flux");
    let old = ["alpha", "beta"].map(|name| fence.apply(&mini_cluster(name)));
    old.iter().for_each(|owner| drop(fence.apply(&flux_job(owner))));
    fence.apply(&flux_service(&old[0]));
    fence.run_pods(4);
    eventually(|| fence.reaches("alpha-broker"), ["alpha-0", "beta-0"]);

    fence.switch_on("");
    let gamma = fence.apply(&mini_cluster("gamma"));
    fence.apply(&flux_job(&gamma));
    fence.run_pods(6);
    let denial = fence.send("apply", &flux_service(&gamma)).refused();
    assert!(denial.contains("(Forbidden)") && denial.contains("MiniCluster/alpha and MiniCluster/beta"), "{denial}");
    assert!(denial.contains("Add `job-name: gamma` to spec.selector"), "{denial}");

    fence.apply(&flux_service(&gamma).selecting("job-name", "gamma"));
    fence.apply(&flux_service(&gamma).with("/metadata/name", "by-label").selecting(MINI_CLUSTER, "gamma"));
    eventually(|| fence.reaches("gamma-broker"), ["gamma-0"]);
    eventually(|| fence.reaches("by-label"), ["gamma-0"]);
}

#[test]
fn a_dry_run_shows_each_answer_stores_nothing_and_is_in_the_audit_log() {
    let fence = Fence::on("dry-run", "");
    let patched = fence.dry_run(&workload("Deployment", "web", json!({"app": "web"})).owned_by(&cache("alpha"))).ok();
    assert_eq!(patched.json()["spec"]["template"]["metadata"]["labels"]["owner.ringfence/cache.example.com"], "alpha");
    let warned = fence.dry_run(&leaky("warned").owned_by(&cache("default"))).ok().stderr;
    assert!(warned.starts_with("Warning: ringfence: unscoped-selector: Service \"warned\""), "{warned}");
    assert!(fence.dry_run(&leaky("denied")).refused().contains("unscoped-selector"));
    assert_eq!(fence.names("deployments,services"), [""; 0]);

    for (name, webhook, decision, rule, owner) in [
        ("web", "workloads", "patch", "owner-labels", "Cache/alpha"),
        ("warned", "services", "warn", "unscoped-selector", "Cache/default"),
        ("denied", "services", "deny", "unscoped-selector", "Cache/alpha"),
    ] {
        let entry = wait_for("an audit entry", || {
            fence.cluster.audit_log("dry-run").into_iter().find(|it| it["objectRef"]["name"] == name)
        });
        let annotation = |key| entry["annotations"][format!("{webhook}.admission.ringfence/{key}")].as_str().unwrap();
        assert_eq!(["decision", "rule", "owner"].map(annotation), [decision, rule, owner]);
        assert!(annotation("reason").len() > 20);
    }

    // Events are written in order, so any from the dry runs would be there before this one.
    fence.send("apply", &leaky("for-real")).refused();
    let events = wait_for("an Event", || Some(fence.events()).filter(|events| !events.is_empty()));
    assert!(events.len() == 1 && events[0]["message"].as_str().unwrap().contains("for-real"), "{events:?}");
}

#[test]
fn a_forced_apply_of_a_denied_change_leaves_the_live_service() {
    let fence = Fence::on("forced", "");
    let live = fence.apply(&leaky("alpha").selecting("cache", "alpha"));
    assert!(fence.send("apply --force", &leaky("alpha")).refused().contains("unscoped-selector"));
    assert_eq!(fence.get("service/alpha")["metadata"]["uid"], live["metadata"]["uid"]);
}

#[test]
fn an_old_leaky_service_can_fail_over_be_orphaned_and_be_collected() {
    let mut fence = Fence::off(cluster(), "old-services");
    for name in ["orphaned", "collected"] {
        let owner = fence.apply(&mini_cluster(name));
        fence.apply(&leaky(name).owned_by(&owner).with("/metadata/ownerReferences/0/blockOwnerDeletion", true));
    }
    fence.switch_on("");
    fence.kubectl("patch service orphaned -p {\"spec\":{\"selector\":{\"role\":\"replica\"}}}").ok();
    fence.kubectl("delete minicluster orphaned --cascade=orphan --timeout=90s").ok();
    fence.kubectl("delete minicluster collected --cascade=foreground --timeout=90s").ok();
    assert_eq!(fence.names("services"), ["orphaned"]);
}

#[test]
fn a_warning_about_awkward_text_still_reaches_the_client() {
    let fence = Fence::on("awkward", "mode: warn");
    let owner = cache(&format!("line\nbreak\t{}", "é".repeat(400)));
    let warning = fence.dry_run(&leaky("s").owned_by(&owner)).ok().stderr;
    assert!(warning.contains("Cache/line\\nbreak\\t"), "{warning}");
    assert!(warning.lines().all(|line| line.starts_with("Warning: ringfence: ")), "{warning}");
}

#[test]
fn a_second_release_of_an_unscoped_chart_is_denied_and_a_canary_is_not() {
    let fence = Fence::on("helm-releases", "");
    let install = |release: &str, values: &str| {
        let mut helm = fence.cluster.tool("helm");
        helm.args(["install", release, "-n", &fence.namespace, "--set", values]).arg(project_file("tests/data/wiki"));
        Output::of(&mut helm, "")
    };
    install("alpha", "service=true").ok();
    let second = service("beta-wiki", json!({"app": "wiki"})).annotated("meta.helm.sh/release-name", "beta");
    eventually(
        || fence.ask("/validate", &second.clone().labelled("helm.sh/chart", "wiki-1.0.0"))["allowed"].clone(),
        false,
    );

    let canary = install("canary", "service=false").ok().stderr;
    assert!(canary.contains("crosses-owners") && canary.contains("Helm release canary"), "{canary}");
    let denial = install("beta", "service=true").refused();
    assert!(denial.contains("crosses-owners") && denial.contains("Helm release alpha"), "{denial}");
    assert_eq!(fence.names("services"), ["alpha-wiki"]);
}
