//! Finds the tests in a file, and tells test files from the rest.

use std::{ops::Range, path::Path};

use super::{
    source::Source,
    statement::{MAX_WORDS, depth_change},
};
use crate::syntax::Language;

pub struct TestCase<'a> {
    pub name: &'a str,
    /// The words after its name.
    pub body: Range<usize>,
}

impl TestCase<'_> {
    /// The index of the word that is its name.
    pub fn position(&self) -> usize {
        self.body.start - 1
    }
}

/// Whether `path` belongs to a test suite, by the usual layouts and names.
pub fn is_test_path(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_test_folder = |folder: &str| {
        matches!(folder, "test" | "tests" | "spec" | "e2e" | "testdata")
            || matches!(folder, "__tests__" | "__mocks__" | "__snapshots__")
    };
    parts.any(is_test_folder)
        || (matches!(stem, "test" | "tests" | "conftest") && !matches!(extension, "yml" | "yaml"))
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", "_spec"].iter().any(|end| stem.ends_with(end))
        || (extension == "java" && ["Test", "Tests", "IT"].iter().any(|end| stem.ends_with(end)))
}

/// Whether the usual runner would collect the tests of a file with this name.
pub fn is_collected(source: &Source) -> bool {
    let name = source.file_name;
    match source.language {
        Some(Language::Go) => name.ends_with("_test.go"),
        Some(Language::Python) => name.starts_with("test") || name.ends_with("_test.py"),
        Some(Language::JavaScript) => is_test_path(source.path.as_ref()),
        _ => true,
    }
}

pub fn find<'a>(language: Language, words: &[&'a str]) -> Vec<TestCase<'a>> {
    let names = names(language, words);
    let limits = names.iter().skip(1).copied().chain([words.len()]);
    let cases = names.iter().zip(limits).map(|(&at, limit)| TestCase {
        name: words[at].trim_matches(['"', '\'', '`']),
        body: at + 1..at + 1 + body_length(language, &words[at + 1..limit]),
    });
    cases.collect()
}

/// The index of each test's name, in order.
fn names(language: Language, words: &[&str]) -> Vec<usize> {
    use Language::*;
    let is_junit3 = language == Java && words.contains(&"TestCase");
    let mut names = Vec::new();
    let mut annotated = false;
    for at in 0..words.len() {
        match (language, &words[at..]) {
            (Rust, ["#", "[", "test" | "rstest" | "test_case", ..])
            | (Rust, ["#", "[", _, ":", ":", "test", ..])
            | (Java, ["@", "Test" | "ParameterizedTest" | "RepeatedTest", ..]) => annotated = true,
            (Rust, ["fn", _, ..]) | (Java, ["void", _, ..]) if annotated => {
                annotated = false;
                names.push(at + 1);
            }
            (Java, ["void", name, "(", ")", ..]) if is_junit3 && name.starts_with("test") => {
                names.push(at + 1);
            }
            (Python, ["def", name, "(", ..]) if name.starts_with("test") => names.push(at + 1),
            (Go, ["func", name, "(", ..] | [")", name, "(", ")", "{", ..])
                if name.starts_with("Test") && *name != "TestMain" =>
            {
                names.push(at + 1);
            }
            (JavaScript, ["it" | "test" | "xit" | "xtest" | "fit", ..])
                if !words[..at].ends_with(&["."]) =>
            {
                names.extend(title(words, at + 1));
            }
            (JavaScript, ["Deno", ".", "test", ..]) => {
                names.extend(title(words, at + 3));
            }
            _ => {}
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Where the title stands in `("title"`, `.skip("title"` or `.skipIf(condition)("title"`.
fn title(words: &[&str], at: usize) -> Option<usize> {
    let opening = match &words[at..] {
        ["(", ..] => at,
        [".", "skip" | "only" | "todo" | "fixme" | "failing" | "concurrent", ..] => at + 2,
        [".", "skipIf" | "runIf" | "each" | "for", rest @ ..] => {
            at + 2 + through_closer(&rest[..rest.len().min(MAX_WORDS)], 0, ")")
        }
        _ => return None,
    };
    match words[opening..] {
        ["(", title, ..] if title.starts_with(['"', '\'', '`']) => Some(opening + 1),
        _ => None,
    }
}

/// A body ends at its closing bracket, or in Python at the next test.
fn body_length(language: Language, words: &[&str]) -> usize {
    match language {
        Language::Python => words.len(),
        Language::JavaScript => through_closer(words, 1, ")"),
        _ => through_closer(words, 0, "}"),
    }
}

/// How many words it takes for a `closer` to leave no bracket open.
fn through_closer(words: &[&str], mut depth: isize, closer: &str) -> usize {
    let end = words.iter().position(|word| {
        depth += depth_change(word);
        depth == 0 && *word == closer
    });
    end.map_or(words.len(), |end| end + 1)
}
