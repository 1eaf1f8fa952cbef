use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;

use crate::scene::{Scene, has, insisting, write};

fn with_role(settings: &str) -> Repo {
    Repo::with(&[(
        ".agents/roles/docs.md",
        &format!("---\n{settings}\n---\nYou edit the manual.\n"),
    )])
}

#[test]
fn a_role_gives_its_prompt_and_model_and_only_takes_tools_away() {
    let repo = with_role("model: small\ntools: [read, write, fetch]");
    let played = Scene::new(&repo, [Turn::shell("ls")]).args(&["--role=docs"]).exits(0);
    has(played.said_by("user")[0], "You edit the manual.\n\nDo the task.");
    assert_eq!(played.requests[0]["model"], "small");
    assert_eq!(played.tools(), ["read", "write"]);
    has(played.results()[0], "There is no tool \"shell\"");

    let flags = ["--role=docs", "--mode=review", "--model=large"];
    let played = Scene::new(&repo, []).args(&flags).exits(0);
    assert_eq!(played.requests[0]["model"], "large");
    assert_eq!(played.tools(), ["read"]);
}

#[test]
fn the_gate_holds_a_role_to_its_writable_paths() {
    let repo = with_role("writable: ['docs/**', CODEOWNERS]");
    Scene::new(&repo, [Turn::shell("echo x >code.rs")]).exits(0);
    Scene::new(&repo, [write("docs/a.md", "x")]).args(&["--role=docs"]).exits(0);
    for path in ["code.rs", "CODEOWNERS"] {
        let turns = insisting(Turn::shell(format!("echo x >{path}")));
        Scene::new(&repo, turns).args(&["--role=docs"]).exits(10).finished.says(path);
    }
}

#[test]
fn a_role_that_is_misspelt_or_not_committed_is_refused() {
    let repo = with_role("writeable: ['docs/**']");
    Scene::new(&repo, []).args(&["--role=docs"]).exits(2).finished.says("`writeable`");
    repo.write(".agents/roles/new.md", "---\n---\nGo.\n");
    Scene::new(&repo, []).args(&["--role=new"]).exits(2).finished.says(".agents/roles/new.md");
}
