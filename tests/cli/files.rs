//! A file as people really save it gives the same result as a clean one, or names the cause.

use crate::prelude::*;

const CLEAN: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: web
  ownerReferences:
  - {apiVersion: example.com/v1, kind: Cache, name: alpha, uid: u}
spec:
  selector:
    role: master
";

fn as_json() -> Value {
    serde_saphyr::from_str(CLEAN).unwrap()
}

/// The exit status, the messages and the count of objects.
fn result(file: impl AsRef<[u8]>) -> (Option<i32>, Vec<Value>, Value) {
    let output = ringfence("check -o json -", file);
    let report = output.json();
    assert_eq!(output.stderr.is_empty(), output.code != Some(2), "{}", output.stderr);
    (
        output.code,
        report["findings"].as_array().unwrap().iter().map(|it| it["message"].clone()).collect(),
        report["objects"].clone(),
    )
}

#[test]
fn every_form_of_a_file_gives_the_same_result() {
    let clean = result(CLEAN);
    assert_eq!((clean.0, clean.1.len(), &clean.2), (Some(1), 1, &json!(1)));
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(bytes).collect()
    };
    let untyped = json!({"metadata": as_json()["metadata"], "spec": as_json()["spec"]});
    let deep = "{\"f:a\":".repeat(300) + "{}" + &"}".repeat(300);
    let annotated = |yaml: &str| CLEAN.replace("  name: web\n", &format!("  name: web\n{yaml}"));
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("empty documents", format!("---\n---\n# only a comment\n--- # here too\n{CLEAN}---\nnull\n...\n---").into()),
        ("a directive", format!("%YAML 1.1\n---\n{CLEAN}").into()),
        ("a marker in a block scalar", annotated("  annotations:\n    note: |\n      ---\n      kind: Pod\n").into()),
        ("JSON", format!("{:#}", as_json()).replace("  ", "\t").into()),
        ("JSON with surrogates", as_json().annotated("a", "X").to_string().replace('X', "\\ud83d\\ude00").into()),
        ("JSON after a marker", format!("---\n# Source: x\n{}\n---\n{}\n", as_json(), as_json()).into()),
        ("a stream of JSON", format!("{}{:#}\n", as_json().selecting("cache", "alpha"), as_json()).into()),
        ("a List", json!({"apiVersion": "v1", "kind": "List", "items": [as_json()]}).to_string().into()),
        ("an empty List", format!("apiVersion: v1\nkind: List\nitems:\n---\n{CLEAN}").into()),
        ("a typed List", json!({"apiVersion": "v1", "kind": "ServiceList", "items": [untyped]}).to_string().into()),
        ("a byte order mark", format!("\u{feff}{CLEAN}").into()),
        ("joined files with marks", format!("\u{feff}{CLEAN}\u{feff}---\n{CLEAN}").into()),
        ("CRLF", format!("---\n{CLEAN}---\n").replace('\n', "\r\n").into()),
        ("UTF-16LE", utf16(CLEAN, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&as_json().to_string(), u16::to_be_bytes)),
        (
            "anchors and merges",
            annotated("  labels: &a {role: master}\n  annotations: &b {role: other}\n")
                .replace("    role: master", "    <<: [*a, *b]")
                .into(),
        ),
        (
            "an own key before a merge",
            CLEAN.replace("    role: master", "    role: alpha\n    <<: {role: master}").into(),
        ),
        (
            "an own key after a merge",
            CLEAN.replace("    role: master", "    <<: {role: alpha}\n    role: master").into(),
        ),
        ("a repeated key", CLEAN.replace("    role: master", "    role: alpha\n    role: master").into()),
        ("a repeated field", CLEAN.replace("spec:", "spec: {selector: {a: alpha}}\nspec:").into()),
        ("a repeated key in JSON", as_json().to_string().replace("\"spec\"", "\"spec\":{},\"spec\"").into()),
        ("null maps", annotated("  labels:\n  annotations: null\n  creationTimestamp: null\n").into()),
        ("Helm's first lines", format!("Pulled: example.invalid/wiki:1.0.0\nDigest: sha256:abc\n---\n{CLEAN}").into()),
        (
            "wrong types elsewhere",
            (annotated("  resourceVersion: 7\n") + "  ports: x\n  replicas: many\nstatus: 3\n").into(),
        ),
        (
            "a closing bracket to the left",
            CLEAN.replace("selector:\n    role: master", "selector: {\n    role: master\n  }").into(),
        ),
        (
            "deep managed fields",
            as_json().with("/metadata/managedFields", "X").to_string().replace("\"X\"", &deep).into(),
        ),
        ("the same in YAML", annotated(&format!("  managedFields: {deep}\n")).into()),
    ];
    for (form, file) in forms {
        assert_eq!(result(file), clean, "{form}");
    }
    let unknown = "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: web, labels: {a: 1}}\nspec: {selector: [x]}\n";
    assert_eq!(result(format!("{CLEAN}---\n{unknown}")), (clean.0, clean.1, json!(2)));
}

