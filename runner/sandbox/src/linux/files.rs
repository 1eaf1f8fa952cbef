//! Work on folders that a sandbox may have left in any state. Nothing runs in it meanwhile.

use std::ffi::CString;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, RawDir, SeekFrom};
use rustix::io::Errno;

use super::removal::remove;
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

/// It moves the descriptor's offset, so only one thread may list a folder through it.
pub fn entries(folder: impl AsFd) -> Result<Vec<(CString, FileType)>, Errno> {
    rustix::fs::seek(&folder, SeekFrom::Start(0))?;
    let mut buffer = vec![MaybeUninit::uninit(); 32 << 10];
    let (mut listing, mut found) = (RawDir::new(folder, &mut buffer), Vec::new());
    while let Some(entry) = listing.next() {
        let entry = entry?;
        if ![c".", c".."].contains(&entry.file_name()) {
            found.push((entry.file_name().to_owned(), entry.file_type()));
        }
    }
    Ok(found)
}

/// A path that names an open file, for calls that take no descriptor.
pub fn by_descriptor(fd: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd()).into()
}
