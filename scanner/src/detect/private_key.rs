//! Private keys: PEM and its relatives (OpenSSH, PGP, service accounts), PuTTY and JWK.

use std::ops::Range;

use bstr::ByteSlice;

use crate::{
    Level,
    catalogue::Rule,
    decode::runs::is_base64,
    hit::{Evidence, Hit},
    randomness, sieve,
};

pub static PEM: Rule = Rule::detector("private-key");
pub static PUTTY: Rule = Rule::detector("putty-private-key");
pub static JWK: Rule = Rule::detector("jwk-private-key");

/// The shortest key, Ed25519's, has this many characters.
const SHORTEST_KEY: usize = 43;

/// Room for armour headers, indentation and quoting before a line of key material.
const FIRST_GAP: usize = 256;
const GAP: usize = 80;

/// `at` is the word `KEY`.
pub fn pem(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let label = sieve::before(text, at, 40);
    let private = label.ends_with(b"PRIVATE ") || label.ends_with(b"SECRET ");
    if !private || !label.rsplit_str("--").next()?.contains_str("BEGIN ") {
        return None;
    }
    block(&PEM, text, at + sieve::after(text, at, 16).find("--")?, "--END")
}

/// `at` is in `Private-Lines`.
pub fn putty(text: &[u8], at: usize) -> Option<Hit<'static>> {
    text[..at].ends_with(b"Priva").then(|| block(&PUTTY, text, at, "Private-"))?
}

/// A header without key material after it is code that handles keys, or documentation.
fn block(rule: &'static Rule, text: &[u8], mut at: usize, footer: &str) -> Option<Hit<'static>> {
    let (mut material, mut length): (Option<Range<usize>>, usize) = (None, 0);
    loop {
        let room = if material.is_some() { GAP } else { FIRST_GAP };
        let gap = sieve::after(text, at, room + sieve::LONG);
        let gap = &gap[..gap.find(footer).or_else(|| gap.find("BEGIN ")).unwrap_or(gap.len())];
        let mut lines =
            sieve::runs(gap, is_material).filter(|line| !randomness::is_wordy(&gap[line.clone()]));
        let Some(line) = lines.next() else {
            // The last line may be too short to count, but it is part of the key.
            let ended = text[at + gap.len()..].starts_with(footer.as_bytes());
            at +=
                if ended { gap.trim_end_with(|c| c == '-' || c.is_whitespace()).len() } else { 0 };
            break;
        };
        let start = at + line.start;
        at = start + sieve::leading(&text[start..], is_material);
        material.get_or_insert(start..at);
        length += at - start;
    }
    let first = material.filter(|_| length >= SHORTEST_KEY)?;
    let real = !randomness::is_filler(&text[first.start..at]);
    real.then(|| Hit::new(rule.id, Level::Block, Evidence::KeyBlock, text, first.start..at))
}

#[inline(always)]
fn is_material(byte: u8) -> bool {
    sieve::is_alphanumeric(byte) | (byte == b'+') | (byte == b'/') | (byte == b'=')
}

/// `at` is the member `kty`. The secret is `d`, or `k` in a symmetric key, on either side of it.
pub fn jwk(text: &[u8], at: usize) -> Option<Hit<'static>> {
    const REACH: usize = 4096;
    if !matches!(text.get(at + 3), Some(b'"' | b'\'' | b':' | b'\\')) {
        return None;
    }
    // Stopping at another `kty` keeps the work linear.
    let lead = sieve::before(text, at, REACH);
    let start = at - lead.rsplit_str("kty").next()?.rsplit_str("{").next()?.len();
    let rest = sieve::after(text, at + 3, REACH).split_str("kty").next()?;
    let object = &text[start..at + 3 + rest.split_str("}").next()?.len()];
    let value = sieve::runs(object, is_base64).find(|value| {
        let name =
            object[..value.start].trim_end_with(|c| c.is_whitespace() || "\"'\\:=>".contains(c));
        matches!(name, [.., quote, b'd' | b'k'] if !quote.is_ascii_alphanumeric())
            && randomness::is_random(&object[value.clone()])
    })?;
    Some(Hit::new(
        JWK.id,
        Level::Block,
        Evidence::KeyBlock,
        text,
        start + value.start..start + value.end,
    ))
}
