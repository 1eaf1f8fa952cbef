//! Tells what a machine drew at random from what a person wrote.
//!
//! Entropy cannot: a long identifier has as many different characters as a key. What sets a key
//! apart is which characters stand side by side.

use bstr::ByteSlice;

use crate::{catalogue::EXAMPLES, sieve};

/// For each letter, those that commonly follow it in English words and identifiers.
const FOLLOWERS: [&[u8]; 26] = [
    b"bcdfgiklmnprstuvwxy",
    b"aeilorsuy",
    b"acehiklorstuy",
    b"adeilorsuy",
    b"abcdefgilmnpqrstvwxy",
    b"aefilortuy",
    b"aeghilnorsu",
    b"aeimortu",
    b"abcdefgklmnoprstvxz",
    b"aeosu",
    b"aeisu",
    b"adefilopstuy",
    b"abeilmopsuy",
    b"acdefgiklnopstuvy",
    b"abcdefgijklmnoprstuvwxy",
    b"adehiloprstuy",
    b"lu",
    b"acdefgiklmnoprstuvy",
    b"acehiklmopqstuwy",
    b"acehilmoprstuy",
    b"abcdefgilmnprst",
    b"aeio",
    b"aehinors",
    b"aceipt",
    b"elmnopst",
    b"aeio",
];

/// How surprising each pair of characters is in a name. Names average under 1 a pair; random text
/// in any of the usual alphabets averages 2 or more.
static SURPRISE: [[u8; 128]; 128] = {
    let mut table = [[0; 128]; 128];
    let mut pair = 0;
    while pair < 128 * 128 {
        table[pair / 128][pair % 128] = rate((pair / 128) as u8, (pair % 128) as u8);
        pair += 1;
    }
    table
};

const fn rate(first: u8, second: u8) -> u8 {
    match (first, second) {
        (b'0'..=b'9', b'0'..=b'9') | (b'a'..=b'z', b'A'..=b'Z') => 2,
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z' | b'A'..=b'Z') => {
            let mut followers = FOLLOWERS[((first | 0x20) - b'a') as usize];
            while let [follower, rest @ ..] = followers {
                if *follower == second | 0x20 {
                    return 0;
                }
                followers = rest;
            }
            4
        }
        _ if first.is_ascii_alphanumeric() && second.is_ascii_alphanumeric() => 4,
        (b'!' | b'#'..=b'&' | b'*' | b'+' | b'?' | b'@' | b'^' | b'~', _) => 4,
        _ => 0,
    }
}

fn surprises(text: &[u8]) -> impl Iterator<Item = i32> {
    text.array_windows().map(|&[a, b]| SURPRISE[usize::from(a & 127)][usize::from(b & 127)].into())
}

/// Mean surprise, in hundredths.
fn surprise(text: &[u8]) -> i32 {
    100 * surprises(text).sum::<i32>() / (text.len().max(2) - 1) as i32
}

/// Whether some stretch of `word` could be random. A quick first test that few names pass.
pub fn has_noise(word: &[u8]) -> bool {
    let mut excess = 0;
    surprises(word).any(|surprise| {
        excess = (excess + surprise - 1).max(0);
        excess >= 11
    })
}

/// Whether `text` reads as a name or a phrase. Random text next to never does.
pub fn is_wordy(text: &[u8]) -> bool {
    surprise(text) < 70 || (surprise(text) < 150 && word_share(text) >= 60)
}

/// Whether `text` is random, or has a long random part behind a readable prefix.
pub fn is_random(text: &[u8]) -> bool {
    let random = |text: &[u8]| surprise(text) >= 130 && word_share(text) < 45 && !is_filler(text);
    let pieces = || text.split(|byte| b"-_.:/ ".contains(byte));
    (random(text) && pieces().count() * 4 <= text.len() + 1)
        || pieces().any(|piece| piece.len() >= 16 && random(piece))
}

/// Whether a digest of `text` is safe to show.
pub fn is_unguessable(text: &[u8]) -> bool {
    let noise: i32 = surprises(text).sum();
    text.len() >= 20 && noise >= 24 && !is_filler(text) && !is_patterned(text)
}

/// The percentage of `text` that is pronounceable words of four letters or more.
pub fn word_share(text: &[u8]) -> usize {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && (b.is_ascii_lowercase() || (a.is_ascii_uppercase() && b.is_ascii_uppercase()))
    };
    let is_word = |word: &&[u8]| {
        let one_case =
            || word[2..].iter().all(|b| b.is_ascii_lowercase() == word[1].is_ascii_lowercase());
        // Two words run together may have one odd pair at the seam.
        word.len() >= 4 && one_case() && surprises(word).sum::<i32>() <= 4 * (word.len() as i32 / 8)
    };
    100 * text.chunk_by(same_word).filter(is_word).map(<[u8]>::len).sum::<usize>()
        / text.len().max(1)
}

/// Whether `text` is mostly one character, or a very few.
pub fn is_filler(text: &[u8]) -> bool {
    let mut counts = [0; 128];
    text.iter().for_each(|byte| counts[usize::from(byte & 127)] += 1);
    counts.iter().any(|&count| count * 5 > text.len() * 3)
        || counts.iter().filter(|&&n| n > 0).count() < 4
}

/// Whether `text` was typed by counting or repeating, as in `abcdef123456` or `a1b2c3d4`.
pub fn is_patterned(text: &[u8]) -> bool {
    let steps = |distance: usize| {
        let pairs = text.iter().zip(text.iter().skip(distance));
        pairs.filter(|&(a, b)| (b | 0x20).wrapping_sub(a | 0x20) <= 1).count()
    };
    let repeats = text.len() >= 16 && text[4..].contains_str(&text[..8]);
    repeats || steps(1).max(steps(2)) * 2 > text.len()
}

/// Whether `text` says that it is not real, or is an example from a provider's documentation.
pub fn is_placeholder(text: &[u8]) -> bool {
    const MARKERS: &[&str] = &[
        "example",
        "sample",
        "placeholder",
        "redacted",
        "dummy",
        "changeme",
        "change_me",
        "replace",
        "insert",
        "invalid",
        "xxxxxx",
        "******",
        "your_",
        "your-",
        "fake_",
        "fake-",
        "mock_",
        "mock-",
    ];
    sieve::contains_any(&text.to_ascii_lowercase(), MARKERS) || is_documented(text)
}

pub fn is_documented(text: &[u8]) -> bool {
    sieve::starts_with_any(text, EXAMPLES)
}
