//! A test is still there, but asserts less than it did.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use super::assertion_trivial::is_trivial;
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

#[derive(Clone, Copy)]
pub struct Assertion<'a> {
    owner: Owner<'a>,
    pub cannot_fail: bool,
}

/// What an assertion counts towards.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Owner<'a> {
    Test(&'a str),
    /// Scripts and helpers assert outside any test.
    File(&'a str),
}

pub fn find(Balance { lost, gained }: &Balance<u64, Assertion>, files: &[CodeChange]) -> Vec<Risk> {
    let mut shortfall: HashMap<Owner, usize> = HashMap::new();
    for assertion in lost {
        *shortfall.entry(assertion.data.owner).or_default() += 1;
    }
    for assertion in gained {
        shortfall
            .entry(assertion.data.owner)
            .and_modify(|missing| *missing = missing.saturating_sub(1));
    }
    let surviving: HashSet<_> = files.iter().flat_map(|file| &file.new_test_names).collect();

    let risks = lost.iter().filter_map(|assertion| {
        let missing = shortfall.remove(&assertion.data.owner).filter(|&missing| missing > 0)?;
        let fewer = count(missing, "fewer assertion");
        let detail = match assertion.data.owner {
            // A test that is gone or renamed is the business of `test_removed`.
            Owner::Test(name) if !surviving.contains(&name) => return None,
            Owner::Test(name) => format!("the test `{name}` has {fewer}"),
            Owner::File(_) => format!("the file has {fewer}"),
        };
        Some(assertion.loss(RiskKind::AssertionRemoved, detail))
    });
    risks.collect()
}

/// Each assertion that belongs to a test or a test file, by a hash of its words. Assertions can
/// nest, so copies of their words could take a thousand times the room of the file.
pub fn assertions<'a>(code: &Code<'a>) -> Vec<Fact<'a, u64, Assertion<'a>>> {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let path = code.source.path;
    let found: Vec<_> = if is_test_path(path.as_ref()) {
        assertions_in(code, 0..code.words.len()).collect()
    } else {
        code.tests.iter().flat_map(|test| assertions_in(code, test.body.clone())).collect()
    };
    let facts = found.into_iter().map(|at| {
        let owner = code.test_around(at).map_or(Owner::File(path), |test| Owner::Test(test.name));
        let words = statement(code, at);
        let cannot_fail = is_trivial(code.language, words);
        code.fact(HASHER.hash_one(words), at).with(Assertion { owner, cannot_fail })
    });
    facts.collect()
}
