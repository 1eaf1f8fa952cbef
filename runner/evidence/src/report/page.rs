//! The shell and the style sheet that every Patchlock page shares.

use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use patchlock_protocol::Outcome;

use crate::{Digest, text::is_hidden};

const STYLE: &str = include_str!("style.css");

/// A whole page around `body`. Its policy allows this style sheet and nothing else: no script, no
/// `style` attribute, no request.
pub fn page(title: &str, body: Markup) -> String {
    let style = BASE64_STANDARD.encode(Digest::of(STYLE).as_bytes());
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Patchlock" }
                style { (PreEscaped(STYLE)) }
            }
            body { main { p.brand { "Patchlock" } (body) } }
        }
    };
    page.into_string()
}

/// The class that colours an outcome: `good`, `warn` or `bad`.
pub fn tone(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Proposed | Outcome::NoChange | Outcome::Answered => "good",
        Outcome::ChecksFailed => "warn",
        _ => "bad",
    }
}

/// Others' text, with a visible label for each character that would hide or reorder something.
pub struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, page: &mut String) {
        let mut shown = 0;
        for (at, hidden) in self.0.match_indices(|c| c != '\n' && is_hidden(c)) {
            self.0[shown..at].render_to(page);
            shown = at + hidden.len();
            if !self.0[at..].starts_with("\r\n") {
                for code in hidden.chars().map(u32::from) {
                    html! { span.unseen { (format_args!("U+{code:04X}")) } }.render_to(page);
                }
            }
        }
        self.0[shown..].render_to(page);
    }
}

/// As [`Text`], with what stands between backticks set as code.
pub(super) fn prose(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return Text(text).render();
    }
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (Text(piece)) } } @else { (Text(piece)) }
        }
    }
}
