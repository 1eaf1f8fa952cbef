//! What is pushed, and what never is.

use std::fs;

use patchlock_testkit::{Run, patchlock};
use serde_json::{Value, json};

use crate::{
    mock::refusal,
    world::{FILES, FIX, World, invented_secret},
};

#[test]
fn a_comment_ends_in_a_pull_request_of_the_tested_tree() {
    let mut world = World::with(&[FILES, &[("run.sh", "true\n")]].concat());
    world.repo.git(&["update-index", "--chmod=+x", "run.sh"]);
    world.repo.git(&["commit", "--quiet", "--message=mode"]);
    world.repo.git(&["push", "--quiet", "origin", "main"]);
    let (main, script) =
        (world.branch("main"), format!("{FIX}; echo : >> run.sh; ln -s run.sh link"));
    world.ask(1).input("command", script).run().exits(0);

    let (outputs, branch) = (&world.workflow.outputs, "patchlock/issue-1");
    assert_eq!(world.branch(&format!("{branch}^{{tree}}")), outputs["tree"]);
    assert_eq!(world.branch(branch), outputs["commit"]);
    assert_eq!((world.branch("main"), world.branch(&format!("{branch}^"))), (main.clone(), main));
    let modes =
        world.origin(&["ls-tree", "--format=%(objectmode) %(path)", branch, "link", "run.sh"]);
    assert_eq!(modes, "120000 link\n100755 run.sh");
    assert_eq!((&*outputs["outcome"], &*outputs["cost-usd"]), ("proposed", "0"));
    assert_eq!(outputs["patch-digest"].len(), 64);

    let pull = &world.pulls()[0];
    assert_eq!((&pull["title"], &pull["draft"]), (&json!("The word is wrong"), &json!(false)));
    let comment = world.told("The patch is in pull request #2.");
    assert!(comment.contains("`grep -q right word.txt`: passed") && comment.contains("Cost $0.00"));
    assert!(comment.contains(world.workflow.summary().trim()));
}

#[test]
pub fn a_rerun_reuses_the_branch_the_pull_request_and_the_comment() {
    let mut world = World::new();
    world.ask(1).run().exits(0);
    world.ask(1).input("command", "echo right again > word.txt").run().exits(0);
    assert_eq!(world.origin(&["show", "patchlock/issue-1:word.txt"]), "right again");
    assert_eq!(world.origin(&["rev-list", "--count", "main..patchlock/issue-1"]), "1");
    assert_eq!(world.pulls().len(), 1);
    let tree = &world.workflow.outputs["tree"][..12];
    assert!(world.told(tree).contains("#2") && world.pulls()[0]["body"].to_string().contains(tree));
}

#[test]
fn a_scheduled_task_pushes_nothing_for_the_same_tree_and_respects_a_closed_pull_request() {
    let mut world = World::new();
    world.event("schedule", &json!({})).run().exits(0);
    let first = world.branch("patchlock/upkeep");
    world.event("schedule", &json!({})).run().exits(0).says("has this change already");
    world.github.state().pulls[0]["state"] = "closed".into();
    world.workflow.push().exits(0).says("is closed");
    assert_eq!((world.branch("patchlock/upkeep"), world.pulls().len()), (first, 1));
}

#[test]
fn a_persons_commit_is_never_overwritten() {
    let mut world = World::new();
    let branch = "refs/heads/patchlock/issue-1";
    world.ask(1).run().exits(0);
    let added = world.person_pushes(branch, branch, ("mine.txt", "mine\n"));
    world.ask(1).input("command", "echo right again > word.txt").run().exits(7);
    assert_eq!(world.branch(branch), added);
    assert!(world.told("never overwritten").contains("+right again"));

    // Folded into Patchlock's commit, whose message and author stay.
    world.repo.git(&["reset", "--quiet", "--soft", "HEAD^"]);
    world.repo.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    world.repo.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:{branch}")]);
    world.workflow.push().exits(7).says("never overwritten");
    assert_eq!(world.origin(&["show", "patchlock/issue-1:mine.txt"]), "mine");
}

#[test]
fn a_base_that_moved_loses_nothing() {
    let mut world = World::new();
    let start = world.branch("main");
    world.ask(1).propose().exits(0);
    let moved = world.person_pushes("main", "refs/heads/main", ("word.txt", "other\n"));
    world.workflow.test().exits(0);
    world.workflow.push().exits(0);
    assert_eq!((world.branch("patchlock/issue-1^"), world.branch("main")), (start, moved));
    world.told("has moved");
}

