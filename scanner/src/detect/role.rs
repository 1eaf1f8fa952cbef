//! What a name says about its value, by the words of `catalogue/words.toml`.

use crate::{catalogue::Words, sieve};

#[derive(Clone, Copy, PartialEq)]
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

impl Role {
    /// `None` for a type, a wrapper or a linking word, behind which the real name stands.
    pub fn of_name(name: &[u8]) -> Option<Self> {
        let lower = name.to_ascii_lowercase();
        let words = words(name).map(|(at, word)| &lower[at..at + word.len()]);
        let words = Vec::from_iter(words.filter(|word| !Words::Filler.has(word)));
        let (&head, qualifiers) = words.split_last()?;
        let qualifier = qualifiers.last().copied();
        let harmless = || {
            qualifier.is_some_and(|word| Words::HarmlessKind.has(word))
                || qualifiers.contains(&&b"public"[..])
        };
        let opens = || qualifiers.iter().any(|word| Words::SecretKind.has(word));
        Some(match (qualifier.map(Self::of_word), Self::of_word(head)) {
            (_, Self::Secret | Self::Key) if head != b"secret" && harmless() => Self::Harmless,
            // This scanner's own setting, which holds fingerprints.
            (_, Self::Secret) if qualifiers == [b"accept"] => Self::Harmless,
            (_, Self::Key) if opens() => Self::Secret,
            (Some(Self::Harmless), Self::Key) => Self::Harmless,
            (None, Self::Key) if head.len() <= "keys".len() => Self::BareKey,
            // In `token.parse`, the last word is a member. In `TOKEN_GITHUB`, it is a qualifier.
            (_, Self::Unknown) if name.contains(&b'.') => Self::Unknown,
            (Some(Self::Key), Self::Unknown) if opens() => Self::Secret,
            (Some(role @ (Self::Secret | Self::Password)), Self::Unknown) | (_, role) => role,
        })
    }

    /// `word` is in lower case, and may be several run together.
    pub fn of_word(word: &[u8]) -> Self {
        let ends =
            |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending.as_bytes()));
        match word.strip_suffix(b"key").or(word.strip_suffix(b"keys")) {
            Some(kind) if Words::SecretKind.has(kind) || kind.ends_with(b"api") => Self::Secret,
            Some(kind) if Words::HarmlessKind.has(kind) => Self::Harmless,
            // Not a monkey or a hotkey.
            Some(kind) if kind.is_empty() || kind.len() >= 4 => Self::Key,
            _ if Words::Scheme.has(word) => Self::Scheme,
            _ if Words::Password.has(word)
                || ends(&["password", "passwd", "passphrase", "passcode"]) =>
            {
                Self::Password
            }
            _ if Words::Secret.has(word) || ends(&["secret", "token"]) => Self::Secret,
            _ if Words::Identifier.has(word) => Self::Identifier,
            _ if Words::Harmless.has(word) => Self::Harmless,
            _ => Self::Unknown,
        }
    }

    /// The role of "key" in prose that goes on from `lead`, as in "public key".
    pub fn of_key_after(lead: &[u8]) -> Self {
        let word = sieve::suffix(lead, |byte| byte.is_ascii_alphabetic()).to_ascii_lowercase();
        match (Words::HarmlessKind.has(&word), Words::SecretKind.has(&word)) {
            (true, _) => Self::Harmless,
            (_, true) => Self::Key,
            _ => Self::BareKey,
        }
    }
}

/// Whether `name` begins by saying whose credential it is, as `ACME_API_KEY` does.
pub fn names_owner(name: &[u8]) -> bool {
    words(name).next().map(|(_, word)| word.to_ascii_lowercase()).is_some_and(|word| {
        let common = [Words::MadeUp, Words::SecretKind, Words::Filler];
        Role::of_word(&word) == Role::Unknown && !common.iter().any(|list| list.has(&word))
    })
}

/// Whether `name` is that of a client or its id, as `AcmeClient` and `client_id` are.
pub fn names_client(name: &[u8]) -> bool {
    let backwards = || name.iter().rev().filter(|byte| byte.is_ascii_alphabetic());
    let ends_with = |ending: &str| {
        backwards().map(u8::to_ascii_lowercase).take(ending.len()).eq(ending.bytes().rev())
    };
    ends_with("client") || ends_with("clientid")
}

/// The words of `camelCase`, `snake_case` or `HTTPHeader2`, each with its position.
pub fn words(name: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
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
