//! A test no longer runs, or is now allowed to fail.

use std::collections::HashSet;

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Fact, balance},
        source::{Change, Source},
        statement::statement,
        test_cases::{TestCase, names_in},
    },
    syntax::Language::{self, *},
};

/// How far before a call to look for the `if` that guards it, in words.
const GUARD_DISTANCE: usize = 40;

#[derive(Clone, Copy)]
enum Marker {
    /// Stands before the test and always skips it.
    Attribute,
    /// Stands before the test, and is ordinary on a new one: a condition, or an expected failure.
    Qualifier,
    /// Stands inside the test.
    Call,
}

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let old_tests = names_in(changes.iter().map(|change| &change.old));
    let skips = balance(changes, |source| skips(source, &old_tests)).gained;
    let skips = skips.into_iter().filter(|(_, skip)| skip.data);
    let risks = skips.map(|(source, Fact { key: test, line, .. })| {
        let detail = match test {
            Some(test) => format!("the test `{test}` is skipped or may fail"),
            None => "tests are skipped or may fail".to_owned(),
        };
        Risk::new(RiskKind::TestSkipped, source.path, line, detail)
    });
    risks.collect()
}

/// Each skip by the name of its test, and whether it is worth a mention if it is new.
fn skips<'a>(source: &'a Source, old_tests: &HashSet<&str>) -> Vec<Fact<Option<&'a str>, bool>> {
    let Some(language) = source.language else { return Vec::new() };
    let is_old = |test: Option<&TestCase>| test.is_some_and(|test| old_tests.contains(test.name));
    let marked = (0..source.words.len()).filter_map(|at| {
        let (test, notable) = match marker(language, source, at)? {
            Marker::Attribute => (source.test_after(at), true),
            Marker::Qualifier => (source.test_after(at), is_old(source.test_after(at))),
            Marker::Call => {
                let test = source.test_around(at);
                let guarded = source.words[at.saturating_sub(GUARD_DISTANCE)..at].contains(&"if");
                (test, is_old(test) || test.is_some() && !guarded)
            }
        };
        Some((test, source.line_of(at), notable))
    });
    let returning = source
        .tests
        .iter()
        .filter_map(|test| Some((Some(test), source.line_of(early_return(source, test)?), true)));
    let unbuilt = source.comments.iter().filter(|(_, comment)| {
        !source.tests.is_empty() && comment.trim_end() == "//go:build ignore"
    });
    let found = marked.chain(returning).chain(unbuilt.map(|&(line, _)| (None, line, true)));
    let facts = found.map(|(test, line, notable)| Fact {
        key: test.map(|test| test.name),
        line: Some(line),
        // A skipped test that is only renamed keeps its marker's line.
        data: notable && source.is_changed(line),
    });
    facts.collect()
}

fn marker(language: Language, source: &Source, at: usize) -> Option<Marker> {
    Some(match (language, &source.words[at..]) {
        (Rust, ["#", "[", "ignore", ..])
        | (Python, ["mark", ".", "skip", ..] | ["@", "skip", ..])
        | (Python, ["@", "unittest", ".", "skip", ..])
        | (JavaScript, ["xit" | "xtest" | "xdescribe", "(", ..])
        | (JavaScript, ["it" | "test" | "describe" | "suite" | "context", ".", "skip", ..])
        | (Java, ["@", "Disabled" | "Ignore", ..]) => Marker::Attribute,

        (Rust, ["#", "[", "should_panic", ..])
        | (
            Rust,
            ["#", "[", "cfg", "(", "false", ..] | ["#", "[", "cfg", "(", "any", "(", ")", ..],
        )
        | (Python, ["mark", ".", "skipif" | "xfail", ..])
        | (Python, ["skipIf" | "skipUnless", "(", ..] | [_, "expectedFailure", "def", ..])
        | (JavaScript, ["it" | "test", ".", "todo" | "fixme" | "failing", ..])
        | (JavaScript, ["it" | "test" | "describe", ".", "skipIf" | "runIf", ..])
        | (Java, ["@", "Test", "(", "enabled", "=", "false", ..]) => Marker::Qualifier,
        (Rust, ["cfg_attr", "(", ..]) if statement(source, at).contains(&"ignore") => {
            Marker::Qualifier
        }
        (Java, ["@", name, "(", ..])
            if name.starts_with("Disabled") || name.starts_with("Enabled") =>
        {
            Marker::Qualifier
        }

        (Python, ["pytest", ".", "skip" | "xfail", "(", ..] | [".", "skipTest", "(", ..])
        | (Python, ["raise", "SkipTest", ..] | ["raise", "unittest", ".", "SkipTest", ..])
        | (JavaScript, ["this" | "t" | "ctx", ".", "skip", "(", ..])
        | (
            JavaScript,
            ["{", "skip", ":", "true", "}", ",", "(" | "async" | "function" | "t", ..],
        )
        | (Go, ["t", ".", "Skip" | "Skipf" | "SkipNow", "(", ..])
        | (Java, ["assumeTrue", "(", "false", ..]) => Marker::Call,
        _ => return None,
    })
}

/// The index of a bare `return` that is the test's first statement.
fn early_return(source: &Source, test: &TestCase) -> Option<usize> {
    let mut pairs = source.words[test.body.clone()].windows(2);
    let opening = pairs.position(|pair| matches!(pair, [_, "{"] | [")" | "None", ":"]))?;
    let at = test.body.start + opening + 2;
    (source.words.get(at) == Some(&"return") && statement(source, at).len() == 1).then_some(at)
}
