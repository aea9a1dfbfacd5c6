//! Levels, narrowed `owners` entries and `ringfence/ignore`.

use super::*;

const IGNORE: &str = "ringfence/ignore";

fn leaky() -> Value {
    service("alpha", json!({"role": "master"})).of_cache("alpha")
}

fn shop(kind: Kind, name: &str) -> Value {
    workload(kind, name, json!({"app": "shop"}))
}

fn with_a_job(config: &str) -> World {
    World::new(config).holding([shop(Kind::Deployment, "web"), shop(Kind::Job, "migrate")])
}

#[test]
fn a_level_lowers_silences_or_raises_a_rule() {
    assert_eq!(World::new("rules: {unscoped-selector: warn}").validate(&leaky()).verdict(), "warn unscoped-selector");
    assert_eq!(World::new("rules: {unscoped-selector: off}").validate(&leaky()).verdict(), "allow");
    let front = service("shop", json!({"app": "shop"}));
    assert_eq!(with_a_job("rules: {job-pods: deny}").validate(&front).verdict(), "deny job-pods");
    assert_eq!(with_a_job("{mode: warn, rules: {job-pods: deny}}").validate(&front).audit("would"), "deny");
}

#[test]
fn a_raised_denial_has_witnesses_and_neither_falls_on_a_workload_nor_triggers_a_repair() {
    let config = "{rules: {job-pods: deny}, owners: [{group: example.com, kind: Cache, selector: repair}]}";
    let front = service("shop", json!({"app": "shop"})).of_cache("shop");
    assert!(!with_a_job(config).create(&front).is_patched());
    let world = with_a_job(config).holding([front]);
    assert_eq!(world.validate(&shop(Kind::Job, "another")).verdict(), "warn job-pods");
    assert_eq!(engine::Engine::new(&world.config, &world.index).scan()[0].1.witnesses().len(), 2);
}

#[test]
fn two_budgets_of_one_owner_only_warn_even_when_raised() {
    let of = |name, release| budget(name, json!({"app": "shop"})).of_release(release, &format!("{release}-1.0.0"));
    let world =
        World::new("rules: {overlapping-budgets: deny}").holding([shop(Kind::Deployment, "web"), of("old", "shop")]);
    assert_eq!(world.validate(&of("renamed", "shop")).verdict(), "warn overlapping-budgets");
    assert_eq!(world.validate(&of("other", "blog")).verdict(), "deny overlapping-budgets");
}

#[test]
fn a_level_does_not_withhold_a_repair_and_an_ignore_does() {
    let world =
        World::new("{rules: {unscoped-selector: off}, owners: [{group: example.com, kind: Cache, selector: repair}]}");
    assert!(world.create(&leaky()).is_patched());
    assert!(!world.create(&leaky().annotated(IGNORE, "unscoped-selector: for all")).is_patched());
}

#[test]
fn ignore_beats_owners_which_beats_rules_and_deny_in_an_entry_raises_nothing() {
    let front = service("shop", json!({"app": "shop"})).of_cache("shop");
    let entry = |policy| format!("owners: [{{group: example.com, kind: Cache, selector: {policy}}}]\n");
    assert_eq!(with_a_job(&(entry("warn") + "rules: {job-pods: deny}")).validate(&front).verdict(), "warn job-pods");
    assert_eq!(with_a_job(&entry("deny")).validate(&front).verdict(), "warn job-pods");
    let answer = with_a_job(&(entry("warn") + "rules: {job-pods: deny}"))
        .validate(&front.annotated(IGNORE, "stray-pods, job-pods: the Job serves a page: on purpose"));
    assert_eq!(
        (answer.verdict(), answer.audit("reason")),
        ("allow".into(), "ignored job-pods on Service/shop: the Job serves a page: on purpose")
    );
}

#[test]
fn ignore_silences_only_the_rules_that_it_names_and_also_when_the_other_side_arrives() {
    assert_eq!(World::new("").validate(&leaky().annotated(IGNORE, "job-pods: x")).verdict(), "deny unscoped-selector");
    let front = service("shop", json!({"app": "shop"})).annotated(IGNORE, "job-pods: it serves");
    let world = World::new("").holding([front, shop(Kind::Deployment, "web")]);
    assert_eq!(world.validate(&shop(Kind::Job, "migrate")).verdict(), "allow");
    let unspread = shop(Kind::Deployment, "other").with("/spec/template/spec/topologySpreadConstraints", json!([{}]));
    assert_eq!(world.validate(&unspread.annotated(IGNORE, "misses-own-pods: a placeholder")).verdict(), "allow");
}

