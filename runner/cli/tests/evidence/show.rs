//! What `show` prints, and what it never does.

use patchlock_testkit::{Repo, Run, clean_command, patchlock};

use crate::{EDIT, bundle_text, greeting, holders, on_bundle, run};

#[test]
fn outcome_cost_checks_risks_and_diff_are_shown() {
    let repo = greeting();
    let checks = ["--check", "grep -q goodbye greeting.txt", "--check", "echo $((6 * 7)); exit 3"];
    run(&repo, &EDIT).args(checks).args(["--scope", "src"]).run().exits(11);
    on_bundle(&repo, "show", &[])
        .exits(0)
        .says("Patch proposed, but checks fail (checks_failed): 1 file, +1 -1")
        .says("grep -q goodbye greeting.txt: passed")
        .says("failed with exit code 3")
        .says("it already failed on the base")
        .says("| 42")
        .says("high greeting.txt: the file is outside the task's scope (out_of_scope)")
        .says("$0.00, 0 requests")
        .says(&repo.patch().unwrap())
        .never_says("\x1b");
    on_bundle(&repo, "show", &["--journal"]).exits(0).says("gate passed").never_says("+goodbye");
}

#[test]
fn new_tests_are_reported_as_proving_the_fix_or_not() {
    let repo = Repo::with(&[("value", "1\n"), ("tests/old.sh", "true\n")]);
    for (test, verdict) in [("grep -q 2 value", "proven"), ("true", "unproven")] {
        let command = format!("echo 2 >value; echo {test} >tests/new.sh");
        let check = "for test in tests/*; do sh $test || exit; done";
        run(&repo, &["--command", &command, "--check", check]).run().exits(0);
        let result = repo.result();
        assert_eq!(result["red_to_green"][0]["verdict"], verdict);
        assert_eq!(result["checks"].as_array().unwrap().len(), 1);
        assert_eq!(result["risks"], serde_json::json!([]));
    }
    on_bundle(&repo, "show", &[]).exits(0).says("the new tests pass without the fix too");
}

#[test]
fn rust_tests_in_the_file_that_they_test_are_run_without_the_fix() {
    let repo = Repo::with(&[("lib.rs", "fn two() -> u8 { 1 }\n")]);
    for (test, verdict) in [("== 2", "proven"), ("> 0", "unproven")] {
        let tests =
            format!("#[cfg(test)] mod t {{ #[test] fn t() {{ assert!(super::two() {test}); }} }}");
        let command = format!("sed -i s/1/2/ lib.rs; echo '{tests}' >>lib.rs");
        let check = "! grep -q '== 2' lib.rs || grep -q '{ 2 }' lib.rs";
        run(&repo, &["--command", &command, "--check", check]).run().exits(0);
        assert_eq!(repo.result()["red_to_green"][0]["verdict"], verdict);
    }
}

#[test]
fn control_sequences_in_a_patch_a_message_or_a_check_stay_text() {
    let repo = greeting();
    let hostile = r"printf 'a\033]0;title\007 \302\233 \342\200\256 b\rc\n::error::d ##[e]\n'";
    let (command, check) = (format!("{hostile} | tee greeting.txt"), format!("{hostile}; false"));
    run(&repo, &["--command", &command, "--check", &check]).run().exits(11);
    assert!(repo.patch().unwrap().contains("\x1b]0;title"));

    let mut coloured = patchlock!(repo.home());
    let shown = coloured.env("CLICOLOR_FORCE", "1").arg("show").arg(repo.out()).run().exits(0);
    let mut shown = shown.says("\x1b[31m-hello\x1b[0m");
    for forbidden in ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\r", " ::error::d ##[", "##["] {
        shown = shown.never_says(forbidden);
    }
}

#[test]
fn a_withheld_patch_is_in_no_file_and_no_output() {
    let repo = greeting();
    let command = "echo unpublished-words | tee greeting.txt";
    run(&repo, &["--command", command]).run().exits(0);
    assert_eq!(holders(&repo, "unpublished-words").len(), 4);

    run(&repo, &["--command", &format!("{command} .envrc")])
        .run()
        .exits(10)
        .never_says("unpublished");
    assert_eq!(holders(&repo, "unpublished-words"), [""; 0]);
    on_bundle(&repo, "show", &[]).exits(0).says("Patch withheld").says("protected-path at .envrc");
    on_bundle(&repo, "verify", &[]).exits(0).says("patch withheld");
}

#[test]
fn a_line_of_the_report_is_coloured_by_what_stands_far_above_it() {
    let comment = format!("/*\n{}let old;\n*/ let a = 1;\n", "\n".repeat(9));
    let repo = Repo::with(&[("a.js", &comment)]);
    run(&repo, &["--command", "sed -i s/old/new/ a.js"]).run().exits(0);
    let page = bundle_text(&repo, "report.html");
    for line in [
        "<span class=c>let </span><mark><span class=c>old</span></mark><span class=c>;</span>",
        "<span class=c>*/</span> <span class=k>let</span> a = <span class=n>1</span>;",
    ] {
        assert!(page.contains(&format!("<code>{line}</code>")), "{line}");
    }
}

#[test]
fn files_beyond_the_reports_room_are_listed_and_their_risks_are_still_marked() {
    let repo = greeting();
    let command = "seq 90000 | tee long.txt > long.sh; chmod +x long.sh; echo short > short.txt";
    run(&repo, &["--command", command]).run().exits(0);
    let page = bundle_text(&repo, "report.html");
    for part in [
        "no room for the lines of 2 files",
        "<li>long.txt +90000 −0, new</li>",
        "<code>short</code>",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert_eq!(page.matches("the file is now executable").count(), 2);
}

#[test]
fn nested_assertions_are_reviewed_in_little_memory() {
    let repo = greeting();
    let command = "yes 'assert(' | head -40000 > a.test.js; echo 'assert(true)' > b.test.js";
    let mut run = clean_command("prlimit", repo.home());
    // Each thread's stack counts too, so their number must not follow the machine's cores.
    run.env("RAYON_NUM_THREADS", "2").current_dir(repo.path());
    run.args([&format!("--data={}", 200 << 20), env!("CARGO_BIN_EXE_patchlock"), "run"]);
    run.arg("--out").arg(repo.out()).args(["--command", command]).run().exits(0);
    on_bundle(&repo, "show", &[]).exits(0).says("this assertion cannot fail");
}

#[test]
fn a_kind_of_risk_can_withhold_the_patch() {
    let repo = Repo::with(&[("requirements.txt", "")]);
    let add = ["--command", "echo left-pad >requirements.txt"];
    run(&repo, &add).run().exits(0);
    assert_eq!(repo.result()["risks"][0]["kind"], "new_dependency");

    repo.write(".patchlock.yml", "withhold-on: [new_dependency]\n");
    repo.commit();
    run(&repo, &add).run().exits(10).says("new_dependency at requirements.txt:1");
    assert_eq!(holders(&repo, "left-pad"), [""; 0]);
}

#[test]
fn a_risk_that_names_a_test_outside_the_patch_is_redacted() {
    let token = format!("ghp_{:.36}", patchlock_evidence::Digest::of("invented"));
    let test = format!("it('takes {token}', () => {{{}expect(a).toBe(1);\n}});\n", "\n".repeat(9));
    let repo = Repo::with(&[("a.test.js", &test)]);
    run(&repo, &["--command", "sed -i /expect/d a.test.js"])
        .run()
        .exits(0)
        .says("the test `takes ");
    assert_eq!(holders(&repo, &token), [""; 0]);
}
