//! Private folders that do not outlast the start of the next run.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

use rustix::fs::CWD;

use super::{files, removal};
use crate::paths::listing;

const PREFIX: &str = "patchlock-scratch-";

/// A private folder, removed on drop. Its lock is how other runs know that it is in use.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// The first call in a process also removes the folders of runs that were killed.
    pub fn create() -> io::Result<Self> {
        Self::create_in(&std::env::temp_dir())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where a scratch folder may go, best first.
    pub(super) fn places() -> [PathBuf; 3] {
        [std::env::temp_dir(), "/var/tmp".into(), "/dev/shm".into()]
    }

    pub(super) fn create_in(parent: &Path) -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(|| Self::places().iter().for_each(|place| sweep(place)));
        let parent = parent.canonicalize()?;
        let private = PermissionsExt::from_mode(0o700);
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).permissions(private);
        // Until it is locked, another run's sweep can take it for a dead one and remove it.
        loop {
            let path = builder.tempdir_in(&parent)?.keep();
            let lock = match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            lock.lock()?;
            if path.exists() {
                return Ok(Self { path, _lock: lock });
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is left to the next sweep.
        let _ = removal::clear_quickly(&self.path).and_then(|()| fs::remove_dir(&self.path));
    }
}

fn sweep(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in listing(parent) {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && let Ok(folder) = files::open_folder(CWD, entry.path()).map(File::from)
            && folder.metadata().is_ok_and(|found| found.uid() == user)
            && folder.try_lock().is_ok()
        {
            let _ = removal::remove(&entry.path());
        }
    }
}
