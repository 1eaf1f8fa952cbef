//! Comments, reviews, logs and outputs.

use patchlock_scripted_model::Turn;
use serde_json::{Value, json};

use crate::{
    jobs::KEY,
    mock::{BEFORE, Fault, Reply, refusal, user},
    world::{FILES, FIX, World, invented_secret},
};

#[test]
fn a_huge_hostile_summary_is_still_published_harmlessly() {
    let (mut world, secret) = (World::new(), invented_secret());
    let summary = format!(
        "@octo fixes #9 ![a](https://example.com/a.png) {secret} {KEY}\n\n{}",
        "é".repeat(100_000)
    );
    let _model = world.agent(vec![Turn::shell(FIX), Turn::say(&summary)]);
    world.event("schedule", &json!({})).input("prompt", "Fix the word.").run().exits(0);

    let pull = &world.pulls()[0];
    let commit = world.origin(&["log", "-1", "--format=%B", "patchlock/upkeep"]);
    for text in [pull["body"].as_str().unwrap(), pull["title"].as_str().unwrap(), &commit] {
        assert!(text.contains("octo fixes"), "{text}");
        for live in ["@octo", "#9", "![a]", &secret, KEY] {
            assert!(!text.contains(live), "{live} in {text}");
        }
    }
    assert!(pull["body"].as_str().unwrap().contains("Cut here for length"));
}

#[test]
fn no_agent_check_or_file_name_acts_as_a_workflow_command_or_adds_an_output() {
    let mut world = World::new();
    let commands = "\n::set-output name=added::1\r::error::A ##[error]B #\u{200b}#[error]C";
    let hostile = format!("x{commands}\nEOF\nadded=1\nx<<EOF");
    let _model =
        world.agent(vec![Turn::call("read", json!({"path": hostile})), Turn::say(&hostile)]);
    let mut printed = world.says(1, "maintainer", "/patchlock ask").propose().exits(0).printed();
    assert_eq!(world.workflow.outputs["answer"], hostile);
    assert!(!world.workflow.outputs.contains_key("added"));

    let named = world.ask(1).input("command", "echo > '##[error]D,line=9::E'").propose().exits(10);
    printed += &named.says("D%2Cline=9%3A%3AE").printed();
    world.person_pushes("main", "refs/heads/main", ("hostile.txt", &hostile));
    world.ask(1).input("command", FIX).input("check", "cat hostile.txt; false");
    printed += &world.workflow.propose().exits(11).printed();
    printed += &world.workflow.test().exits(11).says("set-output").printed();

    assert!(!printed.contains("##[") && !printed.contains('\u{200b}'), "{printed}");
    for line in printed.split(['\n', '\r']).filter(|line| line.trim_start().starts_with("::")) {
        let name = line[2..].split([' ', ':']).next().unwrap();
        let ours = line.contains(" title=Patchlock") || name == "stop-commands" || name.len() == 32;
        assert!(ours, "{line}");
    }
}

