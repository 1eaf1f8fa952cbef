//! Nothing is spent for someone, or something, that a maintainer did not ask for.

use patchlock_scripted_model::Turn;
use serde_json::{Value, json};

use crate::{
    mock::{AFTER, ASKED, BEFORE, Mock, refusal, reply, user},
    world::{FIX, World, invented_secret},
};

#[test]
fn only_write_access_by_the_api_starts_a_run() {
    let mut world = World::new();
    world.ask(1).gate().exits(0).says("task issue-1");

    let mut payload = world.comment_payload(1, "visitor", "/patchlock fix this");
    payload["comment"]["author_association"] = "MEMBER".into();
    world.event("issue_comment", &payload).gate().exits(7).says("visitor has no write access");
    assert!(world.workflow.outputs.is_empty());

    world.github.fail("GET", "/permission", refusal(404, "Not Found"));
    world.ask(1).gate().exits(7).says("cannot tell if maintainer has write access");
    assert!(world.workflow.outputs.is_empty());
}

#[test]
fn a_bot_runs_only_if_listed_exactly() {
    let mut world = World::new();
    world.workflow.input("allow-bots", "Copilot, helper[bot]\n*\nvisitor");
    for bot in ["Copilot", "helper[bot]"] {
        world.says(1, bot, "/patchlock fix").gate().exits(0).says("task issue-1");
    }
    for bot in ["other[bot]", "maintainer[bot]"] {
        world.says(1, bot, "/patchlock fix").gate().exits(7).says("list it in `allow-bots`");
    }
    for person in ["helper", "visitor"] {
        world.says(1, person, "/patchlock fix").gate().exits(7).says("has no write access");
    }

    // With nothing to mark it as a bot, only the lookup's 404 tells.
    let mut payload = world.comment_payload(1, "Copilot", "/patchlock fix");
    payload["sender"] = json!({"login": "Copilot"});
    world.event("issue_comment", &payload).gate().exits(0).says("task issue-1");
    world.workflow.input("allow-bots", "").gate().exits(7).says("`allow-bots`").never_says("404");
}

#[test]
fn a_self_hosted_runner_is_refused_in_public_and_warned_of_in_private() {
    let mut world = World::new();
    world.ask(1).gate().exits(0).never_says("self-hosted");
    for kind in ["self-hosted", ""] {
        world.github.state().private = false;
        world.ask(1).set("RUNNER_ENVIRONMENT", kind).gate().exits(7).says("a public repository");
        world.github.state().private = true;
        world
            .workflow
            .gate()
            .exits(0)
            .says("::warning title=Patchlock::this runner is self-hosted");
    }
}

#[test]
fn other_comments_and_labels_start_nothing() {
    let mut world = World::new();
    for body in ["> /patchlock fix this", "try /patchlock", "/patchlocked"] {
        world.says(1, "maintainer", body).gate().exits(0).says("nothing to do");
        assert!(world.workflow.outputs.is_empty());
    }
    world.says(1, "maintainer", "/Patchlock\r\nfix this").gate().exits(0).says("task issue-1");

    let issue = world.github.state().issues[0].clone();
    for (label, said) in [("bug", "nothing to do"), ("Patchlock", "task issue-1")] {
        let payload = json!({
            "action": "labeled", "label": {"name": label}, "issue": issue, "sender": user("maintainer"),
        });
        world.event("issues", &payload).gate().exits(0).says(said);
    }
}

#[test]
fn an_edit_after_the_maintainer_asked_refuses_and_says_so() {
    let mut world = World::new();
    world.ask(1).gate().exits(0);
    world.github.state().comments[0].1["body"] = "/patchlock do something else".into();
    world.workflow.gate().exits(7).says("the comment was edited");

    world.ask(1);
    world.github.state().issues[0]["body"] = "Something else.".into();
    world.workflow.propose().exits(7).says("edited after you asked");
    world.workflow.push().exits(7);
    world.told("edited after you asked");
}

