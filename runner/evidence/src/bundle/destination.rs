//! Where a bundle may go, and the folder beside it in which the bundle is made.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{self, Path, PathBuf},
};

use rustix::fs::{Access, CWD, RenameFlags, access, renameat_with};

use super::{Error, read};
use crate::{Part, manifest};

const STAGING_PREFIX: &str = ".patchlock-staging-";

/// Refuses an `out` that is not absent, empty or an earlier bundle, or that cannot be renamed to.
pub fn check_destination(out: &Path) -> Result<(), Error> {
    let checked = resolve(out).and_then(|out| check(&out));
    checked.map_err(|why| Error::Destination { out: out.to_owned(), why: why.to_string() })
}

/// A link is followed, so that the bundle replaces its target and not the link.
fn resolve(out: &Path) -> io::Result<PathBuf> {
    match out.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound && !out.is_symlink() => {
            path::absolute(out)
        }
        resolved => resolved,
    }
}

fn check(out: &Path) -> io::Result<()> {
    let Some(parent) = out.ancestors().skip(1).find(|folder| folder.exists()) else {
        return refuse("it is the root folder");
    };
    if let Err(error) = access(parent, Access::WRITE_OK | Access::EXEC_OK) {
        return refuse(format!("cannot write in {}: {error}", parent.display()));
    }
    if !out.exists() {
        return Ok(());
    }
    let names = fs::read_dir(out)?.map(|entry| Ok(entry?.file_name()));
    let names: Vec<_> = names.collect::<io::Result<_>>()?;
    if let Some(name) = names.iter().find(|name| !is_a_bundles_file(name)) {
        refuse(format!("it holds {name:?}, which is no part of a bundle"))
    } else if !names.is_empty() && read::manifest(out).is_err() {
        refuse("it holds files that are not a bundle")
    } else if out.metadata()?.dev() != parent.metadata()?.dev() {
        refuse("it is a mount point, which cannot be replaced, though a folder inside it can")
    } else if env::current_dir().is_ok_and(|here| here == out) {
        refuse("it is the current folder, which the bundle would replace")
    } else {
        Ok(())
    }
}

fn is_a_bundles_file(name: &OsStr) -> bool {
    name == manifest::FILE_NAME || Part::ALL.iter().any(|part| name == part.file_name())
}

fn refuse(why: impl Into<String>) -> io::Result<()> {
    Err(io::Error::other(why.into()))
}

/// A folder beside the destination, removed on drop. Its lock tells other runs that it is in use.
pub(super) struct Staging {
    folder: tempfile::TempDir,
    out: PathBuf,
    _lock: File,
}

impl Staging {
    pub fn beside(out: &Path) -> io::Result<Self> {
        let out = resolve(out)?;
        let parent = out.parent().ok_or(ErrorKind::InvalidInput)?;
        fs::create_dir_all(parent)?;
        sweep(parent);
        // Another run's sweep can take the folder before it is locked.
        loop {
            let folder = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent)?;
            let lock = match File::open(folder.path()) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            // Where folders cannot be locked, no sweep removes one either.
            lock.lock().ok();
            if folder.path().exists() {
                return Ok(Self { folder, out, _lock: lock });
            }
        }
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        fs::write(self.folder.path().join(name), bytes)
    }

    pub fn publish(self) -> io::Result<()> {
        let (staged, out) = (self.folder.path(), &self.out);
        if let Ok(earlier) = out.metadata() {
            fs::set_permissions(staged, earlier.permissions())?;
        }
        match fs::rename(staged, out) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => check(out)?,
            renamed => return renamed,
        }
        // The earlier bundle takes the staged one's place, and is dropped with it.
        match renameat_with(CWD, staged, CWD, out, RenameFlags::EXCHANGE) {
            // Network file systems cannot swap.
            Err(rustix::io::Errno::INVAL) => {
                fs::remove_dir_all(out).and_then(|()| fs::rename(staged, out))
            }
            swapped => Ok(swapped?),
        }
    }
}

/// Removes what killed runs left. A failure here is no reason to lose this run's work.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