#[test]
pub fn a_pull_request_that_moved_gets_the_patch_beside_it() {
    let mut world = World::new();
    let start = world.open_pull("owner/app", "feature", ("new.txt", "1\n"))["head"]["sha"].take();
    world.ask(2).input("push-to", "pull-request").input("approval", "never").propose().exits(0);
    let moved = world.person_pushes("feature", "refs/heads/feature", ("new.txt", "2\n"));
    world.workflow.test().exits(0);
    world.workflow.push().exits(0);
    assert_eq!((json!(world.branch("patchlock/pr-2^")), world.branch("feature")), (start, moved));
    assert_eq!(
        world.origin(&["diff", "--name-only", "patchlock/pr-2^", "patchlock/pr-2"]),
        "word.txt"
    );

    // A commit that was forced out of the pull request is not brought back.
    world.person_pushes("main", "refs/heads/feature", ("new.txt", "3\n"));
    world.workflow.push().exits(7).says("a commit that the task does not have");
}

#[test]
fn failed_checks_give_a_draft_where_there_are_drafts() {
    let mut world = World::new();
    let check = "echo still wrong; false";
    world.ask(1).input("check", check).propose().exits(11);
    world.workflow.test().exits(11);
    world.workflow.push().exits(0);
    assert_eq!(world.pulls()[0]["draft"], true);
    assert!(world.told("checks fail").contains("```\nstill wrong\n```"));

    world.github.state().pulls.clear();
    let unsupported = "Draft pull requests are not supported in this repository.";
    world.github.fail("POST", "/pulls", refusal(422, unsupported));
    world.workflow.push().exits(0);
    assert_eq!(world.pulls()[0]["title"], "WIP: The word is wrong");
}

#[test]
fn a_rerun_changes_the_draft_state_when_the_checks_end_another_way() {
    let mut world = World::new();
    // Endpoint unknown, as outside a runner.
    world.workflow.set("GITHUB_GRAPHQL_URL", "");
    for (word, draft) in [("right", false), ("worse", true), ("right again", false)] {
        world.ask(1).input("command", format!("echo {word} > word.txt")).propose();
        world.workflow.test();
        world.workflow.push().exits(0);
        assert_eq!(world.pulls()[0]["draft"], draft, "{word}");
    }
    world.github.state().pulls[0]["draft"] = true.into();
    world.ask(1).input("command", FIX).run().exits(0);
    assert_eq!(world.pulls()[0]["draft"], true, "a person's choice");
}

#[test]
fn what_a_check_prints_cannot_make_github_drop_the_test_jobs_output() {
    let mut world = World::new();
    world.ask(1).input("check", "echo a-masked-word; false").propose().exits(11);
    world.workflow.test().exits(11);
    world.workflow.outputs.retain(|_, value| !value.contains("a-masked-word"));
    world.workflow.push().exits(0);
    world.told("checks fail");
}

#[test]
fn a_leak_pushes_nothing_and_the_comment_says_why() {
    let (mut world, secret) = (World::new(), invented_secret());
    world.ask(1).input("command", format!("echo '{secret}' > leak.txt"));
    world.workflow.propose().exits(10).says("::error title=Patchlock,file=leak.txt,line=1::");
    assert!(!world.workflow.outputs.contains_key("patch-digest"));
    world.workflow.push().exits(0);
    assert!(!world.told("in `leak.txt:1`").contains(&secret));
    assert_eq!(world.branches(), "main");
}

#[test]
fn a_swapped_or_altered_artifact_is_refused() {
    let mut world = World::new();
    world.ask(1).input("command", "echo right, swapped > word.txt").propose().exits(0);
    world.ask(1).input("command", FIX).propose().exits(0);
    world.workflow.test().exits(0);

    world.workflow.artifacts.swap(0, 1);
    world.workflow.test().exits(7).says("not the bundle that was proposed");
    world.workflow.push().exits(7).says("not the bundle that was proposed");
    assert!(!world.told("the artifact is refused").contains("swapped"));

    world.workflow.artifacts.swap(0, 1);
    let patch = world.workflow.artifacts[1].join("proposal.patch");
    let honest = fs::read_to_string(&patch).unwrap();
    fs::write(&patch, honest.replace("right", "wreck")).unwrap();
    world.workflow.push().exits(7).says("proposal.patch");
    assert_eq!(world.branches(), "main");

    fs::write(&patch, honest).unwrap();
    world.workflow.push().exits(0);
}

