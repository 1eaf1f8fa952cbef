use patchlock_scanner::{CustomRule, Error, Level};

use crate::*;

fn with_rule(id: &str, pattern: &str) -> Result<Scanner, Error> {
    let rule = CustomRule { id: id.into(), pattern: pattern.into(), level: Level::Block };
    Scanner::new(Options { rules: vec![rule], ..Options::default() })
}

fn accepting(fingerprint: &str, known: Vec<&str>) -> Scanner {
    Scanner::new(Options { known, accepted: vec![fingerprint.into()], ..Options::default() })
        .unwrap()
}

#[test]
fn a_custom_rule_is_decoded_for_and_redacted_like_any_other() {
    let scanner = with_rule("acme", r"badge (?<secret>\d{12})").unwrap();
    let text = "my badge 123456789012";
    assert!(blocked(text).is_empty());
    assert_eq!(blocked_by(&scanner, evasion::base64(text)), ["acme"]);
    assert!(scanner.redact_text(text).starts_with("my badge \u{27e6}"));
}

#[test]
fn a_bad_rule_or_fingerprint_is_refused() {
    for (id, pattern, reason) in [
        ("a", "(", "unclosed group"),
        ("a", "x*", "empty text"),
        ("a", "x\u{a0}y", "non-breaking"),
        ("a b", "x", "letters"),
    ] {
        assert!(with_rule(id, pattern).err().unwrap().to_string().contains(reason), "{reason}");
    }
    let refused = Scanner::new(Options { accepted: vec!["abc".into()], ..Options::default() });
    assert!(matches!(refused, Err(Error::Fingerprint)));
}

#[test]
fn a_fingerprint_accepts_one_value_in_any_place_and_spelling() {
    let (token, other) = (github_token(), format!("ghp_{}", &random(ALNUM, 37)[1..]));
    let scanner = accepting(&findings(&token)[0].fingerprint.to_uppercase(), vec![]);
    assert_eq!(
        scanner
            .scan("other", format!("token = '{token}' {}", evasion::base64(&token)).as_bytes())
            .unwrap(),
        []
    );
    assert_eq!(
        blocked_by(&scanner, format!("token = '{token}/{other}'")),
        ["github-personal-token"]
    );
}

#[test]
fn a_known_value_cannot_be_accepted() {
    let key = github_token();
    for finding in [findings(&key), knowing(&key).scan("file", key.as_bytes()).unwrap()].concat() {
        assert_eq!(
            blocked_by(&accepting(&finding.fingerprint, vec![&key]), &key),
            ["known-secret"]
        );
    }
}

#[test]
fn the_fingerprint_of_a_weak_value_does_not_depend_on_it() {
    let fingerprint =
        |value: &str| findings(format!("password = \"{value}2024\""))[0].fingerprint.clone();
    assert_eq!(fingerprint("summer"), fingerprint("winter"));
}
