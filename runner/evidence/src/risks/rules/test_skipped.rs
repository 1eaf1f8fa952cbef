//! A test no longer runs, or is now allowed to fail.

use std::collections::HashSet;

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        code::Code,
        code_change::CodeChange,
        statement::statement,
        test_cases::TestCase,
    },
    syntax::Language::*,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Skip {
    Always,
    /// Ordinary on a new test.
    Conditional,
}

pub fn find(files: &[CodeChange]) -> Vec<Risk> {
    let gained = Balance::total(files.iter().map(|file| &file.skips)).gained;
    let old_tests: HashSet<_> = files.iter().flat_map(|file| &file.old_test_names).collect();
    let notable = gained.iter().filter(|skip| {
        let is_old = skip.key.is_some_and(|test| old_tests.contains(&test));
        // A skipped test that is only renamed keeps its marker's line.
        skip.touched && (skip.data == Skip::Always || is_old)
    });
    let risks = notable.map(|skip| {
        let detail = match skip.key {
            Some(test) => format!("the test `{test}` is skipped or may fail"),
            None => "tests are skipped or may fail".to_owned(),
        };
        skip.gain(RiskKind::TestSkipped, detail)
    });
    risks.collect()
}

/// Each skip, by the name of its test.
pub fn skips<'a>(code: &Code<'a>) -> Vec<Fact<'a, Option<&'a str>, Skip>> {
    let mut skips = Vec::new();
    for at in 0..code.words.len() {
        let (test, skip) = match marker(code, at) {
            None => continue,
            Some(Marker::Attribute) => (code.test_after(at), Skip::Always),
            Some(Marker::Qualifier) => (code.test_after(at), Skip::Conditional),
            Some(Marker::Call) => {
                let test = code.test_around(at);
                let guarded = code.words[at.saturating_sub(GUARD_DISTANCE)..at].contains(&"if");
                (test, if test.is_none() || guarded { Skip::Conditional } else { Skip::Always })
            }
        };
        skips.push(code.fact(test.map(|test| test.name), at).with(skip));
    }
    for test in &code.tests {
        if let Some(at) = early_return(code, test) {
            skips.push(code.fact(Some(test.name), at).with(Skip::Always));
        }
    }
    for (line, comment) in code.comments() {
        if !code.tests.is_empty() && comment.trim_end() == "//go:build ignore" {
            skips.push(code.source.fact(None, line).with(Skip::Always));
        }
    }
    skips
}

fn marker(code: &Code, at: usize) -> Option<Marker> {
    Some(match (code.language, &code.words[at..]) {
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
        (Rust, ["cfg_attr", "(", ..]) if statement(code, at).contains(&"ignore") => {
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
fn early_return(code: &Code, test: &TestCase) -> Option<usize> {
    let mut pairs = code.words[test.body.clone()].windows(2);
    let opening = pairs.position(|pair| matches!(pair, [_, "{"] | [")" | "None", ":"]))?;
    let at = test.body.start + opening + 2;
    (code.words.get(at) == Some(&"return") && statement(code, at).len() == 1).then_some(at)
}
