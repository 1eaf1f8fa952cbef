//! The agent hears why an attempt fell short, and may try again.

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Run;

use crate::{prompt, repo};

/// A model that answers each attempt with one command.
fn attempting(commands: &[&str]) -> ScriptedModel {
    let attempt = |command: &&str| [Turn::shell(*command), Turn::say("Done.")];
    ScriptedModel::start(commands.iter().flat_map(attempt).collect()).unwrap()
}

#[test]
fn a_failed_check_is_repaired_and_what_it_wrote_stays_out_of_the_patch() {
    let (repo, model) = (repo(), attempting(&["echo two >> a.txt", "echo three >> a.txt"]));
    let check = "touch litter.txt; echo \"$(wc -l < a.txt) lines\"; grep -q three a.txt";
    prompt(&repo, &model).args(["--check", check]).run().exits(0);
    assert!(model.requests()[2].text.contains("2 lines"));
    let patch = repo.patch().unwrap();
    assert!(patch.contains("+two\n+three\n") && !patch.contains("litter"), "{patch}");
}

#[test]
fn a_refusal_by_the_gate_is_repaired() {
    let (repo, model) = (repo(), attempting(&["echo > CODEOWNERS; echo > b", "rm CODEOWNERS"]));
    prompt(&repo, &model).run().exits(0);
    assert!(model.requests()[2].text.contains("would be withheld"));
    assert!(!repo.patch().unwrap().contains("CODEOWNERS"));
}

#[test]
fn a_repair_passes_the_whole_gate_again() {
    let (repo, model) = (repo(), attempting(&["echo > b", "echo > CODEOWNERS", "true"]));
    prompt(&repo, &model).args(["--check", "test -e CODEOWNERS"]).run().exits(10);
    assert_eq!(repo.patch(), None);
}

#[test]
fn repairs_end_at_their_cap_or_when_nothing_changes() {
    for (commands, cap, requests) in [
        (["echo > b", "echo > c", "echo > d"], "1", 4),
        (["echo > b", "true", "echo > d"], "2", 4),
        (["echo > b", "echo > c", "echo > d"], "0", 2),
    ] {
        let (repo, model) = (repo(), attempting(&commands));
        prompt(&repo, &model).args(["--check", "false", "--max-repairs", cap]).run().exits(11);
        assert_eq!(model.requests().len(), requests, "{commands:?} {cap}");
    }
}

#[test]
fn a_limit_reached_during_a_repair_keeps_the_patch_that_was_checked() {
    let (repo, model) = (repo(), attempting(&["echo > b", "echo > half-done"]));
    let mut command = prompt(&repo, &model);
    command
        .args(["--check", "false", "--max-requests", "3"])
        .run()
        .exits(11)
        .says("--max-requests");
    let patch = repo.patch().unwrap();
    assert!(patch.contains("b/b") && !patch.contains("half-done"), "{patch}");
}
