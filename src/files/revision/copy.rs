//! Writes the files of a revision and of its submodules into a folder, as they are asked for.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::git::Git;
use crate::files::{paths, reading::contents, repository::without_dots};

/// How many paths one run of git is given.
const MOST_ARGUMENTS: usize = 2000;

/// A copy in the making. Every path in it is from the top of the outermost repository.
pub struct PartialCopy {
    pub folder: PathBuf,
    top: PathBuf,
    /// The repository, and then its submodules.
    trees: Vec<Tree>,
    files: BTreeMap<PathBuf, File>,
    /// What has changed since the revision, and can be seen on one side at most.
    pub gaps: Vec<(PathBuf, Gap)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    OutsideTheSparseCheckout,
    SubmoduleNotCloned,
    SubmoduleLacksTheCommit,
}

struct Tree {
    /// It has an index of its own, which holds this tree.
    git: Git,
    hash: String,
    path: PathBuf,
    is_partial: bool,
}

struct File {
    /// Its position in `trees`.
    tree: usize,
    is_written: bool,
}

impl PartialCopy {
    pub fn of(git: &Git, tree: &str, scratch: &Path) -> Result<Self> {
        let (folder, top) = (paths::real(scratch).join("files"), git.top.clone());
        fs::create_dir(&folder)?;
        let mut copy = Self { folder, top, trees: Vec::new(), files: BTreeMap::new(), gaps: Vec::new() };
        copy.list(git, tree, PathBuf::new(), scratch)?;
        Ok(copy)
    }

    fn list(&mut self, git: &Git, hash: &str, path: PathBuf, scratch: &Path) -> Result<()> {
        let (number, mut files) = (self.trees.len(), BTreeMap::from_iter(git.files_of(hash)?));
        // What the work tree leaves out was not removed, so the copy leaves it out too.
        for (name, now) in git.files_left_out()? {
            if files.remove(&name).as_ref() != Some(&now) {
                let gap = if now.is_a_submodule { Gap::SubmoduleNotCloned } else { Gap::OutsideTheSparseCheckout };
                self.gaps.push((path.join(name), gap));
            }
        }
        let mut with_its_index = git.clone();
        with_its_index.index = Some(scratch.join(format!("index-{number}")));
        with_its_index.run(["read-tree", hash])?;
        self.trees.push(Tree {
            git: with_its_index,
            hash: hash.into(),
            path: path.clone(),
            is_partial: git.is_partial(),
        });
        // This marks a top in the copy, and gives it the same remotes.
        fs::create_dir_all(self.folder.join(&path))?;
        symlink(git.top.join(".git"), self.folder.join(&path).join(".git"))?;

        for (name, entry) in files {
            if !entry.is_a_submodule {
                self.files.insert(path.join(name), File { tree: number, is_written: false });
            } else if !git.top.join(&name).join(".git").exists() {
                self.gaps.push((path.join(name), Gap::SubmoduleNotCloned));
            } else {
                let submodule = git.at(&git.top.join(&name));
                match submodule.resolve(&format!("{}^{{tree}}", entry.hash)) {
                    Some(tree) => self.list(&submodule, &tree, path.join(name), scratch)?,
                    None => self.gaps.push((path.join(name), Gap::SubmoduleLacksTheCommit)),
                }
            }
        }
        Ok(())
    }

    pub fn files_named(&self, name: &str) -> Vec<PathBuf> {
        self.files.keys().filter(|path| path.ends_with(name)).cloned().collect()
    }

    /// Writes all that is at or under these paths, and the links on the way to them. Returns those files.
    pub fn write(&mut self, paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        for path in paths {
            let from_there = self.files.range(path.clone()..).map(|(file, _)| file);
            files.extend(from_there.take_while(|file| file.starts_with(path)).cloned());
            files.extend(path.ancestors().filter(|link| self.files.contains_key(*link)).map(PathBuf::from));
        }
        for (number, tree) in self.trees.iter().enumerate() {
            let is_due = |path: &&PathBuf| self.files.get(*path).is_some_and(|it| it.tree == number && !it.is_written);
            let due = Vec::from_iter(files.iter().filter(is_due).filter_map(|it| it.strip_prefix(&tree.path).ok()));
            tree.check_out(&due, paths, &self.folder)?;
        }
        for path in &files {
            self.files.entry(path.clone()).and_modify(|file| file.is_written = true);
        }
        Ok(files)
    }

    /// Where this file leads, if it is a link to something in the repository. No link is left to lead into the work
    /// tree, where it would show the new files as the old ones.
    pub fn follow_link(&self, file: &Path) -> Result<Option<PathBuf>> {
        let link = self.folder.join(file);
        let Ok(written) = fs::read_link(&link) else { return Ok(None) };
        let target = without_dots(&self.top.join(file).with_file_name("").join(&written));
        let within = super::below(&self.top, &target);
        if written.is_absolute() || within.is_none() {
            fs::remove_file(&link)?;
            symlink(within.as_ref().map_or(target, |within| self.folder.join(within)), &link)?;
        }
        Ok(within)
    }

    /// `helm dependency build` leaves packages that git ignores. They hold for the revision too, if it asks for the same.
    pub fn lend_packages(&self) -> Result<()> {
        for Tree { git, path, .. } in &self.trees {
            let listed = git.run(["ls-files", "-z", "--others", "--", ":(glob)**/charts/*.tgz"])?;
            for package in listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
                let package = path.join(OsStr::from_bytes(package));
                let chart = paths::folder_of(paths::folder_of(&package));
                let wanted = |top: &Path| serde_json::to_string(&contents::dependencies_of(&top.join(chart))).ok();
                if wanted(&self.top) == wanted(&self.folder) && self.folder.join(chart).join("Chart.yaml").is_file() {
                    fs::create_dir_all(self.folder.join(chart).join("charts"))?;
                    symlink(self.top.join(&package), self.folder.join(&package))?;
                }
            }
        }
        Ok(())
    }
}

impl Tree {
    /// `files` are from this tree's own top, and are what is missing under `wanted`.
    fn check_out(&self, files: &[&Path], wanted: &[PathBuf], copy: &Path) -> Result<()> {
        if self.is_partial && !files.is_empty() {
            self.fetch(wanted)?;
        }
        let mut prefix = OsString::from("--prefix=");
        prefix.push(copy.join(&self.path).join(""));
        for files in files.chunks(MOST_ARGUMENTS) {
            let command = ["checkout-index".as_ref(), &*prefix, "--".as_ref()];
            self.git.run(command.into_iter().chain(files.iter().map(|file| file.as_os_str())))?;
        }
        Ok(())
    }

    /// A checkout would fetch each file that the clone lacks by itself. A diff fetches all that it needs at once.
    fn fetch(&self, wanted: &[PathBuf]) -> Result<()> {
        let empty_tree = self.git.line(["hash-object", "-t", "tree", "--stdin"])?;
        let is_wanted_whole = wanted.iter().any(|path| self.path.starts_with(path));
        let below = wanted.iter().filter_map(|path| path.strip_prefix(&self.path).ok());
        let paths = if is_wanted_whole { vec![Path::new(".")] } else { below.collect() };
        for paths in paths.chunks(MOST_ARGUMENTS) {
            let command = ["--literal-pathspecs", "diff-tree", "-r", "--shortstat", &empty_tree, &self.hash, "--"];
            self.git.run(command.map(OsStr::new).into_iter().chain(paths.iter().map(|path| path.as_os_str())))?;
        }
        Ok(())
    }
}
