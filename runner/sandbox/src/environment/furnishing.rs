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

#[derive(Debug, Default)]
pub struct Furnishings {
    pub(super) mirrors: Vec<Mirror>,
    /// Paths in the home folder, and their text.
    pub(super) settings: Vec<(&'static str, &'static str)>,
}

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
        let with_parents = |in_home: &Path| {
            let path = home.join(in_home);
            path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
        };
        for Mirror { source, in_home, depth } in &self.mirrors {
            mirror(source, &with_parents(in_home)?, *depth)?;
        }
        for (in_home, text) in &self.settings {
            fs::write(with_parents(in_home.as_ref())?, text)?;
        }
        Ok(())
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
