//! The batch file, and the plan that comes of it.

use std::fs;

use patchlock_testkit::Run;

use crate::{Fleet, editing_model, prompts};

#[test]
fn a_mistake_anywhere_is_named_with_its_place_before_anything_runs() {
    let fleet = Fleet::of(&["a"]);
    let good = "tasks:\n  - {id: good, repos: a, command: touch b}\n";
    for (task, cause, column) in [
        ("{id: t, repos: a, comand: x}", "did you mean `command`?", 23),
        ("{id: t, repos: a, command: x, base-url: y}", "pass --base-url", 35),
        ("{id: t, repos: a, command: x, timeout: 5}", "such as 90s", 44),
        ("{id: GOOD, repos: a, command: x}", "two tasks have the id", 10),
        ("{id: ../t, repos: a, command: x}", "is no name", 10),
        ("{repos: a, command: x}", "needs an `id`", 5),
        ("{id: t, repos: a}", "exactly one of `prompt`", 10),
        ("{id: t, repos: a, command: x, prompt: y}", "exactly one of `prompt`", 10),
        ("{id: t, repos: [], command: x}", "`repos` is missing or empty", 10),
        ("{id: t, repos: [file: none.txt], command: x}", "cannot read none.txt", 10),
        ("{id: t, repos: [file: /dev/null], command: x}", "lists no repository", 10),
        ("{id: t, repos: a, prompt: x, model: unheard-of}", "--price", 10),
        ("{id: t, repos: a, prompt: '{{b}}', vars: {a: 1}}", "`b` has no value", 10),
        ("{id: t, repos: a, command: 'echo {{a}}', vars: {a: 1}}", "write \"$a\"", 10),
        ("{id: t, repos: 'https://me:pw@forge.test/a/b', command: x}", "holds a login", 10),
    ] {
        let finished = fleet.batch(format!("{good}  - {task}\n")).run().exits(2);
        finished.says(cause).says(&format!("line 3, column {column}")).never_says("me:pw");
        assert!(!fleet.path("out").exists());
    }
    fleet.batch("").run().exits(2).says("there are no `tasks`");
    fleet.batch("tasks: [{id: t, repos: a, prompt: x}]").run().exits(2).says("`budget-usd: 20`");
    fleet.batch(good).run().exits(0);
}

#[test]
fn the_file_and_its_list_read_the_same_however_they_were_saved() {
    let fleet = Fleet::of(&["a", "b"]);
    let clean = "jobs: 2\ntasks:\n  - id: t\n    repos:\n      - file: repos.txt\n    command: |\n      touch c\n";
    let plan = |file: &str, list: &str| {
        fs::write(fleet.path("repos.txt"), list).unwrap();
        fleet.batch(file).arg("--dry-run").run().exits(0).stdout
    };
    let expected = plan(clean, "a\nb\n");
    assert!(expected.contains("2 pairs, 2 at a time"), "{expected}");
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(plan(&clean.replace('2', "'2'"), "a\rb\r"), expected);
    assert_eq!(plan(&windows(clean), &windows("# Ours\n\n a \nb\n./a")), expected);
    assert_eq!(
        plan(&clean.replace("jobs", "Jobs").replace("command", "COMMAND"), "a\nb"),
        expected
    );
}

#[test]
fn a_dry_run_gives_the_most_that_the_batch_can_cost_and_spends_nothing() {
    let (fleet, model) = (Fleet::numbered(3), editing_model());
    let plan = |budget, flags: &[&str]| {
        fleet.batch_on(&model, &prompts(budget)).arg("--dry-run").args(flags).run().exits(0)
    };
    plan("20", &[]).says("t/r2").says("3 pairs, 4 at a time, can cost at most $6.00");
    plan("5", &[]).says("at most $5.00");
    plan("20", &["--limit", "2", "--budget-usd", "0.25"]).says("2 pairs").says("at most $0.50");
    assert!(model.requests().is_empty() && !fleet.path("out").exists());
}

#[test]
fn a_dry_run_marks_a_path_that_is_no_repository() {
    let fleet = Fleet::of(&["a"]);
    let mut batch = fleet.batch("tasks: [{id: t, repos: [a, gone], command: touch b}]");
    batch.arg("--dry-run").run().exits(0).says("  a\n").says("  gone  (no repository there)\n");
}

#[test]
fn the_example_in_the_help_is_a_batch_file() {
    let fleet = Fleet::of(&[]);
    fleet.patchlock(&["batch", "none.yml", "--dry-run"]).run().exits(2).says("batch --help");
    let help = fleet.patchlock(&["batch", "--help"]).run().exits(0).stdout;
    let (_, example) = help.split_once("A batch file:").unwrap();
    fleet.batch(example).arg("--dry-run").run().exits(0).says("2 pairs");
}

#[test]
fn a_variables_value_is_text_in_a_prompt_and_never_shell_syntax() {
    let (fleet, model) = (Fleet::of(&["a", "b"]), editing_model());
    let value = "$(touch ran) `touch ran`; touch ran \" ' {{who}}";
    let repos = format!("[a, {{repo: b, vars: {{who: {value:?}}}}}], vars: {{who: 1.10}}");
    let file = format!(
        "budget-usd: 9\ntasks:\n- {{id: c, repos: {repos}, command: 'echo $who > who.txt'}}\n\
         - {{id: p, repos: {repos}, prompt: 'Greet {{{{who}}}}.'}}"
    );
    fleet.batch_on(&model, &file).run().exits(0);
    assert!(fleet.read("out/c/a/proposal.patch").ends_with("+1.10\n"));
    let patch = fleet.read("out/c/b/proposal.patch");
    assert!(patch.ends_with(&format!("+{value}\n")) && !patch.contains("b/ran"), "{patch}");
    let asked = |text: &str| model.requests().iter().any(|request| request.text.contains(text));
    assert!(asked("Greet 1.10.") && asked("Greet $(touch ran)") && asked("' {{who}}."));
}

#[test]
fn a_comment_may_follow_a_listed_repository() {
    let fleet = Fleet::of(&["a", "c#"]);
    fs::write(fleet.path("repos.txt"), "  # all\na\t# core\nc#\n").unwrap();
    fleet.batch("tasks: [{id: t, repos: [file: repos.txt], command: touch b}]").run().exits(0);
    assert_eq!(fleet.column("repo"), ["a", "c#"]);
}

#[test]
fn a_variable_is_as_typed_and_cannot_be_one_of_the_shells_own() {
    let fleet = Fleet::of(&["a"]);
    let file = |name| {
        format!("tasks: [{{id: t, repos: a, vars: {{{name}: 1.10}}, command: echo $n > b}}]")
    };
    fleet.batch(file("n")).run().exits(0);
    assert!(fleet.read("out/t/a/proposal.patch").ends_with("+1.10\n"));
    for name in ["PATH", "BASH_ENV"] {
        fleet.batch(file(name)).run().exits(2).says("the shell's own variable").says("line 1");
    }
}
