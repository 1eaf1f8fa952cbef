//! `/patchlock approve DIGEST`.

use std::fs;

use patchlock_testkit::{Gitea, Repo};
use serde_json::{Value, json};

use crate::{
    jobs::Workflow,
    mock::{AFTER, BEFORE},
    world::{FILES, FIX, World},
};

fn approval(workflow: &Workflow) -> String {
    assert_eq!(workflow.outputs["delivery"], "awaiting_approval");
    format!("/patchlock approve {}", workflow.outputs["approval-digest"])
}

#[test]
fn only_a_writers_unedited_comment_with_the_digest_approves_and_only_once() {
    let mut world = World::new();
    world.ask(1).input("approval", "required").input("allow-bots", "helper[bot]").run().exits(0);
    let approve = approval(&world.workflow);
    assert!(world.told(&approve).contains("+right"));
    // An approval must not run the agent again.
    world.workflow.input("command", "false");

    world.says(1, "visitor", &approve).gate().exits(7).says("no write access");
    world.says(1, "helper[bot]", &approve).gate().exits(7).says("only a person can approve");
    world.says(1, "maintainer", &approve[..40]).gate().exits(7).says("the whole digest");
    let mut edited = world.comment_payload(1, "maintainer", &approve);
    world.github.state().comments.last_mut().unwrap().1["updated_at"] = AFTER.into();
    world.event("issue_comment", &edited).gate().exits(7).says("edited or deleted comment");
    edited["action"] = "edited".into();
    world.event("issue_comment", &edited).gate().exits(7).says("an edited comment");
    let wrong = format!("/patchlock approve {}", "0".repeat(64));
    world.says(1, "maintainer", &wrong).gate().exits(7).says("no patch with that digest");
    world.workflow.push().exits(7);
    assert_eq!(world.branches(), "main");

    world.says(1, "maintainer-two", &approve).run().exits(0);
    let message = world.origin(&["log", "-1", "--format=%B", "patchlock/issue-1"]);
    assert!(message.ends_with("Approved-by: maintainer-two"));
    let receipt = fs::read_to_string(&world.workflow.outputs["upload"]).unwrap();
    assert!(receipt.contains(r#""by":"maintainer-two""#));
    assert!(receipt.contains(&world.workflow.outputs["patch-digest"]));
    world.says(1, "maintainer", &approve).gate().exits(7).says("no patch with that digest");
}

#[test]
fn a_mistyped_approval_neither_approves_nor_replaces_the_waiting_patch() {
    let mut world = World::new();
    world.ask(1).input("approval", "required").run().exits(0);
    let digest = world.workflow.outputs["approval-digest"].clone();
    for verb in ["aprove", "reject", ""] {
        world.says(1, "maintainer", &format!("/patchlock {verb} {digest}"));
        world.workflow.propose().exits(7).says("nothing was approved or started");
    }
    world.workflow.push().exits(7);
    assert_eq!(world.branches(), "main");
    let typed = format!("/Patchlock Approve\r\n`{}`. Thanks!", digest.to_uppercase());
    world.says(1, "maintainer", &typed).run().exits(0);
    assert_eq!(world.branches(), "main patchlock/issue-1");
}

#[test]
fn an_approval_holds_for_that_request_in_that_thread_only() {
    let mut world = World::new();
    world.ask(1).input("approval", "required").run().exits(0);
    let (first, request) = (approval(&world.workflow), world.told("Waiting"));
    let first_run = world.workflow.outputs.clone();
    world.ask(1).input("command", "echo right again > word.txt").run().exits(0);
    let second = approval(&world.workflow);

    // The first request, replaced by now, as an outsider copied it.
    world.github.state().add_comment(1, "visitor", &request, BEFORE);
    world.says(1, "maintainer", &first).gate().exits(7).says("no patch with that digest");
    world.github.state().add_issue("visitor", &"Another".into(), &Value::Null);
    world.says(2, "maintainer", &second).gate().exits(7).says("no patch with that digest");

    world.says(1, "maintainer", &second).outputs = first_run;
    world.workflow.push().exits(7).says("the approval is for another bundle");
    assert_eq!(world.branches(), "main");
    world.says(1, "maintainer", &second).run().exits(0);
    assert_eq!(world.origin(&["show", "patchlock/issue-1:word.txt"]), "right again");
}

#[test]
fn a_push_to_a_pull_requests_branch_waits_and_holds_for_that_base_only() {
    let mut world = World::new();
    let base = world.open_pull("owner/app", "feature", ("new.txt", "1\n"))["head"]["sha"].take();
    world.ask(2).input("push-to", "pull-request").run().exits(0);
    let approve = approval(&world.workflow);

    let moved = world.person_pushes("feature", "refs/heads/feature", ("new.txt", "2\n"));
    world.says(2, "maintainer", &approve).run().exits(7).says("has moved");
    assert_eq!((world.branch("feature"), world.branches()), (moved, "feature main".into()));

    world.origin(&["update-ref", "refs/heads/feature", base.as_str().unwrap()]);
    world.says(2, "maintainer", &approve).run().exits(0);
    assert_eq!(world.branch("feature^"), base);
}

#[test]
pub fn a_high_risk_waits_by_default_and_a_task_without_a_thread_asks_in_an_issue() {
    let test = ("tests/test_word.py", "def test_word():\n    assert word() == 'right'\n");
    let mut world = World::with(&[FILES, &[test]].concat());
    world.workflow.input("command", format!("{FIX}; rm {}", test.0));
    world.event("schedule", &json!({})).run().exits(0);
    world.workflow.push().exits(0);
    world.told("it has a high risk");
    assert_eq!((world.branches(), world.github.state().issues.len()), ("main".into(), 2));

    let approve = approval(&world.workflow);
    world.says(2, "maintainer", &approve).run().exits(0);
    assert_eq!(world.branches(), "main patchlock/upkeep");
}

/// Comments on Gitea, and returns the event that GitHub would send for it.
pub fn comment_on(gitea: &Gitea, token: &str, thread: u64, body: &str) -> Value {
    let issue = format!("/repos/owner/app/issues/{thread}");
    let comment = gitea.call(token, "POST", &format!("{issue}/comments"), json!({"body": body}));
    json!({
        "action": "created", "sender": comment["user"], "comment": comment,
        "issue": gitea.get(&issue), "repository": gitea.get("/repos/owner/app"),
    })
}

#[test]
#[ignore = "needs Gitea"]
fn the_approval_flow_and_the_journal_branch_run_against_gitea() {
    let (gitea, repo) = (Gitea::start(), Repo::with(FILES));
    gitea.host("owner/app", &repo);
    let (main, origin) = (repo.git(&["rev-parse", "HEAD"]), gitea.git_url("owner/app"));
    let [writer, reader] = [("writer", "write"), ("reader", "read")].map(|(name, permission)| {
        let (token, route) =
            (gitea.add_user(name), format!("/repos/owner/app/collaborators/{name}"));
        gitea.call(&gitea.token, "PUT", &route, json!({"permission": permission}));
        token
    });
    repo.write("new.txt", "new\n");
    let head = repo.commit();
    repo.git(&["push", "--quiet", &origin, "HEAD:refs/heads/feature"]);
    let pull = json!({"title": "A feature", "head": "feature", "base": "main"});
    gitea.call(&writer, "POST", "/repos/owner/app/pulls", pull);

    let mut workflow = Workflow::new(&repo.beside(""), &gitea.api_url(), &gitea.url, &gitea.token);
    workflow.input("command", FIX).input("push-to", "pull-request");
    workflow.input("journal-branch", "patchlock/journal");
    let says = |token, body: &str| comment_on(&gitea, token, 1, body);
    let fetched = |branch: &str, what: &str| {
        repo.git(&["fetch", "--quiet", &origin, branch]);
        repo.git(&["rev-parse", &format!("FETCH_HEAD{what}")])
    };
    // Gitea records the push in its own time and in whole seconds, and a tie counts as later.
    for _ in 0..30 {
        std::thread::sleep(std::time::Duration::from_secs(1));
        workflow.event("issue_comment", &says(&writer, "/patchlock fix this"), &main);
        if workflow.gate().code == Some(0) {
            break;
        }
    }
    workflow.run().exits(0);
    let approve = approval(&workflow);
    workflow.event("issue_comment", &says(&reader, &approve), &main);
    workflow.gate().exits(7).says("reader has no write access");
    assert_eq!(fetched("feature", ""), head);

    workflow.event("issue_comment", &says(&writer, &approve), &main).run().exits(0);
    assert_eq!(fetched("feature", "^"), head);
    assert_eq!(fetched("feature", "^{tree}"), workflow.outputs["tree"]);
    let journal = fetched("patchlock/journal", "");
    assert!(repo.git(&["grep", "-h", "approval", &journal]).contains(r#""by":"writer""#));
    let comments = gitea.get("/repos/owner/app/issues/1/comments").to_string();
    assert_eq!(comments.matches("### Patchlock").count(), 1);
    assert!(comments.contains("Approved by `writer`"));
    workflow.event("issue_comment", &says(&writer, &approve), &main).gate().exits(7);
}
