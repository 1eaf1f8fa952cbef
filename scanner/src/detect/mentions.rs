//! The vendors and credentials that the text shortly before a value speaks of.

use super::role::{self, Role};
use crate::{catalogue::Vendor, sieve};

const NEARBY: usize = 100;
const AT_HAND: usize = 32;

#[derive(Default)]
pub struct Mentions {
    /// Nearest first.
    pub vendors: Vec<&'static Vendor>,
    /// There is a word like "token".
    pub credential: bool,
    /// It is one of the last few words, on the value's own line or as a caption above it.
    pub credential_at_hand: bool,
}

impl Mentions {
    pub fn before(text: &[u8], start: usize) -> Self {
        let lead = sieve::before(text, start, NEARBY);
        // What a redaction placeholder mentions does not count.
        Self::within(sieve::suffix(lead, |byte| byte.is_ascii()))
    }

    pub fn within(text: &[u8]) -> Self {
        // A vendor's name may be written as several words, or run into the next one.
        let (mut letters, mut starts) = (Vec::with_capacity(text.len()), Vec::with_capacity(32));
        let mut mentions = Self::default();
        // The letters between the digits of a hash spell short names by chance.
        let in_hash =
            |at: usize, part: &[u8]| part.len() < 4 && at > 0 && text[at - 1].is_ascii_digit();
        for (at, part) in role::words(text).filter(|&(at, part)| !in_hash(at, part)) {
            let start = letters.len();
            starts.push(start);
            letters.extend(part.iter().map(u8::to_ascii_lowercase));
            let word = &letters[start..];
            let in_prose = text[..at].ends_with(b" ");
            if matches!(Role::of_word(word), Role::Secret | Role::Password | Role::Scheme)
                || (in_prose && word == b"key" && Role::of_key_after(&text[..at - 1]) == Role::Key)
            {
                let since = &text[at + part.len()..];
                let ends_caption = in_prose && since.trim_ascii().is_empty();
                mentions.credential = true;
                mentions.credential_at_hand =
                    since.len() <= AT_HAND && (ends_caption || !since.contains(&b'\n'));
            }
        }
        for &start in starts.iter().rev() {
            mentions.vendors.extend(Vendor::at_start_of(&letters[start..]).filter(|vendor| {
                let end = start + vendor.name.len();
                end == letters.len()
                    || vendor.name.len() >= 7
                    || starts.contains(&end)
                    || sieve::starts_with_any(&letters[end..], &["api", "key", "token", "secret"])
            }));
        }
        mentions
    }
}
