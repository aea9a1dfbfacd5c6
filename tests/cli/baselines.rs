//! A baseline lets old findings pass, and nothing else.

use std::process::Command;

use crate::{
    prelude::*,
    repository::{Repository, job, server},
};

const CHECK: &str = ". --fail-on warn --baseline accepted";
/// Version 1 of the format. Every later release must read this.
const VERSION_1: &str = "\
ringfence baseline 1
# Each line is a file, a rule, an object, and what else has a part in the finding.
my%20app/shop.yaml job-pods default/Service/shop Job/migrate
my%20app/shop.yaml job-pods default/Service/shop Job/seed-1
";

fn with_two_old_jobs() -> Repository {
    let nameless = job("seed-", "shop").replace("\"name\":\"seed-\"", "\"generateName\":\"seed-\"");
    let repository =
        Repository::with(&[("my app/shop.yaml", server("shop")), ("jobs.yaml", job("migrate", "shop") + &nameless)]);
    repository.check(". --fail-on warn --write-baseline accepted").ok();
    repository
}

#[test]
fn old_findings_pass_wherever_their_lines_move() {
    let repository = with_two_old_jobs();
    assert_eq!(repository.read("accepted"), VERSION_1);
    assert_eq!(repository.check(". --fail-on warn").code, Some(1));
    repository.write("a.yaml", server("blog"));
    repository.write("my app/shop.yaml", format!("\n\n{}{}", server("wiki"), server("shop")));
    assert!(repository.check(CHECK).ok().stdout.contains("The baseline accepts 1 finding.\n"));
    repository.run_in("my app", "check .. --fail-on warn --baseline ../accepted", "").ok();

    repository.write("my app/shop.yaml", "");
    repository.write("moved.yaml", server("shop"));
    assert_eq!(
        repository.check(&format!("{CHECK} -o json")).ok().json()["baseline"],
        json!({"accepted": 1, "stale": []})
    );
}

#[test]
fn a_new_rival_and_the_same_fault_in_another_overlay_fail() {
    let repository = with_two_old_jobs();
    repository.write("more.yaml", job("backup", "shop"));
    assert_eq!(repository.findings(CHECK), ["warn job-pods shop my app/shop.yaml"]);
    repository.write("more.yaml", "");
    repository.write("staging/shop.yaml", server("shop"));
    assert_eq!(repository.findings(CHECK), ["warn job-pods shop staging/shop.yaml"]);
}

#[test]
fn a_rival_past_those_that_a_finding_names_is_still_new() {
    let jobs = |count| String::from_iter((0..count).map(|number| job(&format!("job-{number:02}"), "shop")));
    let repository = Repository::with(&[("shop.yaml", server("shop")), ("jobs.yaml", jobs(40))]);
    repository.check(". --write-baseline accepted").ok();
    repository.check(CHECK).ok();
    repository.write("jobs.yaml", jobs(41));
    assert_eq!(repository.check(CHECK).code, Some(1));
}

#[test]
fn entries_that_no_longer_apply_are_reported_if_their_files_were_checked() {
    let repository = with_two_old_jobs();
    assert_eq!(repository.check("jobs.yaml --baseline accepted").ok().stderr, "");
    repository.write("jobs.yaml", job("migrate", "shop"));
    let output = repository.check(CHECK).ok();
    assert!(
        output.stderr.ends_with("no longer applies: my%20app/shop.yaml job-pods default/Service/shop Job/seed-1\n")
    );
    assert!(output.stdout.contains("has 1 stale line"), "{}", output.stdout);
}