#[test]
fn an_answer_that_fits_the_schema_is_an_output() {
    let schema = r#"{"type": "object", "required": ["label"]}"#;
    let mut world =
        World::with(&[FILES, &[("triage.json", schema), ("how.md", "TRIAGE")]].concat());
    let model = world.agent(vec![Turn::say("It is a bug."), Turn::say(r#"{"label": "bug"}"#)]);
    world.says(1, "maintainer", "/patchlock ask what is this?");
    world.workflow.input("output-schema", "triage.json").input("prompt-file", "how.md");
    world.workflow.propose().exits(0);
    let answer: Value = serde_json::from_str(&world.workflow.outputs["answer"]).unwrap();
    assert_eq!(
        (answer, &*world.workflow.outputs["outcome"]),
        (json!({"label": "bug"}), "answered")
    );
    assert!(model.requests()[0].json().to_string().contains("TRIAGE"));
}

#[test]
fn a_run_that_cannot_start_says_why_in_the_comment() {
    let mut world = World::with(&[(".patchlock.yml", "chekc: make\n")]);
    world.ask(1).propose().exits(2);
    world.workflow.push().exits(2);
    world.told("chekc");
}

#[test]
fn a_missing_key_is_explained_in_the_actions_own_terms() {
    let mut world = World::new();
    let model = world.agent(Vec::new());
    world.workflow.key = "";
    world.ask(1).propose().exits(3);
    world.workflow.push().exits(3);
    assert!(!world.told("gh secret set PATCHLOCK_API_KEY").contains("--key-stdin"));
    assert!(model.requests().is_empty());
}

#[test]
pub fn a_review_lands_on_the_right_lines_once() {
    let mut world = World::new();
    let pull = world.open_pull("owner/app", "feature", ("new.txt", "a\nb\nc\n"));
    let file = |name: &str, patch: &str| json!({"filename": name, "patch": patch});
    world.github.state().files = vec![
        file("a", "@@ -1 +0,0 @@\n-a"),
        file("b", ""),
        file("new.txt", "@@ -0,0 +1,3 @@\n+a\n+b\n+THIRD"),
    ];
    let review = json!({"summary": "Two faults.", "findings": [
        {"path": "./new.txt", "start_line": 2, "line": 3, "comment": "Ask @octo", "suggestion": "\t```\n@c"},
        {"path": "new.txt", "line": 1, "comment": "Leaks", "suggestion": invented_secret()},
        {"path": "new.txt", "line": 4, "comment": "PAST-THE-DIFF"},
        {"path": "word.txt", "line": 1, "comment": "ANOTHER-FILE"},
    ]});
    let model = world.agent(vec![Turn::say(review.to_string())]);
    let payload = json!({"action": "opened", "pull_request": pull, "sender": user("maintainer")});
    world.event("pull_request", &payload).input("mode", "review").propose().exits(0);
    assert!(model.requests()[0].json().to_string().contains("+THIRD"));
    world.workflow.input("mode", "").comment().exits(0);
    world.workflow.comment().exits(0);

    let reviews = world.github.state().reviews.clone();
    assert_eq!((reviews.len(), &reviews[0]["commit_id"]), (1, &pull["head"]["sha"]));
    let body = "Ask @\u{200b}octo\n\n````suggestion\n\t```\n@c\n````";
    let expected = json!([
        {"path": "new.txt", "start_line": 2, "start_side": "RIGHT", "line": 3, "side": "RIGHT", "body": body},
        {"path": "new.txt", "line": 1, "side": "RIGHT", "body": "Leaks"},
    ]);
    assert_eq!(reviews[0]["comments"], expected);
    let comment = world.told("Two faults.");
    assert!(comment.contains("PAST-THE-DIFF") && comment.contains("ANOTHER-FILE"));
    assert!(!comment.contains("Leaks"));

    world.github.state().reviews.clear();
    world.github.fail("POST", "/reviews", refusal(422, "Line could not be resolved"));
    world.workflow.comment().exits(0);
    world.told("Leaks");
}

#[test]
fn a_lost_reply_posts_nothing_twice_and_a_lost_request_is_sent_again() {
    let mut world = World::new();
    for path in ["/pulls", "/comments"] {
        for carried_out in [false, true] {
            let reply = refusal(502, "Bad Gateway");
            world.github.state().faults.push(Fault { request: ("POST", path), reply, carried_out });
        }
    }
    world.ask(1).run().exits(0);
    assert!(world.github.state().faults.is_empty());
    assert_eq!(world.pulls().len(), 1);
    world.told("#2");
}

#[test]
fn the_sticky_comment_is_found_on_a_later_page_and_a_copied_marker_is_not_ours() {
    let mut world = World::new();
    let copy = "<!-- patchlock: issue-1 -->\nnot Patchlock's";
    for _ in 0..5 {
        world.github.state().add_comment(1, "visitor", copy, BEFORE);
    }
    world.ask(1).input("command", "true").propose().exits(0);
    world.workflow.push().exits(0);
    world.told("No change");
    world.ask(1).input("command", "false").propose().exits(4);
    world.workflow.push().exits(0);
    world.told("The agent failed");
    assert_eq!(world.github.state().comments[0].1["body"], copy);
}

#[test]
fn rate_limits_are_waited_out_or_named_and_need_no_new_run() {
    let mut world = World::new();
    let limited = |headers: &str| Reply {
        headers: headers.into(),
        ..refusal(403, "You have exceeded a secondary rate limit")
    };
    world.github.fail(
        "POST",
        "/pulls",
        limited("x-ratelimit-remaining: 0\r\nx-ratelimit-reset: 99999999999\r\n"),
    );
    world.ask(1).run().exits(7).says("rate limit holds for another");
    assert!(world.pulls().is_empty());

    world.github.fail("POST", "/pulls", limited("retry-after: 1\r\n"));
    world.workflow.push().exits(0);
    assert!(world.github.state().faults.is_empty());
    world.told("#2");
}

#[test]
fn the_setting_that_forbids_pull_requests_is_named_and_the_branch_kept() {
    let mut world = World::new();
    let forbidden = "GitHub Actions is not permitted to create or approve pull requests.";
    world.github.fail("POST", "/pulls", refusal(403, forbidden));
    world.ask(1).run().exits(7);
    assert!(world.told("Allow GitHub Actions to create").contains("patchlock/issue-1"));
    assert_eq!(world.branches(), "main patchlock/issue-1");
}
