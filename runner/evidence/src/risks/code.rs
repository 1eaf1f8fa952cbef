//! One version of a file in a known language, as tokens.

use super::{
    balance::Fact,
    source::Source,
    test_cases::{self, TestCase},
};
use crate::syntax::{Class, Language, Token, line_starts};

/// In typical code, with its spaces and comments.
const BYTES_PER_WORD: usize = 4;

pub struct Code<'a> {
    pub source: &'a Source<'a>,
    pub language: Language,
    /// Every token but comments.
    pub words: Vec<&'a str>,
    pub tests: Vec<TestCase<'a>>,
    comments: Vec<Token<'a>>,
    word_offsets: Vec<usize>,
    line_starts: Vec<usize>,
}

impl<'a> Code<'a> {
    pub fn new(source: &'a Source<'a>, language: Language) -> Self {
        let about = source.text.len() / BYTES_PER_WORD;
        let (mut words, mut word_offsets) = (Vec::with_capacity(about), Vec::with_capacity(about));
        let mut comments = Vec::new();
        for token in language.tokens(source.text) {
            if token.class == Class::Comment {
                comments.push(token);
            } else {
                words.push(token.text);
                word_offsets.push(token.offset);
            }
        }
        let (tests, line_starts) = (test_cases::find(language, &words), line_starts(source.text));
        Self { source, language, words, tests, comments, word_offsets, line_starts }
    }

    /// Something that a rule sees at word `at`.
    pub fn fact<K>(&self, key: K, at: usize) -> Fact<'a, K> {
        self.source.fact(key, self.line_of(at))
    }

    /// The line of word `at`.
    pub fn line_of(&self, at: usize) -> u64 {
        self.line_at(self.word_offsets[at])
    }

    /// Each with its line.
    pub fn comments(&self) -> impl Iterator<Item = (u64, &'a str)> {
        self.comments.iter().map(|comment| (self.line_at(comment.offset), comment.text))
    }

    fn line_at(&self, offset: usize) -> u64 {
        self.line_starts.partition_point(|&start| start <= offset) as u64
    }

    pub fn word_before(&self, at: usize) -> &'a str {
        self.words[..at].last().unwrap_or(&"")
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
