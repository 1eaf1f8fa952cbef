//! Pairs run apart from each other, and are reported together.

use std::fs;

use patchlock_testkit::Run;

use crate::Fleet;

#[test]
fn each_pair_has_a_bundle_and_a_failure_stays_with_its_own() {
    let fleet = Fleet::of(&["a", "b", "one/api", "two/API"]);
    fleet.commit("b", "broken", "");
    let file = "defaults: {check: grep two a.txt}\ntasks:
      - {id: t, repos: [a, b, gone, one/api, two/API], command: 'test ! -e broken && echo two >> a.txt'}";
    fleet.batch(file).run().exits(4).says("3 proposed, 1 agent_failed, 1 usage").says("[5/5]");
    assert_eq!(
        fleet.column("outcome"),
        ["proposed", "agent_failed", "usage", "proposed", "proposed"]
    );
    let names = fleet.column("name");
    assert_eq!(names[..4], ["a", "b", "gone", "api"]);
    assert!(names[4].starts_with("API-"));
    for (name, repo) in [("a", "a"), (&names[4], "two/API")] {
        fleet.patchlock(&["apply", &format!("out/t/{name}"), "--repo", repo]).run().exits(0);
        assert_eq!(fleet.read(&format!("{repo}/a.txt")), "one\ntwo\n");
    }
}

#[test]
fn the_task_wins_over_the_defaults_they_over_flags_and_those_over_the_repository() {
    let fleet = Fleet::of(&["a"]);
    fleet.commit("a", ".patchlock.yml", "check: exit 1");
    let check = ["--check", "exit 2"];
    for (defaults, own, flags, code) in [
        ("", "", &[][..], 1),
        ("", "", &check, 2),
        ("check: exit 3", "", &check, 3),
        ("check: exit 3", "check: exit 4", &check, 4),
    ] {
        let file = format!(
            "defaults: {{{defaults}}}\ntasks: [{{id: t, repos: a, command: touch b, {own}}}]"
        );
        fleet.batch(file).args(flags).run().exits(11);
        assert!(fleet.read("out/t/a/result.json").contains(&format!("\"exit_code\": {code}")));
    }
}

#[test]
fn a_pair_sees_no_other_pair_and_its_repository_cannot_open_the_host() {
    let fleet = Fleet::of(&["a", "b"]);
    fleet.commit("b", "private.txt", "b's own\n");
    let config = format!("env: HOST_ONLY\nallow-read: ['{}']", fleet.path("b").display());
    fleet.commit("a", ".patchlock.yml", &config);
    let (b, out) = (fleet.path("b"), fleet.path("out"));
    let look = format!(
        "cat {}/private.txt {}/first/b/*.patch; echo $HOST_ONLY",
        b.display(),
        out.display()
    );
    let mut alone = fleet.patchlock(&["run", "--repo", "a", "--out", "alone", "--command", &look]);
    alone.env("HOST_ONLY", "operator's").run().exits(0).says("b's own").says("operator's");

    let file = format!(
        "jobs: 1\ntasks:\n- {{id: first, repos: b, command: echo done-first > c}}\n- {{id: t, repos: a, command: '{look}'}}"
    );
    fleet.batch(file).env("HOST_ONLY", "operator's").run().exits(0);
    let seen = fleet.read("out/t/a/result.json");
    assert!(seen.contains("private.txt"), "{seen}");
    assert!(
        !["b's own", "operator's", "done-first"].iter().any(|text| seen.contains(text)),
        "{seen}"
    );
    assert!(fleet.read("out/t/a/journal.jsonl").contains("not .patchlock.yml: allow-read, env"));
}

#[test]
fn a_batch_folder_inside_a_checkout_is_hidden_from_its_pairs() {
    let fleet = Fleet::of(&["a"]);
    fleet.commit("a", ".gitignore", "build/\n");
    let file = "jobs: 1\ntasks:
      - {id: first, repos: a, command: echo done-first > b}
      - {id: look, repos: a, command: 'cat build/out/first/a/*.patch; true'}";
    fs::write(fleet.path("batch.yml"), file).unwrap();
    fleet.patchlock(&["batch", "batch.yml", "--out", "a/build/out"]).run().exits(0);
    assert!(!fleet.read("a/build/out/look/a/result.json").contains("done-first"));
    let look = ["run", "--repo", "a", "--command", "cat build/out/first/a/*.patch"];
    fleet.patchlock(&look).run().exits(0).says("done-first");
}

#[test]
fn the_index_shows_equal_changes_once_and_links_every_report() {
    let fleet = Fleet::of(&["a", "b", "c"]);
    fleet.commit("b", "a.txt", "other\ncontext\n");
    let file = "tasks: [{id: t, repos: [a, b, {repo: c, vars: {line: <i>odd</i>}}], vars: {line: usual}, command: 'echo $line >> a.txt'}]";
    fleet.batch(file).run().exits(0);
    let page = fleet.read("out/index.html");
    assert!(page.contains("Change 1: 2 pairs") && page.contains("Change 2: 1 pair"), "{page}");
    assert_eq!(page.matches("usual").count(), 1);
    assert!(page.contains("&lt;i&gt;odd"));
    for name in ["a", "b", "c"] {
        assert!(page.contains(&format!("href=\"./t/{name}/report.html\"")));
        assert!(fleet.path(format!("out/t/{name}/report.html")).exists());
    }
}

#[test]
fn a_bare_repository_is_cloned_shallow_and_the_clone_is_removed() {
    let fleet = Fleet::of(&["a"]);
    fleet.commit("a", "second.txt", "");
    fleet.0.git(&["clone", "--quiet", "--bare", "../a", "../bare.git"]);
    fs::create_dir(fleet.path("tmp")).unwrap();
    let file = "tasks: [{id: t, repos: bare.git, command: 'git rev-list --count HEAD > n'}]";
    fleet.batch(file).env("TMPDIR", fleet.path("tmp")).run().exits(0);
    assert!(fleet.read("out/t/bare/proposal.patch").ends_with("+1\n"));
    let mut files_left = std::process::Command::new("find");
    assert_eq!(files_left.arg(fleet.path("tmp")).args(["-name", "a.txt"]).run().stdout, "");
    fleet.batch(file).run().exits(0).says("(earlier)");
}

#[test]
fn a_clone_may_take_no_more_than_max_disk() {
    let fleet = Fleet::of(&["a"]);
    fleet.commit("a", "large.txt", &"line\n".repeat(1 << 20));
    fleet.0.git(&["clone", "--quiet", "--bare", "../a", "../bare.git"]);
    let file =
        |size| format!("tasks: [{{id: t, repos: bare.git, command: touch b, max-disk: {size}}}]");
    fleet.batch(file("2MiB")).run().exits(4).says("more than 2097152 bytes").says("`max-disk`");
    fleet.batch(file("1GiB")).run().exits(0);
}

#[test]
fn the_index_counts_failed_checks_among_the_failures() {
    let fleet = Fleet::of(&["a"]);
    fleet.batch("tasks: [{id: t, repos: a, command: touch b, check: exit 1}]").run().exits(11);
    let page = fleet.read("out/index.html");
    assert!(page.contains("Failed or pending<b>1</b>") && page.contains("Change 1"), "{page}");
}

#[test]
fn a_folder_of_other_files_is_refused() {
    let fleet = Fleet::of(&["a", "out"]);
    let mut batch = fleet.batch("tasks: [{id: t, repos: a, command: touch b}]");
    batch.run().exits(2).says("holds other files");
}
