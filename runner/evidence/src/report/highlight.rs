//! Colours a line of a diff, and marks the part of it that changed.

use std::ops::Range;

use maud::Render;

use super::page::Text;
use crate::syntax::{Class, Language, Token};

/// The colours of a whole file: a hunk alone cannot tell whether it starts inside a comment.
#[derive(Default)]
pub struct Colours {
    line_starts: Vec<usize>,
    spans: Vec<(Range<usize>, &'static str)>,
}

impl Colours {
    pub fn of(language: Option<Language>, bytes: &[u8]) -> Self {
        let Some(language) = language else { return Self::default() };
        let text = String::from_utf8_lossy(bytes);
        let spans = language.tokens(&text).filter_map(|token| {
            Some((token.offset..token.offset + token.text.len(), colour(language, token)?))
        });
        let later_lines = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { line_starts: [0].into_iter().chain(later_lines).collect(), spans: spans.collect() }
    }

    /// Writes line `number`, which reads `text`.
    pub fn render(&self, number: u64, text: &str, changed: Range<usize>, page: &mut String) {
        let start = self.line_starts.get(number as usize - 1).copied().unwrap_or_default();
        // A carriage return is shown only where it is what changed.
        let text = text.strip_suffix('\r').filter(|_| changed.end < text.len()).unwrap_or(text);
        self.render_part(start, text, 0..changed.start, page);
        if !changed.is_empty() {
            page.push_str("<mark>");
            self.render_part(start, text, changed.clone(), page);
            page.push_str("</mark>");
        }
        self.render_part(start, text, changed.end..text.len(), page);
    }

    fn render_part(&self, start: usize, text: &str, part: Range<usize>, page: &mut String) {
        let first = self.spans.partition_point(|(span, _)| span.end <= start + part.start);
        let spans =
            self.spans[first..].iter().take_while(|(span, _)| span.start < start + part.end);
        let mut done = part.start;
        for (span, colour) in spans {
            let span = span.start.saturating_sub(start).max(done)..part.end.min(span.end - start);
            Text(&text[done..span.start]).render_to(page);
            done = span.end;
            page.extend(["<span class=", colour, ">"]);
            Text(&text[span]).render_to(page);
            page.push_str("</span>");
        }
        Text(&text[done..part.end]).render_to(page);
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
