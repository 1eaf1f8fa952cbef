//! The vendors and credentials that the text shortly before a value speaks of.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::role::{self, Role};
use crate::{
    catalogue::{Vendor, Words},
    sieve,
};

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

    pub fn names_vendor(name: &[u8]) -> bool {
        !name.is_empty() && !Self::within(name).vendors.is_empty()
    }

    /// True wherever [`Self::before`] finds a credential. It reads only the words that could be one.
    pub fn may_name_credential_before(text: &[u8], start: usize) -> bool {
        static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let lists = [Words::Scheme, Words::Password, Words::Secret];
            let stems = lists.into_iter().flat_map(Words::all).chain(["key", "secret", "token"]);
            let mut builder = AhoCorasick::builder();
            builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).prefilter(false);
            builder.build(stems).expect("a few short words")
        });
        let lead = sieve::before(text, start, NEARBY);
        let is_letter = |byte: u8| byte.is_ascii_alphabetic();
        STEMS.find_iter(lead).any(|stem| {
            let first = stem.start() - sieve::trailing(&lead[..stem.start()], is_letter);
            let end = stem.end() + sieve::leading(&lead[stem.end()..], is_letter);
            let mut words =
                role::words(&lead[first..end]).map(|(_, word)| word.to_ascii_lowercase());
            words.any(|word| word == b"key" || is_credential(&word))
        })
    }

    fn within(text: &[u8]) -> Self {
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
            if is_credential(word)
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

fn is_credential(word: &[u8]) -> bool {
    matches!(Role::of_word(word), Role::Secret | Role::Password | Role::Scheme)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_look_misses_no_mention_of_a_credential() {
        let lists = [Words::Scheme, Words::Password, Words::Secret, Words::SecretKind];
        let others = ["key", "keys", "passcode", "secret", "token", "x", " ", " ", "_", "7", "\n"];
        let pieces = Vec::from_iter(lists.into_iter().flat_map(Words::all));
        let (mut rng, mut mentioned) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut text = String::new();
            for _ in 0..rng.usize(1..5) {
                let choices = if rng.bool() { &pieces[..] } else { &others };
                let piece = *rng.choice(choices).unwrap();
                let (capitals, rest) = piece.split_at(rng.choice([0, 1, piece.len()]).unwrap());
                text += &(capitals.to_uppercase() + rest);
            }
            if Mentions::before(text.as_bytes(), text.len()).credential {
                mentioned += 1;
                assert!(
                    Mentions::may_name_credential_before(text.as_bytes(), text.len()),
                    "{text}"
                );
            }
        }
        assert!(mentioned > 2000, "{mentioned}");
    }
}
