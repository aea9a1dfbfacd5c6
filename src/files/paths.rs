//! Opens files, folders and standard input.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::WalkDir;

use super::{
    Fault, Manifests, documents,
    node::Node,
    objects::{self, Source},
};
use crate::{index::Problem, text};

const MAX_BYTES: u64 = 256 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// How a file came to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    ByName,
    InFolder,
}

pub fn read(path: &Path, namespace: &str, manifests: &mut Manifests) {
    if path == "-" {
        manifests.add("<stdin>".into(), bounded(io::stdin().lock()), Found::ByName, namespace);
    } else if path.is_dir() {
        folder(path, namespace, manifests);
    } else {
        manifests.add(name(path), File::open(path).and_then(bounded), Found::ByName, namespace);
    }
}

fn folder(root: &Path, namespace: &str, manifests: &mut Manifests) {
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut patches = HashSet::new();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                // A link that loops leads to nothing new, and a dangling one matters only if it was a manifest.
                let path = error.path().unwrap_or(root);
                if error.loop_ancestor().is_none() && (path.is_dir() || has_extension(path)) {
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    manifests.problems.push(Problem { source: name(path), line: None, cause });
                }
                continue;
            }
        };
        let (path, file_name) = (entry.path(), entry.file_name().to_string_lossy());
        if entry.file_type().is_dir() {
            // A cache that the user names is read, but templates never parse.
            let may_be_skipped = entry.depth() > 0 || file_name == "templates";
            if may_be_skipped && let Some(cause) = reason_to_skip(path) {
                manifests.skipped.push(Problem { source: name(path), line: None, cause: cause.into() });
                entries.skip_current_dir();
            } else if file_name == ".git" {
                entries.skip_current_dir();
            } else {
                patches.extend(kustomize_patches(path));
            }
        } else if patches.contains(path) {
            let cause = "a kustomize patch; pipe `kustomize build` in to have it applied".into();
            manifests.skipped.push(Problem { source: name(path), line: None, cause });
        // macOS leaves a `._` file beside each one that it archives.
        } else if entry.file_type().is_file() && has_extension(path) && !file_name.starts_with("._") {
            manifests.add(name(path), File::open(path).and_then(bounded), Found::InFolder, namespace);
        }
    }
}

fn reason_to_skip(folder: &Path) -> Option<&'static str> {
    if folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file() {
        Some("a chart's templates; pipe `helm template` in instead")
    } else {
        (folder.ends_with("node_modules") || folder.join("CACHEDIR.TAG").is_file()).then_some("a build's cache")
    }
}

/// Read as a whole object, a patch would take the place of the one that it changes.
fn kustomize_patches(folder: &Path) -> Vec<PathBuf> {
    let mut files = ["kustomization.yaml", "kustomization.yml", "Kustomization"].into_iter();
    let bytes = files.find_map(|file| File::open(folder.join(file)).and_then(bounded).ok());
    let (documents, _) = documents::parse(&text::decode(&bytes.unwrap_or_default()).unwrap_or_default());
    let lists = documents.iter().flat_map(|it| ["patches", "patchesStrategicMerge"].map(|key| it.get(key))).flatten();
    let paths = lists.flat_map(Node::items).filter_map(|patch| patch.text("path").or(patch.as_text()));
    paths.map(|path| folder.join(path)).collect()
}

fn has_extension(path: &Path) -> bool {
    path.extension()
        .and_then(OsStr::to_str)
        .is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
}

fn name(path: &Path) -> Arc<str> {
    path.strip_prefix(".").ok().filter(|rest| *rest != "").unwrap_or(path).to_string_lossy().into()
}

fn bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

impl Manifests {
    pub fn add(&mut self, file: Arc<str>, bytes: io::Result<Vec<u8>>, found: Found, namespace: &str) {
        let problem = |line, cause| Problem { source: file.clone(), line, cause };
        let text = match bytes.map(|bytes| text::decode(&bytes)) {
            // `cat` leaves the byte order mark of each later file in the middle.
            Ok(Ok(text)) => text.replace("\n\u{feff}", "\n"),
            Ok(Err(line)) => return self.problems.push(problem(Some(line), text::NOT_TEXT.into())),
            Err(error) => return self.problems.push(problem(None, error.to_string())),
        };
        let (documents, faults) = documents::parse(&text);
        let may_hide_one = !faults.is_empty() && text.contains("apiVersion") && text.contains("kind");
        let is_other = found == Found::InFolder && !may_hide_one && !documents.iter().any(objects::looks_like_one);
        if is_other || (documents.is_empty() && faults.is_empty()) {
            return self.skipped.push(problem(None, "it holds no Kubernetes object".into()));
        }
        let source = Source { file: file.clone(), lines: text.lines().collect(), namespace };
        let explained =
            faults.into_iter().map(|Fault(line, cause)| Fault(line, cause + &text::invisible_cause(&text, line)));
        let mut results: Vec<_> = explained.map(Err).collect();
        for document in documents {
            source.collect(&document, &mut results);
        }
        for result in results {
            match result {
                Ok(manifest) => self.objects.push(manifest),
                Err(Fault(line, cause)) => self.problems.push(problem(Some(line), cause)),
            }
        }
    }
}
