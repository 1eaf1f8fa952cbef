//! Renames a folder of an overlay's lower layer, which the kernel answers with `EXDEV`.

use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{AtFlags, FileType, Mode, RenameFlags};
use rustix::io::{Errno, Result};

use super::Verdict;
use super::caller::{At, Call};
use crate::linux::files;

const DEEPEST: usize = 256;

/// The supervisor has the caller's Landlock rules, so it can rename no more than the caller can.
pub fn rename(call: &Call, from: At, to: At, flags: i32) -> Result<Verdict> {
    let Ok(from) = call.name(from) else { return Ok(Verdict::Proceed) };
    let Ok((parent, name)) = from.split() else { return Ok(Verdict::Proceed) };
    let found = rustix::fs::statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW);
    if !found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_dir()) {
        return Ok(Verdict::Proceed);
    }
    let to = call.name(to)?;
    let Ok((new_parent, new_name)) = to.split() else { return Ok(Verdict::Proceed) };

    let flags = RenameFlags::from_bits_retain(flags as u32);
    let rename = || rustix::fs::renameat_with(&parent, name, &new_parent, new_name, flags);
    let device = |folder| rustix::fs::fstat(folder).map(|found| found.st_dev);
    match rename() {
        Err(Errno::XDEV) if device(&parent)? == device(&new_parent)? => {
            let name = CString::new(name.as_os_str().as_bytes()).map_err(|_| Errno::INVAL)?;
            rebuild(parent.as_fd(), &name, 0).and_then(|()| rename())
        }
        renamed => renamed,
    }
    .map(Verdict::done)
}

/// Replaces a folder by an equal one that lies wholly in the upper layer. If that fails, as on a
/// full disk, what was moved goes back.
fn rebuild(parent: BorrowedFd, name: &CStr, depth: usize) -> Result<()> {
    const NEW: &str = ".patchlock-renaming";
    if depth == DEEPEST {
        return Err(Errno::XDEV);
    }
    let old = files::open_folder(parent, name)?;
    rustix::fs::mkdirat(parent, NEW, Mode::RWXU)?;
    let new = files::open_folder(parent, NEW)?;
    let replace = || {
        move_entries(old.as_fd(), new.as_fd(), depth)?;
        rustix::fs::fchmod(&new, Mode::from_raw_mode(rustix::fs::fstat(&old)?.st_mode))?;
        rustix::fs::renameat(parent, NEW, parent, name)
    };
    replace().inspect_err(|_| {
        let _ = move_entries(new.as_fd(), old.as_fd(), depth);
        let _ = rustix::fs::unlinkat(parent, NEW, AtFlags::REMOVEDIR);
    })
}

fn move_entries(from: BorrowedFd, to: BorrowedFd, depth: usize) -> Result<()> {
    files::entries(from)?.iter().try_for_each(|(name, _)| {
        let rename = || rustix::fs::renameat(from, name, to, name);
        match rename() {
            Err(Errno::XDEV) => rebuild(from, name, depth + 1).and_then(|()| rename()),
            renamed => renamed,
        }
    })
}
