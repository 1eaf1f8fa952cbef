//! `patchlock init`, and the workflows that it and this project ship.

use std::{fs, path::PathBuf, process::Command};

use patchlock_launcher::Settings;
use patchlock_testkit::{Finished, Repo, Run, patchlock, project_root, tool};

pub const ACTION: &str = "acme/patchlock@0123456789abcdef0123456789abcdef01234567";

pub fn init(repo: &Repo, flags: &[&str]) -> Finished {
    patchlock!(repo.home()).args(["init", "--yes", "--repo"]).arg(repo.path()).args(flags).run()
}

#[test]
fn the_projects_own_commands_are_found_and_the_configuration_is_readable() {
    let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}");
    let untested = ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#);
    let projects: [(&[_], &[&str]); 10] = [
        (&[("Cargo.toml", ""), ("go.mod", "")], &["cargo test --workspace", "go test ./..."]),
        (&[package, ("package-lock.json", "")], &["npm test"]),
        (&[package, ("pnpm-lock.yaml", "")], &["corepack pnpm test"]),
        (&[("pyproject.toml", "[project]")], &[".venv/bin/python -m pytest"]),
        (&[("uv.lock", "")], &["uv run --no-sync pytest"]),
        (&[("pom.xml", "")], &["mvn --batch-mode --offline test"]),
        (&[("gradlew", "")], &["./gradlew --no-daemon --offline test"]),
        (&[("Gemfile", ""), ("spec/a.rb", "")], &["bundle exec rspec"]),
        (&[untested, ("Makefile", "all:\r\ntest: all\r\n")], &["make test"]),
        (&[untested], &[]),
    ];
    for (files, checks) in projects {
        let repo = Repo::with(files);
        init(&repo, &["--action", ACTION]).exits(0).says("gh secret set PATCHLOCK_API_KEY");
        assert_eq!(Settings::parse(repo.read(".patchlock.yml").as_bytes()).unwrap().check, checks);
    }
}

#[test]
fn what_a_python_projects_tests_need_is_installed() {
    let extra = "[project]\r\n[project.optional-dependencies]\r\ndocs = []\r\ntests = []\r\n";
    let group = "[project]\n[dependency-groups]\ndev = []\ntest = [\n  \"a>=1\",\n]\n";
    let neither = "[project]\n[dependency-groups]\ndocs = []\n[tool.x]\ntest = 1\n";
    let projects: [(&[_], _); 4] = [
        (&[("pyproject.toml", extra)], "--editable '.[tests]' pytest"),
        (&[("pyproject.toml", group)], "--editable . --group test pytest"),
        (&[("pyproject.toml", neither)], "--editable . pytest"),
        (
            &[("requirements.txt", ""), ("requirements-dev.txt", "")],
            "-r requirements.txt -r requirements-dev.txt pytest",
        ),
    ];
    for (files, installed) in projects {
        let repo = Repo::with(files);
        init(&repo, &["--action", ACTION]).exits(0);
        let setup = Settings::parse(repo.read(".patchlock.yml").as_bytes()).unwrap().setup;
        assert!(setup[0].ends_with(installed), "{setup:?}");
    }
}

#[test]
fn repair_watches_the_workflows_that_test_by_names_that_github_accepts() {
    let flags = ["--action", ACTION, "--workflow", "repair"];
    init(&Repo::with(&[]), &flags).exits(0).says("No CI workflow was found");
    let repo = Repo::with(&[
        (".github/workflows/a.yml", "name: C++ [CI]\non: push\n"),
        (".github/workflows/unit_tests.yml", "on:\n  pull_request:\n"),
        (".github/workflows/publish.yml", "name: Publish\non: [pull_request]\n"),
        (".github/workflows/nightly.yml", "name: Nightly tests\non: workflow_dispatch\n"),
    ]);
    init(&repo, &flags).exits(0).says("C++ [CI]");
    let watched = r#"workflows: [".github/workflows/unit_tests.yml","C\\+\\+ \\[CI\\]"]"#;
    assert!(repo.read(".github/workflows/patchlock-repair.yml").contains(watched));
}

