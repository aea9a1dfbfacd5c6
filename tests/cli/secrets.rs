//! No output holds a Secret's value or a URL's token, and no temporary file outlives a signal.

use std::{
    fs::{self, File},
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::Path,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{prelude::*, remote_charts::file_server, repository::Repository};

const MARKER: &str = "hunter2marker";

/// The chart of `flux-release`, with a HelmRelease that takes this value from a Secret.
fn with_a_secret(value: &str, target_path: Option<&str>) -> Repository {
    let repository = Repository::like("flux-release");
    let data = json!({"values.yaml": BASE64_STANDARD.encode(value)});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop"}, "data": data});
    let spec = json!({
        "chart": {"spec": {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "home"}}},
        "valuesFrom": [{"kind": "Secret", "name": "shop", "targetPath": target_path}],
    });
    repository.write(
        "release.yaml",
        format!("{secret}\n---\n{}", object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec)),
    );
    repository
}

/// Runs `check` and `diff` in each format. What has failed must be told, and the marker must not.
#[track_caller]
fn assert_fails_without_the_marker(repository: Repository, flags: &str, told: &str) {
    repository.write(".nothing/README.md", "");
    let commands = ["check . -o human", "check . -o json", "check . -o sarif", "check . -o github"];
    for command in commands.into_iter().chain(["diff . --from .nothing -o markdown", "diff .nothing --from . -o json"])
    {
        let output = repository.run_in("", &format!("{command} --render {flags}"), "");
        let text = output.stdout + &output.stderr;
        assert!(!text.contains(MARKER) && !text.contains(&BASE64_STANDARD.encode(MARKER)[..12]), "{command}: {text}");
        assert!(text.contains(told), "{command}: {text}");
    }
}

#[test]
fn a_render_that_fails_over_a_secret_does_not_show_it() {
    let schema = json!({"properties": {"password": {"pattern": "^(none)?$"}}}).to_string();
    let failing = |action: &str| format!("{{{{ if .Values.password }}}}{action}{{{{ end }}}}");
    let in_yaml = format!("password: {MARKER}");
    for (value, target_path, file, text) in [
        (&*in_yaml, None, "chart/values.schema.json", schema.clone()),
        (MARKER, Some("password"), "chart/values.schema.json", schema),
        (&format!("a,{MARKER}"), Some("password"), "chart/templates/a.yaml", failing("{{ fail .Values.password }}")),
        (&format!("password: *{MARKER}"), None, "chart/README.md", String::new()),
        (&in_yaml, None, "chart/templates/a.yaml", failing("{{ fail (b64enc .Values.password) }}")),
        (&in_yaml, None, "chart/templates/a.yaml", failing("{{ range .Values.password }}{{ end }}")),
        (&in_yaml, None, "chart/templates/a.yaml", failing("a: *{{ .Values.password }}")),
    ] {
        let repository = with_a_secret(value, target_path);
        repository.write(file, text);
        assert_fails_without_the_marker(repository, "", "HelmRelease");
    }
}

#[test]
fn a_value_that_is_passed_to_helm_or_that_kustomize_makes_a_secret_of_is_not_shown() {
    for setting in [format!("password=a,{MARKER}"), format!("password={MARKER}")] {
        let repository = Repository::like("leaky-chart");
        repository.write("templates/a.yaml", "{{ fail .Values.password }}");
        assert_fails_without_the_marker(repository, &format!("--helm-arg=--set={setting}"), "cannot render");
    }
    let generator = format!("secretGenerator: [{{name: shop, literals: [{MARKER}]}}]");
    assert_fails_without_the_marker(Repository::with(&[("kustomization.yaml", generator)]), "", "cannot build");
}

#[test]
fn a_token_in_a_url_is_not_shown() {
    for form in [
        "http://me:TOKEN@HOST",
        "http://TOKEN@HOST/a",
        "http://HOST/TOKEN/a",
        "http://HOST/a?key=TOKEN",
        "oci://me:TOKEN@HOST",
    ] {
        for flags in ["", "--fetch"] {
            let repository = Repository::like("local-dependency");
            fs::remove_dir_all(repository.workspace.path("lib")).unwrap();
            let host = file_server(&repository).0.replace("http://", "");
            repository.edit("app/Chart.yaml", "file://../lib", &form.replace("TOKEN", MARKER).replace("HOST", &host));
            assert_fails_without_the_marker(repository, flags, &host);
        }
    }
}

fn has_the_marker(folder: &Path) -> bool {
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.any(|file| fs::read_to_string(file.path()).is_ok_and(|text| text.contains(MARKER)))
}

#[test]
fn temporary_files_are_private_and_no_signal_leaves_one_behind() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let mut repository = with_a_secret(&format!("password: {MARKER}"), None).committed();
        // This Helm leaves a file of its own and hangs, once it is given the Secret.
        let helm = crate::support::tools::find("helm");
        let script = format!(
            "case \"$*\" in *--values*) echo {MARKER} > \"$TMPDIR/own\"; echo > \"$STARTED\"; exec sleep 60;; esac\nexec '{}' \"$@\"",
            helm.display()
        );
        repository.write_a_program(".bin/helm", &script);
        repository.path.insert(0, repository.workspace.path(".bin"));
        let [temporary, started] = [".temporary", ".started"].map(|name| repository.workspace.path(name));
        fs::create_dir(&temporary).unwrap();
        Output::of(Command::new("mkfifo").arg(&started), "").ok();

        let mut command = repository.command("", "diff --base HEAD . --render");
        let mut diff = repository.workspace.spawn(command.env("TMPDIR", &temporary).env("STARTED", &started));
        File::open(started).unwrap();
        assert!(has_the_marker(&temporary));
        for folder in fs::read_dir(&temporary).unwrap().flatten().filter_map(|it| it.metadata().ok()) {
            assert_eq!(folder.permissions().mode() & 0o777, 0o700);
        }
        kill(Pid::from_raw(diff.child.id() as i32), signal).unwrap();
        assert_eq!(diff.child.wait().unwrap().signal(), Some(signal as i32));
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0, "{signal}");
    }
}
