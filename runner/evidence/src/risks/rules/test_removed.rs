//! A test is gone: deleted, commented out, or put where its runner does not look.

use std::collections::HashSet;

use crate::risks::{
    Risk, RiskKind,
    balance::{Fact, balance},
    is_test_path,
    source::{Change, Source},
    statement::assertions_in,
    test_cases::{TestCase, is_collected},
};

/// How many of the new tests, in order, are tried as a lost test's new name.
const MAX_CANDIDATES: usize = 64;
/// Test files of these kinds are judged whole.
const OTHER_LANGUAGES: &[&str] =
    &[".sh", ".bats", ".rb", ".php", ".c", ".cc", ".cpp", ".cs", ".kt", ".swift", ".exs"];

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let tests = balance(changes, |source| {
        let collected = is_collected(source);
        let tests = source.tests.iter();
        tests
            .map(|data| Fact { key: (data.name, collected), line: Some(data.line), data })
            .collect()
    });
    let mut risks = deleted_files(changes);
    if tests.lost.is_empty() {
        return risks;
    }
    let successors = tests.gained.iter().rev().map(|(source, fact)| Shape::of(source, fact.data));
    let mut successors: Vec<_> = successors.collect();
    for (source, Fact { data: test, line, .. }) in tests.lost {
        // Ordinary code has functions such as `test_connection`.
        if !is_collected(source) && !is_test_path(source.path.as_ref()) {
            continue;
        }
        let shape = Shape::of(source, test);
        let mut candidates = successors.iter().enumerate().rev().take(MAX_CANDIDATES);
        if let Some((renamed, _)) = candidates.find(|(_, successor)| successor.succeeds(&shape)) {
            successors.remove(renamed);
        } else {
            let detail = format!("the test `{}` is gone", test.name);
            risks.push(Risk::removal(RiskKind::TestRemoved, source.path, line, detail));
        }
    }
    risks
}

fn deleted_files(changes: &[Change]) -> Vec<Risk> {
    let files = balance(changes, |source| {
        let is_test = OTHER_LANGUAGES.iter().any(|end| source.path.ends_with(end))
            && is_test_path(source.path.as_ref());
        Vec::from_iter((is_test && source.exists()).then(|| Fact::new(source.text, None)))
    });
    let kept: HashSet<_> = files.gained.iter().map(|(source, _)| source.file_name).collect();
    let deleted = files.lost.iter().filter(|(source, _)| !kept.contains(source.file_name));
    let risk = |path| Risk::new(RiskKind::TestRemoved, path, None, "the test file is deleted");
    deleted.map(|(source, _)| risk(source.path)).collect()
}

/// What stays of a test when it is renamed.
struct Shape<'a> {
    pairs: HashSet<&'a [&'a str]>,
    assertions: usize,
    collected: bool,
}

impl<'a> Shape<'a> {
    fn of(source: &'a Source, test: &TestCase) -> Self {
        Self {
            pairs: source.words[test.body.clone()].windows(2).collect(),
            assertions: assertions_in(source, test.body.clone()).count(),
            collected: is_collected(source),
        }
    }

    /// It still runs, asserts no less, and keeps most of the code.
    fn succeeds(&self, old: &Self) -> bool {
        (self.collected || !old.collected)
            && self.assertions >= old.assertions
            && self.pairs.intersection(&old.pairs).count() * 4 >= old.pairs.len() * 3
    }
}