#[test]
fn nothing_is_overwritten_unasked_or_written_through_a_link() {
    let repo = Repo::with(&[(".patchlock.yml", "check: mine\n")]);
    init(&repo, &["--action", ACTION]).exits(0).says("kept      .patchlock.yml");
    assert_eq!(repo.read(".patchlock.yml"), "check: mine\n");
    init(&repo, &["--action", ACTION, "--force"]).exits(0).says("unchanged .github");
    assert_ne!(repo.read(".patchlock.yml"), "check: mine\n");

    fs::remove_dir_all(repo.path().join(".github")).unwrap();
    std::os::unix::fs::symlink(repo.home(), repo.path().join(".github")).unwrap();
    init(&repo, &["--action", ACTION]).exits(2).says("is a link");
    assert_eq!(fs::read_dir(repo.home()).unwrap().count(), 0);
}

#[test]
fn the_action_is_pinned_to_the_builds_commit_or_the_given_one() {
    let repo =
        Repo::with(&[(".github/workflows/ci.yml", "name: Build & test\non: [pull_request]\n")]);
    init(&repo, &["--action", "acme/patchlock@v1"]).exits(2).says("a tag can be moved");
    init(&repo, &["--action", ACTION, "--workflow", "repair"]).exits(0);
    let repair = repo.read(".github/workflows/patchlock-repair.yml");
    assert_eq!(repair.matches(&ACTION.replace('@', "/action@")).count(), 3);
    assert!(repair.contains(r#"workflows: ["Build & test"]"#));

    let home = fs::read_to_string(project_root().join("action/home")).unwrap();
    match option_env!("PATCHLOCK_COMMIT") {
        Some(commit) => {
            let printed = init(&repo, &[]).exits(0).says("no public home").stdout;
            let pins = |home: &str| {
                let workflow = repo.read(".github/workflows/patchlock.yml");
                workflow.matches(&format!("uses: {home}/action@{commit}\n")).count()
            };
            assert_eq!(pins(home.trim()), 3);
            let advice = printed.lines().find(|line| line.contains("sed -i")).unwrap();
            Command::new("sh").current_dir(repo.path()).args(["-c", advice]).run().exits(0);
            assert_eq!(pins("OWNER/REPO"), 3);
        }
        None => drop(init(&repo, &[]).exits(2).says("pass --action")),
    }
}

fn shipped_workflows() -> Vec<PathBuf> {
    let folders = ["workflows", ".github/workflows"].map(|folder| project_root().join(folder));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn every_shipped_workflow_pins_by_commit_and_bounds_each_job() {
    for path in shipped_workflows() {
        let text = fs::read_to_string(&path).unwrap();
        let count = |what| text.matches(what).count();
        assert_eq!(count("runs-on:"), count("\n    timeout-minutes:"), "{path:?}");
        assert_eq!(count("actions/checkout@"), count("persist-credentials: false"), "{path:?}");
        assert_eq!((count("\npermissions: {}\n"), count("\nconcurrency:")), (1, 1), "{path:?}");
    }
    for path in shipped_workflows().into_iter().chain([project_root().join("action/action.yml")]) {
        for used in fs::read_to_string(&path).unwrap().split("uses: ").skip(1) {
            let (_, pin) = used.split_whitespace().next().unwrap().split_once('@').unwrap();
            assert!(pin.len() == 40 && hex::decode(pin).is_ok(), "{path:?} names {pin}");
        }
    }
}

#[test]
#[ignore = "needs actionlint and zizmor"]
fn every_workflow_passes_actionlint_and_zizmor() {
    let (repo, tools) = (Repo::with(&[]), tool("forge").join("bin"));
    init(&repo, &["--action", ACTION, "--workflow", "fix,review,repair,scheduled,batch"]).exits(0);
    repo.write("action.yml", fs::read(project_root().join("action/action.yml")).unwrap());
    for (number, path) in shipped_workflows().iter().enumerate() {
        repo.write(format!(".github/workflows/{number}.yml"), fs::read(path).unwrap());
    }
    let run = |name, flags: &[&str]| {
        Command::new(tools.join(name)).current_dir(repo.path()).args(flags).run()
    };
    // This actionlint is older than these keys.
    run("actionlint", &["-ignore", "unexpected key \"(cache-mode|queue)\""]).exits(0);
    run("zizmor", &["--offline", "--strict-collection", "."]).exits(0).says("No findings");
}
