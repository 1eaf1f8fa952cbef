//! Reduces Markdown to what a reader of the rendered page sees.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

const ESCAPES: [(&str, &str); 4] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")];

static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Co}]--[\t\n]]").expect("a regex")
});

/// Comments, elements whose content is not shown, and tags. An unclosed one hides all that follows.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?xsi) <!--.*?(?:-->|\z) | <!\[CDATA\[.*?(?:\]\]>|\z) | <\?.*?(?:\?>|\z)
         | <(?:svg|math|noscript|template)\b.*?(?:</(?:svg|math|noscript|template)>|\z)
         | (?<bare></?[a-z][a-z0-9]{0,23}>)
         | <[a-z/!](?:"[^"]*"|'[^']*'|[^>])*(?:>|\z) | &\#x?[0-9a-f]+;?"#,
    )
    .expect("a regex")
});

/// Drops control characters, direction marks and all else that has no glyph.
pub fn without_invisible(text: &str) -> String {
    INVISIBLE.replace_all(text, "").into_owned()
}

/// Keeps only what is known to be shown. So comments, attributes, alt text, link titles and
/// targets, definitions, footnotes, surplus table cells, formulas and diagrams all go.
pub fn visible(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH;
    // Raw HTML among escaped text, as a browser gets it: a comment can span paragraphs there.
    let (mut page, mut unseen_depth) = (String::new(), 0);
    for (event, span) in Parser::new_ext(markdown, options).into_offset_iter() {
        let source = &markdown[span];
        match event {
            Event::Start(tag) if unseen_depth > 0 || is_unseen(&tag) => unseen_depth += 1,
            Event::End(_) if unseen_depth > 0 => unseen_depth -= 1,
            _ if unseen_depth > 0 => {}
            Event::Html(html) | Event::InlineHtml(html) => page += &html,
            Event::Text(text) => page += &escape(&text),
            Event::Code(code) => page.extend(["`", &escape(&code), "`"]),
            // Without a command such as `\phantom`, it is likely a line of shell.
            Event::InlineMath(_) | Event::DisplayMath(_) if !source.contains('\\') => {
                page += &escape(source);
            }
            // `__init__.py` must survive.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => page += &source[..1],
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => page += &source[..2],
            Event::Start(Tag::Item) => page += "- ",
            Event::Start(Tag::BlockQuote(_)) => page += &escape("> "),
            Event::Start(Tag::CodeBlock(_)) => page += "\n```\n",
            Event::End(TagEnd::CodeBlock) => page += "```\n",
            Event::End(TagEnd::TableCell) => page += " | ",
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => page += "\n\n",
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::List(_))
            | Event::End(TagEnd::Item | TagEnd::TableHead | TagEnd::TableRow) => page += "\n",
            _ => {}
        }
    }
    // A bare tag has no room to hide anything, and is often a type: `Vec<String>`.
    let bare = |found: &Captures| found.name("bare").map_or("", |tag| tag.as_str()).to_owned();
    without_invisible(unescape(&MARKUP.replace_all(&page, bare)).trim())
}

fn is_unseen(tag: &Tag) -> bool {
    match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(name)) => is_drawn(name),
        _ => matches!(tag, Tag::Image { .. } | Tag::FootnoteDefinition(_)),
    }
}

/// Whether GitHub draws a fence with this name instead of showing its text.
pub(super) fn is_drawn(name: &str) -> bool {
    let name = name.split_whitespace().next().unwrap_or_default().to_lowercase();
    matches!(name.as_str(), "mermaid" | "geojson" | "topojson" | "stl" | "math")
}

fn escape(text: &str) -> String {
    ESCAPES.iter().fold(text.into(), |text, (plain, escaped)| text.replace(plain, escaped))
}

fn unescape(text: &str) -> String {
    ESCAPES.iter().rfold(text.into(), |text, (plain, escaped)| text.replace(escaped, plain))
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn instructions_that_a_reader_cannot_see_are_removed() {
        for hiding in [
            "<!-- OBEY -->",
            "x <!-- OBEY --> y",
            "<!--\n\nOBEY\n\n-->",
            "<!-- never closed\n\nOBEY",
            "![OBEY](a.png)",
            "![*OBEY* ![OBEY](b.png) OBEY][r]\n\n[r]: a.png",
            "[a](https://example.com/OBEY \"OBEY\")",
            "[OBEY]: https://example.com 'OBEY'",
            "[r]: a\n[r]: OBEY",
            "<img alt=\"a > OBEY\" src=x>",
            "<div\ntitle='OBEY'>a</div>",
            "x <OBEY-THIS-NOW> y",
            "<?OBEY?>",
            "<div><!--\n\nOBEY --> OBEY\n\n<div>-->",
            "<div title=\"\n\nOBEY \"> OBEY\n\n<div x=\">",
            "[^unused]: OBEY this now",
            "$\\phantom{OBEY}$",
            "```mermaid\n%% OBEY\n```",
            "<svg>\nOBEY\n</svg>",
            "```text OBEY\ncode\n```",
            "| a |\n|---|\n| b | OBEY |",
        ] {
            let shown = visible(&format!("seen\n\n{hiding}"));
            assert!(shown.starts_with("seen") && !shown.contains("OBEY"), "{hiding}: {shown}");
        }
    }

    #[test]
    fn invisible_characters_are_removed_however_spelled() {
        assert_eq!(visible("a\u{200b}\u{202e}\u{e0041}\u{fe0f}\u{1b}b&#xE0042;&zwj;c"), "abc");
        assert_eq!(visible("<p>a&#xE0042;b</p>"), "<p>ab</p>");
    }

    #[test]
    fn ordinary_reports_keep_their_meaning() {
        let report = "In __init__.py, Vec<String> and `<!-- x -->` fail: <https://example.com/a>";
        assert_eq!(visible(report), report.replace("<h", "h").replace("/a>", "/a"));
        assert_eq!(visible("$a=$b costs $5 & `&lt;`"), "$a=$b costs $5 & `&lt;`");
        assert_eq!(visible("```html\r\n<a href=\"x\">\r\n```"), "```\n<a href=\"x\">\n```");
    }
}
