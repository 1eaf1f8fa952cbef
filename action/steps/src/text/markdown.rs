//! Markdown that is safe to publish: scanned, bounded, and unable to load, ping or close anything.

use std::{fmt, sync::LazyLock};

use patchlock_scanner::{Scanner, placeholders};
use regex::Regex;

use super::{
    rewrite::{self, BREAK},
    without_invisible,
};

const CUT: &str = "\n\n*(Cut here for length. The bundle has the rest.)*";

/// Squash merges copy a description into a commit message, where even code closes an issue.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"\b(clos|fi|resolv)(e[sd]?|x|xe[sd])";
    let reference = r"[\s:`*_]+(?:(?:[\w.-]+/[\w.-]+)?[#!]\d|gh-\d|https?://)";
    Regex::new(&format!("(?i){keyword}({reference})")).expect("a regex")
});

/// Other people's text enters only through the methods that take a scanner.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markdown(String);

impl Markdown {
    /// GitHub refuses a body of more than 65,536 characters; this leaves room for a marker.
    pub const MAX_BYTES: usize = 60_000;

    /// Patchlock's own words, with nothing in them but ids, numbers and other `Markdown`.
    pub fn own(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Keeps paragraphs, lists, tables, emphasis and code. Scanned whole, then cut to `max_bytes`.
    pub fn untrusted(markdown: &str, max_bytes: usize, scanner: &Scanner) -> Self {
        bounded(&clean(markdown, scanner), max_bytes, |part| rewrite::rewrite(part, scanner))
    }

    /// Plain words on one line.
    pub fn words(text: &str, scanner: &Scanner) -> Self {
        Self(keep_issues_open(&rewrite::prose(&one_line(text, 600, scanner))))
    }

    /// A path, a command or a name, on one line.
    pub fn code(text: &str, scanner: &Scanner) -> Self {
        Self(keep_issues_open(&rewrite::code_span(&one_line(text, 200, scanner))))
    }

    pub fn code_block(language: &str, text: &str, max_bytes: usize, scanner: &Scanner) -> Self {
        bounded(&clean(text, scanner), max_bytes, |part| rewrite::fence(language, part))
    }

    /// For code that someone will apply: `None` unless it can be shown whole and unchanged.
    pub fn exact_block(
        language: &str,
        text: &str,
        max_bytes: usize,
        scanner: &Scanner,
    ) -> Option<Self> {
        let block = Self::code_block(language, text, max_bytes, scanner);
        let redacted_earlier = placeholders(text.as_bytes()).next().is_some();
        (block.0 == rewrite::fence(language, text) && !redacted_earlier).then_some(block)
    }

    /// Adds a block whole or not at all, so that no fence is left open.
    pub fn push(&mut self, block: Self) {
        if block.0.is_empty() || self.0.ends_with(CUT) {
            return;
        }
        if self.0.len() + block.0.len() + CUT.len() > Self::MAX_BYTES {
            return self.0.push_str(CUT);
        }
        self.0.extend([if self.0.is_empty() { "" } else { "\n\n" }, &block.0]);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Markdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A pull request's title or a commit's subject: plain text, but scanned for mentions all the same.
pub fn title(text: &str, scanner: &Scanner) -> String {
    // A secret can span lines, so the whole text is scanned before one is taken.
    let scanned = clean(text, scanner);
    let line = scanned.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let line = line.trim_matches(['#', '*', ' ']);
    // In a subject, `[skip ci]` is a command.
    let line = one_line(line, 100, scanner).replace('[', "(").replace(']', ")");
    keep_issues_open(&rewrite::break_references(&line))
}

fn clean(text: &str, scanner: &Scanner) -> String {
    scanner.redact_text(&without_invisible(text)).into_owned()
}

fn one_line(text: &str, max_bytes: usize, scanner: &Scanner) -> String {
    let line = clean(text, scanner).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= max_bytes {
        return line;
    }
    format!("{}…", &line[..line.floor_char_boundary(max_bytes)])
}

/// Cuts the source, never the rendering, which could end inside an escape or a fence.
fn bounded(source: &str, max_bytes: usize, render: impl Fn(&str) -> String) -> Markdown {
    let mut kept = source.len().min(max_bytes);
    loop {
        let part = &source[..source.floor_char_boundary(kept)];
        let mut rendered = keep_issues_open(&render(part));
        if part.len() < source.len() {
            rendered += CUT;
        }
        if rendered.len() <= max_bytes || kept == 0 {
            return Markdown(rendered);
        }
        kept = kept * 3 / 4;
    }
}

fn keep_issues_open(text: &str) -> String {
    CLOSING.replace_all(text, format!("${{1}}{BREAK}${{2}}${{3}}")).into_owned()
}
