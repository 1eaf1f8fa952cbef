//! What this crate learns about a sandbox's view of the checkout, and asks of it.

use std::path::{Path, PathBuf};

use crate::{Mode, paths::as_path};

/// One step that changes a view. Paths are relative to its root. Whatever is in the way is
/// replaced, and missing parents are made.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Edit {
    /// A file, or a whole folder.
    Remove(PathBuf),
    File {
        path: PathBuf,
        bytes: Vec<u8>,
        executable: bool,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
}

impl Edit {
    pub fn path(&self) -> &Path {
        let (Self::Remove(path) | Self::File { path, .. } | Self::Link { path, .. }) = self;
        path
    }

    pub(crate) fn write(path: &[u8], mode: Mode, bytes: Vec<u8>) -> Self {
        let path = as_path(path).to_owned();
        match mode {
            Mode::Link => Self::Link { path, target: as_path(&bytes).to_owned() },
            _ => Self::File { path, bytes, executable: mode == Mode::Executable },
        }
    }

    pub(crate) fn remove(path: &[u8]) -> Self {
        Self::Remove(as_path(path).to_owned())
    }
}

/// Where a view may differ from its baseline. All that lies under `root` is hostile.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub root: PathBuf,
    /// Each path, and all that the baseline had beneath it, is gone unless it is also in `written`.
    pub removed: Vec<PathBuf>,
    /// Everything but folders that may differ, readable at `root.join(path)`.
    pub written: Vec<PathBuf>,
}
