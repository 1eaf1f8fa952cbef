//! The readers and the reviewers take input that anyone may have made.

use std::{fs, os::unix::fs::symlink};

use fastrand::Rng;
use patchlock_evidence::{Bundle, Draft, Signer, risks};
use patchlock_proposal::{Base, Policy, Rule, Staged, Workbench};
use patchlock_protocol::{Event, Outcome};
use patchlock_testkit::Repo;

use crate::support::*;

/// `PATCHLOCK_FUZZ=100` makes a search a hundred times as long.
fn rounds(quick: usize) -> usize {
    quick * std::env::var("PATCHLOCK_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}

fn mutate(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let pieces =
        ["\n", "\"", "\\", "{", "[", "-", "+", "@@ -1 +1 @@\n", "99999999999999999999", "../"];
    let mut bytes = original.to_vec();
    while bytes == original || random.bool() {
        let at = random.usize(..=bytes.len());
        let end = bytes.len().min(at + random.usize(..40));
        let (replaced, by) = match random.u8(..5) {
            0 => (at..bytes.len().min(at + 1), vec![random.u8(..)]),
            1 => (at..end, Vec::new()),
            2 => (at..at, bytes[at..end].to_vec()),
            3 => (at..at, random.choice(pieces).unwrap().into()),
            _ => (at..bytes.len(), Vec::new()),
        };
        bytes.splice(replaced, by);
    }
    bytes
}

#[test]
fn any_mutation_of_any_file_is_refused_and_names_that_file() {
    let (repo, mut random) = (sample_bundle(&Signer::ephemeral()), Rng::with_seed(7));
    for file in names(&repo.out()) {
        let original = fs::read(repo.out().join(&file)).unwrap();
        for _ in 0..rounds(if file.contains(".json") { 150 } else { 10 }) {
            let damage = damage_with(&repo.out(), &file, mutate(&mut random, &original));
            assert!(
                damage.contains(&file) || damage.contains("format version"),
                "{file}: {damage}"
            );
        }
    }
}

#[test]
fn a_mutated_patch_is_refused_or_makes_a_sound_bundle() {
    let before = [("a.py", "def test_a():\n    assert é('x')\n"), ("b.rs", "/* é */ fn b() {}")];
    let after =
        [("a.py", "def test_b():\n    assert é('y')\r\n"), ("é c.js", "it.only('c', () => {})\n")];
    let (repo, patch) = change(&before, &after);
    let (base, policy) = (Base::open(&repo.path()).unwrap(), Policy::new(&[], &[]).unwrap());
    let (mut random, mut accepted) = (Rng::with_seed(8), 0);
    for _ in 0..rounds(1500) {
        let bytes = mutate(&mut random, patch.bytes());
        if let Ok(Staged::Ready(staged)) =
            Workbench::new(&base).unwrap().stage_patch(bytes, &policy)
        {
            let cleared = staged.clear(&mut &scanner()).unwrap();
            publish(&repo.out(), draft(&cleared), &Signer::ephemeral());
            assert_eq!(Bundle::read(repo.out()).unwrap().patch(), Some(cleared.bytes()));
            accepted += 1;
        }
    }
    assert!(accepted > 0, "no mutation reached the report");
}

#[test]
fn any_source_text_can_be_reviewed_and_reported() {
    let pieces = "# [ ] ( ) { } . , : ; ! @ = ' \" ` \\ /* */ // é \u{202e} \r \n \n \n test it fn def \
                  func void Test test_a assert expect skip only return allow t < > :// / -";
    let pieces: Vec<_> = pieces.split(' ').chain([" ", " "]).collect();
    let names = "a.rs test_a.py a_test.go a.test.ts ATest.java Cargo.toml package.json pom.xml go.mod \
                 requirements.txt build.gradle pyproject.toml yarn.lock setup.cfg";
    let mut random = Rng::with_seed(9);
    for _ in 0..rounds(2) {
        let paths = (0..30).flat_map(|n| names.split(' ').map(move |name| format!("{n}/{name}")));
        let mut text = |most| {
            (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let files: Vec<(String, [String; 4])> =
            paths.map(|path| (path, [text(60), text(5), text(5), text(60)])).collect();
        let repo = Repo::with(&[]);
        files.iter().for_each(|(path, [head, old, _, tail])| {
            repo.write(path, format!("{head}{old}{tail}"))
        });
        repo.commit();
        files.iter().for_each(|(path, [head, _, new, tail])| {
            repo.write(path, format!("{head}{new}{tail}"))
        });
        let patch = clear(&repo);
        let review = || risks::review(&patch, &risks::Context::default()).unwrap();
        assert_eq!(review(), review());
        publish(&repo.out(), draft(&patch), &Signer::ephemeral());
        let page = fs::read_to_string(repo.out().join("report.html")).unwrap();
        assert!(!page.contains('\u{202e}'));
    }
}

#[test]
fn links_pipes_and_oversized_files_are_refused_unread() {
    let repo = sample_bundle(&Signer::ephemeral());
    let (patch, aside) = (repo.out().join("proposal.patch"), repo.beside("aside"));
    let damage = || {
        let damage = Bundle::read(repo.out()).err().unwrap().to_string();
        fs::remove_file(&patch).unwrap();
        damage.replace("proposal.patch is not valid: ", "")
    };
    fs::rename(&patch, &aside).unwrap();
    symlink(&aside, &patch).unwrap();
    assert_eq!(damage(), "it is a link");
    rustix::fs::mkfifoat(rustix::fs::CWD, &patch, rustix::fs::Mode::RWXU).unwrap();
    assert_eq!(damage(), "it is not a regular file");
    fs::File::create(&patch).unwrap().set_len(1 << 36).unwrap();
    assert_eq!(damage(), "it is larger than 16 MiB");
    assert!(damage_with(&repo.out(), "manifest.json", "[".repeat(1 << 20)).contains("not valid"));
}

#[test]
fn nothing_that_quotes_a_withheld_patch_is_written() {
    let ((repo, patch), recipients) = (sample_change(), recipients());
    let holders = || {
        let holds = |file: &String| {
            let bytes = fs::read(repo.out().join(file)).unwrap();
            file.ends_with(".age") || String::from_utf8_lossy(&bytes).contains("fn two")
        };
        names(&repo.out()).into_iter().filter(holds).count()
    };
    let whole = || {
        let mut draft = Draft { transcript: Some((vec![], &recipients)), ..draft(&patch) };
        draft.risks[0].detail = "fn two".into();
        draft
    };
    publish(&repo.out(), whole(), &Signer::ephemeral());
    assert_eq!(holders(), 5);

    let withheld = Some(Rule::Binary.into());
    publish(
        &repo.out(),
        Draft { outcome: Outcome::Withheld, withheld, ..whole() },
        &Signer::ephemeral(),
    );
    assert_eq!(holders(), 0);
    assert!(
        Bundle::read(repo.out()).unwrap().result().withheld.as_ref().unwrap().contains("binary")
    );
}

#[test]
fn work_on_an_attempt_that_the_gate_refused_is_not_quoted_after_a_repair() {
    let (repo, patch) = sample_change();
    let quoted_calls = |withheld| {
        let mut draft = draft(&patch);
        draft.events.push((draft.events[0].0, Event::Gate { tree: None, withheld }));
        draft.events.extend_from_within(1..draft.events.len() - 1);
        publish(&repo.out(), draft, &Signer::ephemeral());
        let events = Bundle::read(repo.out()).unwrap().journal().events.clone();
        events.iter().filter(|(_, it)| matches!(it, Event::ToolCall { input: Some(_), .. })).count()
    };
    assert_eq!((quoted_calls(None), quoted_calls(Some("binary".into()))), (2, 1));
}
