//! The gate and the checks, applied to what one attempt left in the view.

use std::fmt::Write;

use patchlock_evidence::{
    RiskKind,
    risks::{self, Risk},
    split,
};
use patchlock_proposal::{ClearedPatch, Reason, Staged, Withheld};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Failure, Outcome, Step};

use super::{plan::Plan, workspace::Workspace};
use crate::{
    Settings, children::scanner::ScannerChild, owner::Abort, recorder::Recorder, settings::Typed,
};

pub enum Verdict {
    Answered,
    NoChange,
    Withheld(Withheld),
    Proposed(Box<Proposal>),
}

pub struct Proposal {
    pub patch: ClearedPatch,
    pub risks: Vec<Risk>,
    pub checks: Vec<CheckResult>,
}

impl Verdict {
    /// Stages the view, whose processes are all dead, and has the scanner child read the bytes.
    pub fn of_gate(
        workspace: &mut Workspace<'_>,
        scanner: &mut ScannerChild,
        plan: &Plan<'_>,
        recorder: &Recorder,
    ) -> Result<Self, Failure> {
        recorder.record(Event::Step { step: Step::Gate });
        let cleared = match workspace.stage(&plan.policy)? {
            Staged::NoChange => return Ok(Self::NoChange),
            Staged::Withheld(withheld) => Err(withheld),
            Staged::Ready(staged) => staged.clear(scanner),
        };
        let proposal = match cleared {
            Ok(patch) => Proposal::review(patch, &plan.settings, recorder)?,
            Err(withheld) => return Ok(Self::withheld(&withheld, recorder)),
        };
        let reasons = proposal.risks_of_kinds(&plan.settings.withhold_on);
        if !reasons.is_empty() {
            return Ok(Self::withheld(&Withheld { reasons }, recorder));
        }
        let tree = Some(proposal.patch.tree().to_owned());
        recorder.record(Event::Gate { tree, withheld: None });
        Ok(Self::Proposed(Box::new(proposal)))
    }

    fn withheld(why: &Withheld, recorder: &Recorder) -> Self {
        let why = recorder.redacted(why);
        recorder.record(Event::Gate { tree: None, withheld: Some(why.to_string()) });
        Self::Withheld(why)
    }

    /// Whether a repair changed nothing, so that judging it again would say the same.
    pub fn repeats(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Proposed(now), Self::Proposed(then)) => now.patch.tree() == then.patch.tree(),
            (Self::Withheld(now), Self::Withheld(then)) => now.to_string() == then.to_string(),
            _ => false,
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Answered => Outcome::Answered,
            Self::NoChange => Outcome::NoChange,
            Self::Withheld(_) => Outcome::Withheld,
            Self::Proposed(proposal) if proposal.failures().next().is_none() => Outcome::Proposed,
            Self::Proposed(_) => Outcome::ChecksFailed,
        }
    }

    /// What the agent is told, if there is something to repair.
    pub fn feedback(&self) -> Option<String> {
        match self {
            Self::Withheld(withheld) => Some(format!(
                "Your change would be withheld whole. Undo or rework what causes this:\n{withheld}"
            )),
            Self::Proposed(proposal) if self.outcome() == Outcome::ChecksFailed => {
                let mut text = "On a clean checkout with your change, checks failed.\n".to_owned();
                for CheckResult { command, exit_code, output, .. } in proposal.failures() {
                    let ending =
                        exit_code.map_or("timed out".into(), |code| format!("exit {code}"));
                    let output = output.as_deref().unwrap_or_default();
                    write!(text, "\n$ {command}\n{output}\n[{ending}]\n").expect("a string grows");
                }
                Some(text)
            }
            _ => None,
        }
    }
}

impl Proposal {
    fn review(
        patch: ClearedPatch,
        settings: &Settings,
        recorder: &Recorder,
    ) -> Result<Self, Failure> {
        let events = &recorder.events_so_far();
        let context = risks::Context { scope: &settings.scope, checks: &settings.check, events };
        // A risk can quote a line that lies outside the scanned hunks.
        let risks = recorder.redacted(&risks::review(&patch, &context).map_err(Failure::internal)?);
        Ok(Self { patch, risks, checks: Vec::new() })
    }

    fn risks_of_kinds(&self, kinds: &[Typed<RiskKind>]) -> Vec<Reason> {
        let named = |risk: &&Risk| kinds.iter().any(|kind| kind.value == risk.kind);
        let reason = |risk: &Risk| Reason {
            rule: risk.kind.to_string(),
            path: Some(risk.path.clone()),
            line: risk.line,
            fingerprint: None,
            advice: "`withhold-on` names this kind of risk".to_owned(),
        };
        self.risks.iter().filter(named).map(reason).collect()
    }

    fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.on == CheckedTree::Patch && !check.passed)
    }

    /// The trees whose checks would tell a reviewer more: whether the new tests fail without the
    /// fix, and whether a failure was there before.
    fn comparisons(&self) -> &'static [CheckedTree] {
        if self.checks.is_empty() || self.failures().any(|check| check.exit_code.is_none()) {
            &[]
        } else if split::has_tests_and_fix(self.patch.files()) {
            &[CheckedTree::Base, CheckedTree::TestsOnly]
        } else if self.failures().next().is_some() {
            &[CheckedTree::Base]
        } else {
            &[]
        }
    }

    /// The patch is already decided, so nothing but a stop may cost it now.
    pub fn compare(
        &mut self,
        workspace: &mut Workspace<'_>,
        recorder: &Recorder,
    ) -> Result<(), Abort> {
        for &tree in self.comparisons() {
            match workspace.check(&self.patch, tree) {
                Ok(results) => self.checks.extend(results),
                Err(Abort::Failed(failure)) => {
                    recorder.notice(format!("the checks were not run without the fix: {failure}"));
                    break;
                }
                Err(stopped) => return Err(stopped),
            }
        }
        Ok(())
    }
}
