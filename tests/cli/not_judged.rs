//! A change that `diff` can't see into gets no all-clear.

use crate::{
    diff::assert_is_an_all_clear,
    prelude::*,
    repository::{Repository, in_short, server},
};

/// Beside a server that stays as it is, one file goes from the first text to the second.
fn diff(file: &str, old: impl ToString, new: impl ToString, flags: &str) -> Output {
    let repository = Repository::with(&[("shop.json", server("shop")), (file, old.to_string())]).committed();
    repository.write(file, new);
    repository.run_in("", &format!("diff --base HEAD . --render {flags}"), "")
}

#[test]
fn a_changed_deployer_that_is_not_followed_is_a_finding() {
    let source = json!({"repoURL": "https://charts.invalid", "chart": "web", "targetRevision": "1.0.0"});
    let template = json!({"metadata": {"name": "{{name}}"}, "spec": {"source": source}});
    for (deployer, field) in [
        (object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", json!({"path": "./prod"})), "/spec/path"),
        (
            object("argoproj.io/v1alpha1", "ApplicationSet", "apps", json!({"template": template})),
            "/spec/template/spec/source/targetRevision",
        ),
        (
            object("argoproj.io/v1alpha1", "Application", "apps", json!({"source": source})),
            "/spec/source/targetRevision",
        ),
    ] {
        let changed = deployer.clone().with(field, "2.0.0");
        assert_eq!(in_short(&diff("apps.json", &deployer, &changed, "-o json")), ["warn not-judged apps apps.json"]);
        assert!(!diff("apps.json", &deployer, &changed, "-o markdown").ok().stdout.contains("alters nothing"));
        let ignored = changed.annotated("ringfence/ignore", "not-judged: read in review");
        assert!(!diff("apps.json", &deployer, ignored, "--fail-on warn").ok().stdout.contains("alters nothing"));
    }
}

#[test]
fn an_unknown_kind_is_a_finding_where_its_selection_changes_and_is_counted_otherwise() {
    let template = json!({"metadata": {"labels": {"app": "game"}}, "spec": pod_spec()});
    let fleet = object("example.com/v1", "Fleet", "game", json!({"size": 1, "template": template}));
    let relabelled = fleet.clone().with("/spec/template/metadata/labels/app", "match");
    assert_eq!(in_short(&diff("fleet.json", &fleet, relabelled, "-o json")), ["warn not-judged game fleet.json"]);
    let text = diff("fleet.json", &fleet, fleet.clone().with("/spec/size", 2), "--fail-on warn").ok().stdout;
    assert!(text.contains("Also changed, and not judged: 1 Fleet.") && !text.contains("alters nothing"), "{text}");
}

#[test]
fn a_changed_file_that_only_another_tool_reads_is_a_finding() {
    for (file, old, new) in [
        ("main.jsonnet", "{kind: 'Service', app: 'a'}", "{kind: 'Service', app: 'b'}"),
        ("values-prod.yaml", "app: a", "app: b"),
        ("web.yaml", "apiVersion: v1\nkind: Service\n{{ a }}", "apiVersion: v1\nkind: Service\n{{ b }}"),
    ] {
        assert_eq!(in_short(&diff(file, old, new, "-o json")), [format!("warn not-judged {file} {file}")]);
    }
}

#[test]
fn a_change_to_what_deploys_nothing_gets_the_all_clear() {
    for (file, old, new) in
        [("README.md", "a", "b"), ("main.go", "a", "b"), ("values-prod.yaml", "app: a", "# A comment\napp: a")]
    {
        assert_is_an_all_clear(diff(file, old, new, "--fail-on warn"));
    }
}

#[test]
fn no_baseline_passes_a_check_that_judges_nothing() {
    let repository = Repository::like("flux-release");
    let output = repository.check("release.yaml --write-baseline accepted --fail-on warn");
    assert_eq!((output.code, repository.read("accepted").contains("not-judged")), (Some(1), false));
}
