//! `patchlock scan-secrets`, as a user runs it.

mod history;
mod inputs;
mod reports;

use std::process::Command;

use patchlock_testkit::{Finished, Repo, patchlock};

fn token(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    format!("ghp_{}", String::from_iter((0..36).map(|_| rng.alphanumeric())))
}

fn scan(repo: &Repo, args: &[&str]) -> Command {
    let mut command = patchlock!(repo.home());
    command.current_dir(repo.path()).arg("scan-secrets").args(args);
    command
}

/// `path:line` of each finding in a text report.
fn places(report: &Finished) -> Vec<&str> {
    report.stdout.lines().filter_map(|line| Some(line.split_once(": block ")?.0)).collect()
}

/// The first finding's, in a text report.
fn fingerprint(report: &Finished) -> &str {
    report.stdout.lines().next().unwrap().rsplit(' ').next().unwrap()
}
