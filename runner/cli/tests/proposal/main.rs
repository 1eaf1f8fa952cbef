//! From a script's edits to a patch and back into a checkout, with real git as the judge.

mod apply;
mod checkouts;
mod field_cases;
mod gate;
mod like_git;
mod network_git;

use std::{path::Path, process::Command};

use patchlock_testkit::{Finished, Repo, Run, clean_command, patchlock};

const TIERS: [&str; 2] = ["full", "basic"];

/// A repository whose commit holds what `script` makes.
fn repo(script: &str) -> Repo {
    let repo = Repo::with(&[]);
    sh(&repo, script);
    repo.commit();
    repo
}

/// Runs `script` in the checkout, unconfined. It must succeed.
#[track_caller]
fn sh(repo: &Repo, script: &str) -> String {
    sh_in(repo, &repo.path(), script)
}

#[track_caller]
fn sh_in(repo: &Repo, folder: &Path, script: &str) -> String {
    let mut bash = clean_command("bash", repo.home());
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "test");
        bash.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    bash.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(folder).args(["-ec", script]);
    bash.run().exits(0).stdout.trim_end().to_owned()
}

fn run(repo: &Repo, script: &str) -> Command {
    run_in(repo, &repo.path(), script)
}

fn run_on(tier: &str, repo: &Repo, script: &str) -> Finished {
    run(repo, script).args(["--sandbox", tier]).run()
}

fn run_in(repo: &Repo, folder: &Path, script: &str) -> Command {
    let mut command = patchlock!(repo.home());
    command.arg("run").arg("--repo").arg(folder).arg("--out").arg(repo.out());
    command.args(["--command", &format!("set -e; {script}")]);
    command
}

fn apply_in(repo: &Repo, folder: &Path) -> Finished {
    patchlock!(repo.home()).arg("apply").arg(repo.out()).arg("--repo").arg(folder).run()
}

/// Runs `script` in a fresh clone, and gives the tree that its index then has.
#[track_caller]
fn tree_in_clone(repo: &Repo, script: &str) -> String {
    let clone = "rm -rf ../clone; git clone -q --no-hardlinks . ../clone; cd ../clone";
    sh(repo, &format!("{clone}; {{ {script}\n}} >&2; git write-tree"))
}

/// The last run's patch gives, through real git, the tree that git records for `script`.
#[track_caller]
fn assert_patch_is_like_git(repo: &Repo, script: &str) {
    let recorded = tree_in_clone(repo, &format!("{script}\ngit add --all"));
    assert_eq!(tree_in_clone(repo, "git apply --index ../out/proposal.patch"), recorded);
    let manifest = std::fs::read_to_string(repo.out().join("manifest.json")).unwrap();
    assert!(manifest.contains(&recorded), "{manifest}");
}

#[track_caller]
fn proposes(repo: &Repo, script: &str) {
    run(repo, script).run().exits(0);
    assert_patch_is_like_git(repo, script);
}

/// The paths of the last run's patch, as real git reads them.
#[track_caller]
fn patched_paths(repo: &Repo) -> Vec<String> {
    let rows = sh(repo, "git apply --numstat -z ../out/proposal.patch");
    rows.split_terminator('\0').map(|row| row.splitn(3, '\t').nth(2).unwrap().to_owned()).collect()
}

/// `reason` is how the explanation starts, such as `binary at logo.bin`.
#[track_caller]
fn assert_withheld(repo: &Repo, finished: Finished, reason: &str) -> Finished {
    let finished = finished.exits(10);
    let withheld = repo.result()["withheld"].as_str().unwrap().to_owned();
    assert!(withheld.contains(&format!("{reason}:")), "expected {reason:?} in:\n{withheld}");
    assert_eq!(repo.patch(), None);
    finished
}

#[track_caller]
fn withholds(repo: &Repo, script: &str, reason: &str) -> Finished {
    assert_withheld(repo, run(repo, script).run(), reason)
}

/// Everything about the checkout that could change, `.git` included.
fn snapshot(repo: &Repo) -> String {
    sh(repo, "find . -type d -printf '%p\\n' -o -printf '%p %m %s %T@ %l\\n' | sort")
}

/// Commits a submodule at `lib`, whose own rules ignore `*.o`.
const WITH_SUBMODULE: &str = "
    git init -q ../lib; (cd ../lib; echo code > lib.c; echo '*.o' > .gitignore; git add .; git commit -qm lib)
    git -c protocol.file.allow=always submodule -q add ../lib lib; echo one > a.txt";

/// Commits `big.dat` as Git LFS would: a pointer in the commit, and the content on disk.
const WITH_LFS: &str = r#"
    git config filter.lfs.clean 'cat >/dev/null; cat ../pointer'
    echo '*.dat filter=lfs diff=lfs merge=lfs -text' > .gitattributes
    echo 'large content' > big.dat; echo one > a.txt
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 14\n' \
        "$(sha256sum < big.dat | cut -c-64)" > ../pointer"#;

/// Names a program for everything that git can run one for. Each appends to `ran`, beside the checkout.
fn plant_programs(repo: &Repo) -> std::path::PathBuf {
    let script = r#"
        trap=$PWD/../trap; printf '#!/bin/sh\necho "$0 $*" >> %s/../ran\ncat\n' "$PWD" > "$trap"; chmod +x "$trap"
        for hook in post-index-change pre-commit post-checkout reference-transaction; do ln -s "$trap" .git/hooks/$hook; done
        for key in core.fsmonitor core.pager core.sshCommand diff.external diff.x.textconv diff.x.command \
                merge.x.driver filter.x.clean filter.x.smudge gpg.program; do
            git config "$key" "$trap"; git config --global "$key" "$trap"
        done
        echo '* filter=x diff=x merge=x' > .git/info/attributes
        git status >/dev/null </dev/null 2>&1 || true; test -s ../ran; rm ../ran"#;
    sh(repo, script);
    repo.beside("ran")
}
