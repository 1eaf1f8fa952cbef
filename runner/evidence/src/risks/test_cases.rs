//! Finds the tests in a file, and tells test files from the rest.

use std::{ops::Range, path::Path};

use super::{source::Source, statement::depth_change};
use crate::syntax::Language;

pub struct TestCase<'a> {
    pub name: &'a str,
    pub line: u64,
    /// The words after its name.
    pub body: Range<usize>,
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
        || matches!(stem, "test" | "tests" | "conftest") && !matches!(extension, "yml" | "yaml")
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", "_spec"].iter().any(|end| stem.ends_with(end))
        || extension == "java" && ["Test", "Tests", "IT"].iter().any(|end| stem.ends_with(end))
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

pub fn find<'a>(source: &Source<'a>) -> Vec<TestCase<'a>> {
    let Some(language) = source.language else { return Vec::new() };
    let names = names(source, language);
    let limits = names.iter().skip(1).copied().chain([source.words.len()]);
    let cases = names.iter().zip(limits).map(|(&at, limit)| TestCase {
        name: source.words[at].trim_matches(['"', '\'', '`']),
        line: source.line_of(at),
        body: at + 1..at + 1 + body_length(language, &source.words[at + 1..limit]),
    });
    cases.collect()
}

/// The index of each test's name, in order.
fn names(source: &Source, language: Language) -> Vec<usize> {
    use Language::*;
    let is_junit3 = language == Java && source.words.contains(&"TestCase");
    let mut names = Vec::new();
    let mut annotated = false;
    for (at, words) in source.tails() {
        match (language, words) {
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
            (JavaScript, ["it" | "test" | "xit" | "xtest" | "fit", rest @ ..])
                if source.word_before(at) != "." =>
            {
                names.extend(title(rest).map(|offset| at + 1 + offset));
            }
            (JavaScript, ["Deno", ".", "test", rest @ ..]) => {
                names.extend(title(rest).map(|offset| at + 3 + offset));
            }
            _ => {}
        }
    }
    names.dedup();
    names
}

/// Where the title stands in `("title"` or `.skip("title"`.
fn title(words: &[&str]) -> Option<usize> {
    let at = match words {
        ["(", ..] => 1,
        [".", "skip" | "only" | "todo" | "fixme" | "failing" | "concurrent", "(", ..] => 3,
        _ => return None,
    };
    words.get(at)?.starts_with(['"', '\'', '`']).then_some(at)
}

/// A body ends at its closing bracket, or in Python at the next test.
fn body_length(language: Language, words: &[&str]) -> usize {
    let (mut depth, closer) = match language {
        Language::Python => return words.len(),
        Language::JavaScript => (1, ")"),
        _ => (0, "}"),
    };
    let end = words.iter().position(|word| {
        depth += depth_change(word);
        depth == 0 && *word == closer
    });
    end.map_or(words.len(), |end| end + 1)
}
