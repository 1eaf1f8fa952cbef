//! Text spelled one byte at a time in hex, as in `67 68 70` or `0x67, 0x68, 0x70`.

use super::{
    Spliced,
    runs::{hex_byte, is_hex},
};
use crate::sieve::{self, within};

const FEWEST: usize = 8;

/// A comma, a line break and indentation.
const LONGEST_GAP: usize = 24;

pub fn decode(text: &[u8]) -> impl Iterator<Item = Spliced> {
    let mut done = 0;
    sieve::positions(text, starts_pair).filter_map(move |start| {
        if start < done {
            return None;
        }
        // Nothing is allocated for the many numbers that stand alone.
        let pairs = || std::iter::successors(Some(start), |&at| next_pair(text, at + 2));
        pairs().nth(FEWEST - 1)?;
        let mut plain = Spliced::default();
        for at in pairs() {
            done = at + 2;
            plain.push(&[hex_byte([text[at], text[at + 1]])], at..done);
        }
        Some(plain)
    })
}

/// Printable ASCII starts with a digit from 2 to 7.
#[inline(always)]
fn starts_pair(previous: u8, byte: u8, next: u8) -> bool {
    within(byte, b'2', b'7') & is_hex(next) & !is_hex(previous)
}

fn next_pair(text: &[u8], end: usize) -> Option<usize> {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || byte == b',' || byte == b':';
    let gap = sieve::leading(sieve::after(text, end, LONGEST_GAP), is_gap);
    let start = end + gap + if text[end + gap..].starts_with(b"0x") { 2 } else { 0 };
    let &[high, low] = text[start..].first_chunk()?;
    (gap > 0 && starts_pair(0, high, low)).then_some(start)
}
