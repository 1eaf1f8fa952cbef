//! Colours a line of a diff, and marks the part of it that changed.

use std::{iter::Peekable, ops::Range};

use maud::Render;

use super::page::Text;
use crate::syntax::{Class, Language, Token, Tokens, line_starts};

/// A stretch of a line, and its class in the style sheet.
pub type Span = (Range<usize>, &'static str);

/// Reads a file from its start, since a hunk alone cannot tell whether it starts inside a comment.
pub struct Colours<'a> {
    language: Language,
    tokens: Peekable<Tokens<'a>>,
    line_starts: Vec<usize>,
}

impl<'a> Colours<'a> {
    pub fn new(language: Language, text: &'a str) -> Self {
        Self { language, tokens: language.tokens(text).peekable(), line_starts: line_starts(text) }
    }

    /// The spans of line `number`, which has `length` bytes. Lines must be asked for in order.
    pub fn of_line(&mut self, number: u64, length: usize) -> Vec<Span> {
        let start = self.line_starts[number as usize - 1];
        let end = start + length;
        while self.tokens.next_if(|token| token.end() <= start).is_some() {}
        let mut spans = Vec::new();
        while let Some(&token) = self.tokens.peek().filter(|token| token.offset < end) {
            let span = token.offset.max(start) - start..token.end().min(end) - start;
            spans.extend(colour(self.language, token).map(|colour| (span, colour)));
            // It goes on in the next line.
            if token.end() > end {
                break;
            }
            self.tokens.next();
        }
        spans
    }
}

/// A line in colour, with the part that changed marked.
pub struct Highlighted<'a> {
    pub text: &'a str,
    pub spans: Vec<Span>,
    pub changed: Range<usize>,
}

impl Render for Highlighted<'_> {
    fn render_to(&self, page: &mut String) {
        let Range { start, end } = self.changed;
        // A carriage return is shown only where it is what changed.
        let shown = self.text.strip_suffix('\r').unwrap_or(self.text).len().max(end);
        self.render_part(0..start, page);
        if start < end {
            page.push_str("<mark>");
            self.render_part(start..end, page);
            page.push_str("</mark>");
        }
        self.render_part(end..shown, page);
    }
}

impl Highlighted<'_> {
    fn render_part(&self, part: Range<usize>, page: &mut String) {
        let mut done = part.start;
        for (span, colour) in &self.spans {
            let span = span.start.max(part.start)..span.end.min(part.end);
            if !span.is_empty() {
                Text(&self.text[done..span.start]).render_to(page);
                done = span.end;
                page.extend(["<span class=", colour, ">"]);
                Text(&self.text[span]).render_to(page);
                page.push_str("</span>");
            }
        }
        Text(&self.text[done..part.end]).render_to(page);
    }
}

/// The whole words of `line` that `other` does not have at its start or end. Empty if the two have
/// so little in common that marking would not help.
pub fn changed_part(line: &str, other: &str) -> Range<usize> {
    let same = |(one, two): &(u8, u8)| one == two;
    let head = line.bytes().zip(other.bytes()).take_while(same).count();
    let tail = line.bytes().skip(head).rev().zip(other.bytes().skip(head).rev());
    let tail = tail.take_while(same).count();
    let (start, end) = (line.floor_char_boundary(head), line.ceil_char_boundary(line.len() - tail));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut before, mut after) = (&line[..start], &line[end..]);
    if line[start..end].starts_with(is_word) {
        before = before.trim_end_matches(is_word);
    }
    if line[start..end].ends_with(is_word) {
        after = after.trim_start_matches(is_word);
    }
    let kept = before.trim_start().len() + after.len();
    if start == end || kept * 3 < line.trim_start().len().min(other.trim_start().len()) {
        return 0..0;
    }
    before.len()..line.len() - after.len()
}

fn colour(language: Language, token: Token) -> Option<&'static str> {
    match token.class {
        Class::Comment => Some("c"),
        Class::String => Some("s"),
        Class::Number => Some("n"),
        Class::Word => keywords(language).contains(&token.text).then_some("k"),
        Class::Mark => None,
    }
}

#[rustfmt::skip]
fn keywords(language: Language) -> &'static [&'static str] {
    match language {
        Language::Rust => &[
            "as", "async", "await", "break", "const", "continue", "dyn", "else", "enum", "false",
            "fn", "for", "if", "impl", "in", "let", "loop", "match", "mod", "move", "mut", "pub",
            "return", "self", "static", "struct", "trait", "true", "type", "unsafe", "use", "where",
            "while",
        ],
        Language::JavaScript => &[
            "async", "await", "break", "case", "catch", "class", "const", "continue", "default",
            "else", "export", "extends", "false", "for", "from", "function", "if", "import",
            "interface", "let", "new", "null", "of", "return", "switch", "this", "throw", "true",
            "try", "typeof", "undefined", "var", "while",
        ],
        Language::Python => &[
            "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class",
            "continue", "def", "elif", "else", "except", "finally", "for", "from", "if", "import",
            "in", "is", "lambda", "not", "or", "pass", "raise", "return", "try", "while", "with",
            "yield",
        ],
        Language::Go => &[
            "break", "case", "chan", "const", "continue", "default", "defer", "else", "false",
            "for", "func", "go", "if", "import", "interface", "map", "nil", "package", "range",
            "return", "select", "struct", "switch", "true", "type", "var",
        ],
        Language::Java => &[
            "abstract", "boolean", "break", "case", "catch", "class", "else", "enum", "extends",
            "false", "final", "for", "if", "implements", "import", "int", "interface", "long",
            "new", "null", "package", "private", "protected", "public", "return", "static",
            "switch", "this", "throw", "throws", "true", "try", "var", "void", "while",
        ],
    }
}
