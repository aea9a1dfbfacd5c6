//! Follows Helm's `# Source: shop/templates/service.yaml` lines back to the templates, which are what people edit.

use std::{collections::BTreeMap, path::Path};

use super::{checkout, dependencies::Layout};
use crate::{
    decode::FieldPath,
    files::{
        paths,
        reading::{
            contents,
            objects::{EXCERPT_LINES, EXCERPT_WIDTH},
        },
    },
    model::{Excerpt, Manifest},
};

/// The name of the chart or subchart that a template is in.
pub fn chart_of(template: &str) -> &str {
    let folder = template.split("/templates/").next().unwrap_or(template);
    folder.rsplit('/').next().unwrap_or(folder)
}

/// Piped output names its chart but not that chart's folder, so the folder is looked for nearby.
pub fn point_standard_input_at_templates(objects: &mut [Manifest]) {
    let mut by_chart: BTreeMap<String, Vec<&mut Manifest>> = BTreeMap::new();
    for object in objects.iter_mut().filter(|object| &*object.file == contents::STANDARD_INPUT) {
        if let Some((chart, _)) = object.template.as_deref().and_then(|template| template.split_once('/')) {
            by_chart.entry(chart.into()).or_default().push(object);
        }
    }
    let nearby = if by_chart.is_empty() { Vec::new() } else { checkout::charts_under(Path::new(".")) };
    for (chart, objects) in by_chart {
        let layout = match Vec::from_iter(nearby.iter().filter(|it| it.name == chart))[..] {
            [only] => Layout::as_it_is(&only.folder),
            _ => None,
        };
        point_at_templates(objects.into_iter(), layout.as_ref());
    }
}

/// Moves the objects of one chart to their templates. Where a template can't be read, they are at its first line.
pub fn point_at_templates<'a>(objects: impl Iterator<Item = &'a mut Manifest>, chart: Option<&Layout>) {
    let mut by_template_and_kind: BTreeMap<_, Vec<&mut Manifest>> = BTreeMap::new();
    for object in objects {
        if let Some(template) = object.template.take() {
            by_template_and_kind.entry((template, object.id.kind.clone())).or_default().push(object);
        }
    }
    for ((template, kind), objects) in by_template_and_kind {
        let below_chart = template.split_once('/').map(|(_, rest)| rest).filter(|rest| !rest.contains(".."));
        let path = chart.filter(|it| it.folder.is_dir()).zip(below_chart).map(|(chart, rest)| chart.file_of(rest));
        let text = path.as_deref().and_then(contents::text_of).unwrap_or_default();
        let (file, lines) = (path.map_or(template.clone(), |it| paths::name(&it)), Vec::from_iter(text.lines()));
        let declares =
            |line: &str| line.trim().strip_prefix("kind:").is_some_and(|it| it.trim_matches([' ', '"']) == kind);
        let starts = Vec::from_iter((0..lines.len()).filter(|start| declares(lines[*start])));
        // A loop or a condition breaks the match between the objects written and those rendered. No line is
        // better than that of another object.
        let is_one_for_one = starts.len() == objects.len();
        for (position, object) in objects.into_iter().enumerate() {
            let start = match starts[..] {
                [only] => Some(only),
                _ if is_one_for_one => Some(starts[position]),
                _ => None,
            };
            object.file = file.clone();
            object.line = start.map_or(1, |start| start + 1);
            let name = |it: &Excerpt| it.field.steps().last().map(String::from);
            let is_told_apart =
                |it: &&Excerpt| object.selectors.iter().filter(|other| name(other) == name(it)).count() == 1;
            let found = object
                .selectors
                .iter()
                .filter(is_told_apart)
                .filter_map(|it| selector_after(&lines, start?, &it.field));
            object.selectors = found.collect();
        }
    }
}

/// The next selector in the same document, with the lines that are indented under it.
fn selector_after(lines: &[&str], start: usize, path: &FieldPath) -> Option<Excerpt> {
    let field = path.steps().last()?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_the_field = |line: &&str| line.trim_start().strip_prefix(field).is_some_and(|rest| rest.starts_with(':'));
    let first = start + lines[start..].iter().take_while(|line| !line.starts_with("---")).position(is_the_field)?;
    let under = lines[first + 1..].iter().take_while(|line| indent(line) > indent(lines[first])).count();
    let shown = &lines[first..=first + under.min(EXCERPT_LINES - 1)];
    let text = shown.iter().all(|line| line.len() <= EXCERPT_WIDTH).then(|| shown.join("\n"));
    Some(Excerpt { field: path.clone(), line: first + 1, text })
}
