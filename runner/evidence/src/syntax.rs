//! Just enough of five languages to tell code from strings and comments, in one pass.

use bstr::ByteSlice;

/// Rust's `#[cfg(test)]`, as tokens.
pub const CFG_TEST: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Language {
    Rust,
    /// TypeScript too.
    JavaScript,
    Python,
    Go,
    Java,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Class {
    Word,
    Number,
    /// With its quotes, so that it never equals a word.
    String,
    Comment,
    /// One character of punctuation.
    Mark,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub offset: usize,
}

pub struct Tokens<'a> {
    language: Language,
    text: &'a str,
    offset: usize,
    /// The last token that was no comment.
    previous: &'a str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = self.text[self.offset..].trim_ascii_start();
        let (class, length) = self.language.first_token(rest, self.previous)?;
        let token = Token { class, text: &rest[..length], offset: self.text.len() - rest.len() };
        self.offset = token.end();
        if class != Class::Comment {
            self.previous = token.text;
        }
        Some(token)
    }
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.offset + self.text.len()
    }
}

/// The offset at which each line of `text` starts.
pub fn line_starts(text: &str) -> Vec<usize> {
    let later = text.as_bytes().find_iter("\n").map(|newline| newline + 1);
    [0].into_iter().chain(later).collect()
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "java" => Self::Java,
            _ => return None,
        })
    }

    pub fn tokens(self, text: &str) -> Tokens<'_> {
        Tokens { language: self, text, offset: 0, previous: "" }
    }

    fn first_token(self, text: &str, previous: &str) -> Option<(Class, usize)> {
        use Language::*;
        let bytes = text.as_bytes();
        let string = |open, close, span| (Class::String, quoted(bytes, open, close, span));
        Some(match (self, bytes) {
            (_, []) => return None,
            (Python, [b'#', ..]) | (Rust | JavaScript | Go | Java, [b'/', b'/', ..]) => {
                (Class::Comment, text.find('\n').unwrap_or(text.len()))
            }
            (Rust | JavaScript | Go | Java, [b'/', b'*', ..]) => {
                (Class::Comment, quoted(bytes, 2, b"*/", Span::Raw))
            }
            (Python | Java, [b'"', b'"', b'"', ..]) | (Python, [b'\'', b'\'', b'\'', ..]) => {
                string(3, &bytes[..3], Span::Lines)
            }
            (Rust, [b'"', ..]) | (JavaScript, [b'`', ..]) => string(1, &bytes[..1], Span::Lines),
            (Go, [b'`', ..]) => string(1, b"`", Span::Raw),
            (Rust, [b'r' | b'b', ..]) if let Some(length) = raw_string(text) => {
                (Class::String, length)
            }
            (Rust, [b'\'', ..]) if is_lifetime(text) => (Class::Mark, 1),
            (_, [b'"' | b'\'', ..]) => string(1, &bytes[..1], Span::Line),
            (JavaScript, [b'/', ..]) if precedes_value(previous) => string(1, b"/", Span::Line),
            (_, [first, ..]) if is_word(*first) => {
                let length = bytes.iter().take_while(|&&byte| is_word(byte)).count();
                (if first.is_ascii_digit() { Class::Number } else { Class::Word }, length)
            }
            _ => (Class::Mark, 1),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Span {
    /// Ends with its line at the latest, so that a stray quote hides little.
    Line,
    Lines,
    /// Any number of lines, and no escapes.
    Raw,
}

/// The length of a token that has `open` bytes of opening, through `close`.
fn quoted(bytes: &[u8], open: usize, close: &[u8], span: Span) -> usize {
    let mut at = open;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' if span != Span::Raw => at += 2,
            b'\n' if span == Span::Line => return at,
            _ if byte == close[0] && bytes[at..].starts_with(close) => return at + close.len(),
            _ => at += 1,
        }
    }
    bytes.len()
}

fn raw_string(text: &str) -> Option<usize> {
    let hashed = text.strip_prefix("br").or(text.strip_prefix('r'))?;
    let hashes = &hashed[..hashed.len() - hashed.trim_start_matches('#').len()];
    let body = hashed[hashes.len()..].strip_prefix('"')?;
    let close = format!("\"{hashes}");
    Some(quoted(text.as_bytes(), text.len() - body.len(), close.as_bytes(), Span::Raw))
}

fn is_lifetime(text: &str) -> bool {
    let mut after = text.chars().skip(1);
    after.next() != Some('\\') && after.next() != Some('\'')
}

/// Whether a slash after `token` starts a regular expression.
fn precedes_value(token: &str) -> bool {
    matches!(token, "" | "(" | "," | "=" | ":" | "[" | "!" | "&" | "|" | "?" | ";" | "return")
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

#[cfg(test)]
mod tests {
    use super::{Class, Language, Language::*};

    fn code(language: Language, text: &str) -> String {
        let shown = language.tokens(text).map(|token| match token.class {
            Class::String => "S",
            Class::Comment => "C",
            _ => token.text,
        });
        shown.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn strings_and_comments_end_where_their_language_says() {
        for (language, text, expected) in [
            (Rust, r##"r#"a " b"# x '"' &'a y // z"##, "S x S & ' a y C"),
            (Rust, "\"a\n\\\"\" '\\'' r#type /* \" */ é", "S S r # type C é"),
            (Python, "'''a\n' b''' x # it's\ny 'z", "S x C y S"),
            (JavaScript, "a / b; f(/'/, `x\n\\``) c", "a / b ; f ( S , S ) c"),
            (Go, "`a\\` b '\"' c", "S b S c"),
            (Java, "\"\"\"\n\"a\"\n\"\"\" b", "S b"),
        ] {
            assert_eq!(code(language, text), expected, "{text}");
        }
    }

    #[test]
    fn any_text_is_covered_whole() {
        let pieces = ["\"", "'", "`", "\\", "/", "*", "#", "r", "b", "é", "\n", " ", "(", "1"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..14)]).collect();
            for language in [Rust, JavaScript, Python, Go, Java] {
                let joined: String = language.tokens(&text).map(|token| token.text).collect();
                assert_eq!(joined.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
            }
        }
    }
}
