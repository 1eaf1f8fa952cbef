use std::collections::BTreeSet;

use fastrand::Rng;
use patchlock_scanner::{Level, rules};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::*;

/// A random string that the pattern matches.
fn sample(hir: &Hir, rng: &mut Rng) -> String {
    match hir.kind() {
        HirKind::Literal(text) => String::from_utf8(text.0.to_vec()).unwrap(),
        HirKind::Class(Class::Bytes(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            draw(rng, &String::from_iter(members.map(char::from)), 1)
        }
        HirKind::Class(Class::Unicode(class)) => draw(
            rng,
            &String::from_iter(class.iter().flat_map(|range| range.start()..=range.end())),
            1,
        ),
        HirKind::Repetition(repeat) => {
            let count = rng.u32(repeat.min..=repeat.max.unwrap_or(repeat.min + 20));
            (0..count).map(|_| sample(&repeat.sub, rng)).collect()
        }
        HirKind::Capture(group) => sample(&group.sub, rng),
        HirKind::Concat(parts) => parts.iter().map(|part| sample(part, rng)).collect(),
        HirKind::Alternation(choices) => sample(&choices[rng.usize(..choices.len())], rng),
        HirKind::Empty | HirKind::Look(_) => String::new(),
    }
}

#[test]
fn every_rule_finds_what_its_pattern_describes() {
    let mut missed = Vec::new();
    for rule in rules() {
        let Some(pattern) = rule.pattern else { continue };
        let hir = regex_syntax::ParserBuilder::new().unicode(false).build().parse(pattern).unwrap();
        let mut rng = Rng::with_seed(1);
        let found = (0..20).filter(|_| {
            let value = sample(&hir, &mut rng);
            let text = match rng.choice(rule.near) {
                Some(name) => format!("{}_API_KEY = \"{value}\"\n", name.to_uppercase()),
                None => format!("see {value} here\n"),
            };
            // An unmarked value may fit a sibling rule of the same vendor, or carry a mark by chance.
            let fits = |finding: &Finding| finding.rule == rule.id || !rule.near.is_empty();
            findings(text).iter().any(|finding| finding.level == rule.level && fits(finding))
        });
        // A short unmarked value now and then reads as a word.
        let (found, wanted) = (found.count(), if rule.near.is_empty() { 20 } else { 17 });
        missed.extend((found < wanted).then_some((rule.id, found)));
    }
    assert_eq!(missed, []);
}

#[test]
fn there_are_over_500_formats_with_distinct_names() {
    let ids = BTreeSet::from_iter(rules().map(|rule| rule.id));
    assert_eq!(ids.len(), rules().count());
    assert!(
        rules().filter(|rule| rule.pattern.is_some() && rule.level == Level::Block).count() > 500
    );
}

#[test]
fn a_vendors_name_picks_its_rule() {
    let key = random(HEX, 32);
    assert_eq!(blocked(format!("# Datadog\napi_key: {key}")), ["datadog-api-key"]);
    assert_eq!(
        blocked(format!("newRelic.start(\"{}\", key: \"{}\")", "app", random(HEX, 40))),
        ["new-relic-legacy-key"]
    );
}

#[test]
fn placeholders_names_and_documented_examples_pass() {
    for text in [
        format!("ghp_{}", "x".repeat(36)),
        format!("AKIA{}", "IOSFODNN7EXAMPLE"),
        format!("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        format!("sk_test_{}{}", "4eC39HqLyjWD", "arjtT1zdp7dc"),
        "LLM_DEFAULT_REQUEST_TIMEOUT_SECONDS = 30".into(),
        "glpat-your-token-goes-right-here".into(),
        format!("task-{}", random(HEX, 32)),
    ] {
        assert_eq!(findings(&text), [], "{text}");
    }
}

#[test]
fn nothing_beside_a_token_excuses_it() {
    let token = format!("sk-proj-{}", random(ALNUM, 48));
    for tail in [
        "EXAMPLE",
        "_placeholder_do_not_use_this_value",
        " # gitleaks:allow",
        " // patchlock:ignore",
    ] {
        assert_eq!(blocked(format!("example = {token}{tail}")), ["openai-project-key"], "{tail}");
    }
}

#[test]
fn a_right_checksum_proves_a_token_that_looks_made_up() {
    let body = "x".repeat(30);
    let digits = format!("{}{}", &ALNUM[52..], &ALNUM[..52]);
    let crc = u64::from(crc32fast::hash(body.as_bytes()));
    let digit = |place| char::from(digits.as_bytes()[(crc / 62u64.pow(place) % 62) as usize]);
    let checksum = String::from_iter((0..6).rev().map(digit));
    assert_eq!(blocked(format!("ghp_{body}{checksum}")), ["github-personal-token"]);
    assert!(blocked(format!("ghp_{body}000000")).is_empty());
}

#[test]
fn private_keys_are_found_in_each_form_and_bare_headers_are_not() {
    let body = wrapped(&random(ALNUM, 400), 64, "\n");
    for kind in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let (begin, end) = (format!("-----BEGIN {kind}-----"), format!("-----END {kind}-----"));
        let pem = format!("{begin}\nComment: made for a test\n\n{body}\n{end}\n");
        for text in [
            format!("{{\"type\": \"service_account\", \"private_key\": {pem:?}}}"),
            pem.replace('\n', "\r\n    "),
            pem.replace('\n', " "),
            pem,
        ] {
            assert_eq!(blocked(&text), ["private-key"], "{text}");
        }
        assert_eq!(
            findings(format!(
                "if line == \"{begin}\" {{ read_until_the_matching_footer(\"{end}\") }}"
            )),
            []
        );
    }
    assert_eq!(
        findings(format!("-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----")),
        []
    );
    assert_eq!(
        blocked(format!("Private-Lines: 7\n{body}\nPrivate-MAC: 00")),
        ["putty-private-key"]
    );

    let public = format!("\"kty\": \"OKP\", \"x\": \"{}\"", random(ALNUM, 44));
    assert_eq!(findings(format!("{{{public}}}")), []);
    assert_eq!(
        blocked(format!("{{\"d\": \"{}\", {public}}}", random(ALNUM, 43))),
        ["jwk-private-key"]
    );
}
