//! The rule `job-pods`.

use super::*;

fn shop(kind: Kind, name: &str) -> Value {
    workload(kind, name, json!({"app": "shop"}))
}

fn verdict(service: &Value, objects: impl IntoIterator<Item = Value>) -> String {
    World::new("").holding(objects).validate(service).verdict()
}

#[test]
fn a_jobs_pods_count_only_beside_a_servers() {
    let front = service("shop", json!({"app": "shop"}));
    for kind in [Kind::Job, Kind::CronJob, Kind::JobSet] {
        assert_eq!(verdict(&front, [shop(kind, "migrate")]), "allow");
        assert_eq!(verdict(&front, [shop(kind, "migrate"), shop(Kind::Deployment, "web")]), "warn job-pods");
    }
    let world = World::new("").holding([front, shop(Kind::Deployment, "web")]);
    assert!(world.create(&shop(Kind::Job, "migrate")).warnings()[0].contains("job-pods"));
}

#[test]
fn a_job_behind_a_named_port_that_it_lacks_counts_only_if_the_service_is_headless() {
    let pods = || [shop(Kind::Job, "migrate"), shop(Kind::Deployment, "web").listening("http", 80)];
    let front = service("shop", json!({"app": "shop"})).targeting("http");
    assert_eq!(verdict(&front, pods()), "allow");
    assert_eq!(verdict(&front.with("/spec/clusterIP", "None"), pods()), "warn job-pods");
}

#[test]
fn a_budget_over_a_job_is_warned_unless_it_needs_no_scale() {
    let pods = || [shop(Kind::CronJob, "backup"), shop(Kind::Deployment, "web")];
    let at_least = |amount: Value| {
        budget("shop", json!({"app": "shop"}))
            .with("/spec/maxUnavailable", Value::Null)
            .with("/spec/minAvailable", amount)
    };
    assert_eq!(verdict(&budget("shop", json!({"app": "shop"})), pods()), "warn job-pods");
    assert_eq!(verdict(&at_least("50%".into()), pods()), "warn job-pods");
    assert_eq!(verdict(&at_least(1.into()), pods()), "allow");
}

#[test]
fn a_job_that_arrives_under_a_budget_is_warned_unless_the_budget_is_there_to_pin_it() {
    let arriving = |budget: Value| World::new("").holding([budget]).validate(&shop(Kind::Job, "train"));
    let budget = budget("shop", json!({"app": "shop"}));
    assert!(arriving(budget.clone()).warning().contains("blocks every eviction"));
    assert_eq!(arriving(budget.with("/spec/maxUnavailable", 0)).verdict(), "allow");
}

#[test]
fn a_budget_can_leave_out_jobs_whose_names_are_not_known_yet() {
    let nameless = shop(Kind::Job, "").with("/metadata/generateName", "migrate-");
    for key in ["job-name", "batch.kubernetes.io/controller-uid"] {
        let no_jobs = json!([{"key": key, "operator": "DoesNotExist"}]);
        let world = World::new("")
            .holding([budget("shop", json!({"app": "shop"})).with("/spec/selector/matchExpressions", no_jobs)]);
        for job in [shop(Kind::CronJob, "backup"), shop(Kind::JobSet, "train"), nameless.clone()] {
            assert_eq!(world.validate(&job).verdict(), "allow", "{job}");
        }
    }
    let warning = World::new("").holding([budget("shop", json!({"app": "shop"}))]).validate(&nameless).warning();
    assert!(warning.contains("the pods of a new Job,"), "{warning}");
}

#[test]
fn a_finished_jobs_pod_still_breaks_a_budget_and_no_longer_a_service() {
    let finished =
        shop(Kind::Job, "migrate").with("/status/conditions", json!([{"type": "Complete", "status": "True"}]));
    let left =
        pod("migrate-x", json!({"app": "shop"})).under("batch/v1", "Job", "migrate").with("/status/phase", "Succeeded");
    let selecting = [budget("shop", json!({"app": "shop"})), service("shop", json!({"app": "shop"}))];
    let world = World::new("").holding([shop(Kind::Deployment, "web"), finished]).holding(selecting);
    assert!(world.audit().is_empty());
    assert_has(
        &world.holding([left]).audited(),
        "job-pods: PodDisruptionBudget \"shop\" covers the pods of Job/migrate",
    );
}

#[test]
fn a_hook_that_runs_only_after_deletion_passes() {
    let hook = |events| [shop(Kind::Deployment, "web"), shop(Kind::Job, "clean").annotated("helm.sh/hook", events)];
    let front = service("shop", json!({"app": "shop"}));
    assert_eq!(verdict(&front, hook("post-delete")), "allow");
    // The Service is still there, and has clients, while these run.
    assert_eq!(
        [hook("pre-delete"), hook("pre-upgrade,post-delete")].map(|it| verdict(&front, it)),
        ["warn job-pods"; 2]
    );
}
