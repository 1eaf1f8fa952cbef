//! Undoes the ways in which a credential can be spelled differently.

pub mod escapes;
pub mod pairs;
pub mod runs;

use std::ops::Range;

/// Bytes put together from pieces of a source, which remember where they came from.
#[derive(Default)]
pub struct Spliced {
    pub bytes: Vec<u8>,
    /// For each piece, its offset in `bytes` and what it stands for in the source.
    pieces: Vec<(usize, Range<usize>)>,
}

impl Spliced {
    fn push(&mut self, bytes: &[u8], source: Range<usize>) {
        if !bytes.is_empty() {
            self.pieces.push((self.bytes.len(), source));
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// The part of the source that spells `span`, which is not empty.
    pub fn origin(&self, span: Range<usize>) -> Range<usize> {
        self.origin_of_byte(span.start).start..self.origin_of_byte(span.end - 1).end
    }

    fn origin_of_byte(&self, at: usize) -> Range<usize> {
        let index = self.pieces.partition_point(|(offset, _)| *offset <= at) - 1;
        let (offset, source) = &self.pieces[index];
        let next = self.pieces.get(index + 1).map_or(self.bytes.len(), |(offset, _)| *offset);
        let start = source.start + at - offset;
        start..if at + 1 == next { source.end } else { start + 1 }
    }
}

/// The length of the line break at the start of `text`, real or written `\n`, with the indentation
/// and comment leader after it. Zero if there is none.
pub fn line_break(text: &[u8]) -> usize {
    let (mut rest, mut broken) = (crate::sieve::after(text, 0, 128), false);
    let length = rest.len();
    loop {
        (rest, broken) = match rest {
            [b'\n', rest @ ..] | [b'\\', b'n', rest @ ..] => (rest, true),
            [b'\\', b'r', rest @ ..] | [b' ' | b'\t' | b'\r' | b'\\', rest @ ..] => (rest, broken),
            [b'"' | b'\'' | b',', rest @ ..] => (rest, broken),
            [b'/', b'/', b' ', rest @ ..] | [b'#' | b'*' | b'>', rest @ ..] if broken => {
                (rest, true)
            }
            _ => return if broken { length - rest.len() } else { 0 },
        };
    }
}
