//! Reads leftwards from a value to the name that it is bound to, in whatever syntax.

use crate::{catalogue::Vendor, decode::runs::is_base64, randomness, sieve};

/// How far before a value its name may start.
const REACH: usize = 160;

/// How far before a value a vendor's name or a word like "token" still says something about it.
const NEARBY: usize = 100;
const AT_HAND: usize = 32;

/// What a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Secret,
    Password,
    /// The scheme of an authorization header.
    Scheme,
    /// A key of some kind that is not known here, as in `acme_key`.
    Key,
    /// Just `key`, which may as well index a map.
    BareKey,
    /// An account's or application's public name.
    Identifier,
    /// A hash, a path, a public key and the like.
    Harmless,
    Unknown,
}

pub struct Binding<'t> {
    pub name: &'t [u8],
    pub role: Role,
    /// False if only spaces stand between name and value, as in prose.
    pub assigned: bool,
    /// The name is a string, as in JSON.
    pub quoted: bool,
    pub in_url: bool,
}

impl<'t> Binding<'t> {
    /// `None` if the value does not stand on its own.
    pub fn of_value_at(text: &'t [u8], start: usize) -> Option<Self> {
        let mut lead = sieve::before(text, start, REACH);
        lead.last().filter(|&&byte| is_gap(byte))?;
        let (mut assigned, mut skipped) = (false, false);
        for _ in 0..5 {
            let (rest, gap) = lead.split_at(lead.len() - sieve::trailing(lead, is_gap));
            let run = &rest[rest.len() - sieve::trailing(rest, is_base64)..];
            let is_data = run.len() >= 20 && randomness::word_share(run) < 30;
            let (rest, name) = rest.split_at(rest.len() - sieve::trailing(rest, is_name));
            if name.is_empty() || is_data || !(skipped || binds(gap)) {
                break;
            }
            assigned |= gap.iter().any(|byte| b"=:>(|".contains(byte));
            let quoted = gap.first().is_some_and(|&byte| sieve::is_quote(byte) || byte == b'\\');
            match role(name) {
                Some(role) => {
                    let assigned = assigned || (gap.contains(&b',') && role != Role::Unknown);
                    let role = match rest {
                        [.., b' '] if role == Role::BareKey => kind_of_key(&rest[..rest.len() - 1]),
                        _ => role,
                    };
                    let in_url = rest.ends_with(b"?") || rest.ends_with(b"&");
                    return Some(Self { name, role, assigned, quoted, in_url });
                }
                // A word such as `value` continues a binding from the line or element before.
                None => {
                    (lead, skipped) = (rest.strip_suffix(b"</").unwrap_or(rest), name.len() >= 5)
                }
            }
        }
        Some(Self { name: b"", role: Role::Unknown, assigned: false, quoted: false, in_url: false })
    }
}

pub fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn is_gap(byte: u8) -> bool {
    byte.is_ascii_whitespace() || sieve::is_quote(byte) || b"=:<>()[]{,\\|&?*!+}".contains(&byte)
}

/// Whether `gap` joins a name to a value, and not one item or statement to the next.
fn binds(gap: &[u8]) -> bool {
    let first_line = &gap[..sieve::leading(gap, |byte| byte != b'\n')];
    let continued =
        first_line.len() == gap.len() || first_line.iter().any(|byte| b"=:>(\\".contains(byte));
    let arguments = !gap.contains(&b',') || (sieve::is_quote(gap[0]) && !gap.contains(&b')'));
    continued && arguments && !sieve::contains_any(gap, &["&&", "}"])
}

/// The words of `camelCase`, `snake_case` or `HTTPHeader2`.
fn parts(name: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += sieve::leading(&name[at..], |byte| !byte.is_ascii_alphabetic());
        let rest = &name[at..];
        let capitals = sieve::leading(rest, |byte| byte.is_ascii_uppercase());
        let small = sieve::leading(&rest[capitals..], |byte| byte.is_ascii_lowercase());
        let length = if capitals > 1 && small > 1 { capitals - 1 } else { capitals + small };
        at += length;
        (length > 0).then(|| (at - length, &rest[..length]))
    })
}

