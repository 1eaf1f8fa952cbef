//! Credentials of no listed format: a random value with a telling name, neighbour or tag.

use std::ops::Range;

use super::{
    binding::{self, Binding},
    login,
    mentions::Mentions,
    password,
    role::{self, Role},
    value::{
        has_words, is_commit, is_digest, is_public_key, is_reference, is_short_token,
        is_tagged_token,
    },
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
        let separator = memchr::memchr3(b'=', b':', b'|', &text[start..word.end]);
        let mut end = separator.map_or(word.end, |length| start + length);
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
    let name_end = at + sieve::leading(sieve::after(text, at, 40), binding::is_name);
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

/// Whether `value` is called, indexed, parameterised, interpolated or abridged, or is part of an
/// address, as in `name@commit`.
fn is_code(text: &[u8], value: &Range<usize>) -> bool {
    const STARTS: &[&str] =
        &["$", "//", "./", "../", "~/", "sha1-", "sha256-", "sha384-", "sha512-"];
    sieve::starts_with_any(&text[value.end..], &["(", "[", "{", "@", "..."])
        || matches!(text[value.end..], [b'<', next, ..] if next != b'/')
        || text[..value.start].ends_with(b"@")
        || sieve::starts_with_any(&text[value.clone()], STARTS)
}

fn judge(text: &[u8], span: Range<usize>) -> Option<Hit<'static>> {
    let value = &text[span.clone()];
    let binding = Binding::of_value_at(text, span.start)?;
    let hit = |rule, level, evidence| {
        let convincing = evidence == Evidence::Vendor || is_convincing(value, &binding);
        Hit::new(rule, level, evidence, text, span.clone()).convincing(convincing)
    };
    if binding.role == Role::Password && (binding.assigned || value.len() >= sieve::LONG) {
        let level = password::judge(value).filter(|_| !is_reference(value))?;
        let level = plain_text(value).map_or(Some(level), |plain| password::judge(&plain))?;
        return Some(hit(PASSWORD.id, level, Evidence::Name).guessable());
    }
    let unnamed = matches!(binding.role, Role::Unknown | Role::Identifier);
    if binding.role == Role::Harmless
        || (unnamed && !has_grounds(text, &span, &binding))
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

/// Whether [`weigh`] could find anything against a value whose name says nothing. Most hashes, ids
/// and lines of base64 end here, which costs a tenth of weighing them.
fn has_grounds(text: &[u8], value: &Range<usize>, binding: &Binding) -> bool {
    let by_name = || role::names_client(binding.name) || Mentions::names_vendor(binding.name);
    let otherwise = || {
        is_tagged_token(&text[value.clone()])
            || Mentions::may_name_credential_before(text, value.start)
    };
    value.len() >= sieve::LONG && (by_name() || (binding.role == Role::Unknown && otherwise()))
}

/// Whether `value` is long and generated, and its name says more than `token` does. Hex needs
/// more, since manuals are full of frameworks' sample `SECRET_KEY`s and of public search keys.
fn is_convincing(value: &[u8], binding: &Binding) -> bool {
    let owned = || role::names_owner(binding.name) && !binding.name.ends_with(b"SECRET_KEY");
    value.len() >= 20
        && binding.assigned
        && matches!(binding.role, Role::Secret | Role::Password | Role::Key)
        && role::words(binding.name).count() >= 2
        && (!is_digest(value) || owned())
        && !(randomness::is_patterned(value) || has_words(value) || plain_text(value).is_some())
}

/// How much the surroundings say against a random `value`. The less its name says, the more the
/// value itself must look like a key.
fn weigh(value: &[u8], binding: &Binding, nearby: &Mentions, fits_vendor: bool) -> Option<Level> {
    let named_vendor = !nearby.vendors.is_empty() && Mentions::names_vendor(binding.name);
    let short = value.len() < sieve::LONG;
    let typed = || randomness::is_patterned(value);
    let plain_key =
        || !short && value.iter().any(u8::is_ascii_alphabetic) && !typed() && !has_words(value);
    let owned = || value.len() >= 24 && binding.assigned && role::names_owner(binding.name);
    let ambiguous = value.len() < 20 || is_commit(value);
    let blocks = match binding.role {
        // A client's id is half of a login, and in this shape it may be the other half misnamed.
        Role::Identifier if fits_vendor && role::names_client(binding.name) && plain_key() => true,
        Role::Identifier => {
            return (named_vendor && !ambiguous && plain_key()).then_some(Level::Advise);
        }
        Role::Unknown => {
            let suspect = if ambiguous {
                fits_vendor && (nearby.credential_at_hand || (named_vendor && binding.assigned))
            } else {
                let vendors_key = fits_vendor
                    || (binding.assigned && !nearby.vendors.is_empty() && !is_digest(value));
                named_vendor
                    || (nearby.credential_at_hand && !binding.assigned)
                    || (binding.assigned && role::names_client(binding.name))
                    || (vendors_key && nearby.credential)
            };
            return ((suspect && plain_key()) || is_tagged_token(value)).then_some(Level::Block);
        }
        _ if fits_vendor || (named_vendor && !short) || is_tagged_token(value) => true,
        Role::Key if owned() && !has_words(value) => true,
        Role::Key | Role::BareKey if !plain_key() => return None,
        Role::Key | Role::BareKey if !binding.assigned && is_commit(value) => return None,
        Role::Key | Role::BareKey if !binding.assigned => {
            binding.role == Role::Key || nearby.credential
        }
        Role::BareKey => {
            !(is_digest(value) && binding.quoted) || nearby.credential || !nearby.vendors.is_empty()
        }
        // In a URL, it is most likely a status badge's token, which shows the badge and no more.
        _ if short && (binding.in_url || !is_short_token(value)) => return None,
        _ => !typed() || owned(),
    };
    Some(if blocks { Level::Block } else { Level::Advise })
}
