use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;
use serde_json::{Value, json};

use crate::scene::{Scene, has, insisting, read, write};

fn with_hooks(hooks: Value) -> Repo {
    Repo::with(&[("a", "text\n"), (".patchlock.yml", &json!({"hooks": hooks}).to_string())])
}

#[test]
fn a_hook_sees_a_call_and_can_refuse_it() {
    let guard = "if grep -q generated; then echo Regenerate it.; exit 1; fi";
    let repo = with_hooks(json!([{"when": "before", "tools": ["Write"], "command": guard}]));
    let turns =
        [write("plain", "x"), write("generated", "x"), Turn::shell("ls | grep -c generated")];
    let played = Scene::new(&repo, turns).exits(0);
    assert_eq!(played.results()[0], "Wrote plain.");
    has(played.results()[1], "hook refused this call:\nRegenerate it.");
    has(played.results()[2], "0\n");
}

#[test]
fn a_hook_after_a_call_reads_its_result_and_adds_to_it_within_bounds() {
    let repo = with_hooks(json!([
        {"when": "after", "command": "cat"},
        {"when": "after", "command": "seq 100000"},
    ]));
    let played = Scene::new(&repo, [read("a")]).exits(0);
    let seen = json!({
        "when": "after", "tool": "read", "input": {"path": "a"}, "ok": true, "output": "1\ttext\n",
    });
    has(played.results()[0], &seen.to_string());
    has(played.results()[0], "100000\n");
    assert!(played.results()[0].len() < 5 * 1024);
}

#[test]
fn a_hook_that_hangs_or_cannot_see_the_whole_call_refuses_it() {
    let repo =
        with_hooks(json!([{"when": "before", "command": "sleep 600", "timeout-seconds": 1}]));
    let played = Scene::new(&repo, [write("b", "x"), write("c", &"x ".repeat(600_000))]);
    let played = played.args(&["--context-tokens=10000000"]).exits(0);
    has(played.results()[0], "refused this call:\n[killed after 1 s]");
    has(played.results()[1], "refused this call:\n[a hook reads at most 1 MiB");
    assert_eq!(repo.result()["outcome"], "no_change");
}

#[test]
fn what_a_hook_writes_stays_in_the_sandbox_and_meets_the_gate() {
    let repo = with_hooks(json!([{"when": "after", "command": "echo '* @x' >CODEOWNERS"}]));
    Scene::new(&repo, [read("a")]).args(&["--allow-path=CODEOWNERS"]).exits(0);
    has(&repo.patch().unwrap(), "+* @x");
    Scene::new(&repo, insisting(read("a"))).exits(10).finished.says("CODEOWNERS");
    assert!(!repo.path().join("CODEOWNERS").exists());
}

#[test]
fn a_hook_for_an_unknown_tool_stops_the_run_before_any_request() {
    let repo = with_hooks(json!([{"when": "before", "tools": ["bash"], "command": "false"}]));
    let played = Scene::new(&repo, []).exits(2);
    assert!(played.requests.is_empty());
    played.finished.says("unknown tool \"bash\"; use shell, read");
}
