//! A changed file, before and after, in the form that the rules read.

use std::{borrow::Cow, collections::HashMap};

use bstr::ByteSlice;
use patchlock_proposal::{FileChange, Mode, Side, patch::FilePatch};

use super::test_cases::{self, TestCase};
use crate::syntax::{Class, Language};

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
#[derive(Default)]
pub struct Source<'a> {
    pub path: &'a str,
    pub file_name: &'a str,
    pub language: Option<Language>,
    pub mode: Option<Mode>,
    pub text: &'a str,
    /// Every token but comments. Empty in other languages.
    pub words: Vec<&'a str>,
    /// Each with its line.
    pub comments: Vec<(u64, &'a str)>,
    pub tests: Vec<TestCase<'a>>,
    word_lines: Vec<u32>,
    /// The lines that the other version lacks, in order.
    changed_lines: Vec<u64>,
}

impl<'a> Decoded<'a> {
    pub fn new(file: &'a FileChange) -> Self {
        let text = |side: &'a Option<Side>| match side {
            Some(side) => String::from_utf8_lossy(&side.bytes),
            None => Cow::default(),
        };
        Self { file, path: file.path.to_str_lossy(), old: text(&file.old), new: text(&file.new) }
    }
}

impl<'a> Change<'a> {
    pub fn all(files: &'a [Decoded], diff: &[FilePatch]) -> Vec<Self> {
        let mut changed: HashMap<_, (Vec<u64>, Vec<u64>)> = HashMap::new();
        for section in diff {
            let (removed, added) = changed.entry(&section.path).or_default();
            removed.extend(section.removed().filter_map(|line| line.old));
            added.extend(section.added().filter_map(|line| line.new));
        }
        let changes = files.iter().map(|Decoded { file, path, old, new }| {
            let (removed, added) = changed.remove(&file.path).unwrap_or_default();
            Self {
                path,
                old: Source::new(path, file.old.as_ref(), old, removed),
                new: Source::new(path, file.new.as_ref(), new, added),
            }
        });
        changes.collect()
    }
}

impl<'a> Source<'a> {
    fn new(path: &'a str, side: Option<&Side>, text: &'a str, changed_lines: Vec<u64>) -> Self {
        let mut source = Self {
            path,
            file_name: path.rsplit('/').next().unwrap_or(path),
            language: Language::of(path),
            mode: side.map(|side| side.mode),
            text: text.strip_prefix('\u{feff}').unwrap_or(text),
            changed_lines,
            ..Self::default()
        };
        let (text, mut line, mut counted) = (source.text, 1, 0);
        for token in source.language.into_iter().flat_map(|language| language.tokens(text)) {
            line +=
                text[counted..token.offset].bytes().filter(|&byte| byte == b'\n').count() as u32;
            counted = token.offset;
            if token.class == Class::Comment {
                source.comments.push((line.into(), token.text));
            } else {
                source.words.push(token.text);
                source.word_lines.push(line);
            }
        }
        source.tests = test_cases::find(&source);
        source
    }

    pub fn exists(&self) -> bool {
        self.mode.is_some()
    }

    /// The line of word `at`.
    pub fn line_of(&self, at: usize) -> u64 {
        self.word_lines[at].into()
    }

    pub fn is_changed(&self, line: u64) -> bool {
        self.changed_lines.binary_search(&line).is_ok()
    }

    pub fn first_changed_line(&self) -> Option<u64> {
        self.changed_lines.first().copied()
    }

    /// Each line, trimmed, with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &'a str)> + use<'a> {
        (1..).zip(self.text.lines().map(str::trim))
    }

    /// Each word's index with the words from there on, for slice patterns to match.
    pub fn tails(&self) -> impl Iterator<Item = (usize, &[&'a str])> {
        (0..self.words.len()).map(|at| (at, &self.words[at..]))
    }

    pub fn word_before(&self, at: usize) -> &'a str {
        at.checked_sub(1).map_or("", |before| self.words[before])
    }

    /// The test whose body holds word `at`.
    pub fn test_around(&self, at: usize) -> Option<&TestCase<'a>> {
        let started = self.tests.partition_point(|test| test.body.start <= at);
        self.tests[..started].last().filter(|test| test.body.contains(&at))
    }

    /// The test that an attribute at word `at` belongs to.
    pub fn test_after(&self, at: usize) -> Option<&TestCase<'a>> {
        self.tests.get(self.tests.partition_point(|test| test.body.start <= at))
    }
}
