//! What a patch does to one path.

use std::path::Path;

use bstr::BString;
use gix::objs::tree::EntryKind;

use crate::paths::as_path;

/// The kinds of entry that git records, other than folders.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

impl Mode {
    /// As a patch spells it.
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    /// Whether the two differ in no more than the executable bit.
    pub(crate) fn is_like(self, other: Self) -> bool {
        self == other || self.is_file() && other.is_file()
    }

    /// `None` for a folder.
    pub(crate) fn of(kind: EntryKind) -> Option<Self> {
        match kind {
            EntryKind::Blob => Some(Self::File),
            EntryKind::BlobExecutable => Some(Self::Executable),
            EntryKind::Link => Some(Self::Link),
            EntryKind::Commit => Some(Self::Submodule),
            EntryKind::Tree => None,
        }
    }

    /// Git counts a file as executable if its owner may execute it.
    pub(crate) fn of_file(permissions: u32) -> Self {
        if permissions & 0o100 == 0 { Self::File } else { Self::Executable }
    }

    pub(crate) fn kind(self) -> EntryKind {
        match self {
            Self::File => EntryKind::Blob,
            Self::Executable => EntryKind::BlobExecutable,
            Self::Link => EntryKind::Link,
            Self::Submodule => EntryKind::Commit,
        }
    }
}

/// A file before or after a change, as git stores it. A link's bytes are its target.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Side {
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

/// One changed path. A rename is a deletion and an addition.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct FileChange {
    pub path: BString,
    pub old: Option<Side>,
    pub new: Option<Side>,
}

impl FileChange {
    pub fn as_path(&self) -> &Path {
        as_path(&self.path)
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = &Side> {
        self.old.iter().chain(&self.new)
    }
}
