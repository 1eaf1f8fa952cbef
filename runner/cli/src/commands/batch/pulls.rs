//! `patchlock batch publish` and `patchlock batch status`.

use std::{path::PathBuf, process::ExitCode};

use patchlock_batch::{Folder, Forge, Name, PullRequest, Row, Summary, tally};
use patchlock_evidence::{PublicKey, Standing, Trust};
use patchlock_protocol::{Failure, Outcome};
use serde::Serialize;

use crate::{
    console::{print_json, say},
    flags::{Output, OutputFlag},
};

#[derive(clap::Args)]
pub struct Status {
    /// The batch's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
}

#[derive(clap::Args)]
pub struct Publish {
    #[command(flatten)]
    batch: Status,
    /// Accept bundles that this key signed, beside this machine's own; repeatable
    #[arg(long, value_name = "KEY")]
    trust: Vec<PublicKey>,
    /// Accept exactly the bundles that summary.json lists: for a folder that only your jobs wrote
    #[arg(long, conflicts_with = "trust")]
    trust_summary: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    task: &'a Name,
    name: &'a Name,
    state: &'static str,
    url: Option<String>,
    error: Option<String>,
}

impl Status {
    pub fn run(&self) -> Result<ExitCode, Failure> {
        let (summary, forge) = (Summary::read(&self.folder)?, Forge::from_environment()?);
        // A pair with no patch may still have a pull request: one that is merged, or from an
        // earlier attempt.
        let rows = summary.pairs.iter().filter(|row| row.remote.is_some() || row.change.is_some());
        Ok(self.each(rows, |row| patchlock_batch::status(row, &forge)))
    }

    /// One pair's failure stops no other.
    fn each<'a>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        look: impl Fn(&Row) -> Result<PullRequest, Failure>,
    ) -> ExitCode {
        let (mut lines, mut failed) = (Vec::new(), None);
        for row in rows {
            let (state, url, error) = match look(row) {
                Ok(PullRequest { state, url }) => (state.name(), url, None),
                Err(failure) => {
                    failed.get_or_insert(failure.outcome);
                    ("error", None, Some(failure.message))
                }
            };
            let line = Line { task: &row.task, name: &row.name, state, url, error };
            match self.output.format {
                Output::Json => {}
                Output::Jsonl => print_json(&line),
                Output::Text => {
                    let detail = line.url.as_deref().or(line.error.as_deref()).unwrap_or_default();
                    say(format!("{state:11} {}/{}  {detail}", row.task, row.name));
                }
            }
            lines.push(line);
        }
        match self.output.format {
            Output::Json => print_json(&lines),
            Output::Jsonl => {}
            Output::Text if lines.is_empty() => say("No pair has a patch."),
            Output::Text => say(tally(lines.iter().map(|line| line.state))),
        }
        failed.map_or(0, Outcome::exit_code).into()
    }
}

impl Publish {
    pub fn run(&self) -> Result<ExitCode, Failure> {
        let (summary, forge) = (Summary::read(&self.batch.folder)?, Forge::from_environment()?);
        if !forge.has_token() {
            let advice = "set GITHUB_TOKEN to a token that may write contents and pull requests";
            return Err(Failure::new(Outcome::Authentication, advice));
        }
        let folder = Folder::lock(&self.batch.folder)?;
        let named = |trust: Trust, key: &PublicKey| trust.key(*key, Standing::Named);
        let signers = self.trust.iter().fold(Trust::this_machine(), named);
        let rows = summary.pairs.iter().filter(|row| row.change.is_some());
        Ok(self.batch.each(rows, |row| {
            let pinned = row.bundle.filter(|_| self.trust_summary);
            let pinned = pinned.map(|digest| Trust::default().pin(digest));
            patchlock_batch::publish(row, &folder, pinned.as_ref().unwrap_or(&signers), &forge)
        }))
    }
}