#[test]
fn a_wrong_ignore_is_named_and_silences_nothing() {
    for (text, cause) in [
        ("unscoped-selector", "it gives no reason"),
        ("unscoped-selector:  ", "it gives no reason"),
        ("unscoped-selector, jobs: because", "\"jobs\" is not one of the rules"),
        (": because", "\"\" is not one of the rules"),
    ] {
        let answer = World::new("").validate(&leaky().annotated(IGNORE, text));
        assert_eq!(answer.verdict(), "deny unscoped-selector");
        assert!(answer.warning().contains(cause), "{}", answer.warning());
    }
}

#[test]
fn taking_an_ignore_off_an_old_service_is_no_reason_to_deny_it() {
    let ignoring = leaky().annotated(IGNORE, "unscoped-selector: for now");
    assert_eq!(World::new("").validate_update(&ignoring, &leaky()).verdict(), "warn unscoped-selector");
}

#[test]
fn namespace_and_name_narrow_an_entry() {
    for (narrowing, verdict) in [
        ("namespace: de*, name: al?ha", "warn unscoped-selector"),
        ("namespace: prod", "deny unscoped-selector"),
        ("name: beta", "deny unscoped-selector"),
    ] {
        let world = World::new(&format!("owners: [{{group: example.com, kind: Cache, {narrowing}, selector: warn}}]"));
        assert_eq!(world.validate(&leaky()).verdict(), verdict, "{narrowing}");
    }
}

#[test]
fn each_opt_out_is_listed_with_its_reason_and_what_it_hides() {
    let named = |name: &str| service(name, json!({"role": "master"})).of_cache(name);
    let config =
        "{rules: {job-pods: off}, owners: [{group: example.com, kind: Cache, name: etl, selector: warn, reason: old}]}";
    let world = with_a_job(config).holding([
        named("etl"),
        named("plain"),
        named("open").annotated("ringfence/shared", "for all"),
        named("quiet").annotated(IGNORE, "unscoped-selector: known"),
        service("shop", json!({"app": "shop"})),
    ]);
    let listed = engine::Engine::new(&world.config, &world.index).opt_outs().into_iter().map(|it| {
        let hides = Vec::from_iter(it.hides.iter().map(|hidden| format!("{} {}", hidden.rule, hidden.name))).join(", ");
        format!("{} | {} | {} | {hides}", it.on, it.setting, it.reason.unwrap_or_default())
    });
    assert_eq!(
        Vec::from_iter(listed),
        [
            "Owners Cache etl | selector: warn | old | unscoped-selector etl",
            "Rule job-pods | rules: off |  | job-pods shop",
            "Service demo/open | ringfence/shared | for all | unscoped-selector open",
            "Service demo/quiet | ringfence/ignore: unscoped-selector | known | unscoped-selector quiet",
        ]
    );
}

#[test]
fn a_scan_finds_a_default_ttl_beside_keep_and_a_namespaces_invalid_settings() {
    let kept = workload(Kind::JobSet, "train", json!({})).with("/spec/ttlSecondsAfterFinished", 60);
    let kept = kept.annotated("ringfence/keep", "true").annotated("ringfence/ttl-defaulted", "60");
    let namespace = object(Kind::Namespace, "demo", json!({}))
        .labelled("ringfence/mode", "of")
        .annotated("ringfence/jobset-ttl", "7");
    let world = World::new("").holding([kept, namespace]);
    let scanned = engine::Engine::new(&world.config, &world.index).scan();
    let found =
        scanned.iter().flat_map(|(_, it)| &it.findings).map(|it| format!("{} {}", it.finding.rule, it.finding.subject));
    assert_eq!(
        Vec::from_iter(found),
        ["ttl JobSet/train", "invalid-setting Namespace/demo", "invalid-setting Namespace/demo"]
    );
}
