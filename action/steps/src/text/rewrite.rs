//! Parses Markdown and writes it again from a few safe forms, with all text escaped. What is
//! published is safe even where the forge's parser would have read the source differently.

use std::sync::LazyLock;

use patchlock_scanner::Scanner;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::{hidden::is_drawn, without_invisible};

/// A zero-width space: it stops a mention or a reference from being recognised.
pub const BREAK: char = '\u{200b}';
const MAX_INDENT: usize = 6;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(@)|(#|\bgh-)(\d)").expect("a regex"));
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?:[a-z]*://|www\.)[^\s`|)]*").expect("a regex"));

pub fn rewrite(markdown: &str, scanner: &Scanner) -> String {
    let mut writer = Writer::default();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        writer.take(event, scanner);
    }
    writer.out.trim().to_owned()
}

#[derive(Default)]
struct Writer {
    out: String,
    /// Text is gathered until some structure ends it, since its pieces could join into an address.
    text: String,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    link_targets: Vec<String>,
    language: String,
    columns: usize,
    item_is_empty: bool,
}

impl Writer {
    fn take(&mut self, event: Event, scanner: &Scanner) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text += &text,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.link_targets.push(dest_url.into_string());
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let target = self.link_targets.pop().unwrap_or_default();
                if !self.text.ends_with(&target) {
                    self.text.extend([" (", &target, ")"]);
                }
            }
            structure => {
                // Character references are decoded by now, and may have spelled a secret.
                let text = without_invisible(&std::mem::take(&mut self.text));
                self.close_text(&scanner.redact_text(&text), structure);
            }
        }
    }

    fn close_text(&mut self, text: &str, event: Event) {
        match event {
            // At the margin, outside any list: there no parser can see the fence end early.
            Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => {
                let block = fence(&std::mem::take(&mut self.language), text);
                self.out.extend(["\n\n", &block, "\n"]);
                return;
            }
            _ if text.is_empty() => {}
            _ => self.inline(&prose(text)),
        }
        match event {
            Event::Code(code) => self.inline(&code_span(&code)),
            Event::SoftBreak | Event::HardBreak => self.new_line(1),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.inline("*"),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong | TagEnd::Heading(_)) => {
                self.inline("**");
            }
            Event::Start(Tag::Paragraph) if !self.item_is_empty => self.new_line(2),
            Event::Start(Tag::Heading { .. }) => {
                self.new_line(2);
                self.inline("**");
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                let name = name.to_lowercase();
                let plain = name.len() <= 12 && name.bytes().all(|b| b.is_ascii_alphanumeric());
                if plain && !is_drawn(&name) && name != "suggestion" {
                    self.language = name;
                }
            }
            Event::Start(Tag::List(first)) => {
                self.out += if self.lists.is_empty() { "\n" } else { "" };
                self.lists.push(first);
            }
            Event::End(TagEnd::List(_)) => drop(self.lists.pop()),
            Event::Start(Tag::Item) => self.start_item(),
            Event::End(TagEnd::Item) => self.item_is_empty = false,
            Event::Start(Tag::Table(columns)) => {
                self.columns = columns.len();
                self.out += "\n\n";
            }
            Event::Start(Tag::TableCell) => self.out += "| ",
            Event::End(TagEnd::TableCell) => self.out += " ",
            Event::End(TagEnd::TableHead) => {
                self.out.extend(["|\n", &"|---".repeat(self.columns), "|\n"]);
            }
            Event::End(TagEnd::TableRow) => self.out += "|\n",
            _ => {}
        }
    }

    fn inline(&mut self, piece: &str) {
        // Two code spans that touch would be read as one, with other bounds.
        if self.out.ends_with('`') && piece.starts_with('`') {
            self.out.push(' ');
        }
        self.out += piece;
        self.item_is_empty = false;
    }

    fn new_line(&mut self, count: usize) {
        self.out += &"\n".repeat(count);
        self.out += &"   ".repeat(self.lists.len().min(MAX_INDENT));
    }

    fn start_item(&mut self) {
        let number = self.lists.pop().flatten();
        self.new_line(1);
        self.out += &number.map_or("-  ".into(), |number| format!("{number}. "));
        self.lists.push(number.map(|number| number + 1));
        self.item_is_empty = true;
    }
}

/// Addresses become code, so that they neither link, embed nor show up in another issue.
pub fn prose(text: &str) -> String {
    let text = text.replace('\n', " ");
    let (mut out, mut done) = (String::new(), 0);
    for address in ADDRESS.find_iter(&text) {
        out += &escape(&text[done..address.start()]);
        out += if out.ends_with('`') { " " } else { "" };
        out += &code_span(address.as_str());
        done = address.end();
    }
    out + &escape(&text[done..])
}

pub fn break_references(text: &str) -> String {
    REFERENCE.replace_all(text, format!("${{1}}${{2}}{BREAK}${{3}}")).into_owned()
}

fn escape(text: &str) -> String {
    let text = break_references(text);
    let start = text.len() - text.trim_start().len();
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        // Other bots take a line that starts with a slash as a command.
        let opens_line = at == start && "/#+-=".contains(character);
        let inside_word = character == '_' && text[..at].ends_with(char::is_alphanumeric);
        if opens_line || "\\`*_[]<>&~|$".contains(character) && !inside_word {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

pub fn code_span(code: &str) -> String {
    if code.trim().is_empty() || code.contains(['`', '|', '\n']) {
        let code = code.replace('\n', " ");
        let unlinked = ADDRESS.replace_all(&code, |address: &Captures| {
            address[0].replace(':', &format!("{BREAK}:")).replace('.', &format!("{BREAK}."))
        });
        return format!("<code>{}</code>", escape(&unlinked));
    }
    format!("`{code}`")
}

pub fn fence(language: &str, code: &str) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let end = if code.is_empty() || code.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{code}{end}{fence}")
}
