//! What `check` prints for GitHub and for code scanning.

use crate::{
    prelude::*,
    repository::{Repository, job, server},
};

#[test]
fn annotations_have_a_path_from_the_top_and_keep_users_text_as_text() {
    let repository = Repository::with(&[
        ("deploy/a,b:c.yaml", server("shop") + &job("100%\n::error::x", "shop")),
        ("deploy/bad.yaml", "apiVersion: v1\nkind: Service\n".into()),
    ]);
    let output = repository.run_in("deploy", "check -o github .", "");
    let lines = Vec::from_iter(output.stdout.lines());
    assert_eq!((output.code, lines.len()), (Some(2), 4), "{lines:?}");
    assert!(lines[0].starts_with("::error file=deploy/bad.yaml,line=1,title="), "{}", lines[0]);
    assert!(lines[1].starts_with("::warning file=deploy/a%2Cb%3Ac.yaml,line=2,title=job-pods::Service \"shop\""));
    assert!(
        lines[1].contains("Job/100%25\\n::error::x") && lines[1].contains(".%0AThe Job's next run can instead"),
        "{}",
        lines[1]
    );
    assert!(
        Repository::like("leaky-chart")
            .check("-o github .")
            .stdout
            .starts_with("::error file=templates/service.yaml,line=7,")
    );
}

#[test]
fn each_sarif_result_has_a_relative_path_and_a_fingerprint_that_outlives_edits() {
    let faulty = server("shop") + &job("migrate", "shop");
    let repository = Repository::with(&[("prod/all.yaml", &faulty), ("staging/all.yaml", &faulty)]);
    let results = |path: &str, input: &str| {
        let sarif = repository.run_in("prod", &format!("check -o sarif {path}"), input).json();
        let short = |result: &Value| {
            let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
            [uri, &result["partialFingerprints"]["ringfenceObject/v1"]].map(|it| it.as_str().unwrap().to_owned())
        };
        Vec::from_iter(sarif["runs"][0]["results"].as_array().unwrap().iter().map(short))
    };
    let before = results("..", "");
    assert_eq!([&before[0][0], &before[1][0]], ["prod/all.yaml", "staging/all.yaml"]);
    assert_ne!(before[0][1], before[1][1]);
    repository.write("prod/all.yaml", format!("\n\n{}{faulty}", job("seed", "shop")));
    assert_eq!(results(&repository.workspace.path("").display().to_string(), ""), before);
    assert_eq!(results("-", &faulty)[0][0], "stdin/default/Service/shop");
}

#[test]
fn sarif_doubles_its_braces_and_leaves_githubs_own_fingerprint_to_its_uploader_where_there_is_a_file() {
    let result = |sarif: Value| sarif["runs"][0]["results"][0].clone();
    let in_a_file = result(Repository::like("leaky-chart").check(". -o sarif").json());
    let text = in_a_file["message"]["text"].as_str().unwrap();
    assert!(text.contains("{{{{ .Release.Name }}}}") && text.contains("{{app.kubernetes.io/name=shop}}"), "{text}");
    assert!(in_a_file["partialFingerprints"].get("primaryLocationLineHash").is_none());
    let piped = result(ringfence("check - -o sarif", server("shop") + &job("migrate", "shop")).json());
    assert!(piped["partialFingerprints"]["primaryLocationLineHash"].is_string());
}