#[test]
fn the_push_job_needs_its_own_gate_and_the_test_jobs_tree() {
    let mut world = World::new();
    world.ask(1).input("command", format!("{FIX}; echo obey > AGENTS.md"));
    world.workflow.input("allow-path", "AGENTS.md").input("approval", "never").propose().exits(0);
    world.workflow.push().exits(2).says("`tested` is empty");
    world.workflow.test().exits(0);

    world.workflow.input("allow-path", "").push().exits(10).says("AGENTS.md");
    let honest = world.workflow.outputs["tested"].clone();
    let mut other: Value = serde_json::from_slice(&hex::decode(&honest).unwrap()).unwrap();
    other["tree"] = world.branch("main^{tree}").into();
    world.workflow.outputs.insert("tested".into(), hex::encode(other.to_string()));
    world.workflow.input("allow-path", "AGENTS.md").push().exits(7).says("tree that was tested");
    assert_eq!(world.branches(), "main");

    world.workflow.outputs.insert("tested".into(), honest);
    world.workflow.push().exits(0);
}

#[test]
fn a_forks_pull_request_keeps_the_patch_and_runs_with_no_secret_in_reach() {
    let mut world = World::new();
    let head = world.open_pull("visitor/app", "feature", ("new.txt", "\n"))["head"]["sha"].take();
    let script = format!("{FIX}; env > seen.txt; cat .git/config >> seen.txt");
    world.ask(2).input("command", script).input("push-to", "pull-request").run().exits(0);

    let comment = world.told("from a fork");
    assert!(comment.contains("+right") && comment.contains("+PATH="));
    assert!(!comment.contains("GITHUB_") && !comment.contains("extraheader"));
    assert_eq!(world.branches(), "main");
    let bundle = &world.workflow.artifacts[0];
    let manifest = fs::read_to_string(bundle.join("manifest.json")).unwrap();
    assert!(manifest.contains(&head.to_string()));
    patchlock!(world.repo.home()).arg("show").arg(bundle).run().exits(0).says("word.txt");
}

#[test]
fn the_default_branch_is_never_written() {
    let mut world = World::new();
    let main = world.branch("main");
    world.origin(&["branch", "release", "main"]);
    let wanted = json!({"title": "Release", "body": "", "head": "main", "base": "release"});
    world.github.state().add_pull(&wanted, "owner/app");
    world.says(2, "maintainer", &format!("/patchlock fix {main}"));
    world.workflow.input("push-to", "pull-request").input("approval", "never").run().exits(0);
    assert_eq!((world.branch("main"), world.branch("patchlock/pr-2^")), (main.clone(), main));
}

#[test]
fn a_branch_name_is_neither_command_nor_option() {
    for branch in ["$(touch${IFS}ran);`id`'\"@octo", "--upload-pack=touch${IFS}ran"] {
        let mut world = World::new();
        world.open_pull("owner/app", branch, ("new.txt", "\n"));
        world.ask(2).run().exits(0);
        assert_eq!(world.pulls()[1]["base"]["ref"], branch);
        let mut search = std::process::Command::new("find");
        assert_eq!(search.arg(world.repo.beside("")).args(["-name", "ran"]).run().stdout, "");
    }
}

#[test]
fn the_workflows_own_checkout_is_used_but_its_stored_token_is_out_of_reach() {
    for tier in ["full", "basic"] {
        let mut world = World::with(&[FILES, &[(".gitignore", "warm/\n")]].concat());
        world.repo.write("warm/built.txt", "WARM\n");
        world.repo.git(&["config", "http.extraheader", "AUTHORIZATION: LEFT-BY-CHECKOUT"]);
        let runner_file = world.repo.beside("job-1/propose.outputs");
        let script = format!(
            "{FIX}; cat warm/built.txt .git/config > seen.txt; echo added=1 >> {} || true",
            runner_file.display()
        );
        let workspace = world.repo.path();
        world.ask(1).set("GITHUB_WORKSPACE", workspace.display()).input("command", script);
        world.workflow.input("sandbox", tier).propose().exits(0);
        let patch = fs::read_to_string(world.workflow.artifacts[0].join("proposal.patch")).unwrap();
        assert!(patch.contains("+WARM") && !patch.contains("LEFT-BY-CHECKOUT"));
        assert!(runner_file.exists() && !world.workflow.outputs.contains_key("added"));
    }
}
