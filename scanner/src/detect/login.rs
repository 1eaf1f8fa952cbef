//! A user name and a password, written the way some protocol or program wants them.

use std::ops::Range;

use bstr::ByteSlice;

use super::password;
use crate::{
    Level,
    catalogue::Rule,
    decode::runs::{is_base64, plain_text},
    hit::{Evidence, Hit},
    sieve,
};

pub static URL: Rule = Rule::detector("url-credentials");
pub static BASIC: Rule = Rule::detector("basic-authorization");
pub static NETRC: Rule = Rule::detector("netrc-password");
pub static COMMAND: Rule = Rule::detector("command-line-password");

const LONGEST_LOGIN: usize = 256;

fn hit(rule: &'static Rule, level: Level, text: &[u8], span: Range<usize>) -> Hit<'static> {
    let value = &text[span.clone()];
    // Base64 and percent escapes make any password look generated.
    let encoded = rule.id == BASIC.id || value.contains(&b'%');
    let generated = !encoded && value.len() >= 12 && password::judge(value) == Some(Level::Block);
    Hit::new(rule.id, level, Evidence::Syntax, text, span).guessable().convincing(generated)
}

fn is_unquoted(byte: u8) -> bool {
    byte.is_ascii_graphic() && !sieve::is_quote(byte) && byte != b'\\'
}

/// `at` is the `://` of `scheme://user:password@host`.
pub fn url(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let start = at + 3;
    let rest = sieve::after(text, start, LONGEST_LOGIN);
    let authority =
        &rest[..sieve::leading(rest, |byte| is_unquoted(byte) && !matches!(byte, b'/' | b','))];
    let (login, host) = authority.split_at(authority.iter().rposition(|&byte| byte == b'@')?);
    let (user, secret) = login.split_once_str(":").unwrap_or((b"", login));
    // A token may take the user's place, with a dummy password or none.
    let span = match (is_token(user) && !is_token(secret), secret.len() < login.len()) {
        (true, _) => start..start + user.len(),
        (false, has_password) if has_password || is_token(secret) => {
            start + login.len() - secret.len()..start + login.len()
        }
        _ => return None,
    };
    let level = match password::judge(&text[span.clone()])? {
        _ if user == secret => return None,
        Level::Advise if is_real_host(host) => Level::Block,
        level => level,
    };
    Some(hit(&URL, level, text, span))
}

fn is_real_host(host: &[u8]) -> bool {
    let reserved = ["example", "localhost", "127.0.0.1", "0.0.0.0", ".test", ".invalid", ".local"];
    host.contains(&b'.') && !sieve::contains_any(host, &reserved)
}

/// `at` is in the `Basic` of an authorization header.
pub fn basic(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let start = at + "asic ".len();
    let end = start + sieve::leading(sieve::after(text, start, LONGEST_LOGIN), is_base64);
    Some(hit(&BASIC, judge(&plain_text(&text[start..end])?)?, text, start..end))
}

/// The verdict on a decoded `user:password`, in which a token may take the user's place.
pub fn judge(login: &[u8]) -> Option<Level> {
    let (user, secret) = login.split_once_str(":")?;
    // Whoever encoded a password meant to use it, even a weak one.
    (password::judge(secret).is_some() || is_token(user)).then_some(Level::Block)
}

fn is_token(value: &[u8]) -> bool {
    value.len() >= 20 && password::judge(value) == Some(Level::Block)
}

/// `at` is the `password` of `machine HOST login USER password SECRET`.
pub fn netrc(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let rest = sieve::after(text, at, LONGEST_LOGIN).strip_prefix(b"password")?;
    let gap = sieve::leading(rest, |byte| byte == b' ' || byte == b'\t');
    if gap == 0 {
        return None;
    }
    let mut words = sieve::before(text, at, LONGEST_LOGIN)
        .rsplit(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    let [_, login, host, machine] =
        [words.next()?, words.next()?, words.next()?, words.next().unwrap_or(b"")];
    if login != b"login" || !(machine.ends_with(b"machine") || host == b"default") {
        return None;
    }
    let start = at + "password".len() + gap;
    let span = start..start + sieve::leading(&rest[gap..], is_unquoted);
    let level = password::judge(&text[span.clone()])?;
    Some(hit(&NETRC, if is_real_host(host) { Level::Block } else { level }, text, span))
}

/// `at` starts a command such as `curl -u user:SECRET` or `mysql -pSECRET`.
pub fn command(text: &[u8], at: usize) -> Option<Hit<'static>> {
    let (program, rest) = sieve::after(text, at, LONGEST_LOGIN).split_once_str(" ")?;
    let arguments = at + program.len();
    let line = &text[arguments..=arguments + rest.find(program).unwrap_or(rest.len())];
    let flags: &[&str] = if program == b"curl" { &[" -u ", " --user "] } else { &[" -p"] };
    let mut start =
        arguments + flags.iter().find_map(|flag| Some(line.find(flag)? + flag.len()))?;
    start += sieve::leading(&text[start..], sieve::is_quote);
    let argument =
        &text[start..start + sieve::leading(sieve::after(text, start, LONGEST_LOGIN), is_unquoted)];
    let (user, secret) =
        if program == b"curl" { argument.split_once_str(":")? } else { (&b""[..], argument) };
    let end = start + argument.len();
    match password::judge(secret) {
        Some(level) => Some(hit(&COMMAND, level, text, end - secret.len()..end)),
        None => {
            is_token(user).then(|| hit(&COMMAND, Level::Block, text, start..start + user.len()))
        }
    }
}
