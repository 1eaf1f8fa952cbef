//! `summary.json`: every pair of a batch, and how it ended.

use std::{path::Path, sync::Arc};

use patchlock_evidence::{Bundle, Digest};
use patchlock_launcher::text;
use patchlock_proposal::patch::{self, LineKind};
use patchlock_protocol::{Failure, Micros, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Name, Pair, Shard,
    folder::{self, Folder, INDEX, SUMMARY},
    index,
};

pub const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 30;
const MAX_NOTE_CHARS: usize = 300;

/// `summary.json` of a Patchlock batch.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Summary {
    pub version: u32,
    /// SHA-256 of the batch file's text.
    pub batch: Digest,
    pub shard: Shard,
    /// For all shards together.
    pub budget_usd: f64,
    /// Over all resumptions, including what was reserved when a process died.
    pub cost_usd: f64,
    pub cost_micros: Micros,
    /// Why pairs were left pending.
    pub halted: Option<Failure>,
    pub pairs: Vec<Row>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Row {
    pub task: Name,
    /// The bundle's folder, within the task's.
    pub name: Name,
    /// As the batch file has it.
    pub repo: Arc<str>,
    /// Where a pull request would go.
    pub remote: Option<String>,
    pub title: Arc<str>,
    /// Null while the pair is pending.
    pub outcome: Option<Outcome>,
    /// The start of why it failed or was withheld.
    pub note: Option<String>,
    pub cost_usd: f64,
    pub risks: usize,
    /// The bundle's digest; null if the pair has no bundle.
    pub bundle: Option<Digest>,
    /// Equal for patches that add and remove the same lines in the same files.
    pub change: Option<Digest>,
}

impl Summary {
    pub fn read(folder: &Path) -> Result<Self, Failure> {
        let path = folder.join(SUMMARY);
        let advice =
            |cause: String| Failure::usage(format!("{cause}; run the batch to its end first"));
        let text = text::read_file(&path, MAX_BYTES).map_err(|failure| advice(failure.message))?;
        match serde_json::from_str::<Self>(&text) {
            Ok(summary) if summary.version == VERSION => Ok(summary),
            Ok(_) => Err(Failure::usage(format!("{} needs a newer patchlock", path.display()))),
            Err(error) => Err(advice(format!("{} is damaged: {error}", path.display()))),
        }
    }

    pub(crate) fn write(&self, folder: &Folder) -> Result<(), Failure> {
        folder::replace(&folder.path().join(INDEX), |file| index::write(file, self, folder))?;
        folder::replace(&folder.path().join(SUMMARY), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            writeln!(file)
        })
    }

    pub fn tally(&self) -> String {
        tally(self.pairs.iter().map(Row::word))
    }

    /// That of what halted the batch, or else of its first failure.
    pub fn exit_code(&self) -> u8 {
        let failed = self.pairs.iter().filter(|row| row.has_failed()).find_map(|row| row.outcome);
        match self.halted.as_ref().map(|halt| halt.outcome).or(failed) {
            // That code would say that nothing had started.
            Some(Outcome::Usage) => Outcome::AgentFailed.exit_code(),
            outcome => outcome.map_or(0, Outcome::exit_code),
        }
    }
}

impl Row {
    pub(crate) fn pending(pair: &Pair) -> Self {
        Self {
            task: pair.task.id.clone(),
            name: pair.name.clone(),
            repo: pair.source.label.clone(),
            remote: None,
            title: pair.task.title.clone(),
            outcome: None,
            note: None,
            cost_usd: 0.0,
            risks: 0,
            bundle: None,
            change: None,
        }
    }

    pub(crate) fn failed(self, failure: &Failure) -> Self {
        Self { outcome: Some(failure.outcome), note: Some(note(&failure.message)), ..self }
    }

    pub(crate) fn finished(self, bundle: &Bundle) -> Self {
        let result = bundle.result();
        let why = result.withheld.as_ref().unwrap_or(&result.message);
        let explains = result.outcome.exit_code() != 0 && result.outcome != Outcome::ChecksFailed;
        Self {
            outcome: Some(result.outcome),
            note: explains.then(|| note(why)),
            cost_usd: result.cost_usd,
            risks: result.risks.len(),
            bundle: Some(bundle.digest()),
            change: bundle.patch().map(change_digest),
            ..self
        }
    }

    /// The pair's bundle in the batch's `folder`, if it is still the one that the index shows.
    pub(crate) fn read_bundle(&self, folder: &Path) -> Result<Bundle, String> {
        let path = folder.join(&self.task).join(&self.name);
        let fault = match Bundle::read(&path) {
            Ok(bundle) if Some(bundle.digest()) == self.bundle => return Ok(bundle),
            Ok(_) => format!("it is not the bundle that {SUMMARY} lists"),
            Err(damage) => damage.to_string(),
        };
        Err(format!("{}: {fault}; run the batch to its end first", path.display()))
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome.exit_code() != 0)
    }

    pub fn word(&self) -> &'static str {
        self.outcome.map_or("pending", Outcome::name)
    }
}

/// How many pairs each word stands for, in the order of first appearance.
pub fn tally<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for word in words {
        match counts.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((word, 1)),
        }
    }
    let counts: Vec<_> = counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
    if counts.is_empty() { "no pairs".to_owned() } else { counts.join(", ") }
}

fn note(message: &str) -> String {
    let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join(" | ").chars().take(MAX_NOTE_CHARS).collect()
}

/// Leaves out blob ids, line numbers and context, which differ between repositories.
fn change_digest(patch: &[u8]) -> Digest {
    let Ok(files) = patch::parse(patch) else { return Digest::of(patch) };
    let mut change = String::new();
    for file in files {
        change += &format!("{:?} {:?} {:?}\n", file.path, file.old_mode, file.new_mode);
        for line in file.lines().filter(|line| line.kind != LineKind::Context) {
            change += &format!("{:?} {} {:?}\n", line.kind, line.newline, line.text);
        }
    }
    Digest::of(change)
}