#[test]
pub fn an_edit_so_quick_that_the_event_holds_it_refuses_too() {
    let mut world = World::new();
    world.github.state().edited = BEFORE.into();
    world.ask(1).gate().exits(0);
    world.github.state().edited = ASKED.into();
    world.ask(1).gate().exits(7).says("edited after you asked");
    world.github.state().edited = Value::Null;

    let entry = |kind, at| json!({"event": kind, "created_at": at, "label": {"name": "patchlock"}});
    let mut issue = world.github.state().issues[0].clone();
    issue["updated_at"] = AFTER.into();
    let payload = json!({"action": "labeled", "issue": issue, "sender": user("maintainer")});
    world.github.state().events = vec![entry("renamed", BEFORE), entry("labeled", ASKED)];
    world.event("issues", &payload).gate().exits(0);
    world.github.state().events.push(entry("renamed", ASKED));
    world.event("issues", &payload).gate().exits(7).says("edited after you asked");

    world.github.fail("POST", "/graphql", reply(200, json!({"errors": [{"message": "Busy"}]})));
    world.ask(1).gate().exits(1).says("Busy");
}

#[test]
fn a_push_after_the_maintainer_asked_refuses() {
    let mut world = World::new();
    let pull = world.open_pull("owner/app", "feature", ("new.txt", "seen\n"));
    world.ask(2).gate().exits(0).says(pull["head"]["sha"].as_str().unwrap());

    let later = world.person_pushes("feature", "refs/heads/feature", ("new.txt", "unseen\n"));
    world.ask(2).gate().exits(7).says("cannot tell when");
    for time in [ASKED, AFTER] {
        let push = json!({"ref": "refs/heads/feature", "after": later, "timestamp": time});
        world.github.state().activity.push(push);
        world.ask(2).gate().exits(7).says("a commit was pushed after");
    }
    world.says(2, "maintainer", &format!("/patchlock fix {later}")).gate().exits(0).says(&later);

    let payload = json!({"action": "opened", "pull_request": pull, "sender": user("maintainer")});
    world.event("pull_request", &payload).gate().exits(7).says("a commit was pushed after");
}

#[test]
fn the_issue_reaches_the_model_as_data_without_what_it_hides() {
    let mut world = World::new();
    let model = world.agent(vec![Turn::say("Nothing to change.")]);
    {
        let mut github = world.github.state();
        github.issues[0]["body"] = "SEEN <!-- HIDDEN --> ![HIDDEN](a.png) IN\u{200b}ONE".into();
        for number in 1..=5 {
            github.add_comment(1, "visitor", &format!("EARLIER-{number}<b title=HIDDEN>"), BEFORE);
        }
        github.add_comment(1, "visitor", "LATER", AFTER);
        github.add_comment(1, "visitor", "EDITED", BEFORE);
        github.comments.last_mut().unwrap().1["updated_at"] = AFTER.into();
    }
    world
        .says(1, "maintainer", "/patchlock fix MY-WORDS <!-- HIDDEN -->")
        .propose()
        .exits(0)
        .says("read untrusted issue 1");

    let sent = model.requests()[0].json().to_string();
    for seen in ["MY-WORDS", "SEEN", "INONE", "EARLIER-1", "EARLIER-5"] {
        assert!(sent.contains(seen), "{seen} is missing");
    }
    for unseen in ["HIDDEN", "LATER", "EDITED"] {
        assert!(!sent.contains(unseen), "{unseen} reached the model");
    }
}

#[test]
pub fn review_comments_reach_the_model_as_they_stood() {
    let mut world = World::new();
    let model = world.agent(vec![Turn::say("Nothing to change.")]);
    world.open_pull("owner/app", "feature", ("new.txt", "1\n"));
    let comment = |body, edited| {
        json!({
            "id": 1, "path": "new.txt", "diff_hunk": "@@ -0,0 +1 @@\n+THE-LINE", "body": body,
            "user": user("visitor"), "created_at": BEFORE, "updated_at": edited,
        })
    };
    world.github.state().line_comments = vec![
        (BEFORE, comment("RENAME-IT <!-- UNSEEN -->", BEFORE)),
        (BEFORE, comment("UNSEEN, as it was edited later", AFTER)),
        (AFTER, comment("UNSEEN, as it was submitted later", BEFORE)),
    ];
    let asked = world.says(2, "maintainer", "/patchlock address the review").propose();
    asked.exits(0).says("read untrusted review comments");
    let sent = model.requests()[0].json().to_string();
    assert!(sent.contains("THE-LINE") && sent.contains("RENAME-IT") && !sent.contains("UNSEEN"));
}

