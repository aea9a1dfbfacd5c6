//! Reads manifests from files, folders, charts and kustomizations, and says which of them are applied together.
//!
//! [`grouping`] uses [`rendering`], which uses [`reading`].

mod comparison;
mod exclusions;
mod grouping;
mod options;
mod other_tools;
mod paths;
mod reading;
mod rendering;
mod repository;
mod revision;
mod scratch;
mod unjudged;

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    path::PathBuf,
};

use self::{
    grouping::{
        assembly, mixed_namespaces,
        walk::{self, Tree},
    },
    reading::RenderId,
    rendering::Renderer,
};
use crate::{index::Problem, kinds::Kind, model::Manifest};

#[cfg(fuzzing)]
pub use self::reading::contents::{Parsed, from_bytes};
pub use self::{
    comparison::{Comparison, Side},
    exclusions::Exclusions,
    options::Options,
    reading::{NotJudged, Reason, Skipped, contents::STANDARD_INPUT},
    rendering::gets_kustomize_labels,
    repository::Repository,
    revision::Revision,
    unjudged::Unjudged,
};

/// Everything that some paths hold.
#[derive(Debug, Default)]
pub struct Manifests {
    pub objects: Vec<Manifest>,
    /// Each has the positions of objects that would be in one cluster, in order. Every object of a known kind is in
    /// one.
    pub sets: Vec<Vec<usize>>,
    /// What could not be read. With any of these, the result is not clean.
    pub problems: Vec<Problem>,
    pub skipped: Vec<Skipped>,
    pub not_judged: Vec<NotJudged>,
    /// Those that the summary does not count: they are among the problems, or are judged in some other form.
    uncounted: Vec<NotJudged>,
    /// Each render that succeeded, with the positions of its objects.
    renders: Vec<(RenderId, Range<usize>)>,
    /// The real paths of the files and the charts that those renders were made from.
    inputs: HashSet<PathBuf>,
    /// Every file under the paths. They are listed only for a comparison, and if none has an object to judge.
    all_files: Vec<PathBuf>,
    /// What the user should know about how the objects were understood.
    pub notes: BTreeSet<String>,
    pub sources: Sources,
}

/// How many of each source gave objects.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Sources {
    pub files: usize,
    pub charts: usize,
    pub kustomizations: usize,
    /// HelmReleases and Applications.
    #[serde(rename = "deployed")]
    pub deployers: usize,
}

impl Manifests {
    /// `-` is standard input.
    pub fn read(paths: &[PathBuf], options: &Options<'_>) -> Self {
        let tree = Tree::walk(paths, options);
        let has_charts = !tree.charts.is_empty();
        let renderer = Renderer::new(paths, options);
        let mut manifests = assembly::assemble(tree, &renderer);
        manifests.notes.extend(renderer.into_notes());
        if options.is_for_a_comparison || !manifests.has_something_to_judge() {
            manifests.all_files = walk::all_files(paths, &options.exclusions);
        }
        if !has_charts && manifests.sources.deployers == 0 && !options.helm_arguments.is_empty() && !paths.is_empty() {
            let cause = "no chart was rendered; name a chart's folder, or pass --render".into();
            manifests.problems.push(Problem { source: "--values or --helm-arg".into(), line: None, cause });
        }
        manifests.notes.extend(mixed_namespaces::notes(&manifests.objects, &manifests.sets, options.namespace));
        manifests.skipped.sort();
        manifests.not_judged.sort_by_cached_key(|it| (it.kind.clone(), it.path.clone(), it.name.clone()));
        manifests
    }

    fn has_something_to_judge(&self) -> bool {
        self.objects.iter().any(|object| object.kind.is_some_and(|kind| kind != Kind::Namespace))
    }

    /// All that deploys objects which were not seen, counted or not.
    fn unrendered(&self) -> impl Iterator<Item = &NotJudged> {
        self.not_judged.iter().chain(&self.uncounted)
    }

    /// The objects at these positions.
    pub fn at(&self, positions: &[usize]) -> Vec<&Manifest> {
        positions.iter().map(|position| &self.objects[*position]).collect()
    }
}
