//! Learns from kustomizations which files they use, and has kustomize build those that no other includes.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    process::Command,
};

use super::program::{self, Failure};
use crate::files::{
    options::Options,
    paths::{self, folder_of, real},
    reading::{
        Contents, Manifest, Origin, Reason,
        contents::{self, Parsed},
        node::Node,
    },
};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that list files of objects, or the folders of other kustomizations.
const INCLUDES: [&str; 7] = ["resources", "bases", "components", "crds", "generators", "transformers", "validators"];
const PATCHES: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
const GENERATORS: [&str; 2] = ["configMapGenerator", "secretGenerator"];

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
    file: PathBuf,
    is_a_component: bool,
    namespace: Option<String>,
    includes: Vec<PathBuf>,
    patches: Vec<PathBuf>,
    /// The files that become the data of a ConfigMap or a Secret.
    data: Vec<PathBuf>,
}

impl Kustomization {
    /// `None` if the file is not one. Flux has a kind of the same name, and people give its files that name too.
    pub fn at(file: &Path) -> Option<Self> {
        if !FILE_NAMES.iter().any(|name| file.ends_with(name)) || !file.is_file() {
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
        let data = entries(&GENERATORS).into_iter().filter_map(|it| it.get("files")).flat_map(Node::items);
        let text = |field| document.as_ref()?.text(field);
        Some(Self {
            file: file.into(),
            is_a_component: text("kind") == Some("Component"),
            namespace: text("namespace").map(String::from),
            includes: paths(&INCLUDES),
            patches: paths(&PATCHES),
            // An entry may be `key=path`.
            data: data.filter_map(|entry| entry.as_text()?.rsplit('=').next()).map(resolve).collect(),
        })
    }

    /// Its objects point at the kustomization, since kustomize does not say which file each came from.
    pub fn build(&self, options: &Options<'_>) -> Contents {
        let (file, folder) = (paths::name(&self.file), program::as_argument(folder_of(&self.file)));
        let run = |program: &str, verb: &str| {
            let mut command = Command::new(program);
            command.arg(verb).arg(&folder).args(&options.kustomize_arguments);
            program::output_of(&mut command, options.render_timeout)
        };
        let output = match run("kustomize", "build") {
            Err(Failure::Missing(_)) => run("kubectl", "kustomize"),
            output => output,
        };
        let mut built = match output {
            Ok(output) => contents::from_bytes(&file, &output, Parsed::ByName, options.namespace),
            Err(Failure::Missing(_)) => {
                return Contents::failed(
                    file,
                    "cannot build it: neither `kustomize` nor `kubectl` is on the PATH".into(),
                );
            }
            Err(failure) => return Contents::failed(file, format!("cannot build it: {failure}")),
        };
        let in_kustomization =
            |object| Manifest { line: 1, selectors: Vec::new(), origin: Origin::Kustomization, ..object };
        built.objects = built.objects.into_iter().map(in_kustomization).collect();
        built.problems.iter_mut().for_each(|problem| problem.line = None);
        built
    }
}

/// All the kustomizations under some paths.
#[derive(Default)]
pub struct Kustomizations {
    by_folder: BTreeMap<PathBuf, Kustomization>,
    included: HashSet<PathBuf>,
    patches: HashSet<PathBuf>,
}

impl Kustomizations {
    pub fn add(&mut self, kustomization: Kustomization) {
        self.included.extend(kustomization.includes.iter().cloned());
        self.patches.extend(kustomization.patches.iter().cloned());
        self.by_folder.entry(real(folder_of(&kustomization.file))).or_insert(kustomization);
    }

    /// Those that no other includes. A Component has no meaning by itself, so it is never one.
    pub fn roots(&self) -> Vec<&Kustomization> {
        let whole = || self.by_folder.iter().filter(|(_, it)| !it.is_a_component);
        let (mut roots, mut reached) = (Vec::new(), HashSet::new());
        // What no root leads to is built too. It is under an unused Component, or in a cycle that kustomize will name.
        for (folder, kustomization) in whole().filter(|(folder, _)| !self.included.contains(*folder)).chain(whole()) {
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

    /// The namespace that the nearest kustomization above a file sets, if any does.
    pub fn namespace_for(&self, file: &Path) -> Option<&str> {
        real(folder_of(file)).ancestors().find_map(|folder| self.by_folder.get(folder)?.namespace.as_deref())
    }
}
