//! Work on folders that a sandbox may have left in any state. Nothing runs in it meanwhile.

use std::ffi::CString;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::Edit;

/// What is at `path` itself, if anything.
pub fn inspect(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}

/// Gives the owner back the right to read a file, or to use a folder.
pub fn unlock(path: &Path, found: &Metadata) -> io::Result<()> {
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    if found.mode() & needed == needed {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(found.mode() | needed))
}

/// The folders that lead to a relative path, outermost first.
pub fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    let innermost_first: Vec<_> = path.ancestors().skip(1).collect();
    innermost_first.into_iter().rev().skip(1)
}

/// Unlocks the way from `root` to `path`, and says whether it is real folders all along.
pub fn unlock_parents(root: &Path, path: &Path) -> io::Result<bool> {
    for folder in [Path::new("")].into_iter().chain(parents(path)).map(|parent| root.join(parent)) {
        match inspect(&folder)? {
            Some(found) if found.is_dir() => unlock(&folder, &found)?,
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Makes `path` a real folder, in place of whatever else is there.
pub fn make_folder(path: &Path) -> io::Result<()> {
    match inspect(path)? {
        Some(found) if found.is_dir() => Ok(()),
        Some(_) => fs::remove_file(path).and_then(|()| fs::create_dir(path)),
        None => fs::create_dir(path),
    }
}

/// Puts the result of `edit` at `path`, whose parent is a real folder.
pub fn replace(path: &Path, edit: &Edit) -> io::Result<()> {
    remove(path)?;
    match edit {
        Edit::Remove(_) => Ok(()),
        Edit::File { bytes, executable, .. } => {
            let mode = if *executable { 0o755 } else { 0o644 };
            fs::File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
        }
        Edit::Link { target, .. } => symlink(target, path),
    }
}

/// Copies a regular file with its mode and, since build tools go by it, its modification time.
pub fn copy(from: &Path, to: &Path) -> io::Result<fs::File> {
    /// Up to here a read and a write cost less than setting up a copy in the kernel.
    const SMALL_FILE_BYTES: u64 = 64 << 10;
    let no_surprises = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let source = fs::File::options().read(true).custom_flags(no_surprises).open(from)?;
    let original = source.metadata()?;
    let mode = original.mode() & 0o777;
    let mut copy = fs::File::options().write(true).create_new(true).mode(mode).open(to)?;
    let mut content = source.take(original.len());
    if original.len() <= SMALL_FILE_BYTES {
        let mut bytes = Vec::with_capacity(original.len() as usize);
        content.read_to_end(&mut bytes)?;
        copy.write_all(&bytes)?;
    } else {
        io::copy(&mut content, &mut copy)?;
    }
    copy.set_modified(original.modified()?)?;
    Ok(copy)
}

pub fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> Result<OwnedFd, Errno> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}

pub fn entries(folder: impl AsFd) -> Result<Vec<(CString, FileType)>, Errno> {
    let mut found = Vec::new();
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        if ![c".", c".."].contains(&entry.file_name()) {
            found.push((entry.file_name().to_owned(), entry.file_type()));
        }
    }
    Ok(found)
}

/// A path that names an open file, for calls that take no descriptor.
pub fn by_descriptor(fd: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&fd.as_fd())).into()
}

/// Removes whatever is at `path`, however deep it is and whatever its modes are.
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

/// Removes, on every core, what in a folder is easy to remove. `clear` gets the rest.
pub fn thin_out(folder: BorrowedFd, levels: usize) {
    let (folders, files): (Vec<_>, Vec<_>) =
        entries(folder).unwrap_or_default().into_iter().partition(|(_, kind)| kind.is_dir());
    for (name, _) in files {
        let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
    }
    folders.into_par_iter().filter(|_| levels > 0).for_each(|(name, _)| {
        if let Ok(inner) = open_folder(folder, &name) {
            thin_out(inner.as_fd(), levels - 1);
        }
        let _ = rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR);
    });
}

/// Folders that lie too deep are moved to `top`, which bounds the stack and the open descriptors.
/// Says whether any were, so that another pass is needed.
fn empty(top: BorrowedFd, folder: BorrowedFd, depth: usize) -> Result<bool, Errno> {
    const DEEPEST: usize = 32;
    let mut moved = false;
    for (name, kind) in entries(folder)? {
        if kind != FileType::Directory {
            match rustix::fs::unlinkat(folder, &name, AtFlags::empty()) {
                Err(Errno::ISDIR) => {}
                removed => {
                    removed?;
                    continue;
                }
            }
        }
        let inner = open_unlocked(folder, &name)?;
        if depth == DEEPEST {
            let unique = format!(".deep-{}", rustix::fs::fstat(&inner)?.st_ino);
            rustix::fs::renameat(folder, &name, top, unique)?;
            moved = true;
        } else {
            moved |= empty(top, inner.as_fd(), depth + 1)?;
            rustix::fs::unlinkat(folder, &name, AtFlags::REMOVEDIR)?;
        }
    }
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
