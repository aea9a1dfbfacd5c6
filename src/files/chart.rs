//! Has Helm render a chart as two releases in one namespace, which shows a leak before there is a second release.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Map, Value};

use super::{
    Contents, Manifest, Origin, Reading, Reason,
    contents::{self, Found},
    helm_source, json, program,
    walk::folder_of,
};

/// The first two that have nothing in common with the chart's name are used, since charts shorten their objects' names
/// where they do. Baselines hold these words, so they can't change.
const RELEASE_NAMES: [&str; 5] = ["quince", "medlar", "loquat", "sapote", "yuzu"];

/// A chart's folder, or its package.
pub struct Chart {
    pub path: PathBuf,
    found: Found,
}

/// The names that a chart was rendered under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases {
    /// Findings are about this one.
    pub first: &'static str,
    /// `None` if Helm would refuse to install a second release.
    pub second: Option<&'static str>,
}

impl Chart {
    pub fn in_folder(folder: &Path, found: Found) -> Option<Self> {
        folder.join("Chart.yaml").is_file().then(|| Self { path: folder.into(), found })
    }

    /// The chart that a path means, if that is its package, its `Chart.yaml` or its `templates`.
    pub fn named_by(path: &Path) -> Option<Self> {
        if path.extension().is_some_and(|extension| extension == "tgz") && path.is_file() {
            Some(Self { path: path.into(), found: Found::ByName })
        } else if path.ends_with("Chart.yaml") || path.ends_with("templates") {
            Self::in_folder(folder_of(path), Found::ByName)
        } else {
            None
        }
    }
}

/// Whether a folder is a chart's templates, or one of its subcharts.
pub fn is_rendered_with_its_parent(folder: &Path) -> bool {
    let is_a_chart = |folder: &Path| folder.join("Chart.yaml").is_file();
    let parent = folder_of(folder);
    (folder.ends_with("templates") && is_a_chart(parent))
        || (is_a_chart(folder) && parent.ends_with("charts") && is_a_chart(folder_of(parent)))
}

/// Whether a file describes the chart that it is in, and so is counted with it.
pub fn is_own_file(file: &Path) -> bool {
    ["Chart.yaml", "values.yaml", "values.schema.json"].iter().any(|name| file.ends_with(name))
        && file.with_file_name("Chart.yaml").is_file()
}

pub fn render(chart: &Chart, reading: &Reading<'_>) -> Contents {
    let shown = contents::name(&chart.path);
    let description = contents::first_document(&chart.path.join("Chart.yaml"));
    let field = |key| description.as_ref()?.text(key);
    if field("type") == Some("library") && chart.found == Found::InFolder {
        return Contents::skipped(shown, Reason::NoObject);
    }
    let [first, second] = release_names(field("name").unwrap_or(&shown));

    let mut contents = render_release(chart, first, reading);
    if contents.objects.is_empty() && contents.problems.is_empty() && chart.found == Found::ByName {
        return Contents::failed(shown, "it renders no object with these values; pass others with --values".into());
    }
    let mut rivals = Vec::new();
    if contents.objects.iter().any(|object| object.kind.is_some_and(|kind| kind.is_selecting())) {
        let rendered = render_release(chart, second, reading);
        if contents.problems.is_empty() {
            contents.problems = rendered.problems;
        }
        rivals = beside(&contents.objects, rendered.objects);
    }
    let releases = Releases { first, second: (!rivals.is_empty()).then_some(second) };
    contents.objects.iter_mut().for_each(|object| object.origin = Origin::Chart(releases));
    contents.objects.extend(rivals.into_iter().map(|object| Manifest { origin: Origin::SecondRelease, ..object }));
    contents
}

fn release_names(chart: &str) -> [&'static str; 2] {
    let mut unrelated = RELEASE_NAMES.into_iter().filter(|name| !name.contains(chart) && !chart.contains(name));
    [unrelated.next().unwrap_or(RELEASE_NAMES[0]), unrelated.next().unwrap_or(RELEASE_NAMES[1])]
}

fn render_release(chart: &Chart, release: &str, reading: &Reading<'_>) -> Contents {
    let shown = contents::name(&chart.path);
    let mut helm = Command::new("helm");
    helm.args(["template", release]).arg(program::as_argument(&chart.path));
    helm.arg(format!("--namespace={}", reading.namespace)).args(&reading.helm_arguments);
    let mut contents = match program::output_of(&mut helm) {
        Ok(output) => contents::from_bytes(&shown, &output, Found::ByName, reading.namespace),
        Err(failure) => return Contents::failed(shown, format!("cannot render it: {failure}")),
    };
    contents.problems.iter_mut().for_each(|problem| problem.line = None);
    for object in contents.objects.iter_mut().filter(|object| object.kind.is_some()) {
        if let Some(marked) = marked_as_part_of(release, object) {
            object.json = marked;
        }
    }
    helm_source::point_at_templates(contents.objects.iter_mut(), Some(&chart.path));
    contents
}

/// What a second release would add. That is nothing if one of its objects has a fixed name, since Helm refuses to take
/// an object over. Hooks belong to no release, so those may repeat.
fn beside(first: &[Manifest], second: Vec<Manifest>) -> Vec<Manifest> {
    let taken: HashSet<_> = first.iter().filter_map(Manifest::identity).collect();
    let (repeated, new): (Vec<_>, Vec<_>) =
        second.into_iter().partition(|object| object.identity().is_some_and(|identity| taken.contains(&identity)));
    let is_a_hook = |object: &Manifest| {
        json::to_value(&object.json).is_ok_and(|it| it.pointer("/metadata/annotations/helm.sh~1hook").is_some())
    };
    if repeated.iter().all(is_a_hook) { new } else { Vec::new() }
}

/// The object with the annotation that Helm adds on an install, and with a chart label if it has none. Without those,
/// the two releases of a chart that labels nothing would not be known as rivals.
fn marked_as_part_of(release: &str, object: &Manifest) -> Option<String> {
    let mut value = json::to_value(&object.json).ok()?;
    let metadata = value.get_mut("metadata")?.as_object_mut()?;
    map_at(metadata, "annotations")?.insert("meta.helm.sh/release-name".into(), release.into());
    let labels = map_at(metadata, "labels")?;
    if !labels.contains_key("chart") {
        labels.entry("helm.sh/chart").or_insert(helm_source::chart_of(object.template.as_deref()?).into());
    }
    Some(value.to_string())
}

fn map_at<'a>(metadata: &'a mut Map<String, Value>, key: &str) -> Option<&'a mut Map<String, Value>> {
    let value = metadata.entry(key).or_insert(Value::Null);
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut()
}
