//! Reads a Flux HelmRelease.

use std::path::{Path, PathBuf};

use base64::prelude::*;
use serde_json::Value;

use super::{
    Deployer, items,
    plan::{Chart, Release, RenderPlan, Source, Values},
    text,
};
use crate::{
    decode,
    files::{
        paths::{folder_of, parts_in_common},
        rendering::{Renderer, checkout},
    },
    model::Manifest,
};

pub fn plan(release: &Deployer<'_>, renderer: &Renderer<'_>) -> Result<RenderPlan, String> {
    let (spec, Manifest { id, namespace, .. }) = (&release.object["spec"], release.manifest);
    let (chart, top) = chart(release, renderer)?;
    let mut values = Vec::new();
    for file in items(&spec["chart"]["spec"]["valuesFiles"]).iter().filter_map(text) {
        let found = match &top {
            Some(top) => checkout::inside(top, top, &file).map(Values::File),
            None => Some(Values::InTheChart(file.clone())),
        };
        if found.is_none() && spec["chart"]["spec"]["ignoreMissingValuesFiles"] != true {
            return Err(format!("its values file {file} is not in this repository"));
        }
        values.extend(found);
    }
    // Flux fills in such variables before it applies the HelmRelease.
    let mut lacks_values = spec.to_string().contains("${");
    for reference in items(&spec["valuesFrom"]) {
        match (referred_values(release, reference), text(&reference["targetPath"])) {
            (Some(text), path) if reference["kind"] == "Secret" => {
                values.push(Values::Secret { name: reference["name"].as_str().unwrap_or("").into(), path, text });
            }
            (Some(value), Some(path)) => values.push(Values::Set(format!("--set={path}={}", value.trim_end()))),
            (Some(text), None) => values.push(Values::Text(text)),
            (None, _) => lacks_values |= reference["optional"] != true,
        }
    }
    values.extend(spec.get("values").map(|inline| Values::Text(inline.to_string())));
    let target = text(&spec["targetNamespace"]);
    let by_default = target.as_ref().map_or(id.name.to_string(), |target| format!("{target}-{}", id.name));
    let patches =
        items(&spec["postRenderers"]).iter().flat_map(|it| items(&it["kustomize"]["patches"])).cloned().collect();
    let name = text(&spec["releaseName"]).unwrap_or(shortened(by_default));
    Ok(RenderPlan {
        namespace: target.unwrap_or(namespace.clone()),
        destination: spec.get("kubeConfig").map(Value::to_string),
        sources: vec![Source::Chart(Release { chart, name, values, patches })],
        lacks_values,
    })
}

/// Overlays may give one HelmRelease other values through a ConfigMap, or put it in another namespace.
pub fn dedup_key(release: &Deployer<'_>) -> String {
    let referred = items(&release.object["spec"]["valuesFrom"]).iter().filter_map(|it| referred_values(release, it));
    let is_flux = release.manifest.id.kind == "HelmRelease";
    referred.chain(is_flux.then(|| release.manifest.namespace.clone())).collect()
}

/// Helm takes 53 characters. Flux puts a hash in place of the end of a longer name.
fn shortened(name: String) -> String {
    if name.len() <= 53 { name } else { String::from_iter(name.chars().take(40)) + "-000000000000" }
}

/// The chart, and the top of the repository if it is in this one.
fn chart(release: &Deployer<'_>, renderer: &Renderer<'_>) -> Result<(Chart, Option<PathBuf>), String> {
    let spec = &release.object["spec"];
    let local = |path: String, url: Option<String>| {
        let top = renderer.checkouts.top_with(&format!("{path}/Chart.yaml"), url.as_deref(), release.file());
        let folder = top.as_ref().and_then(|top| checkout::inside(top, top, &path));
        Ok((Chart::Local(folder.ok_or("its chart is in git, but not in this repository")?), top))
    };
    let remote = |repository, name, version| Ok((Chart::remote(repository, name, version, renderer)?, None));
    let source = |reference: &Value| {
        let (kind, name) = (text(&reference["kind"]).unwrap_or_default(), text(&reference["name"]).unwrap_or_default());
        let found = referred(release, &kind, &name, reference["namespace"].as_str());
        found.map(|mut it| it["spec"].take()).ok_or(format!("its {kind} {name} is not in these files"))
    };
    let (written, of_version_1) = (&spec["chart"]["spec"], &spec["chart"]);
    if let Some(reference) = spec.get("chartRef") {
        let source = source(reference)?;
        let url = text(&source["url"]).unwrap_or_default();
        let (repository, name) = url.rsplit_once('/').ok_or("its chartRef is to no OCIRepository")?;
        remote(repository.into(), name.into(), text(&source["ref"]["semver"]).or(text(&source["ref"]["tag"])))
    } else if let Some(name) = text(&written["chart"]) {
        let (reference, url) = (&written["sourceRef"], |source: Value| text(&source["url"]));
        match reference["kind"].as_str() {
            // The GitRepository that a bootstrap makes is often in no file.
            Some("GitRepository") => local(name, source(reference).ok().and_then(url)),
            Some("HelmRepository") if !renderer.options.fetch => remote(String::new(), name, None),
            Some("HelmRepository") => {
                remote(url(source(reference)?).unwrap_or_default(), name, text(&written["version"]))
            }
            _ => Err("its chart is in neither git nor a chart repository".into()),
        }
    } else if let Some(path) = text(&of_version_1["path"]) {
        local(path, text(&of_version_1["git"]))
    } else if let Some((repository, name)) = text(&of_version_1["repository"]).zip(text(&of_version_1["name"])) {
        remote(repository, name, text(&of_version_1["version"]))
    } else {
        Err("it names no chart".into())
    }
}

fn referred_values(release: &Deployer<'_>, reference: &Value) -> Option<String> {
    let kind = reference["kind"].as_str()?;
    let object = referred(release, kind, reference["name"].as_str()?, None).filter(|it| it.get("sops").is_none())?;
    let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
    match (kind, text(&object["data"][key])) {
        ("Secret", Some(encoded)) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        (_, data) => data.or(text(&object["stringData"][key])),
    }
}

/// Of several that have the name, the one that is built with the deployer or is written nearest to it.
pub fn referred(release: &Deployer<'_>, kind: &str, name: &str, namespace: Option<&str>) -> Option<Value> {
    let namespace = namespace.unwrap_or(&release.manifest.namespace);
    let all = release.everything.iter().flat_map(|group| group.objects.iter().map(move |it| (group, it)));
    let named = all.filter(|(_, it)| it.id.kind == kind && it.id.name == name);
    let near = named.filter(|(_, it)| {
        it.namespace == namespace || !it.names_its_namespace || !release.manifest.names_its_namespace
    });
    let folders_in_common = |it: &Manifest| parts_in_common(folder_of(Path::new(&*it.file)), folder_of(release.file()));
    let (_, nearest) = near.max_by_key(|(group, it)| (group.name == release.group.name, folders_in_common(it)))?;
    decode::to_value(&nearest.json).ok()
}
