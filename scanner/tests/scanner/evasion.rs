use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};

use crate::*;

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn each(text: &str, spell: impl Fn(u8) -> String) -> String {
    text.bytes().map(spell).collect()
}

/// `secret` in every spelling that the scanner undoes.
pub fn spellings(secret: &str) -> Vec<Vec<u8>> {
    let (head, tail) = secret.split_at(secret.len() / 2);
    let sentence = format!("a line of text before it, {secret} and a line of text after it");
    let mut texts = vec![
        base64(secret),
        BASE64_URL_SAFE_NO_PAD.encode(format!("???>>> {secret}")),
        (0..6).fold(secret.into(), |text: String, _| base64(text)),
        base64(hex::encode(secret)),
        hex::encode(secret),
        format!("0x7{}", hex::encode_upper(secret)),
        each(secret, |byte| format!("{byte:02x} ")),
        each(secret, |byte| format!("0x{byte:02X}, ")),
        each(secret, |byte| format!("%{byte:02X}")),
        each(secret, |byte| format!("%25{byte:02x}")),
        each(secret, |byte| format!("\\x{byte:02x}")),
        each(secret, |byte| format!("\\\\u{byte:04x}")),
        each(secret, |byte| format!("\\u{{{byte:x}}}")),
        each(secret, |byte| format!("\\{byte:03o}")),
        each(secret, |byte| format!("&#{byte};")),
        each(&base64(secret), |byte| format!("%{byte:02x}")),
        each(secret, |byte| format!("{}\u{200b}", char::from(byte))),
        base64(each(secret, |byte| format!("{}\u{2060}", char::from(byte)))),
        format!("{head}\u{ad}\u{feff}{tail}"),
        format!("{head}\x1b[1;31m{tail}\x1b[0m"),
        format!("{head}\\\n{tail}"),
        format!("x = \"{head}\" + \"{tail}\""),
        format!("x = (\"{}\")", wrapped(secret, 3, "\"\n     \"")),
        format!("x = '{head}' .. '{tail}'"),
    ];
    for junk in ["a", "ab", "abc"] {
        texts.push(format!("{junk}{}", base64(secret)));
        texts.push(base64(format!("{junk}{secret}{junk}")));
        texts.push(base64(
            [&[0x91, 0xff, 3, 0x80].repeat(20), junk.as_bytes(), secret.as_bytes(), &[0xfe; 9]]
                .concat(),
        ));
    }
    for (width, separator) in [(76, "\n"), (64, "\r\n  "), (20, "\n# "), (30, "\\n")] {
        texts.push(wrapped(&base64(&sentence), width, separator));
    }
    let long = wrapped(&base64(hex::encode(hex::encode(secret))), 40, "\n");
    let (lines, end) = long.split_at(long.len() - 20);
    texts.push(format!("{lines}%{:02x}{}", end.as_bytes()[0], &end[1..]));
    texts.push(wrapped(&hex::encode(&sentence), 60, "\n"));
    let wide = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{secret}\r\n").encode_utf16().flat_map(order))
    };
    texts.push(base64(wide(u16::to_le_bytes)));
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)])
        .collect()
}

#[test]
fn a_credential_is_found_in_every_spelling_in_a_file_and_in_a_patch() {
    let aws = format!("AKIA{}", random(&ALNUM[..26], 16));
    for (rule, secret) in [("github-personal-token", github_token()), ("aws-access-key-id", aws)] {
        for text in spellings(&secret) {
            assert_eq!(blocked(&text), [rule], "{}", text.escape_ascii());
            if let Ok(text) = str::from_utf8(&text) {
                let findings = Scanner::default().scan_patch(adding("x", text).as_bytes()).unwrap();
                assert!(findings.iter().any(|finding| finding.rule == rule), "{text}");
            }
        }
    }
}

#[test]
fn a_value_is_found_however_its_name_is_spelled() {
    let value = random(ALNUM, 32);
    for (line, rule) in [
        (format!("\x1b[1mapi_token\x1b[0m: {value}"), "generic-secret"),
        (format!("api_to\u{200b}ken = \"{value}\""), "generic-secret"),
        (format!("{{\"api_t\\u006fken\": \"{value}\"}}"), "generic-secret"),
        (format!("pass\u{200b}word = 'x!{}#'", &value[..12]), "generic-password"),
    ] {
        assert_eq!(blocked(format!("{line}\n")), [rule], "{line}");
    }
}

#[test]
fn an_escape_in_the_word_before_does_not_hide_a_long_credential() {
    let key = format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{}", random(ALNUM, 580));
    for at in (40..560).step_by(20) {
        for (before, edit) in [(r"a\/b", r"\/"), ("a%2Fb", "\" + \""), ("a\u{200b}b", "\u{200b}")] {
            let line = format!("send(\"{before}\", \"{}{edit}{}\")\n", &key[..at], &key[at..]);
            assert_eq!(blocked(&line), ["rsa-private-key-der"], "{line}");
        }
    }
}

#[test]
fn a_known_value_is_also_found_reversed_spaced_out_and_broken_over_lines() {
    for key in [
        random(ALNUM, 40),
        format!("k|{}/+", random(ALNUM, 17)),
        random(ALNUM, 9),
        "plain-words-as-a-key".into(),
    ] {
        let reversed = String::from_iter(key.chars().rev());
        let more = [
            base64(&reversed),
            reversed,
            wrapped(&key, 1, " "),
            wrapped(&key, 1, "\n"),
            wrapped(&key, 5, "\n  // "),
            wrapped(&base64(&key), 2, " "),
        ];
        for text in spellings(&key).into_iter().chain(more.map(String::into_bytes)) {
            assert!(blocked(&text).is_empty(), "{}", text.escape_ascii());
            assert!(
                blocked_by(&knowing(&key), &text).contains(&"known-secret".into()),
                "{}",
                text.escape_ascii()
            );
            if let Ok(text) = str::from_utf8(&text) {
                assert_ne!(
                    knowing(&key).scan_patch(adding("x", text).as_bytes()).unwrap(),
                    [],
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn half_of_a_known_value_is_found() {
    let key = random(ALNUM, 64);
    for half in [&key[..32], &key[32..]] {
        assert_eq!(blocked_by(&knowing(&key), half), ["known-secret"]);
    }
}

#[test]
fn a_stand_in_for_a_key_blocks_nothing() {
    for key in ["", "x", "none", "ollama", "test-key"] {
        assert!(blocked_by(&knowing(key), "x = ollama.none() # a test key").is_empty(), "{key}");
    }
}

#[test]
fn a_credential_is_found_once_at_any_offset_of_a_boundary() {
    let token = github_token();
    let escaped = each(&token, |byte| format!("\\u{byte:04x}"));
    for text in [token.clone(), base64(&token), escaped] {
        let offsets =
            [0, 1, 4, text.len() / 2, text.len() - 1, text.len()].map(|back| BOUNDARY - back);
        for offset in (0..130).chain(offsets) {
            let input = format!("{}{text}{}", " ".repeat(offset), " ".repeat(offset / 8));
            assert_eq!(blocked(input), ["github-personal-token"], "{text} at {offset}");
        }
    }
}
