//! The full transcript is for the holders of the named keys only.

use std::{fs, process::Command};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Repo, Run, tool};

use crate::{EDIT, greeting, holders, on_bundle, run};

/// A tool's output, which only the transcript holds.
const PRIVATE: &str = "private-42";

fn run_agent(repo: &Repo, recipients: &[String]) {
    let work = Turn::shell("echo private-$((6 * 7)); echo goodbye >greeting.txt");
    let model = ScriptedModel::start(vec![work, Turn::say("Done.")]).unwrap();
    let mut run = run(repo, &["Say goodbye."]);
    run.args(model.flags());
    run.args(recipients.iter().flat_map(|key| ["--encrypt-to", key]));
    run.env("PATCHLOCK_API_KEY", "invented-for-this-test").run().exits(0);
    assert_eq!(holders(repo, PRIVATE), [""; 0]);
}

#[test]
fn without_a_recipient_there_is_no_transcript() {
    let repo = greeting();
    run_agent(&repo, &[]);
    on_bundle(&repo, "show", &["--identity", "key"]).exits(2).says("--encrypt-to");
    let mistaken = "AGE-SECRET-KEY-1NOTPUBLIC";
    let refused = run(&repo, &EDIT).args(["--encrypt-to", mistaken]).run().exits(2);
    refused.says("not a public key").never_says(mistaken);
}

#[test]
#[ignore = "needs age and ssh-keygen"]
fn age_and_ssh_keys_decrypt_it_and_others_do_not() {
    let (repo, bin) = (greeting(), tool("reviewer").join("bin"));
    let program = |name: &str, args: &[&str]| {
        Command::new(bin.join(name)).current_dir(repo.path()).args(args).run().exits(0).stdout
    };
    let ssh = |name: &str, kind, passphrase| {
        program("ssh-keygen", &["-q", "-t", kind, "-N", passphrase, "-f", &format!("../{name}")]);
        fs::read_to_string(repo.beside(&format!("{name}.pub"))).unwrap()
    };
    program("age-keygen", &["-o", "../age"]);
    let age = program("age-keygen", &["-y", "../age"]);
    let two_in_one = ssh("ed25519", "ed25519", "") + &ssh("rsa", "rsa", "").replace('\n', "\r\n");
    ssh("other", "ed25519", "");
    run_agent(&repo, &[age, two_in_one, ssh("locked", "ed25519", "passphrase")]);

    for key in ["../age", "../ed25519", "../rsa"] {
        let shown = on_bundle(&repo, "show", &["--identity", key]).exits(0).says(PRIVATE);
        assert_eq!(shown.stdout, program("age", &["-d", "-i", key, "../out/transcript.jsonl.age"]));
    }
    on_bundle(&repo, "show", &["-i", "../other"]).exits(2).says("not encrypted to this identity");
    on_bundle(&repo, "show", &["-i", "../locked"]).exits(2).says("has a passphrase");
    on_bundle(&repo, "show", &["-i", "../rsa.pub"]).exits(2).says("not an age identity");
    on_bundle(&repo, "verify", &[]).exits(0);
}
