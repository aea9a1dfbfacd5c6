//! Learns from kustomizations which files they use, and which of them no other includes.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    Renderer, kustomize,
    kustomize_labels::{self, AddedLabel},
};
use crate::{
    files::{
        paths::{self, folder_of, real},
        reading::{Contents, Reason, contents, node::Node},
    },
    model::{Manifest, Via, Way},
};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that list files of objects, or the folders of other kustomizations.
const INCLUDES: [&str; 7] = ["resources", "bases", "components", "crds", "generators", "transformers", "validators"];
const PATCHES: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
const GENERATORS: [&str; 2] = ["configMapGenerator", "secretGenerator"];

pub fn has_the_name_of_one(file: &Path) -> bool {
    FILE_NAMES.iter().any(|name| file.ends_with(name))
}

/// Skips each file that only has parts of objects which other files define whole. Scaffolds come with such patches,
/// commented out of their kustomizations.
pub fn skip_unlisted_patches(files: &mut [Contents]) {
    let whole = files.iter().flat_map(|file| &file.objects).filter(|object| !object.is_incomplete);
    let whole: HashSet<_> = whole.map(|object| &object.id).collect();
    let is_a_part = |object: &Manifest| object.is_incomplete && whole.contains(&object.id);
    let are_patches = Vec::from_iter(files.iter().map(|it| it.problems.is_empty() && it.objects.iter().all(is_a_part)));
    for (file, is_a_patch) in files.iter_mut().zip(are_patches) {
        if is_a_patch && let Some(object) = file.objects.first() {
            *file = Contents::skipped(object.file.clone(), Reason::Patch);
        }
    }
}

/// One kustomization or Component. The paths that it lists are in their real spelling.
pub struct Kustomization {
    pub file: PathBuf,
    is_a_component: bool,
    namespace: Option<String>,
    labels: Vec<AddedLabel>,
    includes: Vec<PathBuf>,
    patches: Vec<PathBuf>,
    /// The files that become the data of a ConfigMap or a Secret.
    data: Vec<PathBuf>,
    /// Every other YAML or JSON file that it names, such as a chart's values or a list of replacements.
    other_files: Vec<PathBuf>,
}

impl Kustomization {
    /// `None` if the file is not one. Flux has a kind of the same name, and people give its files that name too.
    pub fn at(file: &Path) -> Option<Self> {
        if !has_the_name_of_one(file) || !file.is_file() {
            return None;
        }
        let document = contents::first_document(file);
        if document.as_ref().is_some_and(|it| it.get("spec").is_some() && !contents::is_a_kustomization(it)) {
            return None;
        }
        let entries = |fields: &[&str]| {
            Vec::from_iter(fields.iter().filter_map(|field| document.as_ref()?.get(field)).flat_map(Node::items))
        };
        let resolve = |path: &str| real(&folder_of(file).join(path));
        let paths =
            |fields| entries(fields).iter().filter_map(|it| it.text("path").or(it.as_text())).map(resolve).collect();
        let includes: Vec<PathBuf> = paths(&INCLUDES);
        let data = entries(&GENERATORS).into_iter().filter_map(|it| it.get("files")).flat_map(Node::items);
        let text = |field| document.as_ref()?.text(field);
        let mut named = Vec::new();
        document.iter().for_each(|document| collect_file_names(document, &mut named));
        Some(Self {
            file: file.into(),
            is_a_component: text("kind") == Some("Component"),
            namespace: text("namespace").map(String::from),
            labels: document.as_ref().map_or(Vec::new(), AddedLabel::all_in),
            other_files: named.into_iter().map(resolve).filter(|it| !includes.contains(it)).collect(),
            includes,
            patches: paths(&PATCHES),
            // An entry may be `key=path`.
            data: data.filter_map(|entry| entry.as_text()?.rsplit('=').next()).map(resolve).collect(),
        })
    }

    pub fn in_folder(folder: &Path) -> Option<Self> {
        FILE_NAMES.iter().find_map(|name| Self::at(&folder.join(name)))
    }

    /// `more` has the fields of a kustomization to lay over this one, if any.
    pub fn build(
        &self,
        namespace: &str,
        more: serde_json::Map<String, serde_json::Value>,
        renderer: &Renderer<'_>,
    ) -> Contents {
        let file = paths::name(&self.file);
        let mut built =
            kustomize::build(kustomize::Input::Folder(folder_of(&self.file)), more, &file, namespace, renderer);
        let (mut files, mut forced_labels) = (Vec::new(), Vec::new());
        if built.objects.iter().any(|object| object.kind.is_some()) {
            self.gather(&mut files, &mut forced_labels, &mut HashSet::new());
        }
        kustomize::point_at_sources(&mut built.objects, &files, renderer.options.kinds);
        self.gather_inputs(&mut built.inputs, &mut HashSet::new());
        built.made_by(Via { file, way: Way::Kustomization { forced_labels } })
    }

    /// Itself, and the files that it reads and that are no lists of whole objects.
    pub fn own_inputs(&self) -> Vec<PathBuf> {
        [real(&self.file)].into_iter().chain(self.patches.iter().chain(&self.other_files).cloned()).collect()
    }

