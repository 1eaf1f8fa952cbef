//! What a run prints, for people and for programs.

use std::process::Stdio;

use patchlock_testkit::{Run, clean_command, patchlock};
use serde_json::Value;

use crate::{repo, run, script};

#[test]
fn json_is_the_result_and_jsonl_is_each_event_and_then_the_result() {
    let repo = repo();
    let with = |format| script(&repo, "echo > a.txt").args(["--output", format]).run().exits(0);
    let mut result = with("json").json();
    assert_eq!(
        result.as_object_mut().unwrap().remove("bundle").unwrap(),
        repo.out().to_str().unwrap()
    );
    assert_eq!(result, repo.result());

    let lines = with("jsonl").stdout;
    let events =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].clone());
    assert_eq!(
        events.collect::<Vec<_>>(),
        ["task", "base", "sandbox", "step", "step", "gate", "result"]
    );

    let refused = run(&repo).args(["Go.", "--output", "json"]).run().exits(3).json();
    assert_eq!(refused["outcome"], "authentication");
}

#[test]
fn what_a_script_prints_steers_neither_a_terminal_nor_a_runner() {
    let repo = repo();
    let noisy =
        r"printf '\033]0;title\007\n::error::a\nb ##[error]c\r::stop-commands::d\n'; exit 1";
    for format in ["text", "json"] {
        let printed = script(&repo, noisy).args(["--output", format]).run().exits(4).printed();
        assert!(printed.contains("error]c"), "{printed}");
        assert!(!printed.contains(['\u{1b}', '\r']) && !printed.contains("##["), "{printed}");
        assert!(!printed.lines().any(|line| line.trim_start().starts_with("::")), "{printed}");
    }
}

#[test]
fn a_reader_that_goes_away_does_not_cost_the_bundle() {
    let (repo, (reader, writer)) = (repo(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = script(&repo, "echo > a.txt");
    command.stdout(writer.try_clone().unwrap()).stderr(Stdio::from(writer));
    assert_eq!(command.status().unwrap().code(), Some(0));
    assert!(repo.patch().is_some());
}

#[test]
fn the_next_steps_work_as_printed() {
    let repo = repo();
    let mut command = patchlock!(repo.home());
    command.args(["run", "--command", "echo two > a.txt", "--out", "it's a $bundle", "--repo"]);
    let printed = command.arg(repo.path()).current_dir(repo.home()).run().exits(0).stdout;
    let steps = printed.split_once("Next").unwrap().1;
    let mut bash = clean_command("bash", repo.home());
    bash.args(["-ec", &steps.replace("patchlock ", "\"$0\" "), env!("CARGO_BIN_EXE_patchlock")]);
    bash.current_dir(repo.home()).run().exits(0);
    assert_eq!(repo.read("a.txt"), "two\n");
}

#[test]
fn without_out_the_bundle_goes_outside_the_checkout() {
    let repo = repo();
    let mut command = patchlock!(repo.home());
    command.args(["run", "--command", "echo > a.txt", "--output", "json"]).current_dir(repo.path());
    let result = command.run().exits(0).json();
    let bundle = std::path::Path::new(result["bundle"].as_str().unwrap());
    assert!(bundle.starts_with(repo.home()) && bundle.join("proposal.patch").exists());
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
}
