//! The detectors. Each looks at plain text, and knows nothing of encodings or windows.

mod binding;
pub mod context;
pub mod custom;
pub mod formats;
pub mod known;
mod login;
mod mentions;
mod password;
mod private_key;
mod role;
mod value;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::{catalogue::Rule, hit::Hit};

/// The rules that are code, not catalogue entries.
pub static RULES: [&Rule; 11] = [
    &known::RULE,
    &context::SECRET,
    &context::PASSWORD,
    &context::AUTHORIZATION,
    &login::URL,
    &login::BASIC,
    &login::NETRC,
    &login::COMMAND,
    &private_key::PEM,
    &private_key::PUTTY,
    &private_key::JWK,
];

/// Takes the text and the position of a keyword in it.
type Detector = fn(&[u8], usize) -> Option<Hit<'static>>;

/// What announces a credential that need not be a long word.
const KEYWORDS: &[(&[&str], &[Detector])] = &[
    (&["pass"], &[login::netrc, context::after_name]),
    (&["KEY"], &[private_key::pem, context::after_name]),
    (&["Pass", "PASS", "pwd", "Pwd", "PWD", "key", "Key"], &[context::after_name]),
    (&["ecret", "ECRET", "oken", "OKEN"], &[context::after_name]),
    (&["://"], &[login::url]),
    (&["asic "], &[login::basic]),
    (&["curl ", "mysql "], &[login::command]),
    (&["te-Lines"], &[private_key::putty]),
    (&["kty"], &[private_key::jwk]),
];

pub fn at_keywords(text: &[u8], hits: &mut Vec<Hit<'_>>) {
    static SEARCHER: LazyLock<(AhoCorasick, Vec<&[Detector]>)> = LazyLock::new(|| {
        let rows = KEYWORDS
            .iter()
            .flat_map(|&(words, detectors)| words.iter().map(move |word| (word, detectors)));
        let (words, detectors): (Vec<&str>, _) = rows.unzip();
        let mut builder = AhoCorasick::builder();
        // The vector search does the work, so the automaton that is quickest to build will do.
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostFirst);
        (builder.build(words).expect("a few short words"), detectors)
    });
    let (searcher, detectors) = &*SEARCHER;
    for keyword in searcher.find_iter(text) {
        hits.extend(
            detectors[keyword.pattern()].iter().find_map(|find| find(text, keyword.start())),
        );
    }
}
