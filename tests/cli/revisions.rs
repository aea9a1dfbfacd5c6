//! `ringfence diff --base`, in each state that a git repository can be in.

use std::{fs, os::unix::fs::symlink, process::Command};

use crate::{
    diff::assert_is_an_all_clear,
    prelude::*,
    repository::{Repository, in_short, server},
};

fn committed(files: &[(&str, String)]) -> Repository {
    Repository::with(files).committed()
}

fn deployment(name: &str) -> Value {
    workload("Deployment", name, json!({"app": name}))
}

/// What `server` gives, less the Deployment.
fn lone_service(name: &str) -> Value {
    service(name, json!({"app": name}))
}

fn diff(repository: &Repository, folder: &str, arguments: &str) -> Output {
    repository.run_in(folder, &format!("diff --base {arguments}"), "")
}

fn found(repository: &Repository, folder: &str, arguments: &str) -> Vec<String> {
    in_short(&diff(repository, folder, &format!("{arguments} -o json")))
}

#[test]
fn base_leaves_the_work_tree_and_the_index_alone() {
    let front = service("web", json!({"app": "web"})).to_string();
    let repository = committed(&[("deploy/web.json", deployment("web").to_string()), ("deploy/service.json", front)]);
    repository.git("rm deploy/web.json");
    repository.write("untracked.txt", "");
    let state = || {
        (
            repository.git("--no-optional-locks status --porcelain"),
            fs::read(repository.workspace.path(".git/index")).unwrap(),
        )
    };
    let before = state();
    let found = |folder, path| in_short(&repository.run_in(folder, &format!("diff -o json --base HEAD {path}"), ""));
    assert_eq!(found("", "."), ["warn selects-nothing web deploy/service.json"]);
    assert_eq!(found("deploy", "."), ["warn selects-nothing web service.json"]);
    assert_eq!(state(), before);
}

#[test]
fn base_works_in_a_shallow_clone_that_has_the_revision_and_names_one_that_it_lacks() {
    let repository = committed(&[("shop.json", server("shop"))]);
    repository.write("shop.json", server("shop") + &server("mail"));
    repository.git("commit -a -m second");
    repository.git(&format!("clone --depth 1 {} shallow", repository.url()));
    assert_is_an_all_clear(repository.run_in("shallow", "diff --base HEAD .", ""));
    for revision in ["HEAD~1", "--output=x"] {
        let output = repository.run_in("shallow", &format!("diff --base={revision} ."), "");
        assert!(output.code == Some(2) && output.stderr.contains("git has no revision"), "{}", output.stderr);
    }
}

#[test]
fn base_uses_the_packages_that_git_ignores() {
    let chart = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: shop, version: 1.0.0, repository: 'https://charts.invalid'}]}";
    let repository = committed(&[("app/Chart.yaml", chart.into()), (".gitignore", "*.tgz".into())]);
    let mut helm = Command::new(crate::support::tools::find("helm"));
    helm.args(["package", "--version=1.0.0"]).arg(project_file("tests/data/repositories/leaky-chart"));
    Output::of(helm.arg("-d").arg(repository.workspace.path("app/charts")), "").ok();
    assert_is_an_all_clear(repository.run_in("", "diff --base HEAD app", ""));
}

