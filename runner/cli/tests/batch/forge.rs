//! Cloning from, and publishing to, a real Gitea.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use patchlock_testkit::{Gitea, Run};
use serde_json::{Value, json};

use crate::{Fleet, PAIR_MICROS, editing_model};

/// Private repositories of the organisation `acme`, each with a commit of its own.
fn organisation(gitea: &Gitea, fleet: &Fleet, count: usize) {
    gitea.add_organisation("acme");
    for name in (0..count).map(|number| format!("r{number}")) {
        fleet.0.write("name", &name);
        fleet.0.commit();
        gitea.host(&format!("acme/{name}"), &fleet.0);
    }
}

fn at<'a>(gitea: &Gitea, command: &'a mut Command) -> &'a mut Command {
    command.env("GITHUB_API_URL", gitea.api_url()).env("GITHUB_TOKEN", &gitea.token)
}

fn pulls(gitea: &Gitea, name: &str) -> Vec<Value> {
    gitea.get(&format!("/repos/acme/{name}/pulls?state=all")).as_array().unwrap().clone()
}

/// Kills `command` once it has printed `lines` lines about pairs that were not done before.
fn kill_after(command: &mut Command, lines: usize) {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let printed = BufReader::new(&reader).lines().map(Result::unwrap);
    assert_eq!(printed.filter(|line| !line.contains("(earlier)")).take(lines).count(), lines);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
}

/// Each takes a part of the pairs. One alone would spend minutes between its writes.
fn publish_from_machines(gitea: &Gitea, fleet: &Fleet, machines: usize) {
    let pairs = fleet.summary()["pairs"].as_array().unwrap().clone();
    std::thread::scope(|scope| {
        for (machine, part) in pairs.chunks(pairs.len() / machines).enumerate() {
            let (folder, mut summary) = (format!("machine-{machine}"), fleet.summary());
            Command::new("cp")
                .current_dir(fleet.path(""))
                .args(["-r", "out", &folder])
                .run()
                .exits(0);
            summary["pairs"] = part.into();
            fs::write(fleet.path(&folder).join("summary.json"), summary.to_string()).unwrap();
            let mut publish = fleet.patchlock(&["batch", "publish", &folder]);
            let all_open = format!("\n{} open\n", part.len());
            scope.spawn(move || at(gitea, &mut publish).run().exits(0).says(&all_open));
        }
    });
}

#[test]
#[ignore = "needs Gitea, and takes minutes"]
fn two_hundred_repositories_killed_three_times_end_with_one_right_pull_request_each() {
    let (gitea, fleet, model) = (Gitea::start(), Fleet::of(&[]), editing_model());
    organisation(&gitea, &fleet, 200);
    (0..200).for_each(|number| gitea.drop_protection_hooks(&format!("acme/r{number}")));
    let file =
        "budget-usd: 2\ntasks: [{id: t, repos: [org: acme], prompt: Add a line., title: Add two}]";
    let mut batch = fleet.batch_on(&model, file);
    for lines in [17, 60, 45] {
        kill_after(at(&gitea, &mut batch), lines);
    }
    batch.run().exits(0).says("200 proposed");
    let (billed, counted) = (model.requests().len() as u64 * PAIR_MICROS / 2, fleet.summary());
    assert!(billed <= (200 + 3 * 4) * PAIR_MICROS, "more than the interrupted pairs were redone");
    assert!((billed..=2_000_000).contains(&counted["cost_micros"].as_u64().unwrap()));

    let mut publish = fleet.patchlock(&["batch", "publish", "out"]);
    kill_after(at(&gitea, &mut publish), 9);
    publish_from_machines(&gitea, &fleet, 4);
    for name in fleet.column("name") {
        let [pull] = &pulls(&gitea, &name)[..] else { panic!("{name}") };
        assert_eq!((&pull["title"], &pull["state"]), (&json!("Add two"), &json!("open")));
        let manifest: Value =
            serde_json::from_str(&fleet.read(&format!("out/t/{name}/manifest.json"))).unwrap();
        let url = gitea.git_url(&format!("acme/{name}"));
        fleet.0.git(&["fetch", "--quiet", &url, "patchlock/batch-t"]);
        let pushed = fleet.0.git(&["rev-parse", "FETCH_HEAD^{tree}", "FETCH_HEAD^"]);
        assert_eq!(pushed.lines().collect::<Vec<_>>(), [&manifest["tree"], &manifest["base"]]);
        assert_eq!(
            fleet.0.git(&["show", "FETCH_HEAD:a.txt", "FETCH_HEAD:name"]),
            format!("one\ntwo\n{name}")
        );
    }
}

