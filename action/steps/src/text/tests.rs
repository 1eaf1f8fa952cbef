use std::sync::LazyLock;

use patchlock_scanner::{Options, Scanner};
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;

use super::{Markdown, title};

const KEY: &str = "an-invented_model-key-0123456789";

fn scanner() -> Scanner {
    Scanner::new(Options { known: vec![KEY], ..Options::default() }).unwrap()
}

fn published(text: &str) -> String {
    Markdown::untrusted(text, 30_000, &scanner()).to_string()
}

/// What a forge would act on.
fn live_parts(markdown: &str) -> Vec<String> {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)@\w|#\d|\bgh-\d|\w://|www\.").unwrap());
    let (mut parts, mut in_code) = (Vec::new(), false);
    let parser = Parser::new_ext(markdown, pulldown_cmark::Options::ENABLE_TABLES);
    for event in TextMergeStream::new(parser) {
        match &event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::InlineHtml(tag) if matches!(&**tag, "<code>" | "</code>") => {}
            Event::Text(text) if in_code || !ACTIVE.is_match(text) => {}
            Event::Text(_)
            | Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Image { .. } | Tag::Link { .. }) => {
                parts.push(format!("{event:?}"))
            }
            _ => {}
        }
    }
    parts
}

#[test]
fn published_text_loads_no_image_in_any_form() {
    for image in [
        "![a](https://example.com/a.png)",
        "![a][r]\n\n[r]: https://example.com/a.png",
        "![r]\n\n[r]: //example.com/a.png",
        "a <img src=\"https://example.com/a.png\">",
        "<picture><source srcset=\"//example.com/a.png\"></picture>",
    ] {
        assert_ne!(live_parts(image), [""; 0]);
        assert_eq!(live_parts(&published(image)), [""; 0], "{image}");
    }
    assert_eq!(published("```mermaid\ngraph\n```"), "```\ngraph\n```");
}

#[test]
fn published_text_pings_nobody_and_closes_nothing() {
    let text = "@octo, &#64;acme/team: Fixes #12, closes a/b#3, `resolves GH-4`\n/approve";
    assert_eq!(
        published(text).replace('\u{200b}', "·"),
        "@·octo, @·acme/team: Fixes #·12, closes a/b#·3, `resolv·es GH-4`\n\\/approve"
    );
    assert_eq!(title("\nFix #7 for @octo\nmore", &scanner()), "Fix #\u{200b}7 for @\u{200b}octo");
}

#[test]
fn an_ordinary_summary_keeps_its_form() {
    let summary = "Fixed `add` in my_lib.rs, **twice**.\n\n1. one\n2. two\n   -  `@Override`\n\n\
                   ```rust\n#[test]\n```";
    assert_eq!(published(summary), summary);
    assert_eq!(published("|a|b|\n|-|-|\n|1|2|"), "| a | b |\n|---|---|\n| 1 | 2 |");
}

#[test]
fn a_long_summary_is_scanned_whole_and_cut_between_characters() {
    for filler in ["é", "<", "`\n"] {
        // The key lies across the cut.
        let lead = filler.repeat(29_990 / filler.len());
        let text = published(&format!("{lead} {KEY} {}", filler.repeat(70_000)));
        assert!(text.len() <= 30_000 && text.ends_with("The bundle has the rest.)*"));
        assert!(!text.contains(&KEY[..8]));
    }
}

#[test]
fn a_secret_is_redacted_even_when_rendering_would_assemble_it() {
    for spelled in [KEY.into(), KEY.replace('_', "&#95;"), KEY.replace('-', "-\u{200b}")] {
        assert!(!published(&spelled).contains("0123456789"), "{spelled}");
    }
}

#[test]
fn no_mix_of_fragments_survives_as_anything_live() {
    let fragments: Vec<&str> = "![ ] ( ) [ `  `` ``` ~~~ \n \n\n \t \\ < > <img <!-- --> <a@b.c> \
        @ x # 1 GH- http : // www . * _ ** - 1. | |-| &#96; &#10; &#64; &lt; [r]: \r <pre> !"
        .split(' ')
        .map(|fragment| if fragment.is_empty() { " " } else { fragment })
        .collect();
    let (scanner, mut random) = (scanner(), fastrand::Rng::with_seed(5));
    for _ in 0..4000 {
        let text: String =
            (0..random.usize(1..30)).map(|_| *random.choice(&fragments).unwrap()).collect();
        let mut page = Markdown::untrusted(&text, 400, &scanner);
        let (words, code) = (Markdown::words(&text, &scanner), Markdown::code(&text, &scanner));
        page.push(Markdown::own(format!("- {words} {code}")));
        page.push(Markdown::code_block("", &text, 400, &scanner));
        assert_eq!(live_parts(page.as_str()), [""; 0], "{text:?} became {page:?}");
    }
}
