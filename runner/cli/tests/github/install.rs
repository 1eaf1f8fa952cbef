//! The action's installers.

use std::{fs, process::Command};

use patchlock_scripted_model::Turn;
use patchlock_testkit::{Finished, Repo, Run, clean_command, project_root};
use sha2::{Digest, Sha256};

use crate::{
    jobs::read_outputs,
    mock::{Mock, reply},
    world::World,
};

const PROGRAM: &str = "#!/bin/sh\necho the release\n";

/// Runs the installer of an action whose own commit holds `pins`.
fn install(repo: &Repo, pins: &str, variables: &[(&str, &str)]) -> Finished {
    for name in ["action/install.sh", "action/home"] {
        repo.write(name, fs::read(project_root().join(name)).unwrap());
    }
    repo.write("action/release.sha256", pins);
    fs::write(repo.beside("outputs"), "").unwrap();
    let mut installer = clean_command("bash", repo.home());
    installer.arg(repo.path().join("action/install.sh")).env("STEP", "install");
    installer.env("RUNNER_TEMP", repo.home()).env("GITHUB_OUTPUT", repo.beside("outputs"));
    installer
        .env("GITHUB_STEP_SUMMARY", repo.beside("summary"))
        .envs(variables.iter().copied())
        .run()
}

fn installed(repo: &Repo) -> Option<String> {
    Some(Command::new(read_outputs(&repo.beside("outputs")).get("binary")?).run().stdout)
}

#[test]
fn a_download_is_run_only_with_the_pinned_digest() {
    let repo = Repo::with(&[]);
    let (mirror, machine) = (Mock::start(repo.path()), std::env::consts::ARCH);
    let digest = hex::encode(Sha256::digest(PROGRAM));
    let pins = format!("# pins\n{digest}  v1.2.3/patchlock-{machine}-linux\n");
    let url = mirror.state().url.clone();

    mirror.fail("GET", "-linux", reply(200, PROGRAM.into()));
    install(&repo, &pins, &[("DOWNLOAD_URL", &url)]).exits(0);
    assert_eq!(installed(&repo).unwrap(), "the release\n");
    assert_eq!(mirror.state().exchanges[0].target, format!("/v1.2.3/patchlock-{machine}-linux"));

    mirror.fail("GET", "-linux", reply(200, PROGRAM.replace("the", "another").into()));
    install(&repo, &pins, &[("DOWNLOAD_URL", &url)]).exits(7).says("was not run");
    assert_eq!(installed(&repo), None);
}

#[test]
fn a_local_candidate_is_allowed_and_shown_as_unsigned() {
    let repo = Repo::with(&[("candidate", PROGRAM)]);
    let candidate = repo.path().join("candidate");
    install(&repo, "", &[("CANDIDATE", candidate.to_str().unwrap())]).exits(0).says("unsigned");
    assert_eq!(installed(&repo).unwrap(), "the release\n");
    assert!(fs::read_to_string(repo.beside("summary")).unwrap().contains("unsigned"));
    install(&repo, "", &[("STEP", "psuh")]).exits(2).says("must be propose, test, push");
}

#[test]
fn with_no_release_pinned_the_action_builds_its_own_source() {
    let repo = Repo::with(&[
        ("Cargo.toml", "[package]\nname = \"patchlock\"\nversion = \"1.0.0\"\n"),
        ("Cargo.lock", "version = 4\n[[package]]\nname = \"patchlock\"\nversion = \"1.0.0\"\n"),
        ("src/main.rs", "fn main() { println!(\"from source\"); }"),
    ]);
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", std::env::var("PATH").unwrap());
    let pins = fs::read_to_string(project_root().join("action/release.sha256")).unwrap();
    let comments: Vec<_> = pins.lines().filter(|line| line.starts_with('#')).collect();
    install(&repo, &comments.join("\n"), &[("PATH", &path)]).exits(0);
    assert_eq!(installed(&repo).unwrap(), "from source\n");
}

#[test]
fn an_outside_agent_needs_a_known_name_and_an_exact_version() {
    let repo = Repo::with(&[]);
    for (wanted, refusal) in
        [("codex@latest", "exact version"), ("left-pad", "no installer for agent")]
    {
        let mut installer = Command::new(project_root().join("scripts/install-agent"));
        installer.arg(wanted).arg(repo.out()).run().exits(2).says(refusal);
    }
    assert!(!repo.out().exists());
}

#[test]
#[ignore = "needs npm"]
fn an_agent_installed_in_the_runners_temporary_folder_runs_in_the_sandbox() {
    let mut world = World::new();
    let _model = world.agent(vec![Turn::say("An outside answer.")]);
    let workflow = world.says(1, "maintainer", "/patchlock ask why?");
    workflow.input("agent", "codex").input("provider", "openai").gate().exits(0);
    workflow.step("fetch").exits(0);

    let folder = workflow.work().join("agent");
    Command::new(project_root().join("scripts/install-agent"))
        .arg("codex")
        .arg(&folder)
        .run()
        .exits(0);
    workflow.set("PATH", format!("{}/bin:{}", folder.display(), std::env::var("PATH").unwrap()));
    workflow.step("propose").exits(0);
    assert_eq!(workflow.outputs["answer"], "An outside answer.");
}

#[test]
fn a_release_needs_a_tag_that_matches_the_version_and_is_on_main() {
    let repo = Repo::with(&[("Cargo.toml", "[workspace.package]\nversion = \"1.2.3\"\n")]);
    repo.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let check = |tag| {
        Command::new(project_root().join(".github/check-tag"))
            .arg(tag)
            .current_dir(repo.path())
            .run()
    };
    check("v1.2.3").exits(0);
    check("v1.2.4").exits(1).says("must be v1.2.3");
    repo.commit();
    check("v1.2.3").exits(1).says("not on main");
}
