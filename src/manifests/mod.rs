//! Reads manifests from files, as `helm template`, `kustomize build`, `kubectl get` and people write them.

mod documents;
mod files;
mod json;
mod node;
mod objects;
mod scalar;
mod yaml;

use std::{collections::HashMap, fmt, path::PathBuf, rc::Rc};

#[cfg(fuzzing)]
pub use self::files::Found;
pub use self::{json::to_value, objects::Manifest};

/// Everything that some paths hold.
#[derive(Debug, Default)]
pub struct Manifests {
    pub objects: Vec<Manifest>,
    /// What could not be read. With any of these, the result is not clean.
    pub problems: Vec<Problem>,
    /// What in a folder was plainly no manifest.
    pub skipped: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub file: Rc<str>,
    pub line: Option<usize>,
    pub cause: String,
}

/// What is wrong, and on which line.
#[derive(Debug)]
struct Fault(usize, String);

impl Manifests {
    /// `-` is standard input. Objects that name no namespace get this one.
    pub fn read(paths: &[PathBuf], namespace: &str) -> Self {
        let mut manifests = Self::default();
        for path in paths {
            files::read(path, namespace, &mut manifests);
        }
        manifests.keep_the_later_of_each();
        manifests
    }

    fn keep_the_later_of_each(&mut self) {
        let identities = self.objects.iter().enumerate().filter_map(|(position, it)| Some((it.identity()?, position)));
        let last: HashMap<_, _> = identities.collect();
        let is_last = |(position, object): (usize, &Manifest)| object.identity().is_none_or(|it| last[&it] == position);
        let mut kept = self.objects.iter().enumerate().map(is_last).collect::<Vec<_>>().into_iter();
        self.objects.retain(|_| kept.next().unwrap_or(true));
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}
