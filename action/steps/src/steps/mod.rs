//! The commands that `action.yml` runs. None has both the model key and a token.

mod deliver;
mod fetch;
mod gate;
mod land;
mod prepare;
mod propose;
mod ready;

use std::{fs, path::PathBuf, sync::Arc};

use deliver::Reach;
use patchlock_evidence::{Bundle, Digest, Trust, verify};
use patchlock_launcher::{Abort, Observer, Secrets, Settings};
use patchlock_proposal::{Base, ClearedPatch};
use patchlock_protocol::{Failure, Outcome};
use patchlock_scanner::Scanner;
use secrecy::ExposeSecret;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    handover::{self, Handover},
    inputs::Inputs,
    runner::{self, Level, Runner},
};

#[derive(Clone, Copy, clap::Subcommand)]
pub enum Step {
    /// Check who asked, and fix the text and commit of the task (read token)
    Gate,
    /// Fetch that commit and the default branch's configuration (read token)
    Fetch,
    /// Run the agent and write a bundle (model key)
    Propose,
    /// Rebuild base plus patch, run the checks and record the tree (no secret)
    Prepare,
    /// Verify the bundle again, push it and report (write token)
    Push,
    /// Verify the bundle and report, without pushing (write token)
    Comment,
}

/// Returns the exit code. Must be called before any thread starts.
pub fn run(step: Step) -> u8 {
    perform(step).unwrap_or_else(|abort| {
        runner::annotate(Level::Error, &abort);
        abort.exit_code()
    })
}

fn perform(step: Step) -> Result<u8, Abort> {
    let secrets = Secrets::take(false)?;
    let job = Job { runner: Runner::from_environment()?, inputs: Inputs::from_environment()? };
    match step {
        Step::Propose => return propose::run(&job, &secrets).map(Outcome::exit_code),
        Step::Prepare => return prepare::run(&job).map(Outcome::exit_code),
        Step::Gate => gate::run(&job)?,
        Step::Fetch => fetch::run(&job)?,
        Step::Push => deliver::run(&job, Reach::Push)?,
        Step::Comment => deliver::run(&job, Reach::CommentOnly)?,
    }
    Ok(0)
}

struct Job {
    runner: Runner,
    inputs: Inputs,
}

impl Job {
    fn handover(&self) -> Result<Handover, Failure> {
        handover::decode("handover", self.inputs.handover.as_deref())
    }

    fn bundle_folder(&self) -> PathBuf {
        self.inputs.bundle.clone().unwrap_or_else(|| self.runner.work.join("bundle"))
    }

    /// Nothing in an artifact is used unless it is the bundle that the propose job announced.
    fn bundle(&self, announced: Option<Digest>) -> Result<Bundle, Failure> {
        if !self.bundle_folder().exists() {
            return Err(Failure::internal(
                "the bundle did not reach this job: its artifact has expired, or could not be \
                 stored or downloaded; run the failed jobs again, or ask again",
            ));
        }
        let bundle = Bundle::read(self.bundle_folder())
            .map_err(|damage| Failure::denied(format!("the artifact is refused: {damage}")))?;
        if Some(bundle.digest()) != announced {
            return Err(Failure::denied(
                "the artifact is refused: it is not the bundle that was proposed",
            ));
        }
        Ok(bundle)
    }

    /// The inputs, over the default branch's configuration.
    fn settings(&self, trusted: &Base) -> Result<Settings, Failure> {
        Ok(self.inputs.settings.or(&Settings::from_base(trusted)?))
    }

    fn scanner(&self, settings: &Settings) -> Result<Scanner, Failure> {
        settings.scanner(self.runner.token.iter().map(ExposeSecret::expose_secret).collect())
    }

    /// Puts the patch through the whole gate again, by this job's own settings.
    fn clear(
        &self,
        bundle: &Bundle,
        base: &Base,
        settings: &Settings,
    ) -> Result<ClearedPatch, Failure> {
        let trust = Trust::default().pin(bundle.digest()).own_gate(settings.allow_path.clone());
        let verified = verify(bundle, &trust, &self.scanner(settings)?, Some(base));
        let verified = verified.map_err(|fault| Failure::new(Outcome::Withheld, fault))?;
        verified.patch.ok_or_else(|| Failure::usage("the bundle has no patch to test or push"))
    }

    /// Leaves a note for a later step of this job.
    fn save(&self, name: &str, note: &impl Serialize) -> Result<(), Failure> {
        fs::write(self.runner.work.join(name), handover::encode(note)).map_err(Failure::internal)
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Result<T, Failure> {
        let note = fs::read(self.runner.work.join(name))
            .map_err(|_| Failure::usage(format!("the step that writes {name} has not run")))?;
        serde_json::from_slice(&note).map_err(Failure::internal)
    }
}

/// Tells the job that reports why there is no bundle.
fn hand_over_problem(handover: Handover, problem: &Failure) -> Result<(), Failure> {
    let handover = Handover { bundle: None, problem: Some(problem.clone()), ..handover };
    runner::output("handover", handover::encode(&handover))?;
    runner::output("outcome", problem.outcome.name())
}

fn progress() -> Observer {
    Arc::new(|event| runner::log(event))
}
