//! Turns what a run knows into the bundle's files.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use patchlock_proposal::{ClearedPatch, Withheld};
use patchlock_protocol::{CheckResult, Event, Micros, Outcome};
use serde_json::Value;

use super::{Error, destination::Staging};
use crate::{
    Digest, FORMAT_VERSION, Manifest, Part, Recipients, Risk, RunResult, Signer, journal, manifest,
    report, text::shorten,
};

/// The journal holds summaries. The whole text is for the encrypted transcript.
const TASK_SUMMARY_BYTES: usize = 2000;
const TOOL_SUMMARY_BYTES: usize = 300;

/// Everything that goes into a bundle. Its text must arrive redacted.
pub struct Draft<'a> {
    pub outcome: Outcome,
    pub message: String,
    pub withheld: Option<Withheld>,
    pub cost: Micros,
    pub requests: u32,
    pub sandbox: Option<String>,
    pub base: String,
    pub allow_paths: Vec<String>,
    pub accepted: Vec<String>,
    pub patch: Option<&'a ClearedPatch>,
    pub risks: Vec<Risk>,
    /// Of the final patch, with any runs on the base and on its tests alone.
    pub checks: Vec<CheckResult>,
    pub events: Vec<(SystemTime, Event)>,
    pub transcript: Option<(Vec<Value>, &'a Recipients)>,
}

/// A whole bundle that is not yet at its destination. Dropping it leaves nothing.
#[must_use]
pub struct StagedBundle {
    staging: Staging,
    out: PathBuf,
    result: RunResult,
}

pub fn stage(out: &Path, mut draft: Draft, signer: &Signer) -> Result<StagedBundle, Error> {
    draft.keep_only_what_may_leave();
    let diff = draft.patch.map(ClearedPatch::sections);
    let result = RunResult::of(&draft, diff.as_deref());

    let staging = Staging::beside(out).map_err(Error::writing(out))?;
    let mut writer = Writer { staging, out, manifest: draft.manifest(signer) };
    if let Some(patch) = draft.patch {
        writer.add(Part::Patch, patch.bytes())?;
    }
    if let Some((entries, recipients)) = &draft.transcript {
        writer.add(Part::Transcript, recipients.encrypt(entries)?)?;
    }
    let json = serde_json::to_string_pretty(&result).expect("a result is plain data");
    writer.add(Part::Result, json + "\n")?;
    let changes = draft.patch.zip(diff.as_deref());
    writer.add(Part::Report, report::render(&result, &writer.manifest, changes, &draft.events))?;
    // Last, since its seal covers the other files' digests.
    let journal = journal::write(Digest::ZERO, draft.events, writer.manifest.seal(), signer);
    writer.add(Part::Journal, journal)?;

    let Writer { staging, manifest, .. } = writer;
    staging.write(manifest::FILE_NAME, &manifest.to_bytes()).map_err(Error::writing(out))?;
    Ok(StagedBundle { staging, out: out.to_owned(), result })
}

/// Writes each part, and lists it in the manifest.
struct Writer<'a> {
    staging: Staging,
    out: &'a Path,
    manifest: Manifest,
}

impl Writer<'_> {
    fn add(&mut self, part: Part, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        let bytes = bytes.as_ref();
        if bytes.len() as u64 > part.max_bytes() {
            return Err(Error::TooLarge(part));
        }
        self.manifest.files.insert(part, Digest::of(bytes));
        self.staging.write(part.file_name(), bytes).map_err(Error::writing(self.out))
    }
}

impl StagedBundle {
    pub fn publish(self) -> Result<RunResult, Error> {
        self.staging.publish().map_err(Error::writing(&self.out))?;
        Ok(self.result)
    }
}

impl Draft<'_> {
    /// Drops all that could quote a patch which is not published, and shortens the rest.
    fn keep_only_what_may_leave(&mut self) {
        if let Some(withheld) = &self.withheld {
            self.message = withheld.to_string();
            self.patch = None;
            self.transcript = None;
        }
        self.transcript.take_if(|(_, recipients)| recipients.is_empty());
        if self.patch.is_none() {
            self.risks.iter_mut().for_each(|risk| risk.detail = risk.kind.summary().to_owned());
            // With this outcome and no patch, the checks saw only the base.
            if self.outcome != Outcome::ChecksFailed {
                self.checks.iter_mut().for_each(|check| check.output = None);
            }
        }
        // Work up to the gate's last refusal went into a patch that was not published either.
        let is_refusal = |event: &Event| matches!(event, Event::Gate { withheld: Some(_), .. });
        let refused = self.events.iter().rposition(|(_, event)| is_refusal(event)).unwrap_or(0);
        for (position, (_, event)) in self.events.iter_mut().enumerate() {
            let is_refused_work = position < refused && !matches!(event, Event::Task { .. });
            if self.patch.is_none() || is_refused_work {
                *event = event.clone().without_quotes();
            }
            match event {
                Event::Task { text: Some(text), .. } => shorten(text, TASK_SUMMARY_BYTES),
                Event::ToolCall { input: Some(text), .. } => shorten(text, TOOL_SUMMARY_BYTES),
                _ => {}
            }
        }
    }

    fn manifest(&self, signer: &Signer) -> Manifest {
        Manifest {
            version: FORMAT_VERSION,
            generator: concat!("patchlock ", env!("CARGO_PKG_VERSION")).to_owned(),
            base: self.base.clone(),
            tree: self.patch.map(|patch| patch.tree().to_owned()),
            allow_paths: self.allow_paths.clone(),
            accepted: self.accepted.clone(),
            signer: signer.public_key(),
            signer_kind: signer.kind(),
            files: Default::default(),
        }
    }
}
