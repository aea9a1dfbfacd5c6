//! A copy of some paths of a git repository as they were at a revision. Making it touches neither the work tree nor
//! the index.

mod copy;
mod git;
mod needed;

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};

pub use self::copy::Gap;
use self::{copy::PartialCopy, git::Git};
use super::{paths, repository::without_dots, scratch::Scratch};

/// The copy, which goes when this does.
pub struct Revision {
    /// As the user wrote it, or the hash of the merge base where that is another commit.
    name: String,
    /// What the change is compared with, such as "main" or "1a2b3c4, the merge base with main".
    pub title: String,
    /// The top of the work tree.
    top: PathBuf,
    copy: PathBuf,
    /// The changes under the paths that git shows, and whose files it can't give.
    pub gaps: Vec<(PathBuf, Gap)>,
    _folder: Scratch,
}

impl Revision {
    /// Of the repository that the first path is in. A path may have been deleted since.
    pub fn check_out(name: &str, paths: &[PathBuf], time_limit: Duration) -> Result<Self> {
        let git = repository_of(paths.first().context("no path was given")?, time_limit)?;
        let base = merge_base(&git, name);
        let tree = git.resolve(&format!("{}^{{tree}}", base.as_deref().unwrap_or(name))).with_context(|| {
            format!("git has no revision {name:?} in {}; a shallow clone must fetch it first", git.top.display())
        })?;
        let folder = Scratch::new()?;
        let mut copy = PartialCopy::of(&git, &tree, folder.path())?;
        let wanted = Vec::from_iter(paths.iter().flat_map(|path| spellings(&git.top, path)));
        needed::write_all(&mut copy, wanted.clone())?;
        copy.lend_packages()?;

        let mut gaps = copy.gaps;
        gaps.retain(|(path, _)| wanted.iter().any(|wanted| path.starts_with(wanted) || wanted.starts_with(path)));
        let title = base.as_ref().map_or(name.into(), |base| format!("{base}, the merge base with {name}"));
        Ok(Self { name: base.unwrap_or(name.into()), title, top: git.top, copy: copy.folder, gaps, _folder: folder })
    }

    /// Where a path of the work tree is in the copy. `None` if it is outside the repository.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let in_the_copy = Vec::from_iter(spellings(&self.top, path).map(|below| self.copy.join(below)));
        in_the_copy.iter().find(|it| it.exists()).or(in_the_copy.first()).cloned()
    }

    /// A path in the work tree or in the copy, from the top of that.
    pub fn below_the_top(&self, path: &Path) -> Option<PathBuf> {
        let whole = absolute(path);
        whole.strip_prefix(&self.copy).ok().map(PathBuf::from).or_else(|| below(&self.top, &whole))
    }

    /// A text in which each path in the copy is written as git does: `main:deploy/shop.yaml`.
    pub fn shown(&self, text: &str) -> String {
        let (copy, revision) = (self.copy.display().to_string(), format!("{}:", self.name));
        text.replace(&format!("{copy}/"), &revision).replace(&copy, &revision)
    }
}

/// A revision is one of the repository that the user is in, even for a path in one of its submodules.
fn repository_of(path: &Path, time_limit: Duration) -> Result<Git> {
    let whole = absolute(path);
    let nearest = whole.ancestors().find(|it| it.is_dir()).unwrap_or(&whole);
    let mut git =
        Git::around(nearest, time_limit).with_context(|| format!("{} is in no git repository", path.display()))?;
    while !absolute(Path::new(".")).starts_with(&git.top) {
        match git.line(["rev-parse", "--show-superproject-working-tree"]) {
            Ok(top) if !top.is_empty() => git = git.at(Path::new(&top)),
            _ => break,
        }
    }
    Ok(git)
}

/// The commit at which the work tree's branch left this revision, if there is one and it is not the revision itself.
///
/// What the revision has gained since is no part of the change, and a merge would not undo it.
fn merge_base(git: &Git, name: &str) -> Option<String> {
    let commit = git.resolve(&format!("{name}^{{commit}}"))?;
    // While a merge is under way, the work tree has both branches.
    let merged = git.resolve("MERGE_HEAD").unwrap_or("HEAD".into());
    let base = git.line(["merge-base", &commit, "HEAD", &merged]).ok().filter(|base| *base != commit)?;
    git.line(["rev-parse", "--short", &base]).ok()
}

/// A path from the top as it is written, and then with its links followed, for a revision that had no such link.
fn spellings(top: &Path, path: &Path) -> impl Iterator<Item = PathBuf> {
    [absolute(path), paths::real(path)].into_iter().filter_map(|whole| below(top, &whole))
}

/// Links are followed only as far as the top. One below it may have led elsewhere at the revision.
fn below(top: &Path, whole: &Path) -> Option<PathBuf> {
    if let Ok(rest) = whole.strip_prefix(top) {
        return Some(rest.into());
    }
    let ancestors = Vec::from_iter(whole.ancestors());
    ancestors.into_iter().rev().find_map(|folder| {
        let within = paths::real(folder).strip_prefix(top).ok()?.to_owned();
        Some(without_dots(&within.join(whole.strip_prefix(folder).ok()?)))
    })
}

fn absolute(path: &Path) -> PathBuf {
    without_dots(&env::current_dir().unwrap_or_default().join(path))
}