#[test]
fn a_branch_that_is_only_behind_is_compared_with_its_merge_base() {
    let repository = committed(&[("shop.json", server("shop"))]);
    repository.git("branch feature");
    repository.write("shop.json", server("shop").replace(r#""app":"shop""#, r#""app":"store""#));
    repository.commit();
    repository.git("switch feature");
    repository.write("README.md", "# Shop");
    repository.commit();
    let output = diff(&repository, "", "main .");
    assert!(output.stdout.contains(", the merge base with main."), "{}", output.stdout);
    assert_is_an_all_clear(output);
    assert_eq!(found(&repository, "", "main^{tree} .")[0], "deny immutable-selector shop shop.json");

    // Until a merge is committed, the files have what `main` brings, and HEAD has not.
    repository.git("merge --no-commit main");
    assert_is_an_all_clear(diff(&repository, "", "main ."));
}

#[test]
fn a_submodule_is_compared_at_the_commit_that_the_revision_has() {
    let (base, repository) = (committed(&[("shop.json", server("shop"))]), committed(&[("a.json", server("mail"))]));
    repository.git(&format!("submodule add {} base", base.url()));
    repository.commit();
    assert_is_an_all_clear(diff(&repository, "", "HEAD ."));

    base.write("shop.json", lone_service("shop"));
    base.commit();
    repository.git("submodule update --remote");
    repository.commit();
    for path in [".", "base"] {
        assert_eq!(found(&repository, "", &format!("HEAD~1 {path}")), ["warn selects-nothing shop base/shop.json"]);
    }
    repository.git("submodule deinit base");
    assert_eq!(found(&repository, "", "HEAD~1 ."), ["warn not-judged base base"]);
    assert_is_an_all_clear(diff(&repository, "", "HEAD ."));
}

#[test]
fn each_side_follows_its_own_link() {
    for is_absolute in [false, true] {
        let repository =
            committed(&[("v1/shop.json", server("shop")), ("v2/shop.json", lone_service("shop").to_string())]);
        let link = repository.workspace.path("current");
        let target = |name: &str| if is_absolute { repository.workspace.path(name) } else { name.into() };
        symlink(target("v1"), &link).unwrap();
        repository.commit();
        fs::remove_file(&link).unwrap();
        symlink(target("v2"), &link).unwrap();
        assert_eq!(found(&repository, "", "HEAD current"), ["warn selects-nothing shop current/shop.json"]);
    }
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_removed_and_a_change_there_is_owned_up_to() {
    let files = [("front/shop.json", lone_service("shop")), ("back/shop.json", deployment("shop"))];
    let repository = committed(&files.map(|(name, object)| (name, object.to_string())));
    repository.write("back/shop.json", deployment("store"));
    repository.commit();
    repository.git("sparse-checkout set front");
    assert_is_an_all_clear(diff(&repository, "", "HEAD ."));
    assert_eq!(found(&repository, "", "HEAD~1 ."), ["warn not-judged back/shop.json back/shop.json"]);
}

#[test]
fn a_hook_in_a_linked_work_tree_compares_the_folder_that_it_names() {
    let repository = committed(&[("deploy/shop.json", server("shop")), (".gitignore", "linked\nreport".into())]);
    repository.git("worktree add linked");
    let report = repository.workspace.path("report");
    let hook = format!("'{RINGFENCE}' diff --base HEAD deploy -o json > '{}'", report.display());
    repository.write_a_program(".git/hooks/pre-commit", &hook);
    repository.write("linked/deploy/shop.json", lone_service("shop"));
    repository.git("-C linked commit -a -m second");
    let report: Value = serde_json::from_str(&repository.read("report")).unwrap();
    assert_eq!(report["changes"][0]["loses"], json!(["Deployment/shop"]), "{report}");
}

#[test]
fn a_blobless_clone_fetches_just_the_old_files_of_the_paths_and_all_at_once() {
    let repository = committed(&[("deploy/shop.json", server("shop"))]);
    for version in ["old", "new"] {
        for number in 0..20 {
            repository.write(&format!("source/{number}.txt"), format!("{version} {number}"));
            repository.write(&format!("deploy/{number}.json"), deployment(&format!("{version}-{number}")));
        }
        repository.commit();
    }
    repository.git("config uploadpack.allowFilter true");
    repository.git(&format!("clone --filter=blob:none {} blobless", repository.url()));
    let missing = || {
        repository
            .git("-C blobless rev-list --objects --missing=print HEAD")
            .lines()
            .filter(|it| it.starts_with('?'))
            .count()
    };
    // Each fetch leaves one of these.
    let packs = || {
        let files = fs::read_dir(repository.workspace.path("blobless/.git/objects/pack")).unwrap().flatten();
        files.filter(|it| it.path().extension().is_some_and(|it| it == "pack")).count()
    };
    let before = (missing(), packs());
    assert_is_an_all_clear(diff(&repository, "blobless", "HEAD~1 deploy"));
    assert_eq!((before.0, missing(), packs() - before.1), (40, 20, 1));
}

#[test]
fn what_only_the_old_side_cannot_render_is_judged_as_it_is_now_and_gets_no_all_clear() {
    let chart = "{apiVersion: v2, name: shop, version: 1.0.0}".to_owned();
    let broken = "{{ fail \"a password is needed\" }}".to_owned();
    let repository = committed(&[("chart/Chart.yaml", chart), ("chart/templates/all.yaml", broken)]);
    let web = workload("Deployment", "{{ .Release.Name }}", json!({"app": "{{ .Release.Name }}"}));
    repository.write("chart/templates/all.yaml", &web);
    let output = diff(&repository, "", "HEAD chart --fail-on warn").ok();
    assert!(output.stderr.contains("HEAD:chart") && output.stderr.contains("a password is needed"), "{output:?}");
    assert!(output.stdout.contains("Could not read HEAD:chart") && !output.stdout.contains("alters nothing"));

    repository.write("chart/templates/all.yaml", web.with("/spec/selector/matchLabels/app", "other"));
    assert_eq!(found(&repository, "", "HEAD chart"), ["warn misses-own-pods quince chart/templates/all.yaml"]);
}
