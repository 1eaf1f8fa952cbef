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

/// The bytes at the end of `text` that pass `test`.
pub fn suffix(text: &[u8], test: impl Fn(u8) -> bool) -> &[u8] {
    &text[text.len() - trailing(text, test)..]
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
pub fn runs(text: &[u8], test: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let passing = Bits::of(text, |_, byte, _| test(byte));
    let (mut at, end) = (0, text.len());
    iter::from_fn(move || {
        while at + LONG <= end {
            let long =
                [1, 2, 4, 8].iter().fold(passing.from(at), |bits, shift| bits & bits >> shift);
            if long == 0 {
                // A run that starts later than this does not fit in the block.
                at += BLOCK - LONG + 1;
                continue;
            }
            let start = at + long.trailing_zeros() as usize;
            at = start;
            while passing.from(at) == u64::MAX {
                at += BLOCK;
            }
            at += passing.from(at).trailing_ones() as usize;
            return Some(start..at);
        }
        None
    })
}

/// The positions at which `test(previous, byte, next)` holds.
pub fn positions(text: &[u8], test: impl Fn(u8, u8, u8) -> bool) -> impl Iterator<Item = usize> {
    Bits::of(text, test).0.into_iter().enumerate().flat_map(|(index, mut bits)| {
        iter::from_fn(move || {
            let position = (bits != 0).then(|| index * BLOCK + bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(position)
        })
    })
}

/// The words that could hold a credential: all long ones but those like `plain_snake_case`, which
/// have no digit, no change to a capital, and no long run of letters.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let letters = Bits::of(text, |_, byte, _| within(byte | 0x20, b'a', b'z'));
    let mixing = Bits::of(text, |previous, byte, _| {
        within(byte, b'0', b'9') | (within(previous, b'a', b'z') & within(byte, b'A', b'Z'))
    });
    runs(text, is_word).filter(move |word| {
        let inside = u64::MAX >> BLOCK.saturating_sub(word.len());
        let twelve = [1, 2, 4, 4]
            .iter()
            .fold(letters.from(word.start) & inside, |bits, shift| bits & bits >> shift);
        word.len() > BLOCK || twelve | mixing.from(word.start) & inside != 0
    })
}

/// One bit for each byte of a text, and zeros after them.
struct Bits(Vec<u64>);

impl Bits {
    /// `test` takes a byte between its neighbours. Beyond the ends of `text` lie zeros.
    fn of(text: &[u8], test: impl Fn(u8, u8, u8) -> bool) -> Self {
        let mut blocks = vec![0; text.len() / BLOCK + 2];
        classify(text, &mut blocks, test);
        blocks[text.len() / BLOCK] &= !(u64::MAX << (text.len() % BLOCK));
        Self(blocks)
    }

    /// The bits of the 64 bytes from `at`.
    #[inline]
    fn from(&self, at: usize) -> u64 {
        let [low, high] = [0, 1].map(|next| u128::from(self.0[at / BLOCK + next]));
        ((high << BLOCK | low) >> (at % BLOCK)) as u64
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+avx512f+avx512bw+avx512vl+avx512dq"))]
fn classify(text: &[u8], blocks: &mut [u64], test: impl Fn(u8, u8, u8) -> bool) {
    for (at, bits) in (0..text.len()).step_by(BLOCK).zip(blocks) {
        let mut padded;
        let block = match text.get(at.wrapping_sub(1)..).and_then(<[u8]>::first_chunk) {
            Some(whole) => whole,
            None => {
                padded = [0; BLOCK + 2];
                let (missing, part) = (
                    usize::from(at == 0),
                    &text[at.saturating_sub(1)..text.len().min(at + BLOCK + 1)],
                );
                padded[missing..missing + part.len()].copy_from_slice(part);
                &padded
            }
        };
        let mut flags = [0u8; BLOCK];
        for (i, flag) in flags.iter_mut().enumerate() {
            *flag = test(block[i], block[i + 1], block[i + 2]).into();
        }
        // The product gathers the lowest bit of each of eight bytes into its top byte.
        let gather = |i: usize| {
            u64::from_le_bytes(flags.as_chunks().0[i]).wrapping_mul(0x0102_0408_1020_4080) >> 56
        };
        let mut gathered = [0; 8];
        for (i, byte) in gathered.iter_mut().enumerate() {
            *byte = gather(i) as u8;
        }
        *bits = u64::from_le_bytes(gathered);
    }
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
