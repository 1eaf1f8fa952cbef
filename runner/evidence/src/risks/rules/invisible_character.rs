//! A character that a reviewer cannot see, or that changes the order in which text is shown.

use bstr::ByteSlice;

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        source::{Change, Source, without_bom},
    },
    text::is_hidden,
};

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let risks = Balance::of(changes, hidden).gained.into_iter().map(|fact| {
        let (place, code) = (if fact.line.is_some() { "line" } else { "name" }, fact.key.1 as u32);
        let detail = format!("the {place} holds U+{code:04X}, which a reader cannot see");
        fact.gain(RiskKind::InvisibleCharacter, detail)
    });
    risks.collect()
}

/// In the file's name and its changed lines.
fn hidden<'a>(source: &Source<'a>) -> Vec<Fact<'a, (char, char)>> {
    let in_name = first_hidden(source.path).filter(|_| source.exists());
    let in_lines = source.changed_lines.iter().filter_map(|&(number, line)| {
        let text = line.text.to_str_lossy();
        let text = if number == 1 { without_bom(&text) } else { &text };
        let text = text.strip_suffix('\r').filter(|_| line.newline).unwrap_or(text);
        Some(source.fact(first_hidden(text)?, number))
    });
    in_name.map(|pair| source.fact(pair, None)).into_iter().chain(in_lines).collect()
}

/// With the character before it, so that one cannot be traded for another somewhere else.
fn first_hidden(text: &str) -> Option<(char, char)> {
    let mut pairs = [' '].into_iter().chain(text.chars()).zip(text.chars());
    pairs.find(|&(before, c)| is_hidden(c) && !is_spelling(before, c))
}

/// Whether `c` is part of how an emoji or a script other than Latin is written.
fn is_spelling(before: char, c: char) -> bool {
    let in_other_script = before >= '\u{590}' && !is_hidden(before);
    // A form feed is a page break in some projects' sources.
    c == '\x0c' || (in_other_script && matches!(c, '\u{200b}'..='\u{200f}' | '\u{61c}'))
}
