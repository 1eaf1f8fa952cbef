//! `result.json`: how the run ended.

use std::fmt;

use patchlock_proposal::{Reason, Withheld, patch::FilePatch};
use patchlock_protocol::{CheckResult, CheckedTree, Micros, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Draft, FORMAT_VERSION, Risk,
    checks::{self, Judgement, Verdict},
    text::count,
};

/// `result.json` of a Patchlock bundle.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct RunResult {
    /// The version of the bundle's format.
    pub version: u64,
    pub outcome: Outcome,
    /// Why the patch was withheld: rule, path and line, never a value.
    pub withheld: Option<String>,
    /// The same reasons, for programs.
    pub withheld_reasons: Vec<Reason>,
    /// The agent's summary or answer, or what went wrong.
    pub message: String,
    pub cost_usd: f64,
    /// The same cost in millionths of a dollar, for exact sums.
    pub cost_micros: Micros,
    /// Requests to the model.
    pub requests: u32,
    /// The sandbox tier; null if the run ended before it had one.
    pub sandbox: Option<String>,
    /// The size of the patch; null without one.
    pub changes: Option<Changes>,
    /// Each check, on the base plus the whole patch.
    pub checks: Vec<CheckResult>,
    /// Runs on the base, and on the base plus only the patch's tests, for comparison.
    pub baseline_checks: Vec<CheckResult>,
    /// What that comparison shows.
    pub red_to_green: Vec<Judgement>,
    /// What deserves a reviewer's attention, the gravest first.
    pub risks: Vec<Risk>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Changes {
    pub files: usize,
    /// Lines.
    pub added: usize,
    pub removed: usize,
}

impl RunResult {
    pub(crate) fn of(draft: &Draft, diff: Option<&[FilePatch]>) -> Self {
        // A run that changed nothing can only have been checked on the base.
        let compared = draft.checks.iter().any(|check| check.on == CheckedTree::Patch);
        let (baseline_checks, checks) =
            draft.checks.iter().cloned().partition(|run| compared && run.on != CheckedTree::Patch);
        Self {
            version: FORMAT_VERSION,
            outcome: draft.outcome,
            withheld: draft.withheld.as_ref().map(Withheld::to_string),
            withheld_reasons: draft.withheld.iter().flat_map(|it| it.reasons.clone()).collect(),
            message: draft.message.clone(),
            cost_usd: draft.cost.usd(),
            cost_micros: draft.cost,
            requests: draft.requests,
            sandbox: draft.sandbox.clone(),
            changes: diff.map(Changes::of),
            checks,
            baseline_checks,
            red_to_green: checks::judge(&draft.checks),
            risks: draft.risks.clone(),
        }
    }

    pub fn has_patch(&self) -> bool {
        self.changes.is_some()
    }

    /// The outcome in a few words, for people.
    pub fn headline(&self) -> &'static str {
        match self.outcome {
            Outcome::Proposed => "Patch proposed",
            Outcome::NoChange => "No change",
            Outcome::Answered => "Answered",
            Outcome::Internal => "Internal error",
            Outcome::Usage => "Usage error",
            Outcome::Authentication => "Authentication failed",
            Outcome::AgentFailed => "The agent failed",
            Outcome::Budget => "Budget or request cap reached",
            Outcome::Timeout => "Timed out",
            Outcome::Denied => "Denied",
            Outcome::Incomplete => "The model's reply was incomplete",
            Outcome::Accounting => "Accounting error",
            Outcome::Withheld => "Patch withheld",
            Outcome::ChecksFailed if self.has_patch() => "Patch proposed, but checks fail",
            Outcome::ChecksFailed => "Checks fail",
        }
    }

    pub fn verdict(&self, check: &CheckResult) -> Option<Verdict> {
        let judged = self.red_to_green.iter().find(|judged| judged.command == check.command);
        judged.map(|judged| judged.verdict)
    }
}

impl Changes {
    fn of(patch: &[FilePatch]) -> Self {
        Self {
            files: patch.chunk_by(|one, next| one.path == next.path).count(),
            added: patch.iter().flat_map(FilePatch::added).count(),
            removed: patch.iter().flat_map(FilePatch::removed).count(),
        }
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, +{} -{}", count(self.files, "file"), self.added, self.removed)
    }
}
