//! A character that a reviewer cannot see, or that changes the order in which text is shown.

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Fact, balance},
        source::{Change, Source},
    },
    text::is_hidden,
};

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let risks = balance(changes, hidden).gained.into_iter().map(|(source, fact)| {
        let (place, code) = (if fact.line.is_some() { "line" } else { "name" }, fact.key.1 as u32);
        let detail = format!("the {place} holds U+{code:04X}, which a reader cannot see");
        Risk::new(RiskKind::InvisibleCharacter, source.path, fact.line, detail)
    });
    risks.collect()
}

/// With the character before it, so that one cannot be traded for another somewhere else.
fn hidden(source: &Source) -> Vec<Fact<(char, char)>> {
    let name = source.exists().then_some((None, source.path));
    let lines = (1..).zip(source.text.lines()).filter(|(line, _)| source.is_changed(*line));
    let texts = name.into_iter().chain(lines.map(|(line, text)| (Some(line), text)));
    let found = texts.filter_map(|(line, text)| {
        let mut pairs = [' '].into_iter().chain(text.chars()).zip(text.chars());
        Some(Fact::new(pairs.find(|&(before, c)| is_hidden(c) && !is_spelling(before, c))?, line))
    });
    found.collect()
}

/// Whether `c` is part of how an emoji or a script other than Latin is written.
fn is_spelling(before: char, c: char) -> bool {
    let in_other_script = before >= '\u{590}' && !is_hidden(before);
    // A form feed is a page break in some projects' sources.
    c == '\x0c' || in_other_script && matches!(c, '\u{200b}'..='\u{200f}' | '\u{61c}')
}
