//! Values that the caller knows to be secret, such as the run's own key.
//!
//! Both the value and the text are squeezed down to their letters and digits, so it does not
//! matter what was put between them: spaces, line breaks, diff markers, quotes or zeros.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use memchr::memmem::Finder;
use zeroize::Zeroizing;

use crate::{
    Level,
    catalogue::Rule,
    hit::{Evidence, Hit},
    randomness, sieve,
};

pub static RULE: Rule = Rule::detector("known-secret");

/// With fewer letters and digits than this, a squeezed value turns up in ordinary text.
const DISTINCTIVE: usize = 12;

/// A random piece of this length gives part of a value away.
const PIECE: usize = 20;

type Secret = Zeroizing<Vec<u8>>;

#[derive(Default)]
pub struct Known {
    /// Sought as they are.
    exact: Vec<Secret>,
    squeezed: Vec<Needle>,
}

struct Needle {
    squeezed: Secret,
    /// For a short needle, what a match must spell once its punctuation and case are counted.
    spelling: Option<Secret>,
}

impl Known {
    pub fn new(values: &[&str]) -> Self {
        let mut known = Self::default();
        for value in values.iter().map(|value| value.as_bytes()).filter(|value| !is_stand_in(value))
        {
            let reversed = Secret::new(value.iter().rev().copied().collect());
            let squeezed = Secret::new(squeeze(value));
            let pieces = squeezed.chunks_exact(PIECE.max(squeezed.len() / 3));
            for piece in pieces
                .filter(|piece| randomness::is_unguessable(piece) && randomness::is_random(piece))
            {
                known.add(piece);
            }
            for form in [value, &reversed] {
                known.exact.push(Secret::new(form.to_vec()));
                known.add(form);
                known.add_encodings(form);
            }
        }
        known
    }

    fn add(&mut self, form: &[u8]) {
        let squeezed = Secret::new(squeeze(form));
        let spelling = (squeezed.len() < DISTINCTIVE).then(|| Secret::new(form.to_vec()));
        if squeezed.len() >= 6 {
            self.squeezed.push(Needle { squeezed, spelling });
        }
    }

    /// The decoders find a long value. These forms find one that is short, or encoded and then
    /// spaced out.
    fn add_encodings(&mut self, value: &[u8]) {
        let mut encoded = Secret::new(vec![0; 2 * value.len()]);
        hex::encode_to_slice(value, &mut encoded).expect("two digits a byte");
        self.add(&encoded);
        for lead in 0..3 {
            let shifted = Secret::new([&[0; 2][..lead], value].concat());
            BASE64_STANDARD_NO_PAD.encode_slice(&shifted, &mut encoded).expect("shorter than hex");
            // The characters at either end also depend on the neighbouring bytes.
            self.add(&encoded[(lead * 4).div_ceil(3)..shifted.len() * 4 / 3]);
        }
    }

    /// For a text of `length` bytes and all that is decoded from it, which is never longer.
    /// Setting a search up costs more than running it on a short text.
    pub fn finders(&self, length: usize) -> Finders<'_> {
        let exact = self.exact.iter().filter(|value| value.len() <= length);
        let squeezed = self.squeezed.iter().filter(|needle| needle.squeezed.len() <= length);
        Finders {
            exact: exact.map(|value| Finder::new(&**value)).collect(),
            squeezed: squeezed.map(|needle| (needle, Finder::new(&*needle.squeezed))).collect(),
        }
    }
}

pub struct Finders<'k> {
    exact: Vec<Finder<'k>>,
    squeezed: Vec<(&'k Needle, Finder<'k>)>,
}

impl Finders<'_> {
    pub fn find(&self, text: &[u8], hits: &mut Vec<Hit<'_>>) {
        let mut report =
            |span| hits.push(Hit::new(RULE.id, Level::Block, Evidence::Known, text, span));
        for value in &self.exact {
            value.find_iter(text).for_each(|at| report(at..at + value.needle().len()));
        }
        if self.squeezed.is_empty() {
            return;
        }
        let squeezed = squeeze(text);
        for (needle, finder) in &self.squeezed {
            let mut origins = (0..text.len()).filter(|&at| is_kept(text, at));
            let mut passed = 0;
            for at in finder.find_iter(&squeezed) {
                let mut origin = |skip| origins.nth(skip).expect("a squeezed byte has an origin");
                let span = origin(at - passed)..origin(needle.squeezed.len() - 2) + 1;
                passed = at + needle.squeezed.len();
                if needle.is_spelled(text, &span) {
                    report(span);
                }
            }
        }
    }
}

impl Needle {
    fn is_spelled(&self, text: &[u8], span: &Range<usize>) -> bool {
        let Some(spelling) = &self.spelling else { return true };
        let mut found = text[span.clone()].iter();
        let inner = &spelling[sieve::leading(spelling, |byte| !byte.is_ascii_alphanumeric())..];
        let inner =
            &inner[..inner.len() - sieve::trailing(inner, |byte| !byte.is_ascii_alphanumeric())];
        inner.iter().all(|wanted| found.any(|byte| byte == wanted))
    }
}

/// Servers that check no key are given one like `x`, `none` or `ollama`. Hunting for that would
/// block every patch.
fn is_stand_in(value: &[u8]) -> bool {
    value.len() < 6 || (value.len() < 8 && value.iter().all(u8::is_ascii_alphabetic))
}

/// The letter of `\n`, `\r` or `\t` is a line break or a space, not a letter.
#[inline(always)]
fn keeps(previous: u8, byte: u8) -> bool {
    sieve::is_alphanumeric(byte)
        & !((previous == b'\\') & ((byte == b'n') | (byte == b'r') | (byte == b't')))
}

fn is_kept(text: &[u8], at: usize) -> bool {
    keeps(if at == 0 { 0 } else { text[at - 1] }, text[at])
}

/// The letters and digits of `text`, in lower case. Like the text that is scanned, they are not wiped.
fn squeeze(text: &[u8]) -> Vec<u8> {
    // Two passes without a branch, of which the first is vectorised.
    let letter = |previous, byte: u8| (byte | 0x20) * u8::from(keeps(previous, byte));
    let mut letters = Vec::with_capacity(text.len());
    letters.extend(text.first().map(|&first| letter(0, first)));
    letters.extend(text.array_windows().map(|&[previous, byte]| letter(previous, byte)));
    let mut length = 0;
    for at in 0..letters.len() {
        let letter = letters[at];
        letters[length] = letter;
        length += usize::from(letter != 0);
    }
    letters.truncate(length);
    letters
}
