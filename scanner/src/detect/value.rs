//! What a random-looking value is, going by the value alone.

use bstr::ByteSlice;

use super::role::Role;
use crate::{randomness, sieve};

/// Whether `value` is built as most services now build their tokens: a short tag, an underscore,
/// and more random characters than the id of a record has.
pub fn is_tagged_token(value: &[u8]) -> bool {
    let Some(at) = sieve::after(value, 0, 16).rfind_byteset("_-") else { return false };
    let (tags, separator, body) = (&value[..at], value[at], &value[at + 1..]);
    let is_tag = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    if body.len() < 24
        || !matches!(tags, [b'a'..=b'z', _, ..])
        || !tags.iter().all(is_tag)
        || !body.iter().all(u8::is_ascii_alphanumeric)
    {
        return false;
    }
    let tags = || tags.split(|&byte| byte == b'_' || byte == b'-');
    let public = tags().any(|tag| tag == b"pk" || Role::of_word(tag) == Role::Harmless);
    let telling =
        tags().any(|tag| tag == b"live" || matches!(Role::of_word(tag), Role::Secret | Role::Key));
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    let mixed = classes.iter().all(|class| body.iter().any(class));
    let plausible = match separator {
        b'_' => telling || (mixed && body.len() >= 32 && tags().all(|tag| tag.len() <= 5)),
        _ => telling && mixed,
    };
    plausible && !public && randomness::is_random(body)
}

/// Whether `value` is a name with a random part, as in `linux-node-3f9a…`.
pub fn has_words(value: &[u8]) -> bool {
    let mut pieces = value.split(|byte| b"-_/.".contains(byte));
    pieces
        .any(|piece| piece.len() >= 4 && !is_digest(piece) && randomness::word_share(piece) == 100)
}

/// How public keys begin in DER (RSA, the NIST curves, Ed25519), for SSH, and for age.
pub fn is_public_key(value: &[u8]) -> bool {
    let der = ["MIGfMA0G", "MIIBIjAN", "MIICIjAN", "MFkwEwYH", "MHYwEAYH", "MCowBQYD"];
    sieve::starts_with_any(value, &der)
        || sieve::starts_with_any(value, &["AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "age1"])
}

pub fn is_commit(value: &[u8]) -> bool {
    value.rsplit(|&byte| byte == b'/').next().is_some_and(|end| end.len() == 40 && is_digest(end))
}

/// Hex, as in a hash, a test vector or a UUID.
pub fn is_digest(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn is_short_token(value: &[u8]) -> bool {
    value.len() >= 10
        && value.iter().all(u8::is_ascii_alphanumeric)
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().filter(|byte| byte.is_ascii_alphabetic()).count() >= 2
}

/// Whether `value` is a path, a version, an alphabet or an expression, whatever random part it has.
pub fn is_reference(value: &[u8]) -> bool {
    let pieces = |separator: u8| value.split(move |&byte| byte == separator);
    let is_readable = |piece: &&[u8]| piece.len() >= 3 && randomness::word_share(piece) >= 70;
    let is_key = |piece: &[u8]| piece.len() >= 20 && randomness::is_random(piece);
    let is_number =
        |piece: &[u8]| (1..=4).contains(&piece.len()) && piece[1..].iter().all(u8::is_ascii_digit);
    let is_extension = |piece: &[u8]| piece.len() <= 4 && piece.iter().all(u8::is_ascii_lowercase);
    let dotted = value.contains(&b'.')
        && (pieces(b'.').next_back().is_some_and(is_extension)
            || pieces(b'.').take(2).all(is_number)
            || (pieces(b'.').any(|piece| is_readable(&piece)) && !pieces(b'.').any(is_key)));
    // A constant such as `AES_256_GCM_SHA384`, a number with separators, or a time.
    let constant = pieces(b'_').count() >= 3
        && pieces(b'_').all(|piece| {
            piece.len() <= 12 && !piece.iter().any(|&b| b.is_ascii_lowercase() && b != b'x')
        });
    let time = matches!(value, [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', ..]);
    let alphabet = value.len() >= 62 && sieve::contains_any(value, &["STUVWXYZ"]);
    dotted
        || alphabet
        || constant
        || time
        || pieces(b'/').filter(is_readable).count() >= 2
        || sieve::contains_any(
            value,
            &["${", "{{", "://", "::", ">{", "]{", "}-", "]+", "\\d", "\\."],
        )
}
