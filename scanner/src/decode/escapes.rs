//! Escapes, invisible characters, wide characters and the seams between string literals.
//!
//! Each is an edit that gives the plain spelling. Edits that lie close together are applied to one
//! copy of their surroundings, so they can be mixed freely.

use std::{iter, ops::Range};

use super::{Spliced, line_break, runs::is_base64};
use crate::sieve::{self, is_alphanumeric, is_quote, is_word, within};

/// Enough of what precedes a value to hold its name.
const LEAD: usize = 96;

/// Replaces `span` with one character, or with nothing.
struct Edit {
    span: Range<usize>,
    plain: Option<u8>,
}

pub struct Region {
    plain: Spliced,
    /// From the first word that was edited to the last, and its value. The rest is context.
    edited: Range<usize>,
}

impl Region {
    pub fn bytes(&self) -> &[u8] {
        &self.plain.bytes
    }

    /// Where `span` came from, unless it lies in the context, which may be cut short.
    pub fn origin(&self, span: Range<usize>) -> Option<Range<usize>> {
        let origin = self.plain.origin(span);
        (origin.end >= self.edited.start && origin.start <= self.edited.end).then_some(origin)
    }
}

pub fn regions(text: &[u8]) -> impl Iterator<Item = Region> {
    let (mut edits, mut last) = (edits(text).peekable(), 0);
    iter::from_fn(move || {
        let first_edit = edits.peek()?.span.start;
        let first = last + start_of_last_word(&text[last..first_edit]);
        let mut at = first.saturating_sub(LEAD);
        at -= sieve::trailing(sieve::before(text, at, LEAD), is_word);

        let mut plain = Spliced::default();
        last = end_of_word(text, first_edit);
        while let Some(edit) = edits.next_if(|edit| edit.span.start <= last + LEAD) {
            plain.push(&text[at..edit.span.start], at..edit.span.start);
            at = edit.span.end;
            plain.push(edit.plain.as_slice(), edit.span);
            if at > last {
                last = end_of_word(text, at);
            }
        }
        let next_edit = edits.peek().map_or(text.len(), |edit| edit.span.start);
        // `last` stays behind: the value may hold the next edit, whose region needs all of it.
        let value_end = last + bound_value(&text[last..next_edit]);
        // The closing quote tells a literal from an expression.
        let end = text.len().min(value_end + 2);
        plain.push(&text[at..end], at..end);
        Some(Region { plain, edited: first..value_end })
    })
}

/// How much of `rest` is a value bound to the word before it. The edit may have been in its name.
fn bound_value(rest: &[u8]) -> usize {
    let is_gap = |byte| is_quote(byte) || b" \t=:>,(]".contains(&byte);
    let gap = sieve::leading(sieve::after(rest, 0, 24), is_gap);
    let is_value = |byte: u8| byte.is_ascii_graphic() && !is_quote(byte);
    if gap == 0 { 0 } else { gap + sieve::leading(&rest[gap..], is_value) }
}

/// Whether `text` ends as a line of wrapped base64 does. The word then goes on in the next line.
fn may_wrap(text: &[u8]) -> bool {
    text.last_chunk::<{ sieve::LONG }>().is_some_and(|end| end.iter().all(|&byte| is_base64(byte)))
}

fn start_of_last_word(mut text: &[u8]) -> usize {
    loop {
        let start = text.len() - sieve::trailing(text, is_word);
        let gap =
            sieve::trailing(&text[..start], |byte| byte.is_ascii_whitespace() || byte == b'\\');
        text = &text[..start - gap];
        if !may_wrap(text) {
            return start;
        }
    }
}

fn end_of_word(text: &[u8], mut at: usize) -> usize {
    loop {
        at += sieve::leading_run(&text[at..], is_word);
        let escaped = sieve::before(text, at, sieve::LONG).iter().any(|byte| b"%\\".contains(byte));
        match line_break(&text[at..]) {
            gap if gap > 0 && (escaped || may_wrap(&text[..at])) => at += gap,
            _ => return at,
        }
    }
}

fn edits(text: &[u8]) -> impl Iterator<Item = Edit> {
    let mut done = 0;
    sieve::positions(text, may_start_edit).filter_map(move |at| {
        if at < done {
            return None;
        }
        let (length, plain) = match text[at] {
            b'%' => (3, Some(number(text.get(at + 1..at + 3)?, 16)?.try_into().ok()?)),
            b'\\' => backslash(&text[at..])?,
            b'&' => entity(&text[at..])?,
            b'"' | b'\'' | b'`' => (seam(text, at)?, None),
            0 => (wide_padding(text, at)?, None),
            _ => (invisible(text, at)?, None),
        };
        done = at + length;
        Some(Edit { span: at..done, plain })
    })
}

