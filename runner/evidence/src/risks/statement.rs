//! Finds assertions, and takes a statement apart at its brackets and commas.

use std::ops::Range;

use super::code::Code;
use crate::syntax::Language;

/// Enough to tell statements apart, and a bound on the work for an unclosed bracket.
pub const MAX_WORDS: usize = 200;

pub fn depth_change(word: &str) -> isize {
    match word {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The index of each assertion's first word.
pub fn assertions_in(code: &Code, words: Range<usize>) -> impl Iterator<Item = usize> {
    words.filter(|&at| {
        starts_assertion(code.language, &code.words[at..])
            && !matches!(code.word_before(at), "fn" | "def" | "func" | "function" | "void")
    })
}

fn starts_assertion(language: Language, words: &[&str]) -> bool {
    use Language::*;
    match (language, words) {
        (Python, ["assert", ..] | ["raises", "(", ..])
        | (Go | JavaScript, ["assert", ".", _, "(" | ".", ..])
        | (JavaScript, ["expect", "(", ..] | ["should", ".", ..])
        | (Go, ["require", ".", _, "(", ..])
        | (Go, ["t", ".", "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail", "(", ..])
        | (Java, ["verify" | "fail", "(", ..]) => true,
        (_, [name, "(" | "!", ..]) => name.starts_with("assert"),
        _ => false,
    }
}

/// From word `start` to the end of its line, and on while a bracket is open or a chain goes on.
pub fn statement<'code, 'a>(code: &'code Code<'a>, start: usize) -> &'code [&'a str] {
    let words = &code.words[start..code.words.len().min(start + MAX_WORDS)];
    let starts_a_line = |at| code.line_of(start + at) != code.line_of(start + at - 1);
    let mut depth = 0;
    let length = (1..words.len()).find(|&at| {
        depth += depth_change(words[at - 1]);
        let closes = words[at] == ";" || depth_change(words[at]) < 0;
        depth <= 0 && (closes || (starts_a_line(at) && words[at] != "."))
    });
    &words[..length.unwrap_or(words.len())]
}

/// `words` split at each comma outside brackets.
pub fn list<'a>(words: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let mut depth = 0;
    let items = words.split(move |word| {
        depth += depth_change(word);
        depth == 0 && *word == ","
    });
    items.filter(|item| !item.is_empty())
}

/// The arguments of each call in a chain such as `expect(a).toBe(b)`.
pub fn arguments<'a>(words: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let (mut found, mut depth, mut opened) = (Vec::new(), 0, 0);
    for (at, word) in words.iter().enumerate() {
        depth += depth_change(word);
        match (depth, depth_change(word)) {
            (1, 1) => opened = at + 1,
            (0, -1) => found.extend(list(&words[opened..at])),
            _ => {}
        }
    }
    found
}
