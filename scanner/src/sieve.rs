//! Finds the few places worth a closer look, 64 bytes at a time.
//!
//! The tests passed in here use `&` and `|`, not branches, so that they compile to vector
//! instructions.

use std::{iter, ops::Range};

const BLOCK: usize = 64;

/// The shortest run that [`runs`] reports.
pub const LONG: usize = 16;

#[inline(always)]
pub fn within(byte: u8, low: u8, high: u8) -> bool {
    byte.wrapping_sub(low) <= high - low
}

#[inline(always)]
pub fn is_alphanumeric(byte: u8) -> bool {
    within(byte | 0x20, b'a', b'z') | within(byte, b'0', b'9')
}

/// Letters, digits and `+-./:=_|~$`: what tokens are made of.
#[inline(always)]
pub fn is_word(byte: u8) -> bool {
    within(byte | 0x20, b'a', b'z')
        | within(byte, b'-', b':')
        | (byte == b'+')
        | (byte == b'=')
        | (byte == b'_')
        | (byte == b'$')
        | (byte | 2 == b'~')
}

#[inline(always)]
pub fn is_quote(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\'') | (byte == b'`')
}

/// How many bytes at the start of `text` pass `test`.
pub fn leading(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !test(byte)).unwrap_or(text.len())
}

/// How many bytes at the end of `text` pass `test`.
pub fn trailing(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().rev().position(|&byte| !test(byte)).unwrap_or(text.len())
}

/// For short needles, where calling `memcmp` or setting up a search costs more than looking.
#[inline]
pub fn starts_with(text: &[u8], needle: &str) -> bool {
    text.len() >= needle.len() && needle.bytes().zip(text).all(|(wanted, &byte)| wanted == byte)
}

#[inline]
pub fn starts_with_any(text: &[u8], needles: &[&str]) -> bool {
    needles.iter().any(|needle| starts_with(text, needle))
}

#[inline]
pub fn contains_any(text: &[u8], needles: &[&str]) -> bool {
    needles.iter().any(|needle| (0..text.len()).any(|at| starts_with(&text[at..], needle)))
}

/// The last `length` bytes before `end`, or all of them if there are fewer.
pub fn before(text: &[u8], end: usize, length: usize) -> &[u8] {
    &text[end.saturating_sub(length)..end]
}

/// The first `length` bytes from `start`, or all of them if there are fewer.
pub fn after(text: &[u8], start: usize, length: usize) -> &[u8] {
    &text[start..text.len().min(start + length)]
}

/// The maximal runs of at least [`LONG`] bytes that pass `test`.
pub fn runs(text: &[u8], test: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let passing = move |at: usize| match text[at..].first_chunk::<BLOCK>() {
        Some(block) => bits(|i| test(block[i])),
        None => {
            let block = padded::<BLOCK>(&text[at..]);
            bits(|i| test(block[i])) & !(u64::MAX << (text.len() - at))
        }
    };
    let mut at = 0;
    iter::from_fn(move || {
        while at + LONG <= text.len() {
            let block = passing(at);
            let long = [1, 2, 4, 8].iter().fold(block, |bits, shift| bits & bits >> shift);
            if long == 0 {
                // A run that starts later than this does not fit in the block.
                at += BLOCK - LONG + 1;
                continue;
            }
            let (start, block_end) = (at + long.trailing_zeros() as usize, at + BLOCK);
            at = start + (block >> long.trailing_zeros()).trailing_ones() as usize;
            let mut open = at == block_end;
            while open {
                let more = passing(at).trailing_ones() as usize;
                (at, open) = (at + more, more == BLOCK);
            }
            return Some(start..at);
        }
        None
    })
}

/// The positions at which `test(previous, byte, next)` holds. Beyond the ends lie zeros.
pub fn positions(
    text: &[u8],
    test: impl Fn(u8, u8, u8) -> bool + Copy,
) -> impl Iterator<Item = usize> {
    (0..text.len()).step_by(BLOCK).flat_map(move |at| {
        let passing =
            |block: &[u8; BLOCK + 2]| bits(|i| test(block[i], block[i + 1], block[i + 2]));
        let mut found = match at.checked_sub(1).map(|start| &text[start..]) {
            Some(rest) => rest.first_chunk().map_or_else(|| passing(&padded(rest)), passing),
            None => {
                let mut block = padded::<{ BLOCK + 2 }>(after(text, 0, BLOCK + 1));
                block.rotate_right(1);
                passing(&block)
            }
        };
        iter::from_fn(move || {
            let position = (found != 0).then(|| at + found.trailing_zeros() as usize)?;
            found &= found - 1;
            (position < text.len()).then_some(position)
        })
    })
}

fn padded<const N: usize>(short: &[u8]) -> [u8; N] {
    let mut block = [0; N];
    block[..short.len()].copy_from_slice(short);
    block
}

/// Bit `i` is `test(i)`.
#[inline(always)]
fn bits(test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0u8; BLOCK];
    for (i, flag) in flags.iter_mut().enumerate() {
        *flag = test(i).into();
    }
    // The product gathers the lowest bit of each of eight bytes into its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .fold(0, |bits, (i, eight)| bits | gather(eight) << (8 * i))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sieve_agrees_with_a_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let sparseness = rng.u8(2..90);
            let text = Vec::from_iter((0..rng.usize(..300)).map(|_| rng.u8(..sparseness).min(1)));

            let (mut expected, mut start) = (Vec::new(), 0);
            for run in text.split(|&byte| byte == 0) {
                expected.extend((run.len() >= LONG).then_some(start..start + run.len()));
                start += run.len() + 1;
            }
            assert_eq!(Vec::from_iter(runs(&text, |byte| byte == 1)), expected);

            let at = |i: usize| text.get(i).copied().unwrap_or(0);
            let expected = (0..text.len()).filter(|&i| at(i.wrapping_sub(1)) + at(i) <= at(i + 1));
            assert!(positions(&text, |previous, byte, next| previous + byte <= next).eq(expected));
        }
    }
}