#[inline(always)]
fn may_start_edit(previous: u8, byte: u8, next: u8) -> bool {
    let printable = |byte| within(byte, b' ', b'~');
    let space = |byte| (byte == b' ') | within(byte, b'\t', b'\r');
    let joins = space(next)
        | is_quote(next)
        | (next == b'+')
        | (next == b'.')
        | (next == b'\\')
        | (next == b'|');
    ((byte == b'%') & within(next, b'0', b'f'))
        | ((byte == b'\\') & (previous != b'\\'))
        | ((byte == b'&') & (next == b'#'))
        | (is_quote(byte) & joins & is_word(previous))
        | (!printable(byte) & !space(byte) & (printable(previous) | space(previous)))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let add = |number: u32, digit: &u8| {
        number.checked_mul(radix)?.checked_add(char::from(*digit).to_digit(radix)?)
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// An escaped character matters if it is ASCII or cannot be seen.
fn character(length: usize, code: u32) -> Option<(usize, Option<u8>)> {
    match char::from_u32(code)? {
        ascii @ '\0'..='\x7f' => Some((length, Some(ascii as u8))),
        other => is_invisible(other).then_some((length, None)),
    }
}

fn backslash(text: &[u8]) -> Option<(usize, Option<u8>)> {
    // Each level of quoting doubles the backslashes.
    let slashes = sieve::leading(text, |byte| byte == b'\\');
    let rest = &text[slashes..];
    let digits = |count: usize| number(rest.get(1..=count)?, 16);
    match rest {
        [b'x', ..] => Some((slashes + 3, Some(digits(2)? as u8))),
        [b'u', b'{', inner @ ..] => {
            let count = sieve::after(inner, 0, 7).iter().position(|&byte| byte == b'}')?;
            character(slashes + count + 3, number(&inner[..count], 16)?)
        }
        [b'u', ..] => character(slashes + 5, digits(4)?),
        [b'U', ..] => character(slashes + 9, digits(8)?),
        [b'0' | b'1', ..] => character(slashes + 3, number(rest.get(..3)?, 8)?),
        [plain @ (b'/' | b'_' | b'-' | b'+' | b'=' | b'|' | b'$'), ..] => {
            Some((slashes + 1, Some(*plain)))
        }
        // A continued line. In a diff, a space stands where its marker was.
        [b'\n', next @ ..] | [b'\r', b'\n', next @ ..] => {
            let next = next.strip_prefix(b" ").unwrap_or(next);
            is_word(*next.first()?).then_some((text.len() - next.len(), None))
        }
        _ => None,
    }
}

fn entity(text: &[u8]) -> Option<(usize, Option<u8>)> {
    let end = sieve::after(text, 0, 12).iter().position(|&byte| byte == b';')?;
    let code = match &text[2..end] {
        [b'x' | b'X', digits @ ..] => number(digits, 16),
        digits => number(digits, 10),
    };
    character(end + 1, code?)
}

/// From the quote that closes one literal to the quote that opens the next, as in `"ab" + "cd"`.
fn seam(text: &[u8], at: usize) -> Option<usize> {
    let rest = sieve::after(text, at + 1, 160);
    let gap = sieve::leading(rest, |byte| byte.is_ascii_whitespace() || b"+.\\|".contains(&byte));
    let prefix =
        usize::from(gap > 0 && matches!(rest.get(gap), Some(b'b' | b'r' | b'f' | b'u' | b'L')));
    match rest[gap + prefix..] {
        // One bar is a choice between two literals; two are SQL's way to join them.
        _ if rest[..gap].trim_ascii() == b"|" => None,
        [quote, next, ..] if is_quote(quote) && is_word(next) => Some(gap + prefix + 2),
        _ => None,
    }
}

/// The zeros that follow an ASCII character in UTF-16 or UTF-32.
fn wide_padding(text: &[u8], at: usize) -> Option<usize> {
    let zeros = sieve::leading(sieve::after(text, at, 4), |byte| byte == 0);
    let padded =
        |at: usize| at > 0 && text.get(at) == Some(&0) && (b'\t'..=b'~').contains(&text[at - 1]);
    let stride = zeros + 1;
    let wide = (padded(at + stride) && padded(at + 2 * stride))
        || (at > 2 * stride && padded(at - stride) && padded(at - 2 * stride));
    if wide { Some(zeros) } else { invisible(text, at) }
}

/// Characters and colour codes that take no room on a screen.
fn invisible(text: &[u8], at: usize) -> Option<usize> {
    let mut rest = &text[at..];
    loop {
        let length = match (rest, bstr::decode_utf8(rest)) {
            ([0x1b, b'[', code @ ..], _) => {
                3 + sieve::leading(code, |byte| within(byte, b'0', b';'))
            }
            (_, (Some(character), length)) if is_invisible(character) => length,
            _ => break,
        };
        rest = rest.get(length..)?;
    }
    let length = text.len() - at - rest.len();
    if length > 0 {
        return Some(length);
    }
    // Binary data is full of control characters, so one counts only in the middle of a long word.
    let wordy = |side: &[u8]| {
        side.iter().all(|&byte| is_alphanumeric(byte) || byte == b'_' || byte == b'-')
    };
    let splits_word = wordy(sieve::before(text, at, 3)) && wordy(sieve::after(text, at + 1, 3));
    (text[at].is_ascii_control() && splits_word).then_some(1)
}

/// Unicode's default-ignorable code points.
fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff0}'..='\u{fff8}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e0fff}')
}
