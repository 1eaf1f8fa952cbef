//! Seeded fuzzing. `PATCHLOCK_FUZZ_ROUNDS` makes it run for longer.

use std::env;

use crate::{evasion::spellings, *};

fn seeds() -> impl Iterator<Item = (u64, Rng)> {
    let rounds = env::var("PATCHLOCK_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    (0..rounds).map(|seed| (seed, Rng::with_seed(seed)))
}

/// Splices, cuts and corrupts `pieces`.
fn mangle(rng: &mut Rng, pieces: &[Vec<u8>]) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..rng.usize(1..12) {
        let piece = &pieces[rng.usize(..pieces.len())];
        let kept = if rng.u8(..4) == 0 { rng.usize(..=piece.len()) } else { piece.len() };
        let at = if rng.u8(..4) == 0 { rng.usize(..=text.len()) } else { text.len() };
        text.splice(at..at, piece[..kept].iter().copied());
        text.extend((rng.u8(..8) == 0).then(|| rng.u8(..)));
    }
    text
}

fn pieces(separated: &str) -> Vec<Vec<u8>> {
    separated.split('¦').map(Vec::from).collect()
}

#[test]
fn no_damage_to_a_diff_hides_a_credential() {
    let pieces = pieces(
        "diff --git a/x b/x\n¦diff --git \"a/\\303\" \"b/\\\n¦diff --git \n¦--- a/x\n¦+++ \"b/\\777\"\n¦+++ /dev/null\n¦\
         @@ -1,2 +1,2 @@\n¦@@ -0,0 +18446744073709551615,9 @@\n¦@@ -1, +\n¦+a\n¦-a\n¦ a\n¦\n¦\r\n¦\\ No newline\n¦commit 1\n",
    );
    for (seed, mut rng) in seeds() {
        let patch = [
            mangle(&mut rng, &pieces),
            format!(" {} ", github_token()).into(),
            mangle(&mut rng, &pieces),
        ]
        .concat();
        let findings = Scanner::default().scan_patch(&patch).unwrap();
        assert!(findings.iter().any(|finding| finding.blocks() && finding.line > 0), "seed {seed}");
    }
}

#[test]
fn no_neighbours_hide_an_encoded_credential_or_upset_a_decoder() {
    let key = random(ALNUM, 30);
    let (scanner, hidden) = (knowing(&key), spellings(&github_token()));
    let syntax = pieces(
        "%¦%4¦\\¦\\u{¦\\u{110000}¦\\x¦&#¦&#x;¦\"¦'¦ + ¦\n¦\0¦=¦\x1b[¦\u{200b}¦token¦password ¦://¦:¦@¦Basic ¦curl -u ¦mysql -p¦\
         kty\"¦\"d\":¦-----BEGIN PRIVATE KEY-----¦-----END ¦Private-Lines¦machine a login b ¦LLM|¦-us1",
    );
    let pieces =
        [syntax.clone(), syntax, spellings(&key), vec![random(ALNUM, 64).into(); 20]].concat();
    for (seed, mut rng) in seeds() {
        let noise = mangle(&mut rng, &pieces);
        let plan = scanner.redactions(&noise);
        assert!(plan.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start), "seed {seed}");
        assert!(
            plan.iter().all(|(span, _)| span.start < span.end && span.end <= noise.len()),
            "seed {seed}"
        );

        let text = [
            &noise[..],
            b" ; ",
            &hidden[rng.usize(..hidden.len())],
            b" ; ",
            &mangle(&mut rng, &pieces),
        ]
        .concat();
        assert!(!blocked_by(&scanner, text).is_empty(), "seed {seed}");
    }
}

#[test]
fn a_credential_survives_any_stack_of_encodings() {
    let encodings: [fn(&str) -> String; 5] = [
        |text| evasion::base64(text),
        |text| wrapped(&evasion::base64(format!("x{text}")), 60, "\n"),
        |text| hex::encode(text),
        |text| text.replace('%', "%25").replace('A', "%41").replace('3', "%33"),
        |text| format!("{text:?}").replace('Z', "\\u005a"),
    ];
    for (seed, mut rng) in seeds().step_by(5) {
        let token = format!("ghp_{}", draw(&mut rng, ALNUM, 36));
        let text = (0..rng.usize(1..5))
            .fold(token, |text, _| encodings[rng.usize(..encodings.len())](&text));
        assert_eq!(blocked(&text), ["github-personal-token"], "seed {seed}: {text}");
    }
}
