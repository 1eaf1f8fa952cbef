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
use crate::{split::CFG_TEST, syntax::Language};

/// How many of the new tests, in order, are tried as a lost test's new name.
const MAX_CANDIDATES: usize = 64;
/// Test files of these kinds are judged whole.
const OTHER_LANGUAGES: &[&str] =
    &[".sh", ".bats", ".rb", ".php", ".c", ".cc", ".cpp", ".cs", ".kt", ".swift", ".exs"];
/// In a suite's own files, these modules hold no tests.
const HELPERS: &[&str] = &["common", "fixtures", "helpers", "support", "util", "utils"];

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let tests = balance(changes, |source| {
        let collected = is_collected(source);
        let tests = source.tests.iter();
        tests
            .map(|data| Fact { key: (data.name, collected), line: Some(data.line), data })
            .collect()
    });
    let mut risks = deleted_files(changes);
    risks.extend(undeclared_modules(changes));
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

/// Without its `mod tests;`, a Rust file stays where it is and is never compiled.
fn undeclared_modules(changes: &[Change]) -> Vec<Risk> {
    let modules = balance(changes, |source| {
        if source.language != Some(Language::Rust) {
            return Vec::new();
        }
        let is_suite = is_test_path(source.path.as_ref());
        let declared = source.tails().filter_map(|(at, words)| {
            let ["mod", name, ";", ..] = *words else { return None };
            let has_tests = source.words[..at].ends_with(&CFG_TEST)
                || is_test_path(name.as_ref())
                || is_suite && !HELPERS.contains(&name);
            let key = (module_folder(source.path), name);
            Some(Fact { key, line: Some(source.line_of(at)), data: has_tests })
        });
        declared.collect()
    });
    // The tests of a file that is deleted or moved are judged one by one.
    let deleted = changes.iter().filter(|change| !change.new.exists());
    let deleted: HashSet<_> =
        deleted.filter_map(|change| module_folder(change.path).rsplit('/').next()).collect();
    let lost = modules.lost.iter().filter(|(_, fact)| fact.data && !deleted.contains(fact.key.1));
    let risks = lost.map(|(source, Fact { key: (_, name), line, .. })| {
        let detail = format!("the test module `{name}` is no longer compiled");
        Risk::removal(RiskKind::TestRemoved, source.path, *line, detail)
    });
    risks.collect()
}

/// Where the modules that a Rust file declares are.
fn module_folder(path: &str) -> &str {
    match path.rsplit_once('/').unwrap_or(("", path)) {
        (folder, "mod.rs" | "lib.rs" | "main.rs") => folder,
        _ => path.trim_end_matches(".rs"),
    }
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
