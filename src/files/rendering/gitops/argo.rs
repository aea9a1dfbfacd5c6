//! Reads an Argo CD Application.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::{
    Deployer, items,
    plan::{Chart, Release, RenderPlan, Source, Values},
    text,
};
use crate::files::{
    paths::{has_extension, is_yaml_or_json},
    rendering::{Renderer, checkout, kustomization::Kustomization},
};

/// The fields under `kustomize` that a kustomization has too, and that can change what a selector matches.
const KUSTOMIZE_FIELDS: [&str; 7] =
    ["namePrefix", "nameSuffix", "namespace", "commonLabels", "patches", "components", "replicas"];
const ELSEWHERE: &str = "its source is not in this repository";

pub fn plan(application: &Deployer<'_>, renderer: &Renderer<'_>) -> Result<RenderPlan, String> {
    let spec = &application.object["spec"];
    let written = if items(&spec["sources"]).is_empty() {
        std::slice::from_ref(&spec["source"])
    } else {
        items(&spec["sources"])
    };
    let mut sources = Vec::new();
    // A source that has only a `ref` is there for its values files.
    for source in
        written.iter().filter(|it| it.get("ref").is_none() || it.get("path").is_some() || it.get("chart").is_some())
    {
        sources.push(read_source(source, written, application, renderer)?);
    }
    let destination = &spec["destination"];
    Ok(RenderPlan {
        namespace: text(&destination["namespace"]).unwrap_or(renderer.options.namespace.into()),
        destination: Some(text(&destination["name"]).or(text(&destination["server"])).unwrap_or_default()),
        sources,
        lacks_values: false,
    })
}

fn read_source(
    source: &Value,
    all: &[Value],
    application: &Deployer<'_>,
    renderer: &Renderer<'_>,
) -> Result<Source, String> {
    if source.get("plugin").is_some() {
        return Err("a plugin renders it".into());
    }
    let url = text(&source["repoURL"]).ok_or("it names no source")?;
    let release = |chart, folders: Option<[&Path; 2]>| {
        let values = values(&source["helm"], folders, all, application, renderer)?;
        let name = text(&source["helm"]["releaseName"]).unwrap_or(application.manifest.id.name.to_string());
        Ok(Source::Chart(Release { chart, name, values, patches: Vec::new() }))
    };
    if let Some(name) = text(&source["chart"]) {
        let repository = if url.contains("://") { url } else { format!("oci://{url}") };
        return release(Chart::remote(repository, name, text(&source["targetRevision"]), renderer)?, None);
    }
    let path = text(&source["path"]).unwrap_or(".".into());
    let top = renderer.checkouts.top_with(&path, Some(&url), application.file()).ok_or(ELSEWHERE)?;
    let folder = checkout::inside(&top, &top, &path).ok_or(ELSEWHERE)?;
    if renderer.options.exclusions.cover_named(&folder) {
        return Err("its source matches --exclude".into());
    }
    match Kustomization::in_folder(&folder) {
        Some(kustomization) if source.get("helm").is_none() || !folder.join("Chart.yaml").is_file() => {
            Ok(Source::Kustomization(kustomization, kustomize_fields(&source["kustomize"])))
        }
        _ if folder.join("Chart.yaml").is_file() => release(Chart::Local(folder.clone()), Some([&top, &folder])),
        _ => files(&folder, &source["directory"], renderer).map(Source::Files),
    }
}

/// `folders` are the top of the repository and the chart, if that is in it.
fn values(
    helm: &Value,
    folders: Option<[&Path; 2]>,
    sources: &[Value],
    application: &Deployer<'_>,
    renderer: &Renderer<'_>,
) -> Result<Vec<Values>, String> {
    let mut values = Vec::new();
    for file in items(&helm["valueFiles"]).iter().filter_map(text) {
        let found = match (file.strip_prefix('$').and_then(|it| it.split_once('/')), folders) {
            (Some((name, path)), _) => {
                let url = sources.iter().find(|it| it["ref"] == name).and_then(|it| it["repoURL"].as_str());
                let top = renderer.checkouts.top_with(path, url, application.file());
                top.and_then(|top| checkout::inside(&top, &top, path)).map(Values::File)
            }
            (None, Some([top, chart])) => checkout::inside(top, chart, &file).map(Values::File),
            (None, None) => (!file.contains("://")).then(|| Values::InTheChart(file.clone())),
        };
        if found.is_none() && helm["ignoreMissingValueFiles"] != true {
            return Err(format!("its values file {file} is not in this repository"));
        }
        values.extend(found);
    }
    values.extend(helm.get("valuesObject").map(Value::to_string).or(text(&helm["values"])).map(Values::Text));
    for parameter in items(&helm["parameters"]) {
        let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
        let value = parameter["value"].as_str().map_or(parameter["value"].to_string(), String::from);
        // Helm parts its settings at commas, unless they are in a list.
        let value = if value.starts_with('{') { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        values.extend(text(&parameter["name"]).map(|name| Values::Set(format!("{flag}={name}={value}"))));
    }
    for (name, path) in items(&helm["fileParameters"]).iter().filter_map(|it| text(&it["name"]).zip(text(&it["path"])))
    {
        let file = folders.and_then(|[top, chart]| checkout::inside(top, chart, &path));
        let file = file.ok_or_else(|| format!("its file parameter {path} is not in this repository"))?;
        values.push(Values::Set(format!("--set-file={name}={}", file.display())));
    }
    Ok(values)
}

fn kustomize_fields(kustomize: &Value) -> Map<String, Value> {
    let written =
        KUSTOMIZE_FIELDS.into_iter().filter_map(|field| Some((field.to_owned(), kustomize.get(field)?.clone())));
    let mut fields = Map::from_iter(written);
    // Argo CD also takes a count in quotes.
    for entry in fields.get_mut("replicas").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(count) = entry["count"].as_str().and_then(|it| it.parse::<u32>().ok()) {
            entry["count"] = count.into();
        }
    }
    if kustomize["labelWithoutSelector"] == true
        && let Some(pairs) = fields.remove("commonLabels")
    {
        let entry =
            serde_json::json!([{"pairs": pairs, "includeTemplates": kustomize["labelIncludeTemplates"] == true}]);
        fields.insert("labels".into(), entry);
    }
    fields
}

fn files(folder: &Path, directory: &Value, renderer: &Renderer<'_>) -> Result<Vec<PathBuf>, String> {
    let glob = |key| text(&directory[key]).map(|it| globset::Glob::new(&it).map(|it| it.compile_matcher())).transpose();
    let [include, exclude] =
        ["include", "exclude"].map(|key| glob(key).map_err(|error| format!("its directory.{key}: {error}")));
    let (include, exclude) = (include?, exclude?);
    let depth = if directory["recurse"] == true { usize::MAX } else { 1 };
    let entries =
        WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten().map(|it| it.into_path());
    let is_wanted = |path: &PathBuf| {
        let below = path.strip_prefix(folder).unwrap_or(path);
        let is_chosen = include.as_ref().is_none_or(|it| it.is_match(below))
            && !exclude.as_ref().is_some_and(|it| it.is_match(below));
        is_chosen && path.is_file() && !renderer.options.exclusions.cover_named(path)
    };
    let mut files = Vec::from_iter(entries.filter(is_wanted));
    if files.iter().any(|path| has_extension(path, &["jsonnet"])) {
        return Err("it is written in Jsonnet".into());
    }
    files.retain(|path| is_yaml_or_json(path));
    Ok(files)
}
