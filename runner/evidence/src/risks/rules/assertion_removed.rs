//! A test is still there, but asserts less than it did.

use std::collections::{HashMap, HashSet};

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        code::Code,
        code_change::CodeChange,
        is_test_path,
        statement::{assertions_in, statement},
    },
    text::count,
};

/// What an assertion counts towards.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Owner<'a> {
    Test(&'a str),
    /// Scripts and helpers assert outside any test.
    File(&'a str),
}

pub fn find(files: &[CodeChange]) -> Vec<Risk> {
    let Balance { lost, gained } = Balance::total(files.iter().map(|file| &file.assertions));
    let mut shortfall: HashMap<Owner, usize> = HashMap::new();
    for assertion in &lost {
        *shortfall.entry(assertion.data).or_default() += 1;
    }
    for assertion in &gained {
        shortfall.entry(assertion.data).and_modify(|missing| *missing = missing.saturating_sub(1));
    }
    let surviving: HashSet<_> = files.iter().flat_map(|file| &file.new_test_names).collect();

    let risks = lost.iter().filter_map(|assertion| {
        let missing = shortfall.remove(&assertion.data).filter(|&missing| missing > 0)?;
        let fewer = count(missing, "fewer assertion");
        let detail = match assertion.data {
            // A test that is gone or renamed is the business of `test_removed`.
            Owner::Test(name) if !surviving.contains(&name) => return None,
            Owner::Test(name) => format!("the test `{name}` has {fewer}"),
            Owner::File(_) => format!("the file has {fewer}"),
        };
        Some(assertion.loss(RiskKind::AssertionRemoved, detail))
    });
    risks.collect()
}

/// Each assertion that belongs to a test or a test file, by its words.
pub fn assertions<'a>(code: &Code<'a>) -> Vec<Fact<'a, Vec<&'a str>, Owner<'a>>> {
    let path = code.source.path;
    let found: Vec<_> = if is_test_path(path.as_ref()) {
        assertions_in(code, 0..code.words.len()).collect()
    } else {
        code.tests.iter().flat_map(|test| assertions_in(code, test.body.clone())).collect()
    };
    let facts = found.into_iter().map(|at| {
        let owner = code.test_around(at).map_or(Owner::File(path), |test| Owner::Test(test.name));
        code.fact(statement(code, at).to_vec(), at).with(owner)
    });
    facts.collect()
}
