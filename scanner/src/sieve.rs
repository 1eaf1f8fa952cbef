//! Finds the few places worth a closer look, 64 bytes at a time.
//!
//! The tests passed in here use `&` and `|`, not branches, so that they compile to vector
//! instructions.

use std::{iter, ops::Range};

use multiversion::{multiversion, target::match_target};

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

/// As [`leading`], for a run that is likely to be long or random, where a branch on each byte
/// would cost most.
#[inline]
pub fn leading_run(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    let passes = |chunk: &&[u8; LONG]| chunk.iter().fold(true, |all, &byte| all & test(byte));
    let whole = LONG * text.as_chunks().0.iter().take_while(passes).count();
    whole + leading(&text[whole..], test)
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
    // Most of what is decoded is too short to be worth classifying.
    let passing =
        if text.len() < LONG { Bits::default() } else { Bits::of(text, |_, byte, _| test(byte)) };
    let (mut at, end) = (0, text.len());
    iter::from_fn(move || {
        while at + LONG <= end {
            let long = stretches(passing.from(at), [1, 2, 4, 8]);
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

/// The long words that could hold a credential. That leaves out `plain_snake_case` and
/// `plainCamelCase`: they have no digit, no restless change of case and no long run in one case.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (small, capital) = (|byte| within(byte, b'a', b'z'), |byte| within(byte, b'A', b'Z'));
    let one_case = Bits::of(text, |_, a, b| (small(a) & small(b)) | (capital(a) & capital(b)));
    let restless = Bits::of(text, |a, b, c| {
        within(b, b'0', b'9')
            | (capital(a) & small(b) & capital(c))
            | (capital(b) & ((small(a) & capital(c)) | (capital(a) & small(c))))
    });
    runs(text, is_word).filter(move |word| {
        let inside = u64::MAX >> BLOCK.saturating_sub(word.len());
        let long_run = stretches(one_case.from(word.start) & inside, [1, 2, 4, 3]);
        word.len() > BLOCK || long_run != 0 || restless.from(word.start) & inside != 0
    })
}

/// The bits at which a row of ones starts that is longer than the sum of `shifts`.
fn stretches(bits: u64, shifts: [u32; 4]) -> u64 {
    shifts.iter().fold(bits, |bits, shift| bits & bits >> shift)
}

/// One bit for each byte of a text, and zeros after them.
#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    /// `test` takes a byte between its neighbours. Beyond the ends of `text` lie zeros.
    fn of(text: &[u8], test: impl Fn(u8, u8, u8) -> bool) -> Self {
        let mut blocks = Vec::with_capacity(text.len() / BLOCK + 3);
        classify(text, &mut blocks, test);
        blocks.extend([0, 0]);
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

#[multiversion(targets("x86_64+avx2+avx512f+avx512bw", "x86_64+avx2"))]
fn classify(text: &[u8], blocks: &mut Vec<u64>, test: impl Fn(u8, u8, u8) -> bool) {
    for at in (0..text.len()).step_by(BLOCK) {
        let padded;
        let block = match text.get(at.wrapping_sub(1)..).and_then(<[u8]>::first_chunk) {
            Some(whole) => whole,
            None => {
                padded = block_at_edge(text, at);
                &padded
            }
        };
        let mut flags = [0u8; BLOCK];
        for (i, flag) in flags.iter_mut().enumerate() {
            *flag = u8::from(test(block[i], block[i + 1], block[i + 2])).wrapping_neg();
        }
        // One bit of each byte. The compiler does not find the instruction for this by itself.
        let bits = match_target! {
            "x86_64+avx512bw" => {
                use std::arch::x86_64::{_mm512_movepi8_mask, _mm512_setr_epi64};
                let eight = |i| eight(&flags, i) as i64;
                let [a, b, c, d, e, f, g, h] = [0, 1, 2, 3, 4, 5, 6, 7].map(eight);
                _mm512_movepi8_mask(_mm512_setr_epi64(a, b, c, d, e, f, g, h))
            },
            "x86_64+avx2" => {
                use std::arch::x86_64::{_mm256_movemask_epi8, _mm256_setr_epi64x};
                let eight = |i| eight(&flags, i) as i64;
                let half = |i| _mm256_setr_epi64x(eight(i), eight(i + 1), eight(i + 2), eight(i + 3));
                u64::from(_mm256_movemask_epi8(half(0)) as u32) | (_mm256_movemask_epi8(half(4)) as u64) << 32
            },
            _ => pack(&flags),
        };
        blocks.push(bits);
    }
}

#[inline(always)]
fn eight(flags: &[u8; BLOCK], index: usize) -> u64 {
    u64::from_le_bytes(flags.as_chunks().0[index])
}

/// One bit of each flag, on any processor. All else in [`classify`] is the same for each.
#[inline(always)]
fn pack(flags: &[u8; BLOCK]) -> u64 {
    let gather = |i| (eight(flags, i) & 0x8040_2010_0804_0201).wrapping_mul(u64::MAX / 255);
    u64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7].map(|i| (gather(i) >> 56) as u8))
}

#[cold]
fn block_at_edge(text: &[u8], at: usize) -> [u8; BLOCK + 2] {
    let mut block = [0; BLOCK + 2];
    let part = &text[at.saturating_sub(1)..text.len().min(at + BLOCK + 1)];
    block[usize::from(at == 0)..][..part.len()].copy_from_slice(part);
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_are_not_words() {
        let text =
            b"plain_snake_case_name PLAIN_CAPITAL_NAME plainCamelCaseName name_with_a_digit_1";
        assert!(words(text).map(|word| &text[word]).eq([b"name_with_a_digit_1"]));
    }

    #[test]
    fn processors_without_avx2_get_the_same_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        let in_every_lane = (0..=255).map(|byte| u64::from_le_bytes([byte; 8]));
        for bits in in_every_lane.chain((0..2000).map(|_| rng.u64(..))) {
            let flags = std::array::from_fn(|i| (bits >> i & 1) as u8 * u8::MAX);
            assert_eq!(pack(&flags), bits);
            assert_eq!(Bits::of(&flags, |_, flag, _| flag != 0).from(0), bits);
        }
    }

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
