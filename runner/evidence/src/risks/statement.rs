//! Finds assertions, and takes a statement apart at its brackets and commas.

use std::ops::Range;

use super::{is_test_path, source::Source};
use crate::syntax::Language;

/// Enough to tell statements apart, and a bound on the work for an unclosed bracket.
pub const MAX_WORDS: usize = 200;

pub fn depth_change(word: &str) -> isize {
    match word {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// Each assertion that belongs to a test or a test file, with its first word's index.
pub fn assertions<'a>(source: &'a Source) -> impl Iterator<Item = (usize, &'a [&'a str])> {
    let in_test_file = is_test_path(source.path.as_ref());
    let searched = if in_test_file || !source.tests.is_empty() { source.words.len() } else { 0 };
    let found = assertions_in(source, 0..searched);
    let found = found.filter(move |&at| in_test_file || source.test_around(at).is_some());
    found.map(|at| (at, statement(source, at)))
}

pub fn assertions_in(source: &Source, words: Range<usize>) -> impl Iterator<Item = usize> {
    words.filter(|&at| {
        starts_assertion(source.language, &source.words[at..])
            && !matches!(source.word_before(at), "fn" | "def" | "func" | "function" | "void")
    })
}

fn starts_assertion(language: Option<Language>, words: &[&str]) -> bool {
    use Language::*;
    match (language, words) {
        (Some(Python), ["assert", ..] | ["raises", "(", ..])
        | (Some(Go | JavaScript), ["assert", ".", _, "(" | ".", ..])
        | (Some(JavaScript), ["expect", "(", ..] | ["should", ".", ..])
        | (Some(Go), ["require", ".", _, "(", ..])
        | (Some(Go), ["t", ".", "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail", "(", ..])
        | (Some(Java), ["verify" | "fail", "(", ..]) => true,
        (_, [name, "(" | "!", ..]) => name.starts_with("assert"),
        _ => false,
    }
}

/// From word `start` to the end of its line, and on while a bracket is open or a chain goes on.
pub fn statement<'a>(source: &'a Source, start: usize) -> &'a [&'a str] {
    let words = &source.words[start..source.words.len().min(start + MAX_WORDS)];
    let mut depth = 0;
    let length = (1..words.len()).find(|&at| {
        depth += depth_change(words[at - 1]);
        let new_line = source.line_of(start + at) != source.line_of(start + at - 1);
        depth <= 0
            && (words[at] == ";" || depth_change(words[at]) < 0 || new_line && words[at] != ".")
    });
    &words[..length.unwrap_or(words.len())]
}

/// `words` split at each comma outside brackets.
pub fn list<'a>(words: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let mut depth = 0;
    let items = words.split(move |word| {
        depth += depth_change(word);
        depth == 0 && *word == ","
    });
    items.filter(|item| !item.is_empty())
}

/// The arguments of each call in a chain such as `expect(a).toBe(b)`.
pub fn arguments<'a>(words: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let (mut found, mut depth, mut opened) = (Vec::new(), 0, 0);
    for (at, word) in words.iter().enumerate() {
        depth += depth_change(word);
        match (depth, depth_change(word)) {
            (1, 1) => opened = at + 1,
            (0, -1) => found.extend(list(&words[opened..at])),
            _ => {}
        }
    }
    found
}
