//! Who is trusted, and what `verify` and `apply` say to everyone else.

use std::{fs, time::SystemTime};

use patchlock_evidence::{Digest, Signer, receipt};
use patchlock_protocol::Event;
use patchlock_testkit::{Repo, Run};
use serde_json::Value;

use crate::{EDIT, bundle_text, greeting, on_bundle, run};

fn manifest(repo: &Repo) -> Value {
    serde_json::from_str(&bundle_text(repo, "manifest.json")).unwrap()
}

/// Runs as someone else, and gives their key.
fn run_as_stranger(repo: &Repo, args: &[&str]) -> String {
    run(repo, args).env("XDG_STATE_HOME", repo.beside("stranger")).run().exits(0);
    manifest(repo)["signer"].as_str().unwrap().to_owned()
}

#[test]
fn your_own_run_verifies_and_applies() {
    let repo = greeting();
    run(&repo, &EDIT).run().exits(0);
    for (file, digest) in manifest(&repo)["files"].as_object().unwrap() {
        assert_eq!(*digest, Digest::of(bundle_text(&repo, file)).to_string(), "{file}");
    }
    on_bundle(&repo, "verify", &[]).exits(0).says("your key on this machine").says("add --repo");
    let verified = on_bundle(&repo, "verify", &["--repo", "."]).exits(0);
    on_bundle(&repo, "apply", &[]).exits(0);
    repo.commit();
    verified.says(&repo.git(&["rev-parse", "HEAD^{tree}"]));
    on_bundle(&repo, "verify", &["--repo", "."]).exits(0);
}

#[test]
fn a_strangers_bundle_is_refused_until_its_key_or_digest_is_named() {
    let repo = greeting();
    let key = run_as_stranger(&repo, &EDIT);
    for command in ["verify", "apply"] {
        on_bundle(&repo, command, &[]).exits(7).says("not trusted").says(&format!("--trust {key}"));
    }
    assert_eq!(repo.read("greeting.txt"), "hello\n");
    assert_eq!(fs::read_dir(repo.home()).unwrap().count(), 0, "verifying makes no key");

    on_bundle(&repo, "verify", &["--trust", &key]).exits(0).says("you named this key");
    let digest = |text: &str| Digest::of(text).to_string();
    on_bundle(&repo, "verify", &["--digest", &digest("")]).exits(7).says("not the expected one");
    let pinned = digest(&bundle_text(&repo, "manifest.json"));
    on_bundle(&repo, "apply", &["--digest", &pinned]).exits(0);
}

#[test]
fn only_the_checked_out_commit_can_name_a_trusted_key() {
    let repo = greeting();
    let key = run_as_stranger(&repo, &EDIT);
    repo.git(&["switch", "--quiet", "--create", "contributed"]);
    repo.write(".patchlock.yml", format!("trust: [{key}]\n"));
    repo.commit();
    run_as_stranger(&repo, &EDIT);
    on_bundle(&repo, "verify", &["--repo", "."]).exits(0).says(".patchlock.yml names this key");

    // The bundle's base still names the key.
    repo.git(&["switch", "--quiet", "main"]);
    on_bundle(&repo, "verify", &["--repo", "."]).exits(7).says("not trusted");
}

#[test]
fn a_run_with_no_usable_home_signs_with_a_one_run_key() {
    let repo = greeting();
    run(&repo, &EDIT).env("HOME", "/dev/null").run().exits(0).says("one-run key");
    let key = manifest(&repo)["signer"].as_str().unwrap().to_owned();
    on_bundle(&repo, "show", &[]).exits(0).says("a one-run key").says(&key);
    on_bundle(&repo, "verify", &[]).exits(7);
    on_bundle(&repo, "verify", &["--trust", &key]).exits(0);
}

#[test]
fn the_signing_key_is_out_of_the_sandboxs_reach() {
    let repo = greeting();
    // Inside a folder that the sandbox may read, as `sibling` shows.
    let state = repo.beside("state");
    run(&repo, &EDIT).env("XDG_STATE_HOME", &state).run().exits(0);
    fs::write(state.join("sibling"), "readable").unwrap();
    assert!(state.join("patchlock/keys/signing-key").is_file());
    let state = state.to_str().unwrap();
    let command =
        format!("cd {state}; cat sibling patchlock/keys/signing-key | wc -c >\"$OLDPWD/count\"");
    for tier in ["full", "basic"] {
        let args = ["--command", &command, "--allow-read", state, "--sandbox", tier];
        run(&repo, &args).env("XDG_STATE_HOME", state).run().exits(0);
        assert!(repo.patch().unwrap().ends_with("\n+8\n"), "{tier}: {:?}", repo.patch());
    }
}

#[test]
fn a_changed_bundle_is_not_shown_verified_or_applied() {
    let repo = greeting();
    run(&repo, &EDIT).run().exits(0);
    fs::write(
        repo.out().join("proposal.patch"),
        repo.patch().unwrap().replace("goodbye", "forged"),
    )
    .unwrap();
    for command in ["show", "verify", "apply"] {
        on_bundle(&repo, command, &[]).exits(7).says("proposal.patch was changed");
    }
    assert_eq!(repo.read("greeting.txt"), "hello\n");
    fs::remove_dir_all(repo.out()).unwrap();
    on_bundle(&repo, "verify", &[]).exits(2).says("is not a bundle");
}

#[test]
fn a_receipt_is_printed_only_if_it_is_whole_and_about_the_bundle() {
    let repo = greeting();
    run(&repo, &EDIT).run().exits(0);
    let receipt_for = |manifest: &str| {
        let approval = Event::Approval { by: "maintainer".into(), patch_digest: String::new() };
        let events = vec![(SystemTime::now(), approval)];
        String::from_utf8(receipt::write(Digest::of(manifest), events, &Signer::ephemeral()))
            .unwrap()
    };
    let verify = |receipt: &str| {
        fs::write(repo.beside("receipt"), receipt).unwrap();
        on_bundle(&repo, "verify", &["--receipt", "../receipt"])
    };
    let receipt = receipt_for(&bundle_text(&repo, "manifest.json"));
    verify(&receipt).exits(0).says("approved by maintainer");
    verify(&receipt.replace("maintainer", "outsider")).exits(7).says("line 1 was changed");
    verify(&receipt_for("another")).exits(7).says("belongs to another run").never_says("approved");
}

#[test]
fn what_your_own_run_let_through_verifies_too() {
    let repo = greeting();
    run(&repo, &["--command", "echo true >.envrc", "--allow-path", ".envrc"]).run().exits(0);
    on_bundle(&repo, "verify", &["--repo", "."]).exits(0);

    let leak = ["--command", &format!("echo ghp_{:.36} >token", Digest::of("invented"))];
    run(&repo, &leak).run().exits(10);
    let fingerprint = repo.result()["withheld_reasons"][0]["fingerprint"].clone();
    run(&repo, &leak).args(["--accept-secret", fingerprint.as_str().unwrap()]).run().exits(0);
    on_bundle(&repo, "verify", &[]).exits(0);
    on_bundle(&repo, "verify", &["--repo", "."]).exits(0);
}
