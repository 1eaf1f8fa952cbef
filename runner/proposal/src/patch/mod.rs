//! The patch format: the part of git's that Patchlock writes, and reads back.
//!
//! A patch has no rename or binary sections, so every byte that it adds or removes is there for
//! the scanner to read, and real git takes it with `git apply --index`.

mod fit;
mod parse;
mod quote;
mod write;

use bstr::{BStr, BString};

pub use parse::{Malformed, parse};
use quote::quoted;
pub(crate) use write::write;

use crate::Mode;

/// One `diff --git` section. A file that becomes a link, or the reverse, has two in a row: a
/// deletion and an addition.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct FilePatch<'a> {
    pub path: BString,
    /// `None`: the file is new.
    pub old_mode: Option<Mode>,
    /// `None`: the file is deleted.
    pub new_mode: Option<Mode>,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Hunk<'a> {
    /// The four numbers of the `@@` line.
    pub old_start: u64,
    pub old_count: u64,
    pub new_start: u64,
    pub new_count: u64,
    pub lines: Vec<Line<'a>>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// Without the sign and the newline. A carriage return stays.
    pub text: &'a BStr,
    /// False for a file's last line if no newline ends it.
    pub newline: bool,
    /// The line's number in the old file, from 1. `None` for an added line.
    pub old: Option<u64>,
    /// The line's number in the new file, from 1. `None` for a removed line.
    pub new: Option<u64>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum LineKind {
    Context,
    Removed,
    Added,
}

impl<'a> FilePatch<'a> {
    pub fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }

    pub fn added(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines().filter(|line| line.kind == LineKind::Added)
    }

    pub fn removed(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines().filter(|line| line.kind == LineKind::Removed)
    }
}
