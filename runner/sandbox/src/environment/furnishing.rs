//! What a private home folder starts with.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

/// Files up to this size are copied. They are a cache's bookkeeping, which tools rewrite in place.
const SMALL_FILE_BYTES: u64 = 2048;

#[derive(Clone, Debug)]
pub(super) enum Furnishing {
    Text(&'static str),
    /// A stand-in for a read-only folder: its own folders down to `depth`, and links below that.
    /// Tools find what was there, and can add to it.
    Mirror {
        source: PathBuf,
        depth: u8,
    },
}

impl Furnishing {
    pub fn place(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self {
            Self::Text(text) => fs::write(path, text),
            Self::Mirror { source, depth } => mirror(source, path, *depth),
        }
    }
}

fn mirror(source: &Path, path: &Path, depth: u8) -> io::Result<()> {
    if depth == 0 {
        return symlink(source, path);
    }
    fs::create_dir_all(path)?;
    // Another job may be changing the cache; whatever cannot be read is merely not warm.
    let entries = Vec::from_iter(fs::read_dir(source).into_iter().flatten().flatten());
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
