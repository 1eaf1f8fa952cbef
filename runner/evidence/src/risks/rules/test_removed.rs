//! A test is gone: deleted, commented out, or put where its runner does not look.

use std::collections::{HashSet, VecDeque};

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        code::Code,
        code_change::CodeChange,
        is_test_path,
        source::{Change, file_name},
        statement::assertions_in,
        test_cases::is_collected,
    },
    syntax::{CFG_TEST, Language},
};

/// How many of the new tests, in order, are tried as a lost test's new name.
const MAX_CANDIDATES: usize = 64;
/// Test files of these kinds are judged whole.
const OTHER_LANGUAGES: &[&str] =
    &[".sh", ".bats", ".rb", ".php", ".c", ".cc", ".cpp", ".cs", ".kt", ".swift", ".exs"];
/// In a suite's own files, these modules hold no tests.
const HELPERS: &[&str] = &["common", "fixtures", "helpers", "support", "util", "utils"];

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Test<'a> {
    name: &'a str,
    /// Whether it is where its runner looks.
    collected: bool,
}

#[derive(Clone)]
pub struct Body<'a> {
    words: Vec<&'a str>,
    assertions: usize,
}

/// A Rust module that is declared in one file and written in another.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Module<'a> {
    folder: &'a str,
    name: &'a str,
}

pub fn find(changes: &[Change], code: &[CodeChange]) -> Vec<Risk> {
    [deleted_files(changes), undeclared_modules(changes, code), lost_tests(code)].concat()
}

pub fn tests<'a>(code: &Code<'a>) -> Vec<Fact<'a, Test<'a>, Body<'a>>> {
    let collected = is_collected(code.source);
    let facts = code.tests.iter().map(|test| {
        let words = code.words[test.body.clone()].to_vec();
        let assertions = assertions_in(code, test.body.clone()).count();
        code.fact(Test { name: test.name, collected }, test.position())
            .with(Body { words, assertions })
    });
    facts.collect()
}

fn lost_tests(files: &[CodeChange]) -> Vec<Risk> {
    let Balance { lost, gained } = Balance::total(files.iter().map(|file| &file.tests));
    if lost.is_empty() {
        return Vec::new();
    }
    let mut successors: VecDeque<_> = gained.iter().map(Shape::of).collect();
    let mut risks = Vec::new();
    // Ordinary code has functions such as `test_connection`.
    for test in lost.iter().filter(|test| test.key.collected || is_test_path(test.path.as_ref())) {
        let shape = Shape::of(test);
        match successors.iter().take(MAX_CANDIDATES).position(|new| new.succeeds(&shape)) {
            Some(renamed) => drop(successors.remove(renamed)),
            None => {
                let detail = format!("the test `{}` is gone", test.key.name);
                risks.push(test.loss(RiskKind::TestRemoved, detail));
            }
        }
    }
    risks
}

fn deleted_files(changes: &[Change]) -> Vec<Risk> {
    let Balance { lost, gained } = Balance::of(changes, |source| {
        let is_test = OTHER_LANGUAGES.iter().any(|end| source.path.ends_with(end))
            && is_test_path(source.path.as_ref());
        Vec::from_iter((is_test && source.exists()).then(|| source.fact(source.text, None)))
    });
    let kept: HashSet<_> = gained.iter().map(|file| file_name(file.path)).collect();
    let deleted = lost.iter().filter(|file| !kept.contains(file_name(file.path)));
    deleted.map(|file| file.loss(RiskKind::TestRemoved, "the test file is deleted")).collect()
}

/// Each `mod name;`, and whether it holds tests.
pub fn modules<'a>(code: &Code<'a>) -> Vec<Fact<'a, Module<'a>, bool>> {
    let path = code.source.path;
    let mut modules = Vec::new();
    for (at, words) in code.words.windows(3).enumerate() {
        let (Language::Rust, &["mod", name, ";"]) = (code.language, words) else { continue };
        let has_tests = code.words[..at].ends_with(&CFG_TEST)
            || is_test_path(name.as_ref())
            || (is_test_path(path.as_ref()) && !HELPERS.contains(&name));
        modules.push(code.fact(Module { folder: module_folder(path), name }, at).with(has_tests));
    }
    modules
}

/// Without its `mod tests;`, a Rust file stays where it is and is never compiled.
fn undeclared_modules(changes: &[Change], files: &[CodeChange]) -> Vec<Risk> {
    // The tests of a file that is deleted or moved are judged one by one.
    let deleted = changes.iter().filter(|change| !change.new.exists());
    let deleted: HashSet<_> = deleted.map(|change| file_name(module_folder(change.path))).collect();
    let lost = Balance::total(files.iter().map(|file| &file.modules)).lost;
    let with_tests = lost.iter().filter(|module| module.data && !deleted.contains(module.key.name));
    let risks = with_tests.map(|module| {
        let detail = format!("the test module `{}` is no longer compiled", module.key.name);
        module.loss(RiskKind::TestRemoved, detail)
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
    fn of(Fact { key, data, .. }: &'a Fact<Test, Body>) -> Self {
        let pairs = data.words.windows(2).collect();
        Self { pairs, assertions: data.assertions, collected: key.collected }
    }

    /// It still runs, asserts no less, and keeps most of the code.
    fn succeeds(&self, old: &Self) -> bool {
        (self.collected || !old.collected)
            && self.assertions >= old.assertions
            && self.pairs.intersection(&old.pairs).count() * 4 >= old.pairs.len() * 3
    }
}
