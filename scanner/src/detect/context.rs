//! Credentials without a mark: a random value bound to a telling name.

use std::ops::Range;

use super::{
    login,
    name::{self, Binding, Mentions, Role},
    password,
};
use crate::{
    Level,
    catalogue::Rule,
    decode::runs::plain_text,
    hit::{Evidence, Hit},
    randomness, sieve,
};

pub static SECRET: Rule = Rule::detector("generic-secret");
pub static PASSWORD: Rule = Rule::detector("generic-password");
pub static AUTHORIZATION: Rule = Rule::detector("authorization-header");

const LONGEST_VALUE: usize = 2048;
const LONGEST_PASSWORD: usize = 128;

/// Judges each value in a long word such as `KEY=value` or `user:value`.
pub fn in_word(text: &[u8], word: Range<usize>, hits: &mut Vec<Hit<'_>>) {
    let mut start = word.start;
    while start + sieve::LONG <= word.end {
        let mut end = start
            + sieve::leading(&text[start..word.end], |byte| !matches!(byte, b'=' | b':' | b'|'));
        let padding = sieve::leading(&text[end..word.end], |byte| byte == b'=');
        end += if end + padding == word.end { padding } else { 0 };
        let value = start..end - sieve::trailing(&text[start..end], |byte| byte == b'.');
        if (sieve::LONG..=LONGEST_VALUE).contains(&value.len()) && !is_code(text, &value) {
            hits.extend(judge(text, value));
        }
        start = end + 1;
    }
}

/// Judges what is assigned to the name at `at`, which may be short or full of punctuation.
pub fn after_name(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let name_end = at + sieve::leading(sieve::after(text, at, 40), name::is_name);
    let rest = sieve::after(text, name_end, 24);
    let gap = &rest[..sieve::leading(rest, |byte| {
        matches!(byte, b' ' | b'\t' | b'=' | b':' | b'>' | b'"' | b'\'' | b']' | b',' | b'(')
    })];
    let start = name_end + gap.len();
    let rest = sieve::after(text, start, LONGEST_PASSWORD);
    let length = match *gap {
        [_, .., quote @ (b'"' | b'\'')] => {
            let length = sieve::leading(rest, |byte| byte.is_ascii_graphic() && byte != quote);
            (rest.get(length) == Some(&quote)).then_some(length)?
        }
        _ if gap.iter().any(|byte| matches!(byte, b'=' | b':' | b'>')) => {
            let length = sieve::leading(rest, |byte| {
                sieve::is_word(byte)
                    || matches!(byte, b'!' | b'@' | b'#' | b'%' | b'^' | b'*' | b'?')
            });
            // Without quotes, what has no digit or goes on like an expression is a variable.
            let ends = matches!(
                rest[length..],
                [] | [b'\r' | b'\n' | b';' | b'&' | b'<' | b'"' | b'\'', ..]
                    | [b' ', b'#' | b'-' | b'\\', ..]
            );
            (ends && rest[..length].iter().any(u8::is_ascii_digit)).then_some(length)?
        }
        _ => return None,
    };
    let value = start..start + length;
    ((8..LONGEST_PASSWORD).contains(&length) && !is_code(text, &value))
        .then(|| judge(text, value))?
}

/// Whether `value` is called, indexed, interpolated or abridged, or is part of an address, as in
/// `name@commit`.
fn is_code(text: &[u8], value: &Range<usize>) -> bool {
    const STARTS: &[&str] =
        &["$", "//", "./", "../", "~/", "sha1-", "sha256-", "sha384-", "sha512-"];
    sieve::starts_with_any(&text[value.end..], &["(", "[", "{", "..."])
        || text[..value.start].ends_with(b"@")
        || sieve::starts_with_any(&text[value.clone()], STARTS)
}

