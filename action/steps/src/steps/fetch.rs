//! `patchlock github fetch`. Code is fetched into a folder of the action's own, where none of the
//! workflow's other steps will run it.

use std::path::PathBuf;

use patchlock_proposal::{
    Base,
    git::{self, HardenedRepo},
};
use patchlock_protocol::Failure;
use serde::{Deserialize, Serialize};

use super::{Job, hand_over_problem};
use crate::runner;

const NOTE: &str = "code.json";

/// A repository and a commit in it.
type Place = (PathBuf, String);

#[derive(Deserialize, Serialize)]
struct Places {
    base: Place,
    trusted: Place,
}

pub struct Code {
    pub base: Base,
    /// The default branch, which alone configures a run.
    pub trusted: Base,
}

pub fn run(job: &Job) -> Result<(), Failure> {
    let handover = job.handover()?;
    match fetch(job, &handover.base) {
        Ok(places) => job.save(NOTE, &places),
        Err(problem) => {
            hand_over_problem(handover, &problem)?;
            Err(problem)
        }
    }
}

fn fetch(job: &Job, commit: &str) -> Result<Places, Failure> {
    let (remote, work) = (job.runner.remote()?, &job.runner.work);
    // The workflow's own checkout may have warm build folders, history and submodules.
    let workspace = runner::optional("GITHUB_WORKSPACE").map(PathBuf::from);
    let workspace = workspace.filter(|folder| folder.join(".git").exists());
    let checkout = match workspace.and_then(|folder| Base::open(&folder).ok()) {
        Some(checkout) if checkout.commit() == commit => checkout,
        _ => git::checkout(&remote, commit, &work.join("base"), None).map_err(failed)?,
    };
    let base = (checkout.root().to_owned(), checkout.commit());

    let bare = HardenedRepo::create(&work.join("trusted")).map_err(failed)?;
    let trusted = match bare.ls_remote(&remote, "HEAD").map_err(failed)? {
        Some(tip) if tip == commit => base.clone(),
        _ => (bare.path().to_owned(), bare.fetch(&remote, "HEAD").map_err(failed)?),
    };
    Ok(Places { base, trusted })
}

pub fn failed(error: impl std::fmt::Display) -> Failure {
    Failure::internal(format!("cannot fetch the repository: {error}"))
}

impl Code {
    pub fn fetched(job: &Job) -> Result<Self, Failure> {
        let Places { base, trusted } = job.load(NOTE)?;
        let open = |(path, commit): Place| Base::at(&path, &commit).map_err(Failure::internal);
        Ok(Self { base: open(base)?, trusted: open(trusted)? })
    }
}
