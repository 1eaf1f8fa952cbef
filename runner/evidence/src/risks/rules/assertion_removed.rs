//! A test is still there, but asserts less than it did.

use std::collections::HashMap;

use crate::risks::{
    Risk, RiskKind,
    balance::{Fact, balance},
    source::Change,
    statement::assertions,
    test_cases::names_in,
};

/// What an assertion counts towards.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Owner<'a> {
    Test(&'a str),
    /// Scripts and helpers assert outside any test.
    File(&'a str),
}

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let assertions = balance(changes, |source| {
        let facts = assertions(source).map(|(at, words)| {
            let test = source.test_around(at);
            let owner = test.map_or(Owner::File(source.path), |test| Owner::Test(test.name));
            Fact { key: words, line: Some(source.line_of(at)), data: owner }
        });
        facts.collect()
    });
    let mut shortfall: HashMap<Owner, isize> = HashMap::new();
    for (found, step) in [(&assertions.lost, 1), (&assertions.gained, -1)] {
        found.iter().for_each(|(_, fact)| *shortfall.entry(fact.data).or_default() += step);
    }
    let surviving = names_in(changes.iter().map(|change| &change.new));

    let risks = assertions.lost.iter().filter_map(|(source, fact)| {
        let missing = shortfall.remove(&fact.data).filter(|missing| *missing > 0)?;
        let fewer = format!("{missing} fewer assertion{}", if missing == 1 { "" } else { "s" });
        let detail = match fact.data {
            // A test that is gone or renamed is the business of `test_removed`.
            Owner::Test(name) if !surviving.contains(name) => return None,
            Owner::Test(name) => format!("the test `{name}` has {fewer}"),
            Owner::File(_) => format!("the file has {fewer}"),
        };
        Some(Risk::removal(RiskKind::AssertionRemoved, source.path, fact.line, detail))
    });
    risks.collect()
}
