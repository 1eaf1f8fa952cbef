//! Bundles as a maintainer meets them: `show`, `verify` and the report, after real runs.

mod report;
mod show;
mod transcript;
mod verify;

use std::{fs, process::Command};

use patchlock_testkit::{Finished, Repo, Run, patchlock};

/// `patchlock run` on `repo`, as its owner.
fn run(repo: &Repo, args: &[&str]) -> Command {
    let mut run = patchlock!(repo.home());
    run.arg("run").arg("--repo").arg(repo.path()).arg("--out").arg(repo.out()).args(args);
    run
}

/// `patchlock COMMAND BUNDLE ARGS` in the repository, as its owner.
fn on_bundle(repo: &Repo, command: &str, args: &[&str]) -> Finished {
    patchlock!(repo.home()).current_dir(repo.path()).arg(command).arg(repo.out()).args(args).run()
}

fn greeting() -> Repo {
    Repo::with(&[("greeting.txt", "hello\n")])
}

const EDIT: [&str; 2] = ["--command", "sed -i s/hello/goodbye/ greeting.txt"];

fn bundle_text(repo: &Repo, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(repo.out().join(file)).unwrap()).into_owned()
}

/// The files of the bundle in which `text` stands.
fn holders(repo: &Repo, text: &str) -> Vec<String> {
    let files = fs::read_dir(repo.out()).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| bundle_text(repo, name).contains(text)).collect()
}

#[test]
fn a_possible_secret_that_is_removed_is_not_marked_on_a_line_of_the_new_file() {
    let repo = Repo::with(&[("app.ini", "password = \"Winter2024\"\nport = 80\n")]);
    run(&repo, &["--command", "sed -i /password/d app.ini"]).run().exits(0);
    let risk = &repo.result()["risks"][0];
    assert_eq!((&risk["kind"], &risk["line"]), (&"possible_secret".into(), &().into()));
    assert_eq!(risk["old_line"], 1);
}