    fn gather_inputs(&self, inputs: &mut Vec<PathBuf>, seen: &mut HashSet<PathBuf>) {
        inputs.extend(self.own_inputs().into_iter().chain(self.data.iter().cloned()));
        for path in &self.includes {
            if !seen.insert(path.clone()) {
                continue;
            }
            match Self::in_folder(path) {
                Some(included) => included.gather_inputs(inputs, seen),
                None => inputs.push(path.clone()),
            }
        }
    }

    /// The local files of objects that it reads, and the labels that it or what it includes sets on pods.
    fn gather(&self, files: &mut Vec<PathBuf>, labels: &mut Vec<(String, String)>, seen: &mut HashSet<PathBuf>) {
        labels.extend(self.labels.iter().filter_map(AddedLabel::on_pods));
        for path in &self.includes {
            if !seen.insert(path.clone()) {
                continue;
            }
            match Self::in_folder(path) {
                Some(included) => included.gather(files, labels, seen),
                None => files.push(path.clone()),
            }
        }
    }
}

fn collect_file_names<'a>(node: &'a Node, found: &mut Vec<&'a str>) {
    let is_a_name = |text: &&str| !text.contains('\n') && paths::is_yaml_or_json(Path::new(text));
    // A generator's file may be written `key=path`.
    found.extend(node.as_text().filter(is_a_name).and_then(|text| text.rsplit('=').next()));
    let children = node.entries().iter().map(|entry| &entry.value).chain(node.items());
    children.for_each(|child| collect_file_names(child, found));
}

/// All the kustomizations under some paths.
#[derive(Default)]
pub struct Kustomizations {
    by_folder: BTreeMap<PathBuf, Kustomization>,
    /// For each path that is included, the folders of the kustomizations that do so.
    included: HashMap<PathBuf, Vec<PathBuf>>,
    patches: HashSet<PathBuf>,
}

impl Kustomizations {
    pub fn add(&mut self, kustomization: Kustomization) {
        let folder = real(folder_of(&kustomization.file));
        for path in &kustomization.includes {
            self.included.entry(path.clone()).or_default().push(folder.clone());
        }
        self.patches.extend(kustomization.patches.iter().cloned());
        self.by_folder.entry(folder).or_insert(kustomization);
    }

    pub fn all(&self) -> impl Iterator<Item = &Kustomization> {
        self.by_folder.values()
    }

    /// Those that no other includes. A Component has no meaning by itself, so it is never one.
    pub fn roots(&self) -> Vec<&Kustomization> {
        let whole = || self.by_folder.iter().filter(|(_, it)| !it.is_a_component);
        let (mut roots, mut reached) = (Vec::new(), HashSet::new());
        // What no root leads to is built too. It is under an unused Component, or in a cycle that kustomize will name.
        for (folder, kustomization) in whole().filter(|(folder, _)| !self.included.contains_key(*folder)).chain(whole())
        {
            if !reached.contains(folder.as_path()) {
                roots.push(kustomization);
                self.reach(folder, &mut reached);
            }
        }
        roots
    }

    fn reach<'a>(&'a self, root: &'a Path, reached: &mut HashSet<&'a Path>) {
        let mut waiting = vec![root];
        while let Some(folder) = waiting.pop() {
            if reached.insert(folder) {
                waiting
                    .extend(self.by_folder.get(folder).into_iter().flat_map(|it| &it.includes).map(PathBuf::as_path));
            }
        }
    }

    /// The real paths of all that building the roots would read. An unused Component's files are not among them.
    pub fn files_built(&self) -> HashSet<&Path> {
        let mut reached = HashSet::new();
        for (folder, _) in self.by_folder.iter().filter(|(_, it)| !it.is_a_component) {
            self.reach(folder, &mut reached);
        }
        let built = Vec::from_iter(reached.iter().filter_map(|folder| self.by_folder.get(*folder)));
        reached.extend(built.iter().flat_map(|it| it.patches.iter().chain(&it.data)).map(PathBuf::as_path));
        reached
    }

    pub fn patches_with(&self, file: &Path) -> bool {
        self.patches.contains(&real(file))
    }

    /// The labels that the kustomizations which include a file add to it, from the innermost out.
    pub fn labels_for(&self, file: &Path) -> Vec<AddedLabel> {
        if self.by_folder.is_empty() { Vec::new() } else { self.labels_above(&real(file), &mut HashMap::new()) }
    }

    /// `known` has the answer for each folder that has been reached, which also ends a cycle.
    fn labels_above(&self, path: &Path, known: &mut HashMap<PathBuf, Vec<AddedLabel>>) -> Vec<AddedLabel> {
        if let Some(labels) = known.get(path) {
            return labels.clone();
        }
        known.insert(path.into(), Vec::new());
        let mut overlays = Vec::new();
        for (folder, includer) in
            self.included.get(path).into_iter().flatten().filter_map(|it| self.by_folder.get_key_value(it))
        {
            let components =
                includer.includes.iter().filter_map(|it| self.by_folder.get(it)).filter(|it| it.is_a_component);
            let own = components.chain([includer]).flat_map(|it| it.labels.iter().cloned());
            overlays.push(own.chain(self.labels_above(folder, known)).collect());
        }
        let labels = kustomize_labels::in_common(&overlays);
        known.insert(path.into(), labels.clone());
        labels
    }

    /// The namespace that the nearest kustomization above a file sets, if any does.
    pub fn namespace_for(&self, file: &Path) -> Option<&str> {
        real(folder_of(file)).ancestors().find_map(|folder| self.by_folder.get(folder)?.namespace.as_deref())
    }
}
