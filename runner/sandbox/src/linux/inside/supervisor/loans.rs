//! Copy-on-write for the large folders and caches that the `basic` tier links to in place of copying.
//!
//! Landlock keeps the originals read-only. Just before a call would change something behind such
//! a link, the link is replaced: by a copy of the file, or by a folder of further links.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags};

use super::Supervisor;
use super::caller::{Last, Name};
use crate::linux::{files, removal};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

impl Supervisor {
    /// The path in the view for a name that starts from an open folder of the originals.
    pub(super) fn borrowed_as(&self, name: &Name) -> Option<PathBuf> {
        let setup = self.setup();
        if setup.lenders.is_empty() || name.path.is_absolute() {
            return None;
        }
        let path = name.absolute().ok().filter(|path| self.setup().is_lent(path))?;
        Some(setup.view.join(path.strip_prefix(&setup.checkout).ok()?))
    }

    /// Replaces the lent links that a call on `name` would follow. If that fails,
    /// Landlock refuses the call.
    pub(super) fn reclaim(&self, name: &Name, last: Last) {
        if self.setup().lenders.is_empty() || !name.crosses_a_link() {
            return;
        }
        let Ok(path) = name.absolute() else { return };
        let mut rest: Vec<OsString> = path.iter().rev().map(Into::into).collect();
        let (mut reached, mut links) = (PathBuf::new(), 0);
        while let Some(part) = rest.pop().filter(|_| links < MOST_LINKS) {
            if part == ".." {
                reached.pop();
                continue;
            }
            reached.push(part);
            let Ok(target) = reached.read_link() else { continue };
            if rest.is_empty() && last == Last::Link {
                return;
            }
            let is_loan = self.setup().is_lent(&target) && self.may_write(&reached);
            if !is_loan || replace(&reached, &target, Depth::OneLevel).is_err() {
                links += 1;
                reached.pop();
                rest.extend(target.iter().rev().map(Into::into));
            }
        }
    }
}

/// Replaces every link into `lender` that is at or beneath `path`.
pub fn copy_all(path: &Path, lender: &Path) -> io::Result<()> {
    match path.read_link() {
        Ok(original) if original.starts_with(lender) => replace(path, &original, Depth::All),
        Err(_) if path.is_dir() => {
            path.read_dir()?.try_for_each(|entry| copy_all(&entry?.path(), lender))
        }
        _ => Ok(()),
    }
}

#[derive(Clone, Copy)]
enum Depth {
    OneLevel,
    All,
}

/// Other processes see either the link or the whole of what replaces it.
fn replace(link: &Path, original: &Path, depth: Depth) -> io::Result<()> {
    let new = link.with_file_name(format!(".patchlock-{}", rustix::thread::gettid().as_raw_pid()));
    let swap = |()| Ok(rustix::fs::renameat_with(CWD, &new, CWD, link, RenameFlags::EXCHANGE)?);
    let replaced = copy(original, &new, depth).and_then(swap);
    removal::remove(&new).and(replaced)
}

fn copy(original: &Path, new: &Path, depth: Depth) -> io::Result<()> {
    if !original.is_dir() {
        return files::copy(original, new).map(drop);
    }
    fs::create_dir(new)?;
    original.read_dir()?.try_for_each(|entry| {
        let entry = entry?;
        let (original, new) = (entry.path(), new.join(entry.file_name()));
        match (original.read_link(), depth) {
            (Ok(target), _) => symlink(target, new),
            (Err(_), Depth::OneLevel) => symlink(original, new),
            (Err(_), Depth::All) => copy(&original, &new, depth),
        }
    })
}
