//! Runs git on one repository, and reads its lists of files.

use std::{
    env,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::files::{
    paths,
    rendering::program::{self, Failure},
};

/// These settings would write into the repository, or leave files out of a copy.
const SWITCHED_OFF: [&str; 4] = ["core.splitIndex", "core.sparseCheckout", "core.fsmonitor", "index.sparse"];

/// One work tree.
#[derive(Clone)]
pub struct Git {
    pub top: PathBuf,
    /// What to use in place of the work tree's own index.
    pub index: Option<PathBuf>,
    time_limit: Duration,
}

/// One file of a tree or of an index.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// Its content's hash, or for a submodule that of its commit.
    pub hash: String,
    pub is_a_submodule: bool,
}

impl Git {
    /// The work tree that this folder is in.
    pub fn around(folder: &Path, time_limit: Duration) -> Result<Self, Failure> {
        let git = Self { top: folder.into(), index: None, time_limit };
        Ok(git.at(Path::new(&git.line(["rev-parse", "--show-toplevel"])?)))
    }

    /// Another work tree, by its top.
    pub fn at(&self, top: &Path) -> Self {
        Self { top: paths::real(top), index: None, time_limit: self.time_limit }
    }

    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>, Failure> {
        let mut git = Command::new("git");
        for setting in SWITCHED_OFF {
            git.args(["-c", &format!("{setting}=false")]);
        }
        git.current_dir(&self.top).args(arguments).env("GIT_LFS_SKIP_SMUDGE", "1");
        git.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        // A hook gets the first of these alone. Whoever sets both keeps a work tree apart from its repository.
        let [repository, top] = ["GIT_DIR", "GIT_WORK_TREE"].map(|name| Some(paths::real(env::var_os(name)?.as_ref())));
        if let Some((repository, top)) = repository.zip(top).filter(|(_, top)| !self.is_nested_in(top)) {
            git.env("GIT_DIR", repository).env("GIT_WORK_TREE", top);
        }
        program::output_of(&mut git, self.time_limit)
    }

    fn is_nested_in(&self, top: &Path) -> bool {
        self.top != top && self.top.join(".git").exists()
    }

    pub fn line<const N: usize>(&self, arguments: [&str; N]) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).trim_end_matches('\n').into())
    }

    /// The hash that a name such as `main^{tree}` stands for, if this repository has it.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.line(["rev-parse", "--verify", "--end-of-options", name]).ok()
    }

    pub fn files_of(&self, tree: &str) -> Result<Vec<(PathBuf, Entry)>, Failure> {
        let listed = self.run(["ls-tree", "-r", "-z", "--full-tree", tree])?;
        let files = records(&listed).filter_map(|(fields, path)| match fields[..] {
            [mode, _, hash] => Some((path, Entry::new(mode, hash))),
            _ => None,
        });
        Ok(files.collect())
    }

    /// The files of the index that the work tree lacks although nobody has deleted them: those outside a sparse
    /// checkout, and the submodules that were never cloned.
    pub fn files_left_out(&self) -> Result<Vec<(PathBuf, Entry)>, Failure> {
        let listed = self.run(["ls-files", "-z", "-t", "--stage"])?;
        let files = records(&listed).filter_map(|(fields, path)| {
            let [tag, mode, hash, _] = fields[..] else { return None };
            let (entry, whole) = (Entry::new(mode, hash), self.top.join(&path));
            let is_left_out =
                if entry.is_a_submodule { !whole.join(".git").exists() } else { tag == "S" && !whole.exists() };
            is_left_out.then_some((path, entry))
        });
        Ok(files.collect())
    }

    /// Whether it was cloned with `--filter`, and so fetches a file's content only when that is needed.
    pub fn is_partial(&self) -> bool {
        self.run(["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"]).is_ok()
    }
}

impl Entry {
    fn new(mode: &str, hash: &str) -> Self {
        Self { hash: hash.into(), is_a_submodule: mode == "160000" }
    }
}

/// Each record of a list has fields with spaces between them, a tab, and a path.
fn records(listed: &[u8]) -> impl Iterator<Item = (Vec<&str>, PathBuf)> {
    listed.split(|byte| *byte == 0).filter_map(|record| {
        let (fields, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
        Some((str::from_utf8(fields).ok()?.split(' ').collect(), OsStr::from_bytes(&path[1..]).into()))
    })
}