#[test]
fn what_cannot_be_read_is_named_with_its_line_and_the_rest_is_judged() {
    let other = CLEAN.replace("name: web", "name: other");
    let bomb: String = (0..12)
        .map(|level| format!("l{}: &l{} [{}]\n", level + 1, level + 1, format!("*l{level},").repeat(9)))
        .collect();
    for (broken, line, cause) in [
        (
            other.replace("master", "0"),
            9,
            "Service \"other\": spec.selector.role: invalid type: integer `0`, expected a string; put the value in quotes",
        ),
        (
            other.replace("  name: other", "  name: other\n  labels: {a: yes}"),
            5,
            "metadata.labels.a: invalid type: boolean",
        ),
        (other.replace("role: master", "- role: master"), 8, "spec.selector: invalid type: sequence"),
        (other.replace("role: master", "matchLabels: {role: master}"), 8, "without matchLabels"),
        (other.replace("role: master", "role: {{ .Values.role }}"), 9, "render it first"),
        (format!("{{{{ if .On }}}}\n{other}{{{{ end }}}}\n"), 1, "render it first"),
        (other.replace("    role", "\trole"), 9, "not valid YAML"),
        (other.replace("role: master", "role: *absent"), 9, "not valid YAML"),
        (other.replace("kind: Service", "kind: Service."), 1, "\"Service.\" is not a valid kind"),
        (other.replace("apiVersion: v1", "apiVersion: V1"), 1, "not a valid apiVersion"),
        (other.replace("kind: Service", "kind: Job"), 1, "a Job's apiVersion is batch/v1, not v1"),
        (other.replace("apiVersion: v1", "apiVersion:\u{a0}v1"), 2, "line 1 has a no-break space"),
        (other.replace("kind: Service\n", ""), 1, "has no `kind`"),
        (other.replace("  name: other\n", ""), 1, "has no metadata.name"),
        ("{\"kind\": \"Service\",\n\"spec\": [}\n".into(), 2, "not valid JSON"),
        (format!("l0: &l0 lol\n{bomb}"), 8, "aliases expand to more than 64 MiB"),
        (format!("a: {}{}\n", "[".repeat(1100), "]".repeat(1100)), 1, "nested more than 1000 levels"),
        (format!("{}\n", "{\"a\":".repeat(100_000)), 1, "nested more than 1000 levels"),
    ] {
        let output = ringfence("check -o json -", format!("{broken}---\n{CLEAN}"));
        assert!(
            output.stderr.starts_with(&format!("error: <stdin>:{line}: ")) && output.stderr.contains(cause),
            "{cause}: {}",
            output.stderr
        );
        assert_eq!((output.code, &output.json()["findings"][0]["name"]), (Some(2), &json!("web")));
    }
    assert!(ringfence("check -", b"a: b\n# caf\xe9\n").refused().contains("<stdin>:2: not valid UTF-8"));
}

#[test]
fn standard_input_with_no_object_is_no_pass() {
    for input in ["", "---\n# Source: shop/templates/empty.yaml\n", "{apiVersion: v1, kind: List, items: []}"] {
        let output = ringfence("check - --exclude *", input);
        assert!(output.code == Some(2) && output.stderr.contains("holds no Kubernetes object"), "{output:?}");
    }
}
