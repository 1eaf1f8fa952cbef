//! The `full` tier's store: the layers of an overlay, worked on while it is not mounted.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, XattrFlags};

use super::{Descend, Store};
use crate::linux::files::{self, inspect, parents, unlock};
use crate::linux::wire::Source;
use crate::{Changes, Edit};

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

    fn visible(&self, path: &Path) -> io::Result<Option<Metadata>> {
        find([&self.upper].into_iter().chain(&self.lower).collect(), path)
    }

    fn baseline(&self, path: &Path) -> io::Result<Option<Metadata>> {
        find(self.lower.iter().collect(), path)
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

    fn compare_in(&self, folder: &Path, descend: Descend, changes: &mut Changes) -> io::Result<()> {
        for entry in self.upper.join(folder).read_dir()? {
            let entry = entry?;
            let (path, found) = (folder.join(entry.file_name()), entry.metadata()?);
            if path == Path::new(".git") {
                continue;
            }
            let before = self.baseline(&path)?;
            if is_whiteout(&found) {
                changes.removed.extend(before.map(|_| path));
                continue;
            }
            unlock(&entry.path(), &found)?;
            let replaced = |before: Metadata| {
                before.is_dir() != found.is_dir() || found.is_dir() && is_opaque(&entry.path())
            };
            let cut_off = changes.removed.last().is_some_and(|gone| path.starts_with(gone));
            if !cut_off && before.is_some_and(replaced) {
                changes.removed.push(path.clone());
            }
            if !found.is_dir() {
                changes.written.push(path);
            } else if descend(&path) {
                self.compare_in(&path, descend, changes)?;
            }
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
        if removal && self.visible(path)?.is_none() {
            return Ok(());
        }
        parents(path).try_for_each(|parent| self.make_folder(parent))?;
        files::replace(&self.upper.join(path), edit)?;
        if removal && self.visible(path)?.is_some() {
            let whiteout = FileType::CharacterDevice;
            rustix::fs::mknodat(CWD, self.upper.join(path), whiteout, Mode::empty(), 0)?;
        }
        Ok(())
    }

    fn compare(&self, descend: Descend, changes: &mut Changes) -> io::Result<()> {
        unlock(&self.upper, &self.upper.metadata()?)?;
        self.compare_in(Path::new(""), descend, changes)
    }

    fn keep(&mut self, _: &(dyn Fn(&Path) -> bool + Sync)) -> io::Result<()> {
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
        files::clear(&self.upper)
    }
}

/// What an overlay of `layers` shows at `path`. No link is followed.
fn find(mut layers: Vec<&PathBuf>, path: &Path) -> io::Result<Option<Metadata>> {
    let mut shown = None;
    for step in parents(path).chain([path]) {
        shown = None;
        for layer in std::mem::take(&mut layers) {
            let here = layer.join(step);
            let Some(found) = inspect(&here)? else { continue };
            let merges = found.is_dir() && !is_opaque(&here);
            layers.extend(found.is_dir().then_some(layer));
            shown = shown.or(Some(found).filter(|found| !is_whiteout(found)));
            if !merges {
                break;
            }
        }
    }
    Ok(shown)
}

fn is_whiteout(found: &Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, OPAQUE, &mut value).is_ok() && value == *b"y"
}
