//! Removes folders that a sandbox may have left locked, or deeper than any path can be long.

use std::ffi::CStr;
use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::files::{by_descriptor, entries, inspect, open_folder};

/// Removes whatever is at `path`.
pub fn remove(path: &Path) -> io::Result<()> {
    match inspect(path)? {
        Some(found) if found.is_dir() => clear(path).and_then(|()| fs::remove_dir(path)),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

/// Removes all that is in a folder.
pub fn clear(folder: &Path) -> io::Result<()> {
    let top = open_unlocked(CWD, folder)?;
    while empty(top.as_fd(), top.as_fd(), 0)? {}
    Ok(())
}

/// The same, on every core as far as that is easy. The init may not start such threads.
pub fn clear_quickly(folder: &Path) -> io::Result<()> {
    thin_out(open_unlocked(CWD, folder)?.as_fd(), 0);
    clear(folder)
}

fn thin_out(folder: BorrowedFd, depth: usize) {
    const DEEPEST: usize = 16;
    let (folders, files): (Vec<_>, Vec<_>) =
        entries(folder).unwrap_or_default().into_iter().partition(|(_, kind)| kind.is_dir());
    for (name, _) in files {
        let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
    }
    if depth < DEEPEST {
        folders.into_par_iter().for_each(|(name, _)| {
            if let Ok(inner) = open_unlocked(folder, &name) {
                thin_out(inner.as_fd(), depth + 1);
            }
            let _ = rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR);
        });
    }
}

/// Folders that lie too deep are moved to `top`, which bounds the stack and the open descriptors.
/// Says whether any were, so that another pass is needed.
fn empty(top: BorrowedFd, folder: BorrowedFd, depth: usize) -> Result<bool, Errno> {
    let mut moved = false;
    for (name, _) in entries(folder)? {
        match rustix::fs::unlinkat(folder, &name, AtFlags::empty()) {
            Err(Errno::ISDIR) => moved |= remove_folder(top, folder, &name, depth)?,
            removed => removed?,
        }
    }
    Ok(moved)
}

fn remove_folder(
    top: BorrowedFd,
    parent: BorrowedFd,
    name: &CStr,
    depth: usize,
) -> Result<bool, Errno> {
    const DEEPEST: usize = 32;
    let folder = open_unlocked(parent, name)?;
    if depth == DEEPEST {
        let unique = format!(".deep-{}", rustix::fs::fstat(&folder)?.st_ino);
        rustix::fs::renameat(parent, name, top, unique)?;
        return Ok(true);
    }
    let moved = empty(top, folder.as_fd(), depth + 1)?;
    rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?;
    Ok(moved)
}

/// Goes by a descriptor, because a dead run's last process could still swap in a link.
fn open_unlocked(parent: BorrowedFd, name: impl rustix::path::Arg) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::openat(parent, name, flags, Mode::empty())?;
    if rustix::fs::fstat(&folder)?.st_mode & 0o700 != 0o700 {
        rustix::fs::chmod(by_descriptor(&folder), Mode::RWXU)?;
    }
    open_folder(folder, c".")
}
