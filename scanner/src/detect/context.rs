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
            // Without quotes and without a digit, it is a variable.
            rest[..length].iter().any(u8::is_ascii_digit).then_some(length)?
        }
        _ => return None,
    };
    let value = start..start + length;
    ((8..LONGEST_PASSWORD).contains(&length) && !is_code(text, &value))
        .then(|| judge(text, value))?
}

/// Whether `value` is called, indexed or interpolated, or is part of an address, as in `name@commit`.
fn is_code(text: &[u8], value: &Range<usize>) -> bool {
    const STARTS: &[&str] =
        &["$", "//", "./", "../", "~/", "sha1-", "sha256-", "sha384-", "sha512-"];
    matches!(text.get(value.end), Some(b'(' | b'[' | b'{'))
        || text[..value.start].ends_with(b"@")
        || sieve::starts_with_any(&text[value.clone()], STARTS)
}

fn judge(text: &[u8], span: Range<usize>) -> Option<Hit<'static>> {
    let value = &text[span.clone()];
    let binding = Binding::of_value_at(text, span.start)?;
    let hit = |rule, level, evidence| Some(Hit::new(rule, level, evidence, text, span.clone()));
    match binding.role {
        Role::Harmless => return None,
        Role::Password if binding.assigned || value.len() >= sieve::LONG => {
            let level = password::judge(value).filter(|_| !is_reference(value))?;
            return hit(PASSWORD.id, level, Evidence::Name).map(Hit::guessable);
        }
        _ if !randomness::is_random(value) => return None,
        _ => {}
    }

    let nearby = Mentions::before(text, span.start);
    let named_vendor =
        !nearby.vendors.is_empty() && !Mentions::within(binding.name).vendors.is_empty();
    let vendor_rule = nearby.vendors.iter().find_map(|vendor| vendor.rule_for(value));
    let typed = || randomness::is_patterned(value);
    let short = value.len() < sieve::LONG;
    let commit = value.len() == 40 && is_digest(value);
    let level = match binding.role {
        Role::Identifier => named_vendor.then_some(Level::Advise)?,
        Role::Unknown if short || commit || !(named_vendor || nearby.credential) || typed() => {
            return None;
        }
        Role::Unknown if vendor_rule.is_some() => Level::Block,
        Role::Unknown if !binding.assigned => return None,
        Role::Unknown if named_vendor => Level::Block,
        Role::Unknown => Level::Advise,
        _ if vendor_rule.is_some() || (named_vendor && !short) => Level::Block,
        Role::Key if short || typed() => return None,
        Role::Key if nearby.vendors.is_empty() && (is_digest(value) || !binding.assigned) => {
            Level::Advise
        }
        Role::Key if randomness::word_share(value) >= 15 && value.contains(&b'-') => Level::Advise,
        _ if typed() || (short && !is_short_token(value)) => Level::Advise,
        _ => Level::Block,
    };
    if is_reference(value) || randomness::is_placeholder(value) {
        return None;
    }
    let login = (binding.role != Role::Key).then(|| login::encoded_login(value)).flatten();
    match (vendor_rule, binding.role, login) {
        (Some(rule), ..) => hit(rule, level, Evidence::Vendor),
        (None, _, Some(level)) => hit(login::BASIC.id, level?, Evidence::Name).map(Hit::guessable),
        (None, Role::Scheme, _) => hit(AUTHORIZATION.id, level, Evidence::Name),
        (None, ..) => hit(SECRET.id, level, Evidence::Name),
    }
}

/// Hex, as in a hash, a test vector or a UUID.
fn is_digest(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_short_token(value: &[u8]) -> bool {
    value.len() >= 10
        && value.iter().all(u8::is_ascii_alphanumeric)
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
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
    dotted
        || pieces(b'/').filter(is_readable).count() >= 2
        || sieve::contains_any(value, &["${", "{{", "://", "::"])
}
