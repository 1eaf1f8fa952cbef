//! A changed file, before and after, as text.

use std::borrow::Cow;

use bstr::ByteSlice;
use patchlock_proposal::{
    FileChange, Mode, Side,
    patch::{FilePatch, Line},
};

use super::balance::Fact;
use crate::syntax::Language;

/// Owns the text that a [`Change`] borrows.
pub struct Decoded<'a> {
    file: &'a FileChange,
    path: Cow<'a, str>,
    old: Cow<'a, str>,
    new: Cow<'a, str>,
}

pub struct Change<'a> {
    pub path: &'a str,
    pub old: Source<'a>,
    pub new: Source<'a>,
}

/// One version of a file. One that does not exist is empty, and has no mode.
pub struct Source<'a> {
    pub path: &'a str,
    pub file_name: &'a str,
    pub language: Option<Language>,
    pub mode: Option<Mode>,
    pub text: &'a str,
    /// The lines that the other version lacks, in order, each with its number.
    pub changed_lines: Vec<(u64, &'a Line<'a>)>,
}

impl<'a> Decoded<'a> {
    pub fn new(file: &'a FileChange) -> Self {
        let [path, old, new] =
            [&file.path, file.old_bytes(), file.new_bytes()].map(ByteSlice::to_str_lossy);
        Self { file, path, old, new }
    }
}

impl<'a> Change<'a> {
    /// `diff` is the whole patch, sorted by path.
    pub fn new(Decoded { file, path, old, new }: &'a Decoded, diff: &'a [FilePatch]) -> Self {
        let own = diff[diff.partition_point(|section| section.path < file.path)..].iter();
        let own = own.take_while(|section| section.path == file.path);
        let removed = own.clone().flat_map(FilePatch::removed).filter_map(|it| Some((it.old?, it)));
        let added = own.flat_map(FilePatch::added).filter_map(|it| Some((it.new?, it)));
        Self {
            path,
            old: Source::new(path, file.old.as_ref(), old, removed.collect()),
            new: Source::new(path, file.new.as_ref(), new, added.collect()),
        }
    }
}

impl<'a> Source<'a> {
    fn new(
        path: &'a str,
        side: Option<&Side>,
        text: &'a str,
        changed_lines: Vec<(u64, &'a Line)>,
    ) -> Self {
        Self {
            path,
            file_name: file_name(path),
            language: Language::of(path),
            mode: side.map(|side| side.mode),
            text: without_bom(text),
            changed_lines,
        }
    }

    pub fn exists(&self) -> bool {
        self.mode.is_some()
    }

    pub fn is_changed(&self, line: u64) -> bool {
        self.changed_lines.binary_search_by_key(&line, |(number, _)| *number).is_ok()
    }

    pub fn first_changed_line(&self) -> Option<u64> {
        self.changed_lines.first().map(|(number, _)| *number)
    }

    /// Each line, trimmed, with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &'a str)> + use<'a> {
        (1..).zip(self.text.lines().map(str::trim))
    }

    /// Something that a rule sees here.
    pub fn fact<K>(&self, key: K, line: impl Into<Option<u64>>) -> Fact<'a, K> {
        let line = line.into();
        let touched = line.is_some_and(|line| self.is_changed(line));
        Fact { key, path: self.path, line, touched, data: () }
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