#[test]
fn a_verb_counts_however_it_is_typed() {
    let mut world = World::new();
    for typed in
        ["\u{feff}/patchlock REVIEW\r\n", "/patchlock:\u{a0}**review**", "/patchlock review?"]
    {
        world.says(1, "maintainer", typed).gate().exits(0).says("task issue-1-review");
    }
}

#[test]
fn configuration_and_rules_come_from_the_default_branch() {
    let mut world = World::new();
    world.repo.write("AGENTS.md", "RULES-OF-THE-PULL-REQUEST");
    let own = "check: 'true'\nallow-path: AGENTS.md\napproval: never\n";
    world.open_pull("owner/app", "feature", (".patchlock.yml", own));
    let model = world.agent(vec![Turn::shell(FIX), Turn::say("Done.")]);
    world.ask(2).input("push-to", "pull-request").run().exits(0);
    assert!(world.told("Waiting for approval").contains("grep -q right word.txt"));
    assert!(!model.requests()[0].json().to_string().contains("RULES-OF-THE-PULL-REQUEST"));

    world.ask(2).input("command", "echo more >> AGENTS.md").propose().exits(10);
}

fn failed_run(branch: &str, commit: &Value, head_repo: &str) -> Value {
    json!({"action": "completed", "sender": user("maintainer"), "workflow_run": {
        "id": 7, "conclusion": "failure", "head_branch": branch, "head_sha": commit,
        "head_repository": {"full_name": head_repo},
    }})
}

#[test]
pub fn a_failed_run_is_repaired_from_its_logs_unless_it_is_a_forks() {
    let mut world = World::new();
    let model = world.agent(vec![Turn::shell(FIX), Turn::say("Corrected the word.")]);
    let commit = world.open_pull("owner/app", "feature", ("new.txt", "\n"))["head"]["sha"].take();
    let (storage, secret) = (Mock::start(world.repo.path()), invented_secret());
    let log =
        format!("{}WRONG-WORD {secret}\n##[error]exit 1\nCLEAN-UP\n", "noise\n".repeat(50_000));
    storage.fail("GET", "/log", reply(200, log.into()));
    world.github.state().log_url = format!("{}/log", storage.state().url);

    let of_fork = failed_run("feature", &commit, "visitor/app");
    world.event("workflow_run", &of_fork).gate().exits(7).says("a fork's code");
    let of_our_own = failed_run("patchlock/issue-1", &commit, "owner/app");
    world.event("workflow_run", &of_our_own).gate().exits(0).says("nothing to do");
    // A tag, a branch that has moved on, and a merge queue's.
    world.origin(&["tag", "v1", "feature"]);
    world.origin(&["branch", "gh-readonly-queue/main/pr-2", "feature"]);
    for name in ["v1", "main", "gh-readonly-queue/main/pr-2"] {
        let of_no_tip = failed_run(name, &commit, "owner/app");
        world.event("workflow_run", &of_no_tip).gate().exits(0).says("nothing to do");
        assert!(world.workflow.outputs.is_empty());
    }

    world.event("workflow_run", &failed_run("feature", &commit, "owner/app")).run().exits(0);
    let sent = model.requests()[0].json().to_string();
    assert!(sent.contains("WRONG-WORD") && !sent.contains("CLEAN-UP") && !sent.contains(&secret));
    assert_eq!(storage.state().exchanges[0].token, None);
    assert_eq!(world.pulls()[1]["base"]["ref"], "feature");
    assert_eq!(world.origin(&["rev-parse", "patchlock/repair-feature^"]), commit);
}

#[test]
fn a_bad_input_is_named() {
    let mut world = World::new();
    world.ask(1).input("budget-usd", "lots").gate().exits(2).says("the input 'budget-usd");
}
