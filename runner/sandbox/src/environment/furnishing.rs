//! What a private home folder starts with.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use crate::paths::listing;

/// Files up to this size are copied. They are a cache's bookkeeping, which tools rewrite in place.
const SMALL_FILE_BYTES: u64 = 2048;

/// An identity in a file, not in variables, so that a test's own `git config` still wins.
const GIT_CONFIG: &str = "\
[user]\n\tname = Patchlock\n\temail = patchlock@localhost\n\
[safe]\n\tdirectory = *\n\
[gc]\n\tauto = 0\n\
[maintenance]\n\tauto = false\n";

#[derive(Debug, Default)]
pub struct Furnishings(pub(super) Vec<Mirror>);

/// A stand-in for a read-only folder: its own folders down to `depth`, and links below that. Tools
/// find what was there, and can add to it.
#[derive(Debug)]
pub(super) struct Mirror {
    pub source: PathBuf,
    pub in_home: PathBuf,
    pub depth: u8,
}

impl Furnishings {
    /// Fills a home folder that is empty.
    pub fn place(&self, home: &Path) -> io::Result<()> {
        for Mirror { source, in_home, depth } in &self.0 {
            let path = home.join(in_home);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            mirror(source, &path, *depth)?;
        }
        fs::write(home.join(".gitconfig"), GIT_CONFIG)
    }
}

fn mirror(source: &Path, path: &Path, depth: u8) -> io::Result<()> {
    if depth == 0 {
        return symlink(source, path);
    }
    fs::create_dir_all(path)?;
    // Another job may be changing the cache; whatever cannot be read is merely not warm.
    let entries = Vec::from_iter(listing(source));
    entries.par_iter().try_for_each(|entry| {
        let (source, path) = (entry.path(), path.join(entry.file_name()));
        match entry.metadata() {
            Ok(found) if found.is_dir() => mirror(&source, &path, depth - 1),
            Ok(found) if found.is_file() && found.len() <= SMALL_FILE_BYTES => {
                fs::copy(source, path).ok();
                Ok(())
            }
            _ => symlink(source, path),
        }
    })
}
