//! How often risk review speaks up on real history: `risk_rates COMMITS REPOSITORY...`
//!
//! Prints a Markdown table, and each risk on standard error.

use std::{collections::BTreeMap, env, path::Path, process::Command};

use patchlock_evidence::{Risk, Severity, risks};
use patchlock_proposal::{Base, Policy, Staged, Workbench};
use patchlock_scanner::Scanner;

fn main() {
    let mut args = env::args().skip(1);
    let count = args.next().expect("usage: risk_rates COMMITS REPOSITORY...");
    let mut kinds = BTreeMap::<_, usize>::new();
    println!("| repository | commits | with a risk | with a high risk |\n|---|--:|--:|--:|");
    for repo in args {
        let log = git(&repo, &["rev-list", "--no-merges", "--parents", "-n", &count, "HEAD"])
            .expect("a repository");
        let (mut reviewed, mut any, mut high) = (0, 0, 0);
        for (commit, parent) in
            str::from_utf8(&log).unwrap().lines().flat_map(|it| it.split_once(' '))
        {
            let Some(mut risks) = review(&repo, parent, commit) else { continue };
            risks.iter().for_each(|risk| eprintln!("{repo} {commit:.10} {risk}"));
            reviewed += 1;
            any += usize::from(!risks.is_empty());
            high += usize::from(risks.iter().any(|risk| risk.severity == Severity::High));
            risks.dedup_by_key(|risk| risk.kind);
            risks.iter().for_each(|risk| *kinds.entry(risk.kind).or_default() += 1);
        }
        println!("| {repo} | {reviewed} | {any} | {high} |");
    }
    println!("\n| kind | commits |\n|---|--:|");
    kinds.iter().for_each(|(kind, commits)| println!("| `{kind}` | {commits} |"));
}

/// `None` for a commit that the gate withholds, such as one with an image, or that a partial clone
/// lacks.
fn review(repo: &str, parent: &str, commit: &str) -> Option<Vec<Risk>> {
    let diff = git(repo, &["diff-tree", "-p", "--no-renames", "--full-index", parent, commit])?;
    let base = Base::at(Path::new(repo), parent).unwrap();
    let policy = Policy::new(&["**".into()], &[]).unwrap();
    let staged = Workbench::new(&base).unwrap().stage_patch(diff, &policy).ok()?;
    let Staged::Ready(staged) = staged else { return None };
    let patch = staged.clear(&mut &Scanner::default()).ok()?;
    Some(risks::review(&patch, &risks::Context::default()).unwrap())
}

fn git(repo: &str, args: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new("git").args(["-C", repo]).args(args).output().unwrap();
    output.status.success().then_some(output.stdout)
}
