//! A writable folder with a baseline to which it can return.

mod copy;
mod layers;
mod original;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

pub use copy::PrivateCopy;
pub use layers::Layers;
pub use original::{Node, Original};
use rayon::prelude::*;

use super::files;
use super::wire::Source;
use crate::paths::outermost;
use crate::{Changes, Edit};

pub trait Store: Debug + Send + Sync {
    /// Where the files that differ from the baseline are.
    fn root(&self) -> &Path;

    /// How a sandbox with mounts of its own shows it.
    fn source(&self) -> Source {
        Source::Writable(self.root().to_owned())
    }

    fn edit(&mut self, edit: &Edit) -> io::Result<()>;

    /// Those entries of a folder that may differ from the baseline. Each is left readable.
    fn differences(&self, folder: &Path) -> io::Result<Vec<Difference>>;

    /// Makes what is there now the baseline.
    fn keep(&mut self) -> io::Result<()>;

    /// The same, when nothing has changed but at or beneath these top-level names.
    fn keep_edited(&mut self, _names: &HashSet<&OsStr>) -> io::Result<()> {
        self.keep()
    }

    fn reset(&mut self) -> io::Result<()>;
}

pub struct Difference {
    name: OsString,
    /// Whether the baseline had something here that is gone, with all that lay beneath it.
    removes: bool,
    /// What is here now.
    found: Option<FileType>,
}

/// All that differs, but for the top-level `.git`. It goes level by level, so that `descend` is
/// asked on this thread while folders are read on all of them.
pub fn changes(store: &dyn Store, descend: &mut dyn FnMut(&Path) -> bool) -> io::Result<Changes> {
    let root = store.root();
    files::unlock(root, &root.metadata()?)?;
    let (mut removed, mut written) = (Vec::new(), Vec::new());
    let mut level = vec![PathBuf::new()];
    while !level.is_empty() {
        let read = |folder: PathBuf| Ok((store.differences(&folder)?, folder));
        let folders: Vec<_> = level.par_drain(..).map(read).collect::<io::Result<_>>()?;
        for (differences, folder) in folders {
            for Difference { name, removes, found } in differences {
                let path = folder.join(name);
                if path == Path::new(".git") {
                    continue;
                }
                if removes {
                    removed.push(path.clone());
                }
                match found {
                    Some(kind) if !kind.is_dir() => written.push(path),
                    Some(_) if descend(&path) => level.push(path),
                    _ => {}
                }
            }
        }
    }
    written.sort();
    Ok(Changes { root: root.to_owned(), removed: outermost(removed), written })
}
