//! The `full` tier's store: the layers of an overlay, worked on while it is not mounted.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, XattrFlags};

use super::{Difference, Store};
use crate::Edit;
use crate::linux::files::{self, inspect, parents, unlock};
use crate::linux::removal;
use crate::linux::wire::Source;

/// Marks a folder that hides those of the same name in lower layers.
const OPAQUE: &str = "user.overlay.opaque";

#[derive(Debug)]
pub struct Layers {
    upper: PathBuf,
    /// The baseline, top layer first.
    lower: Vec<PathBuf>,
}

impl Layers {
    /// Makes the folder `upper`, and later its kept layers beside it. `original` is never written.
    pub fn create(upper: PathBuf, original: Option<&Path>) -> io::Result<Self> {
        fs::create_dir(&upper)?;
        Ok(Self { upper, lower: original.into_iter().map(Path::to_owned).collect() })
    }

    fn is_visible(&self, path: &Path) -> io::Result<bool> {
        let layers = [&self.upper].into_iter().chain(&self.lower).cloned().collect();
        Ok(Merged::top(layers).find(path)?.shown.is_some())
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        let folder = self.upper.join(path);
        let replaces = inspect(&folder)?.is_some_and(|found| !found.is_dir());
        files::make_folder(&folder)?;
        if replaces {
            rustix::fs::lsetxattr(&folder, OPAQUE, b"y", XattrFlags::empty())?;
        }
        Ok(())
    }
}

impl Store for Layers {
    fn root(&self) -> &Path {
        &self.upper
    }

    fn source(&self) -> Source {
        if self.lower.is_empty() {
            return Source::Writable(self.upper.clone());
        }
        Source::Overlay { lower: self.lower.clone(), upper: self.upper.clone() }
    }

    fn edit(&mut self, edit: &Edit) -> io::Result<()> {
        let path = edit.path();
        files::unlock_parents(&self.upper, path)?;
        let removal = matches!(edit, Edit::Remove(_));
        if removal && !self.is_visible(path)? {
            return Ok(());
        }
        parents(path).try_for_each(|parent| self.make_folder(parent))?;
        files::replace(&self.upper.join(path), edit)?;
        if removal && self.is_visible(path)? {
            let whiteout = FileType::CharacterDevice;
            rustix::fs::mknodat(CWD, self.upper.join(path), whiteout, Mode::empty(), 0)?;
        }
        Ok(())
    }

    fn differences(&self, folder: &Path) -> io::Result<Vec<Difference>> {
        let baseline = Merged::top(self.lower.clone()).find(folder)?;
        let compare = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let (name, found) = (entry.file_name(), entry.metadata()?);
            let before = baseline.entry(&name)?.shown;
            if is_whiteout(&found) {
                return Ok(Difference { name, removes: before.is_some(), found: None });
            }
            // First, or a locked folder would not show that it is opaque.
            unlock(&entry.path(), &found)?;
            let removes = before.is_some_and(|before| {
                before.is_dir() != found.is_dir() || found.is_dir() && is_opaque(&entry.path())
            });
            Ok(Difference { name, removes, found: Some(found.file_type()) })
        };
        self.upper.join(folder).read_dir()?.map(compare).collect()
    }

    fn keep(&mut self) -> io::Result<()> {
        unlock(&self.upper, &self.upper.metadata()?)?;
        if self.upper.read_dir()?.next().is_none() {
            return Ok(());
        }
        let layer = self.upper.with_extension(self.lower.len().to_string());
        fs::rename(&self.upper, &layer)?;
        self.lower.insert(0, layer);
        fs::create_dir(&self.upper)
    }

    fn reset(&mut self) -> io::Result<()> {
        removal::clear_quickly(&self.upper)
    }
}

/// What an overlay shows at some path. No link is followed to get there.
#[derive(Default)]
struct Merged {
    shown: Option<Metadata>,
    /// The folders whose entries show there, top layer first.
    folders: Vec<PathBuf>,
}

impl Merged {
    fn top(layers: Vec<PathBuf>) -> Self {
        Self { shown: None, folders: layers }
    }

    fn find(self, path: &Path) -> io::Result<Self> {
        path.iter().try_fold(self, |folder, name| folder.entry(name))
    }

    fn entry(&self, name: &OsStr) -> io::Result<Self> {
        let mut merged = Self::default();
        for path in self.folders.iter().map(|folder| folder.join(name)) {
            let Some(found) = inspect(&path)? else { continue };
            let hides_the_rest = !found.is_dir() || is_opaque(&path);
            if found.is_dir() {
                merged.folders.push(path);
            }
            if !is_whiteout(&found) {
                merged.shown.get_or_insert(found);
            }
            if hides_the_rest {
                break;
            }
        }
        Ok(merged)
    }
}

fn is_whiteout(found: &Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, OPAQUE, &mut value).is_ok() && value == *b"y"
}