/// `None` for a type, a wrapper or a linking word, behind which the real name stands.
fn role(name: &[u8]) -> Option<Role> {
    let lower = name.to_ascii_lowercase();
    let words = parts(name).map(|(at, part)| &lower[at..at + part.len()]);
    let words = Vec::from_iter(words.filter(|word| !is_filler(word)));
    let (head, qualifiers) = words.split_last()?;
    let qualifier = qualifiers.last().copied();
    Some(match word_role(head) {
        Role::Secret | Role::Key
            if qualifiers.iter().rev().take(2).any(|word| is_harmless_kind(word)) =>
        {
            Role::Harmless
        }
        Role::Key if qualifiers.iter().any(|word| is_secret_kind(word)) => Role::Secret,
        Role::Key if qualifier.is_some_and(|word| word_role(word) == Role::Harmless) => {
            Role::Harmless
        }
        Role::Key if qualifier.is_none() && head.len() <= "keys".len() => Role::BareKey,
        // The head may be a qualifier that follows, as in `TOKEN_GITHUB` or `SECRET_KEY_BASE`.
        Role::Unknown => match qualifier.map(word_role) {
            _ if name.contains(&b'.') => Role::Unknown,
            Some(Role::Key) if qualifiers.iter().any(|word| is_secret_kind(word)) => Role::Secret,
            Some(role @ (Role::Secret | Role::Password)) => role,
            _ => Role::Unknown,
        },
        role => role,
    })
}

/// The role of "key" in prose that goes on from `lead`, as in "public key".
fn kind_of_key(lead: &[u8]) -> Role {
    let word = lead[lead.len() - sieve::trailing(lead, |byte| byte.is_ascii_alphabetic())..]
        .to_ascii_lowercase();
    match (is_harmless_kind(&word), is_secret_kind(&word)) {
        (true, _) => Role::Harmless,
        (_, true) => Role::Key,
        _ => Role::BareKey,
    }
}

fn word_role(word: &[u8]) -> Role {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending.as_bytes()));
    match word {
        b"bearer" | b"basic" | b"ssws" => Role::Scheme,
        b"pass" | b"pw" | b"pwd" | b"psw" | b"requirepass" => Role::Password,
        b"auth" | b"authorization" | b"authentication" | b"oauth" | b"credential"
        | b"credentials" | b"cred" | b"creds" | b"secrets" | b"tokens" | b"pat" | b"psk"
        | b"jwt" | b"api" | b"sk" | b"apikeys" => Role::Secret,
        b"key" | b"keys" => Role::Key,
        b"id" | b"ids" | b"sid" | b"uid" | b"uuid" | b"guid" | b"clientid" | b"appid" | b"user"
        | b"username" | b"account" | b"tenant" => Role::Identifier,
        b"hash" | b"index" | b"h" | b"sig" | b"crt" | b"opaque" | b"cnonce" | b"response"
        | b"keyid" | b"kid" | b"hashed" | b"hashes" | b"sha" | b"md" | b"digest" | b"checksum"
        | b"sum" | b"integrity" | b"etag" | b"fingerprint" | b"thumbprint" | b"commit" | b"rev"
        | b"revision" | b"ref" | b"version" | b"url" | b"uri" | b"href" | b"src" | b"path"
        | b"file" | b"filename" | b"dir" | b"name" | b"type" | b"nonce" | b"iv" | b"address"
        | b"public" | b"pub" | b"pubkey" | b"publickey" | b"cert" | b"certificate"
        | b"signature" | b"arn" | b"prefix" | b"pattern" | b"regex" | b"format" | b"chars"
        | b"alphabet" | b"charset" | b"endpoint" | b"host" | b"salt" | b"oid" | b"cursor" => {
            Role::Harmless
        }
        _ if ends(&["password", "passwd", "passphrase", "passcode"]) => Role::Password,
        _ if ends(&["secret", "token"]) => Role::Secret,
        _ => match word.strip_suffix(b"key") {
            Some(kind) if is_secret_kind(kind) || kind.ends_with(b"api") => Role::Secret,
            Some(kind) if is_harmless_kind(kind) => Role::Harmless,
            Some(kind) if kind.len() >= 4 => Role::Key,
            _ => Role::Unknown,
        },
    }
}

