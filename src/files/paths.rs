//! The spellings of a path.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// A path as findings show it.
pub fn name(path: &Path) -> Arc<str> {
    path.strip_prefix(".").ok().filter(|rest| *rest != "").unwrap_or(path).to_string_lossy().into()
}

/// The one spelling of a path, so that two can be compared.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}