#[test]
fn a_charts_baseline_holds_from_run_to_run() {
    let repository = Repository::like("leaky-chart");
    repository.check(". --write-baseline accepted").ok();
    assert!(
        repository
            .read("accepted")
            .contains("templates/service.yaml crosses-owners default/Service/quince-shop helm/medlar")
    );
    repository.edit("Chart.yaml", "1.0.0", "2.0.0");
    repository.check(CHECK).ok();

    let name = "{{ .Release.Name }}-migrate-{{ randAlpha 9 | lower }}";
    repository.write("templates/job.yaml", workload("Job", name, json!({"app.kubernetes.io/name": "shop"})));
    repository.check(". --write-baseline accepted").ok();
    assert!(repository.read("accepted").contains("Job/quince-migrate-random"));
    repository.check(CHECK).ok();
}

#[test]
fn entries_for_what_was_not_looked_at_are_kept_and_excuse_nothing() {
    let faulty = server("shop") + &job("migrate", "shop");
    let repository = Repository::with(&[("prod/all.yaml", &faulty)]);
    repository.check(". --write-baseline accepted").ok();
    repository.write("staging/all.yaml", &faulty);
    for paths in [". --exclude prod", "staging", "-"] {
        let output = repository.run_in("", &format!("check {paths} --fail-on warn --baseline accepted"), &faulty);
        assert!(output.code == Some(1) && !output.stdout.contains("stale"), "{paths}: {output:?}");
    }
    repository.check("staging --write-baseline accepted").ok();
    assert!(repository.check(CHECK).ok().stdout.contains("accepts 2 findings."));
}

#[test]
fn a_baseline_as_editors_save_it_is_the_same_or_names_the_cause() {
    let repository = with_two_old_jobs();
    for saved in [
        format!("\u{feff}{}", VERSION_1.replace('\n', " \r\n\r\n")),
        VERSION_1.replace(" job-pods ", "\tjob-pods   ").replace("migrate", "migrate # until March"),
        format!("# Ask the platform team.\n{}", VERSION_1.trim_end()),
    ] {
        repository.write("accepted", &saved);
        assert!(!repository.check(CHECK).ok().stdout.contains("stale"), "{saved}");
    }
    for (spoilt, cause) in [
        (VERSION_1.replace("baseline 1", "baseline 2"), "it has version 2"),
        (String::new(), "does not begin with"),
        (format!("{VERSION_1}<<<<<<< HEAD\n"), "line 5 must be"),
    ] {
        repository.write("accepted", spoilt);
        assert!(repository.check(CHECK).refused().contains(cause), "{cause}");
    }
    assert!(repository.check(". --baseline absent").refused().contains("absent"));
}

#[test]
fn writing_a_baseline_loses_nothing() {
    let repository = with_two_old_jobs();
    let jobs = repository.read("jobs.yaml");
    assert!(repository.check("--write-baseline jobs.yaml .").refused().contains("is not a baseline"));
    assert_eq!(repository.read("jobs.yaml"), jobs);
    repository.write("jobs.yaml", "apiVersion: v1\nkind: Pod\nspec: [");
    assert!(repository.check(". --write-baseline accepted").refused().contains("was not written"));
    assert_eq!(repository.read("accepted"), VERSION_1);
}

#[test]
fn a_baseline_with_a_merge_conflict_is_not_written_over() {
    let repository = with_two_old_jobs();
    let conflict =
        format!("{VERSION_1}<<<<<<< HEAD\nother/a.yaml job-pods default/Service/a Job/b\n=======\n>>>>>>> b\n");
    repository.write("accepted", &conflict);
    assert!(repository.check("jobs.yaml --write-baseline accepted").refused().contains("line 5 must be"));
    assert_eq!(repository.read("accepted"), conflict);
}

#[test]
fn a_write_that_fails_leaves_the_old_baseline_whole() {
    let repository = with_two_old_jobs();
    // With no room for even one byte, and the signal for that ignored, each write to a file is an error.
    let script = format!("trap '' XFSZ; ulimit -f 0; exec {RINGFENCE} check . --write-baseline accepted");
    let output = Output::of(Command::new("sh").args(["-c", &script]).current_dir(repository.workspace.path("")), "");
    assert!(output.refused().contains("cannot write accepted"));
    assert_eq!(repository.read("accepted"), VERSION_1);
}
