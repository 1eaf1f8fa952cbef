//! A test is focused, so that the runner leaves all others out.

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        code::Code,
        code_change::CodeChange,
    },
    syntax::Language::*,
};

pub fn find(files: &[CodeChange]) -> Vec<Risk> {
    let gained = Balance::total(files.iter().map(|file| &file.focuses)).gained;
    let detail = "only the focused tests will run";
    gained.iter().map(|focus| focus.gain(RiskKind::TestIsolated, detail)).collect()
}

pub fn focuses<'a>(code: &Code<'a>) -> Vec<Fact<'a, &'a str>> {
    let mut focuses = Vec::new();
    for at in 0..code.words.len() {
        if is_focus(code, at) {
            focuses.push(code.fact(code.words[at], at));
        }
    }
    focuses
}

fn is_focus(code: &Code, at: usize) -> bool {
    match (code.language, &code.words[at..]) {
        (JavaScript, ["it" | "test" | "describe" | "suite" | "context", ".", "only", ..])
        | (Python, ["pytest", ".", "mark", ".", "only" | "focus", ..]) => true,
        (JavaScript, ["fit" | "fdescribe", "(", title, ",", ..])
        | (Go, ["FIt" | "FDescribe" | "FContext", "(", title, ",", ..]) => {
            title.starts_with(['"', '\'', '`']) && code.word_before(at) != "."
        }
        _ => false,
    }
}
