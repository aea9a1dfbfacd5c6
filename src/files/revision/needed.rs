//! Finds the files of a revision that a render of some paths may read, so that no others are copied or fetched.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::copy::PartialCopy;
use crate::files::{paths, reading::contents, rendering::kustomization, repository::without_dots};

/// Writes these paths, and all that they lead to.
pub fn write_all(copy: &mut PartialCopy, mut paths: Vec<PathBuf>) -> Result<()> {
    // A chart can be named by its `templates`.
    paths.extend(Vec::from_iter(paths.iter().filter(|it| it.ends_with("templates")).map(|it| it.with_file_name(""))));
    let (mut followed, mut asked) = (HashSet::new(), HashSet::<PathBuf>::from_iter(paths.iter().cloned()));
    while !paths.is_empty() {
        let mut dependencies = HashSet::new();
        for file in copy.write(&std::mem::take(&mut paths))?.into_iter().filter(|it| followed.insert(it.clone())) {
            match copy.follow_link(&file)? {
                Some(target) => paths.push(target),
                None => paths.extend(named_in(&file, &copy.folder)),
            }
            if file.ends_with("Chart.yaml") {
                let declared = contents::dependencies_of(&copy.folder.join(&file).with_file_name(""));
                dependencies.extend(declared.iter().filter_map(|it| it.text("name")).map(String::from));
            }
        }
        paths.extend(charts_named(&dependencies, copy)?);
        paths.retain(|path| asked.insert(path.clone()));
    }
    Ok(())
}

/// The files and folders that this file names, and that may be outside the paths which were asked for.
fn named_in(file: &Path, copy: &Path) -> Vec<PathBuf> {
    let folder = file.with_file_name("");
    let stands_for_its_folder = file.ends_with("Chart.yaml") || kustomization::has_the_name_of_one(file);
    let Some(text) =
        (stands_for_its_folder || paths::is_yaml_or_json(file)).then(|| contents::text_of(&copy.join(file))).flatten()
    else {
        return Vec::new();
    };
    // What Flux and Argo CD deploy can be anywhere in the repository, under a path that only a render shows.
    if text.contains("fluxcd.io/v") || (text.contains("argoproj.io/v") && text.contains("Application")) {
        return vec![PathBuf::new()];
    }
    let words = text.split(|c: char| c.is_whitespace() || "\"',=[]{}".contains(c));
    let upwards =
        words.map(|word| word.trim_start_matches("file://")).filter(|word| word.split('/').any(|it| it == ".."));
    let named =
        upwards.filter_map(|path| Some(without_dots(&copy.join(&folder).join(path)).strip_prefix(copy).ok()?.into()));
    named.chain(stands_for_its_folder.then(|| folder.clone())).collect()
}

/// A dependency that is not in `charts/` is looked for by its name, in the whole repository.
fn charts_named(names: &HashSet<String>, copy: &mut PartialCopy) -> Result<Vec<PathBuf>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let has_one = |file: &PathBuf, copy: &PartialCopy| {
        contents::first_document(&copy.folder.join(file))
            .is_some_and(|it| it.text("name").is_some_and(|it| names.contains(it)))
    };
    let descriptions = copy.write(&copy.files_named("Chart.yaml"))?;
    Ok(descriptions.iter().filter(|file| has_one(file, copy)).map(|file| file.with_file_name("")).collect())
}
