use std::io::Write;

use patchlock_scanner::placeholders;

use crate::{evasion::spellings, *};

#[test]
fn only_the_credential_is_replaced() {
    let (scanner, token) = (Scanner::default(), github_token());
    let text = format!("naïve {token} text");
    let redacted = scanner.redact_text(&text);
    let [placeholder] = &Vec::from_iter(placeholders(redacted.as_bytes()))[..] else {
        panic!("{redacted}")
    };
    assert_eq!(redacted.replace(&redacted[placeholder.clone()], &token), text);
    assert_eq!(scanner.redact_text(&redacted), redacted);
    assert_eq!(placeholders(b"[redacted] <redacted github-personal-token>").count(), 0);
}

#[test]
fn nothing_can_be_found_in_redacted_text() {
    let key = random(ALNUM, 40);
    let scanner = knowing(&key);
    for text in [spellings(&github_token()), spellings(&key)].concat() {
        let redacted = scanner.redact(&text);
        assert_ne!(placeholders(&redacted).count(), 0, "{}", text.escape_ascii());
        assert_eq!(scanner.scan("file", &redacted).unwrap(), [], "{}", text.escape_ascii());
    }
}

#[test]
fn a_private_key_is_replaced_to_its_last_line() {
    let body = wrapped(&random(ALNUM, 200), 64, "\n");
    let label = "PRIVATE KEY-----";
    let redacted = Scanner::default()
        .redact_text(&format!("-----BEGIN {label}\n{body}\n-----END {label}\n"))
        .into_owned();
    assert!(body.lines().all(|line| !redacted.contains(line)), "{redacted}");
    assert_eq!(redacted.lines().count(), 3);
}

#[test]
fn a_stream_is_redacted_alike_however_it_is_cut() {
    let (scanner, token) = (Scanner::default(), github_token());
    let text = format!("{token}{}{token}{}{token}", " ".repeat(BOUNDARY - 60), " ".repeat(30_000));
    let whole = scanner.redact_text(&text);
    assert_eq!(placeholders(whole.as_bytes()).count(), 3);
    assert_eq!(whole.matches(' ').count(), text.matches(' ').count() + 3 * 2);
    for size in [1, 7, 4096, text.len()] {
        let mut redactor = scanner.redactor(Vec::new());
        for piece in text.as_bytes().chunks(size) {
            redactor.write_all(piece).unwrap();
            redactor.flush().unwrap();
        }
        assert!(redactor.finish().unwrap() == whole.as_bytes(), "in pieces of {size}");
    }
}
