//! Tells whether Helm would fetch something to check a chart's values against its `values.schema.json`.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::files::reading::contents::bounded;

const SCHEMA: &str = "values.schema.json";
/// How deep packages are looked for in packages.
const DEEPEST: usize = 8;

/// Each path is a chart's folder or its package.
pub fn any_is_remote(charts: &[PathBuf]) -> bool {
    charts.iter().any(|chart| {
        if chart.is_dir() {
            File::open(chart.join(SCHEMA)).is_ok_and(|mut file| is_remote(&mut file))
        } else {
            File::open(chart).is_ok_and(|mut package| has_a_remote_one(&mut package, 0))
        }
    })
}

/// A package that can't be read is left for Helm to complain about.
fn has_a_remote_one(package: &mut dyn Read, depth: usize) -> bool {
    let mut archive = tar::Archive::new(GzDecoder::new(package));
    archive.entries().into_iter().flatten().map_while(Result::ok).any(|mut entry| {
        let path = entry.path().map(|path| Path::to_owned(&path)).unwrap_or_default();
        if path.extension().is_some_and(|it| it == "tgz") {
            depth == DEEPEST || has_a_remote_one(&mut entry, depth + 1)
        } else {
            path.ends_with(SCHEMA) && is_remote(&mut entry)
        }
    })
}

fn is_remote(schema: &mut dyn Read) -> bool {
    let schema = bounded(schema).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    schema.is_some_and(|schema| refers_to_a_url(&schema, false))
}

/// Below an `$id` that is a URL, a reference to another file is to a URL too.
fn refers_to_a_url(schema: &Value, is_below_a_url: bool) -> bool {
    let is_a_url = |text: &str| text.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http"));
    let text = |key: &str| schema[key].as_str();
    let is_below_a_url = is_below_a_url || text("$id").or(text("id")).is_some_and(is_a_url);
    let mut references = ["$ref", "$dynamicRef", "$recursiveRef"].into_iter().filter_map(text);
    // Helm has the drafts of JSON Schema built in.
    let is_of_another_dialect = text("$schema").is_some_and(|it| is_a_url(it) && !it.contains("://json-schema.org/"));
    let mut children =
        schema.as_object().into_iter().flat_map(|map| map.values()).chain(schema.as_array().into_iter().flatten());
    is_of_another_dialect
        || references.any(|target| is_a_url(target) || (is_below_a_url && !target.starts_with('#')))
        || children.any(|child| refers_to_a_url(child, is_below_a_url))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::refers_to_a_url;

    #[test]
    fn only_a_reference_out_of_the_file_and_over_the_network_counts() {
        let url = "https://example.com/schema.json";
        for (schema, is_remote) in [
            (json!({"properties": {"a": {"anyOf": [{"$ref": url}]}}}), true),
            (json!({"$id": url, "properties": {"a": {"$ref": "other.json"}}}), true),
            (json!({"$schema": url}), true),
            (json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": url, "$ref": "#/$defs/a"}), false),
            (json!({"properties": {"$ref": {"default": url}}}), false),
        ] {
            assert_eq!(refers_to_a_url(&schema, false), is_remote, "{schema}");
        }
    }
}
