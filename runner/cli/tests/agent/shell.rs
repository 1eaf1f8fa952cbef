use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;
use serde_json::json;

use crate::scene::{Scene, has};

#[test]
fn a_command_reports_both_streams_and_how_it_ended() {
    let repo = Repo::with(&[("a", "")]);
    let turns = [
        Turn::shell("cat; ls; printf oops >&2; exit 3"),
        Turn::call("shell", json!({"command": "sleep 600", "timeout": 1})),
    ];
    let played = Scene::new(&repo, turns).exits(0);
    assert_eq!(played.results(), ["a\noops\n[exit code 3]", "[killed after 1 s]"]);
}

#[test]
fn long_output_keeps_its_head_and_its_tail() {
    let repo = Repo::with(&[("a", "")]);
    let played = Scene::new(&repo, [Turn::shell("seq 200000")]).exits(0);
    let output = played.results()[0];
    assert!(output.starts_with("1\n2\n") && output.ends_with("199999\n200000\n"), "{output}");
    assert!(output.len() < 33 * 1024);
}

#[test]
fn a_background_process_that_keeps_printing_serves_later_calls() {
    let repo = Repo::with(&[("a", "")]);
    let server = "cd $TMPDIR; mkfifo in out; \
        (set -e; read -r word <in; seq 100000; echo \"got $word\" >out) &";
    let client = json!({"command": "cd $TMPDIR; echo ping >in; cat out", "timeout": 60});
    for tier in ["full", "basic"] {
        let turns = [Turn::shell(server), Turn::call("shell", client.clone())];
        let played = Scene::new(&repo, turns).args(&["--sandbox", tier]).exits(0);
        has(played.results()[1], "got ping");
    }
}
