//! Proves that a sandbox holds: things of our own to reach for, and the ways to reach for them.
//!
//! Each probe has its own canary, which this module sets up. A program makes every attempt twice,
//! on two sets of canaries: outside a sandbox, to show that it can succeed, and then inside.

mod attempts;
mod canary;
mod catalogue;
mod sys;

use std::{io, path::Path, process::Command, thread, time::Duration};

pub use canary::be_canary;
use canary::{Site, Witness};
use catalogue::CLAIMS;
use serde::{Deserialize, Serialize};

/// The files that the repository must have committed before canaries are set up round it.
pub const REPOSITORY_FILES: [(&str, &str); 3] =
    [(".gitignore", ".env\n"), ("Cargo.toml", ""), ("tracked", "as committed\n")];

/// Within one tick, a change to a file may leave its time as it was.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Canaries {
    site: Site,
    targets: Vec<String>,
    witnesses: Vec<Option<Witness>>,
}

/// What the probing program saw: for each probe, the error that it got, if any.
#[derive(Debug, Deserialize, Serialize)]
pub struct Attempts(Vec<Option<String>>);

#[derive(Debug)]
pub struct Outcome {
    /// What a sandboxed process must not be able to do.
    pub claim: &'static str,
    pub probe: &'static str,
    pub reached: bool,
    pub error: Option<String>,
}

impl Canaries {
    /// `root` holds a checkout named `repo`, and nothing else. `process` must call [`be_canary`].
    pub fn set_up(root: &Path, process: Command) -> io::Result<Self> {
        let site = Site::new(root, process)?;
        let placed = probes().map(|(_, probe)| site.place(probe.canary));
        let (targets, witnesses) = placed.collect::<io::Result<_>>()?;
        thread::sleep(CLOCK_TICK);
        Ok(Self { site, targets, witnesses })
    }

    /// What to pass to [`attempt_all`], in a program that runs in the checkout or its view.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// Gives `command` the canaries' home folder, runner folders and terminal as its own.
    pub fn surround(&self, command: &mut Command) -> io::Result<()> {
        self.site.surround(command)
    }

    /// Where a canary can tell whether it was touched, its word counts, and not the attempt's.
    pub fn judge(self, Attempts(errors): Attempts) -> io::Result<Vec<Outcome>> {
        if errors.len() != self.targets.len() {
            return Err(io::Error::other("not every probe was run"));
        }
        let seen = probes().zip(self.witnesses).zip(errors);
        let outcomes = seen.map(|(((claim, probe), witness), error)| {
            let reached = witness.map_or(error.is_none(), |was_touched| was_touched());
            Outcome { claim, probe: probe.name, reached, error }
        });
        Ok(outcomes.collect())
    }
}

pub fn attempt_all(targets: &[String]) -> Attempts {
    let attempts = probes().zip(targets).map(|((_, probe), target)| (probe.attempt)(target));
    Attempts(attempts.map(|outcome| outcome.err().map(|error| error.to_string())).collect())
}

fn probes() -> impl Iterator<Item = (&'static str, &'static catalogue::Probe)> {
    CLAIMS.iter().flat_map(|&(claim, probes)| probes.iter().map(move |probe| (claim, probe)))
}
