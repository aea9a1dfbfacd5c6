//! Reads and renders all that a walk has found, and makes the sets that are judged.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use serde_json::Map;

use super::{alternatives, walk::Tree};
use crate::files::{
    Manifests,
    paths::{self, real},
    reading::{Attempt, Contents, NotJudged, Reason, contents},
    rendering::{
        Renderer,
        chart::{self, Renders},
        gitops::{self, Deployed, Group, NOT_RENDERED},
        helm_source,
        kustomization::{self, Kustomizations},
        kustomize_labels,
    },
};

/// The group of all the files that are read as they are.
const PLAIN: &str = "";

/// The manifests so far.
struct Assembly<'a> {
    manifests: Manifests,
    renderer: &'a Renderer<'a>,
    /// The number of the newest set of each group that others may join.
    open_sets: HashMap<String, usize>,
    /// The files of each set that plain files make.
    plain_files: Vec<HashSet<Arc<str>>>,
}

pub fn assemble(tree: Tree, renderer: &Renderer<'_>) -> Manifests {
    let (Tree { files, charts, kustomizations, problems, skipped }, options) = (tree, renderer.options);
    let mut read = Vec::from_iter(
        files.iter().map(|(path, found)| contents::from_file(path, *found, options.namespace, options.kinds)),
    );
    kustomization::skip_unlisted_patches(&mut read);
    let renders: Vec<_> = charts.par_iter().map(|it| chart::render(it, renderer)).collect();
    let roots = if options.render { kustomizations.roots() } else { Vec::new() };
    let builds: Vec<_> = roots.par_iter().map(|root| root.build(options.namespace, Map::new(), renderer)).collect();

    let of_files = read.iter().map(|it| (Path::new(PLAIN), it));
    let of_charts = charts.iter().zip(&renders).map(|(chart, it)| (&*chart.path, &it.by_default));
    let of_builds = roots.iter().zip(&builds).map(|(root, it)| (&*root.file, it));
    let groups = of_files
        .chain(of_charts)
        .chain(of_builds)
        .map(|(path, it)| Group { name: group_name(path), objects: &it.objects });
    let deployed = gitops::deploy_all(&Vec::from_iter(groups), renderer);
    // What an Application deploys is judged in its namespace, and not by itself as well.
    let deployed_paths = HashSet::<PathBuf>::from_iter(deployed.iter().flat_map(|it| it.sources.iter().cloned()));
    let is_deployed = |path: &Path| !deployed_paths.is_empty() && deployed_paths.contains(&real(path));

    let manifests = Manifests { problems, skipped, ..Manifests::default() };
    let (mut assembly, mut plain) =
        (Assembly { manifests, renderer, open_sets: HashMap::new(), plain_files: Vec::new() }, Vec::new());
    for ((path, _), mut contents) in files.into_iter().zip(read).filter(|((path, _), _)| !is_deployed(path)) {
        if options.with_kustomize_labels {
            let labels = kustomizations.labels_for(&path);
            contents.objects.iter_mut().for_each(|object| kustomize_labels::add(&labels, object));
        }
        let positions = assembly.add(contents);
        if !positions.is_empty() {
            plain.push(alternatives::File { namespace: kustomizations.namespace_for(&path), path, positions });
        }
    }
    let manifests = &mut assembly.manifests;
    manifests.sources.files = plain.len();
    (manifests.sets, manifests.notes) = alternatives::sets(&plain, &manifests.objects);
    helm_source::point_standard_input_at_templates(&mut manifests.objects);
    let files_of = |set: &Vec<usize>| set.iter().map(|position| manifests.objects[*position].file.clone()).collect();
    // Alternatives times their common files is much, so it is worked out only if it is needed.
    if deployed.iter().any(|it| it.outcome.is_ok()) {
        assembly.plain_files = manifests.sets.iter().map(files_of).collect();
    }

    for (chart, renders) in charts.iter().zip(renders) {
        assembly.add_chart(&chart.path, renders, is_deployed(&chart.path));
    }
    for (root, built) in roots.iter().zip(builds).filter(|(root, _)| !is_deployed(&root.file)) {
        let is_judged =
            assembly.add_rendered(built, unnamed("kustomization", &root.file), false, Some(group_name(&root.file)));
        assembly.manifests.sources.kustomizations += usize::from(is_judged);
    }
    deployed.into_iter().for_each(|it| assembly.add_deployed(it));
    assembly.list_what_was_not_tried(&kustomizations);
    assembly.manifests
}