#[test]
#[ignore = "needs Gitea"]
fn publishing_verifies_updates_and_never_reopens_and_status_tells_each_state() {
    let (gitea, fleet) = (Gitea::start(), Fleet::of(&[]));
    organisation(&gitea, &fleet, 6);
    let post =
        |route: &str, body| gitea.call(&gitea.token, "POST", &format!("/repos/acme/{route}"), body);
    for number in 0..5 {
        gitea.call(&gitea.token, "PUT", &format!("/repos/acme/r{number}/topics/web"), Value::Null);
    }
    let run = |line: &str| {
        let file = format!(
            "tasks: [{{id: t, repos: [{{org: acme, topic: Web}}], command: echo {line} > b}}]"
        );
        let finished = at(&gitea, &mut fleet.batch(file)).run().exits(0).says("5 proposed");
        finished.says("To open pull requests: patchlock batch publish out");
    };
    let step =
        |name| at(&gitea, &mut fleet.patchlock(&["batch", name, "out", "--output", "json"])).run();
    let states = |lines: Value| {
        lines.as_array().unwrap().iter().map(|line| line["state"].clone()).collect::<Vec<_>>()
    };

    run("first");
    fleet.patchlock(&["batch", "publish", "out"]).run().exits(3).says("set GITHUB_TOKEN");
    let mut expired = fleet.patchlock(&["batch", "publish", "out"]);
    at(&gitea, &mut expired).env("GITHUB_TOKEN", "expired").run().exits(3).says("check the token");
    let mut elsewhere = fleet.patchlock(&["batch", "publish", "out"]);
    at(&gitea, &mut elsewhere)
        .env("HOME", fleet.path("other"))
        .run()
        .exits(7)
        .says("not trusted here");
    assert_eq!(states(step("status").exits(0).json()), ["unpublished"; 5]);
    fs::write(fleet.path("out/t/r4/proposal.patch"), "changed").unwrap();
    assert_eq!(states(step("publish").exits(7).json()), ["open", "open", "open", "open", "error"]);
    assert!(pulls(&gitea, "r4").is_empty());

    let first = pulls(&gitea, "r0")[0]["head"]["sha"].clone();
    run("second");
    elsewhere.arg("--trust-summary").run().exits(0);
    assert_ne!(gitea.get("/repos/acme/r0/branches/patchlock/batch-t")["commit"]["id"], first);

    let settled = |name: &str| {
        let tip =
            gitea.get(&format!("/repos/acme/{name}/branches/patchlock/batch-t"))["commit"]["id"]
                .clone();
        let is_settled = |pull: &Value| pull["head"]["sha"] == tip && pull["mergeable"] == true;
        let waited = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            is_settled(&pulls(&gitea, name)[0])
        });
        assert!(waited, "Gitea did not take up the push to {name}");
        tip.as_str().unwrap().to_owned()
    };
    post(&format!("r1/statuses/{}", settled("r1")), json!({"state": "failure"}));
    settled("r2");
    gitea.call(&gitea.token, "PATCH", "/repos/acme/r2/pulls/1", json!({"state": "closed"}));
    settled("r4");
    post("r4/pulls/1/merge", json!({"Do": "merge"}));
    step("publish").exits(0);
    assert_eq!(
        states(step("status").exits(0).json()),
        ["open", "failing", "closed", "open", "merged"]
    );
    assert!((0..5).all(|number| pulls(&gitea, &format!("r{number}")).len() == 1));
}

#[test]
#[ignore = "needs Gitea"]
fn a_repository_that_cannot_be_cloned_says_what_to_set() {
    let (gitea, fleet) = (Gitea::start(), Fleet::of(&[]));
    organisation(&gitea, &fleet, 1);
    let repos = format!("['{0}/acme/r0', '{0}/acme/gone']", gitea.url);
    let mut batch = fleet.batch(format!("tasks: [{{id: t, repos: {repos}, command: touch b}}]"));
    batch.run().exits(4).says("if it is private, set GITHUB_API_URL to its forge");
    batch.env("GITHUB_API_URL", gitea.api_url());
    batch.run().exits(4).says("if it is private, set GITHUB_TOKEN");
    at(&gitea, &mut batch).run().exits(4).says("1 proposed, 1 usage").says("check the address");

    // A pull request stays in view when a later attempt cannot clone its repository.
    let step = |name| at(&gitea, &mut fleet.patchlock(&["batch", name, "out"])).run();
    step("publish").exits(0).says("1 open");
    batch.env("GITHUB_TOKEN", "expired").run().exits(4).says("2 usage");
    step("status").says("open        t/r0").says("error       t/gone").says("1 open, 1 error");
}

#[test]
#[ignore = "needs Gitea"]
fn a_pull_request_holds_only_the_patch_that_the_index_shows() {
    let (gitea, fleet) = (Gitea::start(), Fleet::of(&[]));
    organisation(&gitea, &fleet, 1);
    let url = gitea.git_url("acme/r0");
    fleet.0.git(&["remote", "add", "origin", &url]);
    let run = |line: &str| {
        let repo = fleet.0.path().display().to_string();
        let file = format!("tasks: [{{id: t, repos: '{repo}', command: echo {line} > b}}]");
        fleet.batch(file).run().exits(0);
    };
    let publish = || at(&gitea, &mut fleet.patchlock(&["batch", "publish", "out"])).run();

    fleet.0.write("unfinished", "");
    fleet.0.commit();
    fleet.0.git(&["push", "--quiet", "origin", "HEAD:refs/heads/topic"]);
    run("first");
    publish().exits(7).says("base is not on main");

    fleet.0.write("later", "");
    fleet.0.commit();
    fleet.0.git(&["push", "--quiet", "origin", "main"]);
    fleet.0.git(&["checkout", "--quiet", "HEAD^"]);
    // What a batch leaves when it is killed after a pair, and before its summary.
    let stale = fleet.read("out/summary.json");
    run("second");
    let current = fleet.read("out/summary.json");
    fs::write(fleet.path("out/summary.json"), stale).unwrap();
    publish().exits(7).says("not the bundle that summary.json lists");
    assert!(pulls(&gitea, "r0").is_empty());

    fs::write(fleet.path("out/summary.json"), current).unwrap();
    publish().exits(0);
    assert!(pulls(&gitea, "r0")[0]["body"].as_str().unwrap().contains("has moved since"));
}
