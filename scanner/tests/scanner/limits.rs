use patchlock_scanner::{Error, Limit, placeholders};

use crate::*;

fn limit_of(text: &str) -> Option<Limit> {
    match Scanner::default().scan("file", text.as_bytes()) {
        Err(Error::Limit { limit, .. }) => Some(limit),
        result => result.map(|_| None).unwrap(),
    }
}

#[test]
fn nesting_past_the_limit_is_an_error_and_is_redacted_whole() {
    let nested = |depth| format!("%{}67{}", "25".repeat(depth), &github_token()[1..]);
    assert_eq!(blocked(nested(20)), ["github-personal-token"]);
    assert_eq!(limit_of(&nested(40)), Some(Limit::Nesting));
    let redacted = Scanner::default().redact(nested(40).as_bytes()).into_owned();
    assert_eq!(placeholders(&redacted).next(), Some(0..redacted.len()));
}

#[test]
fn a_flood_of_findings_is_an_error() {
    assert_eq!(
        limit_of(&format!("AKIA{}\n", random(&ALNUM[..26], 16)).repeat(100_001)),
        Some(Limit::Findings)
    );
}

/// With work that grew as the square of a window, this would not end.
#[test]
fn input_of_nothing_but_anchors_is_scanned() {
    for anchor in [
        "ghp_",
        "sk-proj-",
        "sk-proj-a",
        "eyJ.",
        "key=",
        "://a:",
        "kty:",
        "curl ",
        "\\",
        "a\"+\"",
        "A\0",
        "-----BEGIN PRIVATE KEY-----\n",
    ] {
        assert_eq!(limit_of(&anchor.repeat(100_000 / anchor.len())), None, "{anchor}");
    }
}
