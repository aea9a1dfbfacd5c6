//! Reads manifests from files, as `helm template`, `kustomize build`, `kubectl get` and people write them.

mod documents;
mod json;
mod node;
mod objects;
mod paths;
mod scalar;
mod yaml;

use std::{collections::HashMap, path::PathBuf};

#[cfg(fuzzing)]
pub use self::paths::Found;
pub use self::{json::to_value, objects::Manifest};
use crate::index::Problem;

/// Everything that some paths hold.
#[derive(Debug, Default)]
pub struct Manifests {
    pub objects: Vec<Manifest>,
    /// What could not be read. With any of these, the result is not clean.
    pub problems: Vec<Problem>,
    /// What in a folder was plainly no manifest.
    pub skipped: Vec<Problem>,
}

/// What is wrong, and on which line.
#[derive(Debug)]
struct Fault(usize, String);

impl Manifests {
    /// `-` is standard input. Objects that name no namespace get this one.
    pub fn read(paths: &[PathBuf], namespace: &str) -> Self {
        let mut manifests = Self::default();
        for path in paths {
            paths::read(path, namespace, &mut manifests);
        }
        manifests.keep_the_later_of_each();
        manifests
    }

    /// Of two objects with one identity, the later wins, as it does for `kubectl apply`.
    fn keep_the_later_of_each(&mut self) {
        let identities = self.objects.iter().enumerate().filter_map(|(position, it)| Some((it.identity()?, position)));
        let last: HashMap<_, _> = identities.collect();
        let is_last = |(position, object): (usize, &Manifest)| object.identity().is_none_or(|it| last[&it] == position);
        let mut kept = self.objects.iter().enumerate().map(is_last).collect::<Vec<_>>().into_iter();
        self.objects.retain(|_| kept.next().unwrap_or(true));
    }
}
