//! Small questions about paths.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

/// Those of a folder's entries that can be read.
pub fn listing(folder: impl AsRef<Path>) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Whether an absolute path exists, and leads through no link.
pub fn is_direct(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// Sorted, and without those that lie beneath another.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|path, kept| path.starts_with(kept));
    paths
}

pub fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
