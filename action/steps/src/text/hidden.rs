//! Reduces Markdown to what a reader of the rendered page sees.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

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
/// targets, unused definitions, surplus table cells and the names on code fences all go.
pub fn visible(markdown: &str) -> String {
    let mut shown = String::new();
    let (mut html, mut image_depth) = (String::new(), 0);
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let source = &markdown[span];
        match event {
            Event::Start(Tag::Image { .. }) => image_depth += 1,
            Event::End(TagEnd::Image) => {
                image_depth -= 1;
                shown += "[image]";
            }
            _ if image_depth > 0 => {}
            Event::Text(text) => shown += &text,
            Event::Code(code) => shown.extend(["`", &code, "`"]),
            Event::InlineHtml(tag) => shown += &without_markup(&tag),
            Event::Html(line) => html += &line,
            Event::End(TagEnd::HtmlBlock) => shown += &without_markup(&std::mem::take(&mut html)),
            // `__init__.py` must survive.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => shown += &source[..1],
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => shown += &source[..2],
            Event::Start(Tag::Item) => shown += "- ",
            Event::Start(Tag::BlockQuote(_)) => shown += "> ",
            Event::Start(Tag::CodeBlock(_)) => shown += "\n```\n",
            Event::End(TagEnd::CodeBlock) => shown += "```\n",
            Event::End(TagEnd::TableCell) => shown += " | ",
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => shown += "\n\n",
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::List(_))
            | Event::End(TagEnd::Item | TagEnd::TableHead | TagEnd::TableRow) => shown += "\n",
            _ => {}
        }
    }
    without_invisible(shown.trim())
}

/// A bare tag has no room to hide anything, and is often a type: `Vec<String>`.
fn without_markup(html: &str) -> String {
    let bare = |found: &Captures| found.name("bare").map_or("", |tag| tag.as_str()).to_owned();
    MARKUP.replace_all(html, bare).into_owned()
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
        assert_eq!(visible("```html\r\n<a href=\"x\">\r\n```"), "```\n<a href=\"x\">\n```");
    }
}
