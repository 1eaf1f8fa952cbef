//! Turns what a run knows into the bundle's files.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    time::SystemTime,
};

use patchlock_proposal::{ClearedPatch, Withheld, patch::FilePatch};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Micros, Outcome};
use serde_json::Value;

use super::{Error, destination::Staging};
use crate::{
    Changes, Digest, FORMAT_VERSION, Manifest, Part, Recipients, Risk, RunResult, Signer, checks,
    journal, manifest, report, risks, text::shorten,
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
    let diff = draft.patch.map(risks::parsed);
    let result = draft.result(diff.as_deref());
    let mut manifest = draft.manifest(signer);

    let failed = |error| Error::Io { out: out.to_owned(), error };
    let staging = Staging::beside(out).map_err(failed)?;
    let add = |manifest: &mut Manifest, part: Part, bytes: Cow<[u8]>| {
        if bytes.len() as u64 > part.max_bytes() {
            return Err(Error::TooLarge(part));
        }
        manifest.files.insert(part, Digest::of(&bytes));
        staging.write(part.file_name(), &bytes).map_err(failed)
    };

    if let Some(patch) = draft.patch {
        add(&mut manifest, Part::Patch, patch.bytes().into())?;
    }
    if let Some((entries, recipients)) = &draft.transcript {
        add(&mut manifest, Part::Transcript, recipients.encrypt(entries)?.into())?;
    }
    let json = serde_json::to_string_pretty(&result).expect("a result is plain data") + "\n";
    add(&mut manifest, Part::Result, json.as_bytes().into())?;
    let page = report::render(&result, &manifest, draft.patch.zip(diff.as_deref()), &draft.events);
    add(&mut manifest, Part::Report, page.as_bytes().into())?;
    let journal = journal::write(Digest::ZERO, draft.events, manifest.seal(), signer);
    add(&mut manifest, Part::Journal, journal.into())?;
    staging.write(manifest::FILE_NAME, &manifest.to_bytes()).map_err(failed)?;
    Ok(StagedBundle { staging, out: out.to_owned(), result })
}

impl StagedBundle {
    pub fn publish(self) -> Result<RunResult, Error> {
        self.staging.publish().map_err(|error| Error::Io { out: self.out, error })?;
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
        for (_, event) in self.events_that_may_quote_too_much() {
            *event = event.clone().without_quotes();
        }
        for (_, event) in &mut self.events {
            match event {
                Event::Task { text: Some(text), .. } => shorten(text, TASK_SUMMARY_BYTES),
                Event::ToolCall { input: Some(text), .. } => shorten(text, TOOL_SUMMARY_BYTES),
                _ => {}
            }
        }
    }

    /// With a patch, these are the work on attempts that the gate refused before a repair.
    fn events_that_may_quote_too_much(&mut self) -> impl Iterator<Item = &mut (SystemTime, Event)> {
        let has_patch = self.patch.is_some();
        let is_refusal =
            |(_, event): &(_, Event)| matches!(event, Event::Gate { withheld: Some(_), .. });
        let refused = self.events.iter().rposition(is_refusal).unwrap_or(0);
        let events = (0..).zip(&mut self.events).filter(move |(at, (_, event))| {
            !has_patch || *at < refused && !matches!(event, Event::Task { .. })
        });
        events.map(|(_, event)| event)
    }

    fn result(&self, diff: Option<&[FilePatch]>) -> RunResult {
        // A run that changed nothing can only have been checked on the base.
        let compared = self.checks.iter().any(|check| check.on == CheckedTree::Patch);
        let (baseline_checks, checks) =
            self.checks.iter().cloned().partition(|run| compared && run.on != CheckedTree::Patch);
        RunResult {
            version: FORMAT_VERSION,
            outcome: self.outcome,
            withheld: self.withheld.as_ref().map(Withheld::to_string),
            withheld_reasons: self.withheld.iter().flat_map(|it| it.reasons.clone()).collect(),
            message: self.message.clone(),
            cost_usd: self.cost.usd(),
            cost_micros: self.cost,
            requests: self.requests,
            sandbox: self.sandbox.clone(),
            changes: diff.map(Changes::of),
            checks,
            baseline_checks,
            red_to_green: checks::judge(&self.checks),
            risks: self.risks.clone(),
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
