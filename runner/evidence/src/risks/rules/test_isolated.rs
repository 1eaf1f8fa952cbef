//! A test is focused, so that the runner leaves all others out.

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Fact, balance},
        source::{Change, Source},
    },
    syntax::Language::*,
};

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let focused = balance(changes, |source| {
        let found = (0..source.words.len()).filter(|&at| is_focus(source, at));
        found.map(|at| Fact::new(source.words[at], source.line_of(at))).collect()
    });
    let detail = "only the focused tests will run";
    let risks = focused.gained.iter();
    risks.map(|(it, fact)| Risk::new(RiskKind::TestIsolated, it.path, fact.line, detail)).collect()
}

fn is_focus(source: &Source, at: usize) -> bool {
    match (source.language, &source.words[at..]) {
        (Some(JavaScript), ["it" | "test" | "describe" | "suite" | "context", ".", "only", ..])
        | (Some(Python), ["pytest", ".", "mark", ".", "only" | "focus", ..]) => true,
        (Some(JavaScript), ["fit" | "fdescribe", "(", title, ",", ..])
        | (Some(Go), ["FIt" | "FDescribe" | "FContext", "(", title, ",", ..]) => {
            title.starts_with(['"', '\'', '`']) && source.word_before(at) != "."
        }
        _ => false,
    }
}
