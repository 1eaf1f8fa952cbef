//! Each part of a bundle is changed, dropped, added and reordered, and the fault is named.

use std::fs;

use patchlock_evidence::{Bundle, Digest, Signer, journal::Broken, receipt};
use patchlock_protocol::Event;
use serde_json::{Value, json};

use crate::support::{damage_with, names, sample_bundle};

const JOURNAL: &str = "journal.jsonl";
const MANIFEST: &str = "manifest.json";

#[test]
fn a_changed_file_is_named() {
    let repo = sample_bundle(&Signer::ephemeral());
    assert!(Bundle::read(repo.out()).is_ok());
    for file in ["proposal.patch", "report.html", "result.json", "transcript.jsonl.age"] {
        let bytes = fs::read(repo.out().join(file)).unwrap();
        let reversed = bytes.split(|&byte| byte == b'\n').rev().collect::<Vec<_>>().join(&b'\n');
        for changed in [&[&bytes[..], b"\n"].concat(), &bytes[1..], &reversed, &[]] {
            assert_eq!(
                damage_with(&repo.out(), file, changed),
                format!("{file} was changed: its SHA-256 is not the one in the manifest")
            );
        }
    }
}

#[test]
fn a_dropped_or_added_file_is_named() {
    let repo = sample_bundle(&Signer::ephemeral());
    let (out, aside) = (repo.out(), repo.beside("aside"));
    let damage = || Bundle::read(&out).err().unwrap().to_string();
    assert_eq!(names(&out).len(), 6);
    for file in names(&out) {
        fs::rename(out.join(&file), &aside).unwrap();
        assert_eq!(damage(), format!("{file} is missing"));
        fs::rename(&aside, out.join(&file)).unwrap();
    }
    fs::write(out.join("run-me.sh"), "").unwrap();
    assert_eq!(damage(), "\"run-me.sh\" was added: the manifest does not list it");
}

#[test]
fn every_journal_line_is_missed_when_changed_dropped_repeated_or_moved() {
    let repo = sample_bundle(&Signer::ephemeral());
    let journal = fs::read_to_string(repo.out().join(JOURNAL)).unwrap();
    let lines: Vec<_> = journal.split_inclusive('\n').map(str::to_owned).collect();
    let damage = |edit: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        edit(&mut lines);
        damage_with(&repo.out(), JOURNAL, lines.concat()).replace("journal.jsonl: ", "")
    };
    for (at, line) in (0..lines.len()).zip(1..) {
        let (next, is_seal) = (line + 1, line == lines.len());
        assert_eq!(
            damage(&|lines| lines[at] = lines[at].replace("\"at\":\"2", "\"at\":\"1")),
            format!("line {line} was changed: its signature does not match")
        );
        assert_eq!(
            damage(&|lines| lines[at].insert(1, ' ')),
            format!("line {line} was changed: it is not a journal entry")
        );
        let cut = "its end was cut off: the last entry is not the seal";
        assert_eq!(damage(&|lines| lines.truncate(at)), cut);
        let repeated = damage(&|lines| lines.insert(at, lines[at].clone()));
        if is_seal {
            assert_eq!(repeated, format!("line {next} was added after the seal"));
            continue;
        }
        assert_eq!(repeated, format!("line {next} was added: it repeats entry {line}"));
        assert_eq!(damage(&|lines| drop(lines.remove(at))), format!("entry {line} was dropped"));
        assert_eq!(
            damage(&|lines| lines.swap(at, at + 1)),
            format!("entries were reordered: line {line} holds entry {next}")
        );
    }
}

#[test]
fn parts_of_another_run_by_the_same_signer_do_not_fit() {
    let signer = Signer::ephemeral();
    let (repo, other) = (sample_bundle(&signer), sample_bundle(&signer));
    let [own, foreign] =
        [&repo, &other].map(|it| fs::read_to_string(it.out().join(JOURNAL)).unwrap());
    let spliced = own.split_inclusive('\n').take(3).chain(foreign.split_inclusive('\n').skip(3));
    assert_eq!(
        damage_with(&repo.out(), JOURNAL, spliced.collect::<String>()),
        "journal.jsonl: line 4 belongs to another run"
    );
    assert!(
        damage_with(&repo.out(), JOURNAL, foreign).contains("not the one that the journal sealed")
    );
}

#[test]
fn every_field_of_the_manifest_is_sealed() {
    let repo = sample_bundle(&Signer::ephemeral());
    let text = fs::read_to_string(repo.out().join(MANIFEST)).unwrap();
    let manifest: Value = serde_json::from_str(&text).unwrap();
    let damage = |pointer: &str, value: Value| {
        let mut manifest = manifest.clone();
        *manifest.pointer_mut(pointer).unwrap() = value;
        damage_with(&repo.out(), MANIFEST, format!("{manifest}\n"))
    };
    let unsealed = "manifest.json was changed: it is not the one that the journal sealed";
    let mut fewer_files = manifest["files"].clone();
    fewer_files.as_object_mut().unwrap().shift_remove("report.html");
    for (pointer, value) in [
        ("/accepted", json!(["anything"])),
        ("/allow_paths", json!(["**"])),
        ("/base", json!("a".repeat(40))),
        ("/tree", json!("a".repeat(40))),
        ("/generator", json!("other")),
        ("/signer", json!(Signer::ephemeral().public_key())),
        ("/signer_kind", json!("machine")),
        ("/files", fewer_files),
        ("/files/proposal.patch", json!(Digest::of("another patch"))),
    ] {
        assert_eq!(damage(pointer, value), unsealed, "{pointer}");
    }
    assert_eq!(damage_with(&repo.out(), MANIFEST, format!("{manifest:#}\n")), unsealed);
    assert_eq!(
        damage("/files/journal.jsonl", json!(Digest::of("another journal"))),
        "manifest.json names another signer or journal than journal.jsonl"
    );
    assert!(damage("/version", json!(2)).contains("format version 2"));
}

#[test]
fn a_receipt_holds_for_its_own_bundle_only() {
    let (bundle, signer) = (Digest::of("manifest"), Signer::ephemeral());
    let approval = Event::Approval { by: "maintainer".into(), patch_digest: "0".repeat(64) };
    let bytes =
        receipt::write(bundle, vec![(std::time::SystemTime::now(), approval.clone())], &signer);
    let read = receipt::read(&bytes, bundle).unwrap();
    assert_eq!((read.signer, &read.events[0].1), (signer.public_key(), &approval));

    assert_eq!(receipt::read(&bytes, Digest::of("another")).unwrap_err(), Broken::Foreign(1));
    let forged = String::from_utf8(bytes).unwrap().replace("maintainer", "outsider");
    assert_eq!(receipt::read(forged.as_bytes(), bundle).unwrap_err(), Broken::Signature(1));
}