fn judge(text: &[u8], span: Range<usize>) -> Option<Hit<'static>> {
    let value = &text[span.clone()];
    let binding = Binding::of_value_at(text, span.start)?;
    let hit = |rule, level, evidence| Hit::new(rule, level, evidence, text, span.clone());
    if binding.role == Role::Password && (binding.assigned || value.len() >= sieve::LONG) {
        let level = password::judge(value).filter(|_| !is_reference(value))?;
        let level = plain_text(value).map_or(Some(level), |plain| password::judge(&plain))?;
        return Some(hit(PASSWORD.id, level, Evidence::Name).guessable());
    }
    let unnamed = matches!(binding.role, Role::Unknown | Role::Identifier);
    if binding.role == Role::Harmless
        || (unnamed && (value.len() < 20 || is_commit(value)))
        || !randomness::is_random(value)
    {
        return None;
    }
    let nearby = Mentions::before(text, span.start);
    let vendor_rule = nearby.vendors.iter().find_map(|vendor| vendor.rule_for(value));
    let level = weigh(value, &binding, &nearby, vendor_rule.is_some())?;
    if is_reference(value) || is_public_key(value) || randomness::is_placeholder(value) {
        return None;
    }
    Some(match (vendor_rule, plain_text(value)) {
        (Some(rule), _) => hit(rule, level, Evidence::Vendor),
        (None, Some(plain))
            if plain.contains(&b':')
                && !plain.starts_with(b"{")
                && binding.role == Role::Secret =>
        {
            hit(login::BASIC.id, login::judge(&plain)?, Evidence::Name).guessable()
        }
        (None, Some(plain)) if randomness::word_share(&plain) >= 50 => return None,
        _ if binding.role == Role::Scheme => hit(AUTHORIZATION.id, level, Evidence::Name),
        _ => hit(SECRET.id, level, Evidence::Name),
    })
}

/// How much the surroundings say against a random `value`. The less its name says, the more the
/// value itself must look like a key.
fn weigh(value: &[u8], binding: &Binding, nearby: &Mentions, fits_vendor: bool) -> Option<Level> {
    let named_vendor =
        !nearby.vendors.is_empty() && !Mentions::within(binding.name).vendors.is_empty();
    if matches!(binding.role, Role::Unknown | Role::Identifier)
        && !named_vendor
        && !nearby.credential
    {
        return None;
    }
    let short = value.len() < sieve::LONG;
    let typed = randomness::is_patterned(value);
    let has_letters = value.iter().any(u8::is_ascii_alphabetic);
    let plain_key = !short && !typed && has_letters && !has_words(value);
    let blocks = match binding.role {
        Role::Identifier => return (named_vendor && plain_key).then_some(Level::Advise),
        Role::Unknown if !plain_key => return None,
        Role::Unknown => {
            fits_vendor || named_vendor || (nearby.credential_at_hand && !binding.assigned)
        }
        _ if fits_vendor || (named_vendor && !short) => true,
        Role::Key | Role::BareKey if !plain_key => return None,
        Role::Key | Role::BareKey if !binding.assigned => {
            !is_commit(value) && (binding.role == Role::Key || nearby.credential)
        }
        Role::BareKey => {
            !(is_digest(value) && binding.quoted) || nearby.credential || !nearby.vendors.is_empty()
        }
        // Most likely a status badge's token, which shows the badge and no more.
        _ if short && binding.in_url => return None,
        _ if short => !typed && is_short_token(value),
        _ => !typed,
    };
    match blocks {
        true => Some(Level::Block),
        false => (binding.role != Role::Unknown && (!short || is_short_token(value)))
            .then_some(Level::Advise),
    }
}

/// Whether `value` is a name with a random part, as in `linux-node-3f9a…`.
fn has_words(value: &[u8]) -> bool {
    let mut pieces = value.split(|byte| b"-_/.".contains(byte));
    pieces
        .any(|piece| piece.len() >= 4 && !is_digest(piece) && randomness::word_share(piece) == 100)
}

/// How public keys begin in DER (RSA, the NIST curves, Ed25519), for SSH, and for age.
fn is_public_key(value: &[u8]) -> bool {
    let der = ["MIGfMA0G", "MIIBIjAN", "MIICIjAN", "MFkwEwYH", "MHYwEAYH", "MCowBQYD"];
    sieve::starts_with_any(value, &der)
        || sieve::starts_with_any(value, &["AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "age1"])
}

fn is_commit(value: &[u8]) -> bool {
    value.rsplit(|&byte| byte == b'/').next().is_some_and(|end| end.len() == 40 && is_digest(end))
}

/// Hex, as in a hash, a test vector or a UUID.
fn is_digest(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_short_token(value: &[u8]) -> bool {
    value.len() >= 10
        && value.iter().all(u8::is_ascii_alphanumeric)
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().filter(|byte| byte.is_ascii_alphabetic()).count() >= 2
}

/// Whether `value` is a path, a version or an expression, whatever random part it has.
fn is_reference(value: &[u8]) -> bool {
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
    dotted
        || constant
        || time
        || pieces(b'/').filter(is_readable).count() >= 2
        || sieve::contains_any(
            value,
            &["${", "{{", "://", "::", ">{", "]{", "}-", "]+", "\\d", "\\."],
        )
}
