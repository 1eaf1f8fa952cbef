//! What the library does without a sandbox: patches from disk, history, and the network.

mod hardened;
mod history;
mod patches;

use patchlock_proposal::{Base, ClearedPatch, Error, Policy, Staged, Workbench};
use patchlock_scanner::Scanner;
use patchlock_testkit::Repo;

fn stage(repo: &Repo, patch: &[u8], policy: &Policy) -> Result<Staged, Error> {
    Workbench::new(&Base::open(&repo.path())?)?.stage_patch(patch.to_vec(), policy)
}

/// What is on disk as a patch that real git wrote. The checkout is then as committed again.
fn take_patch(repo: &Repo) -> Vec<u8> {
    let file = repo.beside("patch");
    repo.git(&["config", "core.quotePath", "false"]);
    repo.git(&["add", "--all"]);
    repo.git(&["diff", "--cached", "--no-renames", "--output", file.to_str().unwrap()]);
    repo.git(&["reset", "--hard"]);
    std::fs::read(file).unwrap()
}

fn cleared(repo: &Repo) -> ClearedPatch {
    let Staged::Ready(staged) = stage(repo, &take_patch(repo), &Policy::default()).unwrap() else {
        panic!("the change is not ordinary");
    };
    staged.clear(&mut &Scanner::default()).unwrap()
}
