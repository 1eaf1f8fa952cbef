//! Records the commit being built, which `init` pins the action to.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(["--git-dir", "../../.git"]).args(arguments).output();
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A debug build keeps its first commit, rather than compile again after each new one.
    if std::env::var("PROFILE").as_deref() == Ok("release")
        && let Some(moves_of_head) = git(&["rev-parse", "--git-path", "logs/HEAD"])
    {
        println!("cargo::rerun-if-changed={moves_of_head}");
    }
    if let Some(commit) = git(&["rev-parse", "--verify", "HEAD"]) {
        println!("cargo::rustc-env=PATCHLOCK_COMMIT={commit}");
    }
}
