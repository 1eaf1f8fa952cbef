//! An agent that the trusted configuration describes.

use patchlock_scripted_model::Turn;
use serde_json::json;

use crate::Scene;

fn script(script: &str) -> Scene {
    Scene::new(script, Turn::say("Hello."))
}

#[test]
fn it_gets_a_long_task_its_files_and_its_blanks_filled_in() {
    let files = json!({ "files": { ".config/agent/settings": "{model} over {protocol}\n" } });
    let agent = "grep -c 'long line' > count; cat ~/.config/agent/settings";
    let scene = Scene::adapted(agent, files, Turn::say("Hello."));
    scene.run_with_prompt(&"a long line\n".repeat(21_000), &["--protocol", "chat"]).exits(0);
    assert_eq!(scene.answer(), "scripted over chat");
    let patch = scene.repo.patch().unwrap();
    assert!(patch.contains("+21000") && !patch.contains("settings"), "{patch}");
}

#[test]
fn its_lines_become_events_and_an_answer() {
    let events = json!({ "events": [
        { "is": "call", "each": "/calls", "id": "/id", "tool": "/tool", "text": "/input" },
        { "is": "call-failed", "when": { "/ok": false }, "id": "/ended" },
        { "is": "call-ended", "id": "/ended" },
        { "is": "answer-part", "when": { "/kind": "text" }, "text": "/text" },
    ] });
    let lines = [
        json!({ "kind": "text", "text": "Let me see. " }),
        json!({ "calls": [
            { "id": 1, "tool": "run", "input": { "command": "make private-target" } },
            { "id": 2, "tool": "open", "input": { "file_path": "a.txt" } },
        ] }),
        json!({ "ended": 2, "ok": false }),
        json!({ "ended": 1 }),
        json!({ "kind": "text", "text": "All " }),
        json!({ "kind": "text", "text": "done." }),
    ];
    let agent: String = lines.iter().map(|line| format!("echo noise; echo '{line}'\n")).collect();
    let scene = Scene::adapted(&agent, events, Turn::say("Hello."));
    scene
        .run(&[])
        .exits(0)
        .says("run make")
        .says("open a.txt (failed)")
        .never_says("private-target");
    assert_eq!(scene.answer(), "All done.");
}

#[test]
fn it_hears_why_a_check_failed_and_may_repair() {
    let scene = script("if grep -q 'wanted: right'; then echo right; else echo wrong; fi > a.txt");
    scene.run(&["--check", "grep -q right a.txt || { echo wanted: ri''ght; false; }"]).exits(0);
    assert!(scene.repo.patch().unwrap().contains("+right"));
}

#[test]
fn what_is_hidden_from_it_is_still_there_for_the_checks_and_the_patch() {
    for (hides, seen) in [(json!([]), "plugins"), (json!(["plugins", "absent"]), "")] {
        let agent = "ls -d plugin* 2> /dev/null; echo > a.txt 2> /dev/null; true";
        let scene = Scene::adapted(agent, json!({ "hides": hides }), Turn::say("Hello."));
        scene.repo.write("plugins/one.js", "run()\n");
        scene.repo.commit();
        for tier in ["full", "basic"] {
            scene.run(&["--sandbox", tier, "--mode", "ask"]).exits(0);
            assert_eq!(scene.answer(), seen);
            scene.run(&["--sandbox", tier, "--check", "test -e plugins/one.js"]).exits(0);
            assert_eq!(scene.answer(), seen);
            assert!(!scene.repo.patch().unwrap().contains("plugins"));
        }
    }
}

#[test]
fn a_descendant_that_holds_its_output_open_does_not_hold_up_the_run() {
    let scene = script("setsid sleep 600 & echo done | tee a.txt");
    scene.run(&["--timeout", "60s"]).exits(0);
    assert_eq!(scene.answer(), "done");
}

#[test]
fn its_failure_is_the_run_s_and_leaves_no_patch() {
    let scene = script("echo > a.txt; echo 'out of ideas' >&2; exit 3");
    scene.run(&[]).exits(4).says("script failed with status 3: out of ideas");
    assert_eq!(scene.repo.patch(), None);
}

#[test]
fn a_provider_s_failure_has_the_same_exit_code_as_for_the_built_in_agent() {
    let agent = r#"post /v1/responses <<< '{"model":"scripted","stream":true,"input":"Hi"}'"#;
    for (turn, code) in [
        (Turn::say("Hello."), 0),
        (Turn::http_error(401, json!({})), 3),
        (Turn::say("Hel").cut(), 8),
        (Turn::say("Hello.").usage(1_000_000, 1), 9),
    ] {
        Scene::new(agent, turn).run(&[]).exits(code);
    }
}

#[test]
fn what_cannot_run_says_what_to_do() {
    let missing = json!({ "program": "no-such-agent", "install": "get it" });
    let scene = Scene::adapted("", missing, Turn::say("Hello."));
    scene.run(&[]).exits(2).says("no-such-agent").says("install it with `get it`");
    scene.run(&["--agent", "clod"]).exits(2).says("claude, codex, gemini, opencode, script");

    let scene = Scene::adapted("", json!({ "protocols": ["messages"] }), Turn::say("Hello."));
    scene.run(&["--protocol", "chat"]).exits(2).says("does not speak the chat protocol");
}
