//! What a patch does to one path.

use std::path::Path;

use bstr::BString;
use gix::{ObjectId, objs::tree::EntryKind};

use crate::{paths::as_path, store::Leaf};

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
        self == other || (self.is_file() && other.is_file())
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
    pub id: ObjectId,
    pub bytes: Vec<u8>,
}

impl Side {
    pub(crate) fn leaf(&self) -> Leaf {
        Leaf { mode: self.mode, id: self.id }
    }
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

    /// Empty for a file that is new.
    pub fn old_bytes(&self) -> &[u8] {
        self.old.as_ref().map_or(&[], |old| &old.bytes)
    }

    /// Empty for a file that is deleted.
    pub fn new_bytes(&self) -> &[u8] {
        self.new.as_ref().map_or(&[], |new| &new.bytes)
    }

    pub(crate) fn old_leaf(&self) -> Option<Leaf> {
        self.old.as_ref().map(Side::leaf)
    }

    pub(crate) fn new_leaf(&self) -> Option<Leaf> {
        self.new.as_ref().map(Side::leaf)
    }

    /// Whether the path has this mode before the change or after it.
    pub(crate) fn involves(&self, mode: Mode) -> bool {
        self.old.iter().chain(&self.new).any(|side| side.mode == mode)
    }

    pub(crate) fn involves_a_file(&self) -> bool {
        self.involves(Mode::File) || self.involves(Mode::Executable)
    }
}
