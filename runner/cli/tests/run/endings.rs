//! Each way that a run can end, and what it publishes.

use std::fs;

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Repo, Run, patchlock};

use crate::{prompt, repo, run, script};

#[test]
fn a_script_gives_a_checked_patch_that_applies() {
    let repo = repo();
    script(&repo, "echo two >> a.txt").args(["--check", "grep two a.txt"]).run().exits(0);
    assert_eq!(repo.result()["outcome"], "proposed");
    assert_eq!(repo.result()["checks"][0]["passed"], true);
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    patchlock!(repo.home()).arg("apply").arg(repo.out()).current_dir(repo.path()).run().exits(0);
    assert_eq!(repo.read("a.txt"), "one\ntwo\n");
}

#[test]
fn only_a_proposal_comes_with_a_patch() {
    for (command, flags, code, outcome) in [
        ("true", &[][..], 0, "no_change"),
        ("cat a.txt", &["--mode", "ask"], 0, "answered"),
        ("echo > a.txt", &["--mode", "review"], 4, "agent_failed"),
        ("echo > a.txt; exit 3", &[], 4, "agent_failed"),
        ("echo > a.txt", &["--setup", "false"], 4, "agent_failed"),
        ("echo > a.txt; sleep 600", &["--timeout", "2s"], 6, "timeout"),
        ("echo > AGENTS.md", &[], 10, "withheld"),
        ("echo > AGENTS.md", &["--allow-path", "AGENTS.md"], 0, "proposed"),
        ("echo > a.txt", &["--check", "false"], 11, "checks_failed"),
        ("echo > a.txt", &["--check", "sleep 600", "--check-timeout", "1s"], 11, "checks_failed"),
        ("echo > a.txt", &["--scope", "docs/**", "--withhold-on", "out_of_scope"], 10, "withheld"),
    ] {
        let repo = repo();
        script(&repo, command).args(flags).run().exits(code);
        assert_eq!(repo.result()["outcome"], outcome, "{command} {flags:?}");
        assert_eq!(repo.patch().is_some(), ["proposed", "checks_failed"].contains(&outcome));
    }
}

#[test]
fn checks_see_the_base_and_the_patch_and_nothing_else_that_the_agent_left() {
    let repo = Repo::with(&[(".gitignore", "build/\n")]);
    let plant = "mkdir build; touch build/x ~/x \"${TMPDIR:-/tmp}/x\" .git/x kept";
    let any_planted = "test -e build/x -o -e ~/x -o -e \"${TMPDIR:-/tmp}/x\" -o -e .git/x";
    let mut command = script(&repo, &format!("{plant}; {any_planted}"));
    command
        .args(["--check", "test -e kept", "--check", &format!("! {any_planted}")])
        .run()
        .exits(0);
}

#[test]
fn what_setup_leaves_is_there_for_the_work_and_the_checks_and_in_no_patch() {
    let repo = repo();
    let mut command = script(&repo, "cp made.txt copy.txt; echo two >> a.txt");
    command.args(["--setup", "echo made > made.txt; echo setup >> a.txt"]);
    command.args(["--check", "cmp made.txt copy.txt"]).run().exits(0).says("put back");
    repo.git(&["apply", "--index", repo.out().join("proposal.patch").to_str().unwrap()]);
    assert_eq!(repo.git(&["diff", "--cached", "--name-only"]), "a.txt\ncopy.txt");
    assert_eq!(repo.read("a.txt"), "one\ntwo\n");
}

#[test]
fn uncommitted_work_is_left_out_and_the_user_is_told() {
    let repo = repo();
    repo.write("a.txt", "one\nmine\n");
    script(&repo, "echo two >> a.txt")
        .run()
        .exits(0)
        .says("uncommitted work is left out")
        .says("a.txt");
    assert!(!repo.patch().unwrap().contains("mine"));
    assert_eq!(repo.read("a.txt"), "one\nmine\n");
}

#[test]
fn a_withheld_patchs_bytes_appear_in_no_output() {
    const MARK: &str = "quince-jam-recipe";
    for (file, code) in [("notes.md", 0), ("AGENTS.md", 10)] {
        let (repo, write) = (repo(), format!("echo {MARK} | tee {file}"));
        let turns = vec![Turn::shell(&write), Turn::say(format!("Wrote {MARK}.")), Turn::say(MARK)];
        let model = ScriptedModel::start(turns).unwrap();
        for mut command in [script(&repo, &write), prompt(&repo, &model)] {
            let mut printed = command.args(["--output", "jsonl"]).run().exits(code).printed();
            for file in fs::read_dir(repo.out()).unwrap() {
                printed += &fs::read_to_string(file.unwrap().path()).unwrap();
            }
            assert_eq!(printed.contains(MARK), code == 0, "{printed}");
        }
    }
}

#[test]
fn new_tests_are_run_without_the_fix() {
    let repo = Repo::with(&[("lib.sh", "x=1\n"), ("tests/lib.sh", ". ./lib.sh\n")]);
    let mut command = script(&repo, "echo x=2 > lib.sh; echo 'test $x = 2' >> tests/lib.sh");
    (command.args(["--check", "bash tests/lib.sh"]).run().exits(0))
        .says("check passed on the base")
        .says("check failed with only the test changes")
        .says("check passed with the patch");
    command.args(["--red-to-green", "false"]).run().exits(0).never_says("on the base");
}

#[test]
fn a_run_that_cannot_start_says_what_to_do_and_publishes_nothing() {
    let repo = repo();
    let says = |flags: &[&str], code, advice| {
        run(&repo).args(flags).run().exits(code).says(advice);
        assert!(!repo.out().exists(), "{flags:?}");
    };
    says(&["Go."], 3, "PATCHLOCK_API_KEY");
    says(&["Go.", "--model", "no-such-model"], 2, "--price");
    says(&[], 2, "give a prompt");
    says(&[" \n"], 2, "the prompt is empty");
    says(&["--prompt-file", "missing.md"], 2, "cannot read missing.md");
    says(&["-", "--key-stdin"], 2, "use --prompt-file");
    says(&["Go.", "--timeout", "30"], 2, "such as 90s");
    run(&repo).arg("-").run_with_input("x".repeat((256 << 10) + 1)).exits(2).says("256 KiB");
    let mut elsewhere = patchlock!(repo.home());
    elsewhere
        .args(["run", "--command", "true"])
        .current_dir(repo.home())
        .run()
        .exits(2)
        .says("--repo");
}

#[test]
fn a_folder_of_other_files_is_never_replaced_by_a_bundle() {
    let repo = repo();
    fs::create_dir(repo.out()).unwrap();
    script(&repo, "true").run().exits(0);
    fs::write(repo.out().join("thesis.tex"), "mine").unwrap();
    script(&repo, "true").run().exits(2).says("--out");
    assert_eq!(fs::read_to_string(repo.out().join("thesis.tex")).unwrap(), "mine");
}