/// The kinds of key that open something.
fn is_secret_kind(word: &[u8]) -> bool {
    matches!(
        word,
        b"api"
            | b"secret"
            | b"access"
            | b"private"
            | b"priv"
            | b"auth"
            | b"app"
            | b"application"
            | b"client"
            | b"consumer"
            | b"master"
            | b"admin"
            | b"license"
            | b"licence"
            | b"account"
            | b"service"
            | b"server"
            | b"subscription"
            | b"encryption"
            | b"signing"
            | b"shared"
            | b"write"
            | b"ingest"
            | b"ingestion"
            | b"integration"
            | b"deploy"
            | b"developer"
            | b"sdk"
            | b"hmac"
            | b"jwt"
            | b"webhook"
            | b"security"
    )
}

/// The kinds of key and token that open nothing.
fn is_harmless_kind(word: &[u8]) -> bool {
    matches!(
        word,
        b"public"
            | b"pub"
            | b"publishable"
            | b"site"
            | b"cache"
            | b"foreign"
            | b"sort"
            | b"partition"
            | b"row"
            | b"idempotency"
            | b"gpg"
            | b"pgp"
            | b"recv"
            | b"host"
            | b"socket"
            | b"websocket"
            | b"object"
            | b"page"
            | b"next"
            | b"continuation"
            | b"pagination"
            | b"sync"
            | b"csrf"
            | b"xsrf"
            | b"cancel"
            | b"lock"
            | b"hashed"
            | b"verify"
            | b"verifying"
            | b"dedup"
            | b"lookup"
            | b"form"
            | b"authenticity"
            | b"request"
            | b"change"
            | b"update"
            | b"sequence"
    )
}

/// Words that say nothing about a value: types, wrappers, literal prefixes and linking words.
fn is_filler(word: &[u8]) -> bool {
    matches!(
        word,
        b"value"
            | b"val"
            | b"string"
            | b"str"
            | b"text"
            | b"char"
            | b"byte"
            | b"bytes"
            | b"static"
            | b"const"
            | b"new"
            | b"from"
            | b"some"
            | b"default"
            | b"optional"
            | b"is"
            | b"to"
            | b"or"
            | b"as"
            | b"of"
            | b"hex"
            | b"base"
            | b"encoded"
            | b"raw"
            | b"plain"
            | b"data"
            | b"content"
            | b"b"
            | b"r"
            | b"f"
            | b"u"
            | b"l"
            | b"n"
            | b"v"
            | b"quot"
            | b"cdata"
    )
}

/// What the text shortly before a value mentions.
#[derive(Default)]
pub struct Mentions {
    /// Nearest first.
    pub vendors: Vec<&'static Vendor>,
    /// There is a word like "token".
    pub credential: bool,
    /// It is one of the last few words, on the value's own line.
    pub credential_at_hand: bool,
}

impl Mentions {
    pub fn before(text: &[u8], start: usize) -> Self {
        let lead = sieve::before(text, start, NEARBY);
        Self::within(&lead[lead.len() - sieve::trailing(lead, |byte| byte.is_ascii())..])
    }

    pub fn within(text: &[u8]) -> Self {
        // A vendor's name may be written as several words, or run into the next one.
        let (mut letters, mut starts) = (Vec::with_capacity(text.len()), Vec::with_capacity(32));
        let mut mentions = Self::default();
        // The letters between the digits of a hash spell short names by chance.
        let in_hash =
            |at: usize, part: &[u8]| part.len() < 4 && at > 0 && text[at - 1].is_ascii_digit();
        for (at, part) in parts(text).filter(|&(at, part)| !in_hash(at, part)) {
            let start = letters.len();
            starts.push(start);
            letters.extend(part.iter().map(u8::to_ascii_lowercase));
            if matches!(word_role(&letters[start..]), Role::Secret | Role::Password | Role::Scheme)
            {
                let since = &text[at + part.len()..];
                mentions.credential = true;
                mentions.credential_at_hand = since.len() <= AT_HAND && !since.contains(&b'\n');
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
