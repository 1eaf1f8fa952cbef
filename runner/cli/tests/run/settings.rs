//! `.patchlock.yml` and the other files that users type.

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Repo, Run, patchlock};

use crate::{KEY, prompt, repo, run, script};

fn configured(config: impl AsRef<[u8]>) -> Repo {
    let repo = repo();
    repo.write(".patchlock.yml", config);
    repo.commit();
    repo
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn the_configuration_reads_the_same_however_it_was_saved() {
    let clean = "mode: fix\nbudget-usd: 0.5\ncheck:\n  - exit 7\n";
    for config in [
        clean.into(),
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        utf16(clean),
        format!("\n# Ours.\n---\n{}", clean.replace('\n', "  \n\n")).into(),
        "Mode: FIX\nbudget_usd: '$0.50'\nsetup:\nCHECK: exit 7".into(),
    ] {
        let repo = configured(&config);
        script(&repo, "echo > a.txt").run().exits(11);
        assert_eq!(repo.result()["checks"][0]["exit_code"], 7);
    }
    for nothing in ["", "\n", "# Nothing yet.\n", "---\n"] {
        script(&configured(nothing), "echo > a.txt").run().exits(0);
    }
}

#[test]
fn rules_that_are_too_long_to_send_are_refused_and_not_cut() {
    let (repo, model) = (repo(), ScriptedModel::start(vec![Turn::say("Done.")]).unwrap());
    repo.write("AGENTS.md", "Use tabs.\n".repeat(30_000));
    repo.commit();
    prompt(&repo, &model).run().exits(2).says("AGENTS.md is larger than 256 KiB; shorten it");
    assert!(model.requests().is_empty());
    let mut doctor = patchlock!(repo.home());
    doctor
        .arg("doctor")
        .arg("--repo")
        .arg(repo.path())
        .run()
        .says("AGENTS.md is larger than 256 KiB");
}

#[test]
fn an_empty_check_or_command_is_refused_since_it_would_succeed() {
    let repo = repo();
    script(&repo, "echo > a.txt").args(["--check", ""]).run().exits(2).says("a check is empty");
    script(&repo, " ").run().exits(2).says("the command is empty");
    assert!(!repo.out().exists());
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line_and_column() {
    for (line, cause, column) in [
        ("chekc: make", "unknown key `chekc` (did you mean `check`?)", 1),
        ("base-url: http://127.0.0.1:9/v1", "pass --base-url", 1),
        ("provider: opnai", "`opnai` is not one of meta, openai", 11),
        ("budget-usd: 1,5", "expected US dollars", 13),
        ("timeout: 30", "such as 90s", 10),
        ("max-requests: many", "invalid digit", 15),
        ("model:\u{a0}x: y", "no-break space", 1),
        ("mode: ask", "duplicate", 1),
    ] {
        let finished = script(&configured(format!("mode: fix\n{line}\n")), "true").run().exits(2);
        finished.says(".patchlock.yml").says(cause).says(&format!("line 2, column {column}"));
    }
}

#[test]
fn flags_win_and_only_the_committed_configuration_counts() {
    let repo = configured("check: 'false'");
    repo.write(".patchlock.yml", "allow-path: AGENTS.md");
    script(&repo, "echo > a.txt").run().exits(11).says("left out").says(".patchlock.yml");
    script(&repo, "echo > a.txt").args(["--check", "true"]).run().exits(0);
    script(&repo, "echo > AGENTS.md").run().exits(10);
    repo.commit();
    script(&repo, "echo > AGENTS.md").run().exits(0);
}

#[test]
fn the_other_spelling_of_the_file_is_not_passed_over_in_silence() {
    let repo = Repo::with(&[(".patchlock.yaml", "check: 'false'")]);
    script(&repo, "echo > a.txt").run().exits(2).says("rename it to .patchlock.yml");
}

#[test]
fn only_named_variables_reach_the_sandbox() {
    let repo = repo();
    let mut command = script(&repo, "echo \"[$ONE][$TWO][$THREE]\"");
    command.env("ONE", "1").env("THREE", "3").args(["--env", "ONE", "--env", "TWO=a=b"]);
    command.run().exits(0).says("[1][a=b][]");
    command.env("PATCHLOCK_API_KEY", KEY).args(["--env", &format!("K={KEY}")]);
    command.run().exits(2).says("holds the model key").never_says(KEY);
}

#[test]
fn a_prompt_file_reads_the_same_however_it_was_saved() {
    let (repo, text) = (repo(), "Réparez ça.\nMerci.");
    for saved in
        [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), utf16(text)]
    {
        std::fs::write(repo.beside("task.md"), saved).unwrap();
        let model = ScriptedModel::start(vec![Turn::say("Done.")]).unwrap();
        let mut command = run(&repo);
        command.arg("--prompt-file").arg(repo.beside("task.md")).args(model.flags());
        command.env("PATCHLOCK_API_KEY", KEY).run().exits(0);
        let sent = model.requests()[0].text.clone();
        assert!(sent.contains("Réparez ça.\\nMerci.") && !sent.contains('\u{feff}'), "{sent}");
    }
    run(&repo).arg("-").run_with_input(b"caf\xe9").exits(2).says("save it as UTF-8");
}
