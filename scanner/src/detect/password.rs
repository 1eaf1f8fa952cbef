//! Judges a value that stands where a password goes.

use crate::{Level, randomness, sieve};

/// What people write when they mean "a password".
const STAND_INS: &[&str] = &[
    "pass", "pwd", "p@ss", "pa$$", "pa55", "p4ss", "secret", "s3cr", "token", "test", "admin",
    "user", "foo", "qwerty", "1234", "abc123", "hunter2", "default", "wrong", "demo", "fake",
    "mock", "xxx",
];

/// `Block` if it looks generated, `Advise` if a person may have chosen it, `None` if it is no
/// password at all.
pub fn judge(value: &[u8]) -> Option<Level> {
    if value.len() < 6
        || is_reference(value)
        || randomness::is_placeholder(value)
        || randomness::is_filler(value)
    {
        return None;
    }
    let lower = value.to_ascii_lowercase();
    let stand_in = value.len() < 32 && sieve::contains_any(&lower, STAND_INS);
    let has = |class: fn(&u8) -> bool| usize::from(value.iter().any(class));
    let digits = has(u8::is_ascii_digit);
    let symbols = has(|byte| b"!@#$%^&*+?~".contains(byte));
    let classes = has(u8::is_ascii_lowercase) + has(u8::is_ascii_uppercase) + digits + symbols;
    let random = randomness::is_random(value) && !randomness::is_patterned(value);
    let strong = match value.len() {
        ..8 => false,
        8..12 => classes >= 3 && digits + symbols > 0 && random,
        _ => (classes >= 2 && random) || classes == 4,
    };
    match (strong, stand_in) {
        (true, false) => Some(Level::Block),
        (true, true) => Some(Level::Advise),
        (false, false) => (digits + symbols > 0 && classes >= 2).then_some(Level::Advise),
        (false, true) => None,
    }
}

/// Whether `value` stands for a password kept elsewhere, or is the hash of one.
pub fn is_reference(value: &[u8]) -> bool {
    let starts = ["$", "%", "<", "{", "[", "(", "/", "./", "~/", "@", "*", "#{", "\\", "ENC["];
    let holds =
        ["${", "$(", "{{", "%s", "%(", "://", "::", "->", "...", "()", "sha1$", "sha256$", "md5$"];
    sieve::starts_with_any(value, &starts) || sieve::contains_any(value, &holds)
}
