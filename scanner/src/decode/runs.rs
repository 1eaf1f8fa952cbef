//! Base64 and hex, from any starting point and over any number of lines.

use std::{ops::Range, sync::LazyLock};

use base64::{
    Engine,
    engine::{Simd, general_purpose::NO_PAD_INDIFFERENT},
};

use super::{Spliced, line_break};
use crate::{
    Limit,
    sieve::{self, LONG, within},
};

static BASE64: LazyLock<Simd> =
    LazyLock::new(|| Simd::standard(NO_PAD_INDIFFERENT.with_decode_allow_trailing_bits(true)));

/// Takes decoded text, and a map from a span of it to the span that encodes it.
pub type Visit<'a> =
    dyn FnMut(&[u8], &dyn Fn(Range<usize>) -> Range<usize>) -> Result<(), Limit> + 'a;

/// Decodes the runs in one buffer, word by word and in order.
pub struct Runs<'t> {
    text: &'t [u8],
    /// Where the last run ended. A wrapped one takes in later words.
    done: usize,
    run: Spliced,
    decoded: Vec<u8>,
}

/// Either alphabet.
#[inline(always)]
pub fn is_base64(byte: u8) -> bool {
    sieve::is_alphanumeric(byte) | (byte == b'+') | (byte == b'/') | (byte == b'-') | (byte == b'_')
}

#[inline(always)]
pub fn is_hex(byte: u8) -> bool {
    within(byte | 0x20, b'a', b'f') | within(byte, b'0', b'9')
}

/// For digits known to be valid: it needs no branch, unlike a general decoder.
#[inline(always)]
pub fn hex_byte(digits: [u8; 2]) -> u8 {
    let [high, low] = digits.map(|digit| (digit & 15) + 9 * (digit >> 6));
    high << 4 | low
}

/// Printable ASCII, white space, and the zeros of UTF-16.
#[inline(always)]
fn is_text(byte: u8) -> bool {
    within(byte, b' ', b'~') | within(byte, b'\t', b'\r') | (byte == 0)
}

/// Decodes unpadded base64 in the standard alphabet. A last character on its own is dropped.
fn decode_base64(encoded: &[u8], decoded: &mut Vec<u8>) -> bool {
    let whole = encoded.len() - usize::from(encoded.len() % 4 == 1);
    decoded.clear();
    BASE64.decode_vec(&encoded[..whole], decoded).is_ok()
}

/// What `encoded` says, if it is nothing but text in base64.
pub fn plain_text(encoded: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let unpadded = &encoded[..encoded.len() - sieve::trailing(encoded, |byte| byte == b'=')];
    (decode_base64(unpadded, &mut plain) && plain.iter().all(|&byte| is_text(byte) && byte != 0))
        .then_some(plain)
}

impl<'t> Runs<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self { text, done: 0, run: Spliced::default(), decoded: Vec::new() }
    }

    pub fn decode(&mut self, word: Range<usize>, visit: &mut Visit) -> Result<(), Limit> {
        for run in sieve::runs(&self.text[word.clone()], is_base64) {
            if word.start + run.start >= self.done {
                self.gather(word.start + run.start..word.start + run.end);
                self.decode_gathered(visit)?;
            }
        }
        Ok(())
    }

    /// Joins `line` with the lines that continue it.
    fn gather(&mut self, mut line: Range<usize>) {
        self.run.bytes.clear();
        self.run.pieces.clear();
        while !line.is_empty() {
            self.run.push(&self.text[line.clone()], line.clone());
            self.done = line.end;
            let gap = if line.len() >= LONG { line_break(&self.text[line.end..]) } else { 0 };
            if gap == 0 {
                break;
            }
            let start = line.end + gap;
            line = start..start + sieve::leading_run(&self.text[start..], is_base64);
        }
        for byte in &mut self.run.bytes {
            *byte -=
                u8::from(*byte == b'-') * (b'-' - b'+') + u8::from(*byte == b'_') * (b'_' - b'/');
        }
    }

    fn decode_gathered(&mut self, visit: &mut Visit) -> Result<(), Limit> {
        let Self { run, decoded, .. } = self;
        for digits in sieve::runs(&run.bytes, is_hex) {
            for start in [digits.start, digits.start + 1] {
                let pairs = run.bytes[start..digits.end].as_chunks().0.iter();
                decoded.clear();
                decoded.extend(pairs.copied().map(hex_byte));
                visit_text(decoded, visit, |span| {
                    run.origin(start + 2 * span.start..start + 2 * span.end)
                })?;
            }
            if digits.len() == run.bytes.len() {
                return Ok(());
            }
        }
        // Whatever stands before the encoded text shifts it by up to three characters.
        decode_base64(&run.bytes, decoded);
        let possible = ascii_phases(decoded);
        for phase in (0..4).filter(|&phase| phase == 0 || possible[phase]) {
            if phase > 0 {
                decode_base64(&run.bytes[phase..], decoded);
            }
            visit_text(decoded, visit, |span| {
                run.origin(phase + span.start * 4 / 3..phase + (span.end * 4).div_ceil(3))
            })?;
        }
        Ok(())
    }
}

/// The phases at which there can be a stretch of ASCII, judging by the bytes of phase 0.
///
/// Each phase reads the same bits, six further on. So the top bits of its bytes, which ASCII leaves
/// clear, are one and the same bit of successive bytes here.
fn ascii_phases(decoded: &[u8]) -> [bool; 4] {
    let stretches = decoded.array_windows::<12>().step_by(4);
    let clear =
        stretches.fold(0, |clear, bytes| clear | !bytes.iter().fold(0, |set, byte| set | byte));
    [7, 1, 3, 5].map(|bit| clear >> bit & 1 == 1)
}

/// Visits the stretches of `decoded` that are text. Nearly all that is decoded has none.
fn visit_text(
    decoded: &[u8],
    visit: &mut Visit,
    origin: impl Fn(Range<usize>) -> Range<usize>,
) -> Result<(), Limit> {
    let mut visit_part = |part: Range<usize>| {
        visit(&decoded[part.clone()], &|span| {
            origin(part.start + span.start..part.start + span.end)
        })
    };
    // What follows the encoded text may have been decoded along with it.
    let utf8 = str::from_utf8(decoded).map_or_else(|error| error.valid_up_to(), str::len);
    let whole = if utf8 >= decoded.len().min(2 * LONG) { utf8 } else { 0 };
    if whole > 0 {
        visit_part(0..whole)?;
    }
    let mut parts = sieve::runs(&decoded[whole..], is_text);
    parts.try_for_each(|part| visit_part(whole + part.start..whole + part.end))
}