impl Assembly<'_> {
    /// A chart that renders with some values need not render with all.
    fn add_chart(&mut self, path: &Path, Renders { by_default, for_tests }: Renders, is_deployed: bool) {
        let works = |contents: &Contents| contents.problems.is_empty() && !contents.objects.is_empty();
        let works_otherwise = is_deployed || for_tests.iter().any(|(_, contents)| works(contents));
        let (has_failed, works_at_all) = (!by_default.problems.is_empty(), works_otherwise || works(&by_default));
        let mut is_judged = false;
        // Values that the user has given must render.
        if has_failed && works_otherwise && self.renderer.options.helm_arguments.is_empty() {
            let attempt = if is_deployed { Attempt::FailedWithValuesThatNothingUses } else { Attempt::Failed };
            let chart = failed(unnamed("chart", path), &by_default);
            self.manifests.uncounted.push(NotJudged { attempt, inputs: Vec::new(), ..chart });
        } else {
            is_judged |= self.add_rendered(by_default, unnamed("chart", path), false, None);
        }
        for (file, contents) in for_tests.into_iter().filter(|_| works_at_all || !has_failed) {
            is_judged |= self.add_rendered(contents, unnamed("values file", &file), works_at_all, None);
        }
        self.manifests.sources.charts += usize::from(is_judged);
    }

    fn add_deployed(&mut self, deployed: Deployed) {
        let Deployed { deployer, group, destination, outcome, lacks_values, is_a_repeat, .. } = deployed;
        match outcome {
            Ok(contents) => {
                let group = if group == PLAIN { self.plain_group_near(&deployer.path) } else { group };
                let group = destination.map_or(group.clone(), |it| format!("{group} {it}"));
                let is_judged = self.add_rendered(contents, deployer, lacks_values, Some(group));
                self.manifests.sources.deployers += usize::from(is_judged);
            }
            Err(reason) if is_a_repeat => self.manifests.uncounted.push(NotJudged { reason, ..deployer }),
            Err(reason) => self.manifests.not_judged.push(NotJudged { reason, ..deployer }),
        }
    }

    /// Opens the set of plain files that is nearest to this one, since each set may be for a cluster of its own.
    fn plain_group_near(&mut self, file: &str) -> String {
        let in_common = |other: &Arc<str>| paths::parts_in_common(Path::new(file), Path::new(&**other));
        let nearest = self.plain_files.iter().enumerate().max_by_key(|(_, files)| files.iter().map(in_common).max());
        let Some((number, _)) = nearest else { return PLAIN.into() };
        let group = format!("plain files {number}");
        self.open_sets.entry(group.clone()).or_insert(number);
        group
    }

    /// Returns whether it gave any object. A missing program is never excused, or a whole run could pass unjudged.
    fn add_rendered(&mut self, contents: Contents, source: NotJudged, is_excused: bool, group: Option<String>) -> bool {
        let is_excused = (is_excused || self.renderer.options.allow_unrendered) && !contents.lacks_a_program;
        if !contents.problems.is_empty() && is_excused {
            self.manifests.not_judged.push(failed(source, &contents));
            return false;
        }
        if !contents.problems.is_empty() {
            self.manifests.uncounted.push(failed(source, &contents));
        } else {
            let first = self.manifests.objects.len();
            self.manifests.renders.push((source.render, first..first + contents.objects.len()));
            self.manifests.inputs.extend(contents.inputs.iter().cloned());
        }
        let positions = self.add(contents);
        if positions.is_empty() {
            return false;
        }
        let Manifests { objects, sets, .. } = &mut self.manifests;
        let identities = |positions: &[usize]| {
            let judged =
                positions.iter().map(|it| &objects[*it]).filter(|it| it.kind.is_some_and(|kind| kind.is_namespaced()));
            HashSet::<_>::from_iter(judged.filter_map(|it| it.identity()))
        };
        let open = group.as_ref().and_then(|group| self.open_sets.get(group));
        match open.filter(|number| identities(&sets[**number]).is_disjoint(&identities(&positions))) {
            Some(number) => sets[*number].extend(positions),
            None => {
                self.open_sets.extend(group.map(|group| (group, sets.len())));
                sets.push(positions);
            }
        }
        true
    }

    /// Returns the positions of the new objects.
    fn add(&mut self, contents: Contents) -> Vec<usize> {
        let Manifests { objects, problems, skipped, .. } = &mut self.manifests;
        let first = objects.len();
        objects.extend(contents.objects);
        problems.extend(contents.problems);
        skipped.extend(contents.skipped);
        (first..objects.len()).collect()
    }

    /// The charts and kustomizations that `--render` would have rendered.
    fn list_what_was_not_tried(&mut self, kustomizations: &Kustomizations) {
        let Manifests { skipped, not_judged, uncounted, .. } = &mut self.manifests;
        for chart in skipped.iter().filter(|it| it.reason == Reason::Chart) {
            not_judged.push(NotJudged { reason: NOT_RENDERED.into(), ..unnamed("chart", Path::new(&*chart.path)) });
        }
        // Their files of whole objects are judged as they are, so these are not counted.
        for it in kustomizations.all().filter(|_| !self.renderer.options.render) {
            let (reason, inputs) = (NOT_RENDERED.into(), it.own_inputs());
            uncounted.push(NotJudged { reason, inputs, ..unnamed("kustomization", &it.file) });
        }
    }
}

fn group_name(path: &Path) -> String {
    path.display().to_string()
}

fn unnamed(kind: &str, path: &Path) -> NotJudged {
    NotJudged { inputs: vec![real(path)], ..NotJudged::at(kind, paths::name(path)) }
}

fn failed(mut source: NotJudged, contents: &Contents) -> NotJudged {
    if let Some(problem) = contents.problems.first() {
        source.reason = if problem.source == source.path { problem.cause.clone() } else { problem.to_string() };
    }
    source.inputs.extend(contents.inputs.iter().cloned());
    NotJudged { attempt: Attempt::Failed, ..source }
}
