use crate::prelude::*;

fn names(report: &Value, list: &str) -> Vec<Value> {
    report[list].as_array().unwrap().iter().map(|entry| entry["name"].clone()).collect()
}

#[test]
fn an_audit_lists_what_matters_on_the_way_in_and_out_and_its_entries_work() {
    let mut fence = Fence::off(cluster(), "audited");
    let web = |name: &str| workload("Deployment", name, json!({"app": name})).owned_by(&cache(name));
    let finished = workload("JobSet", "done", json!({})).with(
        "/status/conditions",
        json!([{"type": "Completed", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]),
    );
    let kept = finished.clone().with("/metadata/name", "kept").annotated("ringfence/keep", "true");
    let leaky = service("leaky", json!({"role": "master"})).owned_by(&cache("leaky"));
    for old in [web("old"), web("opted-out").annotated("ringfence/inject", "false"), finished, kept, leaky] {
        fence.apply(&old);
    }
    fence.switch_on("");
    let label = "owner.ringfence/cache.example.com";
    fence.apply(&web("injected"));
    fence.apply(&web("written").keyed("/spec/template/metadata/labels", label, "written"));
    for name in ["injected", "written"] {
        fence.apply(&service(name, json!({label: name})).owned_by(&cache(name)));
    }

    let audit = fence.ringfence("audit -o json");
    let report = audit.json();
    assert_eq!((audit.code, names(&report, "findings")), (Some(1), vec![json!("leaky")]));
    assert_eq!(names(&report, "unlabelledWorkloads"), ["old"]);
    assert_eq!(names(&report, "dependentServices"), ["injected"]);
    assert_eq!(names(&report, "finishedJobSetsWithoutTtl"), ["done", "kept"]);
    let [done, kept] = [0, 1].map(|position| &report["finishedJobSetsWithoutTtl"][position]);
    assert!(done["ttlIsSafe"] == true && done["ageSeconds"].as_u64() > Some(5 * 365 * 86_400), "{done}");
    assert_eq!((&kept["ttlIsSafe"], &kept["reason"]), (&json!(false), &json!("it is annotated ringfence/keep")));

    let sarif = fence.ringfence("audit -o sarif").json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "cluster/audited/Service/leaky");
    assert!(result["partialFingerprints"].as_object().is_some_and(|prints| !prints.is_empty()), "{result}");

    let for_people = fence.ringfence("audit").stdout;
    assert!(
        for_people.contains("owner labels: 1. Add --unlabelled") && !for_people.contains("audited/old"),
        "{for_people}"
    );
    assert!(fence.ringfence("audit --unlabelled").stdout.contains("Deployment audited/old"));
    assert_eq!(
        report["suggestedOwners"],
        json!(["{group: example.com, kind: Cache, namespace: audited, name: leaky, selector: warn}"])
    );
    let entries = &for_people[for_people.rfind("owners:\n").unwrap()..];
    let config = fence.cluster.workspace.write("suggested.yaml", entries);
    let again = fence.ringfence(&format!("audit -o json --config {}", config.display())).ok().json();
    assert_eq!(again["findings"][0]["action"], "warn");
}

#[test]
fn an_audit_reads_every_page_and_takes_kubectls_defaults() {
    let fence = Fence::off(cluster_for_bulk(), "many");
    for number in 0..510 {
        let headless = service(&format!("s{number}"), json!({"role": "x"}))
            .owned_by(&cache("default"))
            .with("/spec/clusterIP", "None");
        assert_eq!(
            fence.cluster.request("POST", "/api/v1/namespaces/many/services", &headless.to_string()).unwrap().0,
            201
        );
    }
    let kubeconfig = fence.cluster.kubeconfig_of("many", "ringfence");
    fence
        .cluster
        .kubectl(&format!("config set-context --current --namespace=many --kubeconfig {}", kubeconfig.display()))
        .ok();
    let audit = |arguments: &[&str]| {
        let output = Output::of(
            std::process::Command::new(RINGFENCE)
                .args(["audit", "-ojson"])
                .args(arguments)
                .env("KUBECONFIG", format!("absent:{}", kubeconfig.display())),
            "",
        );
        output.json()["findings"].as_array().unwrap().iter().filter(|finding| finding["namespace"] == "many").count()
    };
    assert_eq!([audit(&[]), audit(&["-A", "--context=sandbox"]), audit(&["-n", "default"])], [510, 510, 0]);
    fence.kubectl("delete namespace many --wait=false").ok();
}

#[test]
fn an_audit_that_cannot_see_everything_says_why_and_exits_with_2() {
    let fence = Fence::off(cluster(), "few-rights");
    fence.kubectl("create serviceaccount viewer").ok();
    fence
        .kubectl(
            "create role viewer --verb=get,list --resource=namespaces,services,deployments,replicasets,jobs,cronjobs",
        )
        .ok();
    fence.kubectl("create rolebinding viewer --role=viewer --serviceaccount=few-rights:viewer").ok();
    let viewer = fence.cluster.kubeconfig_of("few-rights", "viewer");
    let missing = "these rights are missing: list pods, list statefulsets.apps, list daemonsets.apps";
    let admin = fence.cluster.kubeconfig.display();
    let schemeless = std::fs::read_to_string(&viewer).unwrap().replace("https://", "");
    let schemeless = fence.cluster.workspace.write("schemeless.kubeconfig", schemeless);
    for (arguments, cause) in [
        (format!("-n few-rights --kubeconfig {}", viewer.display()), missing),
        (format!("-n misspelt --kubeconfig {admin}"), "no namespace \"misspelt\""),
        (format!("--context other --kubeconfig {admin}"), "other"),
        (format!("--kubeconfig {}", schemeless.display()), "has no scheme"),
        ("--kubeconfig absent.yaml".into(), "absent.yaml"),
    ] {
        let output = ringfence(&format!("audit {arguments}"), "");
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn a_tenant_with_the_edit_role_gets_a_verdict_and_a_note() {
    let fence = Fence::off(cluster(), "tenant");
    fence.apply(&workload("Deployment", "web", json!({"app": "web"})));
    fence.apply(&service("web", json!({"app": "wbe"})));
    fence.kubectl("create serviceaccount editor").ok();
    fence.kubectl("create rolebinding editor --clusterrole=edit --serviceaccount=tenant:editor").ok();
    let kubeconfig = fence.cluster.kubeconfig_of("tenant", "editor");
    let audit = || ringfence(&format!("audit -n tenant --kubeconfig {}", kubeconfig.display()), "");
    let audit = wait_for("the role", || Some(audit()).filter(Output::succeeded));
    assert!(
        audit.stdout.contains("warn[selects-nothing]") && audit.stderr.contains("list jobsets"),
        "{}",
        audit.stderr
    );
}

#[test]
fn explain_judges_a_denied_service_from_its_file_against_the_cluster() {
    let fence = Fence::off(cluster(), "from-a-file");
    fence.apply(&workload("Deployment", "beta", json!({"role": "master"})).owned_by(&cache("beta")));
    let denied = service("alpha", json!({"role": "master"})).owned_by(&cache("alpha"));
    let file = fence.cluster.workspace.write("denied.json", denied.to_string());
    let explained = fence.ringfence(&format!("explain service/alpha -f {}", file.display()));
    assert_eq!(explained.code, Some(1), "{}", explained.stderr);
    assert!(
        explained.stdout.contains("Cache/beta (rival)") && explained.stdout.contains("denied.json:1"),
        "{}",
        explained.stdout
    );
}
