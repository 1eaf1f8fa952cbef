//! Work, gate and checks, repeated while there is something to repair and someone to repair it.

use patchlock_protocol::{CheckedTree, Event, Step};

use super::{
    plan::Plan,
    verdict::Verdict,
    workspace::{Visitor, Workspace},
};
use crate::{
    budget::Account,
    children::{agent::AgentChild, scanner::ScannerChild},
    owner::{Abort, Watch},
    recorder::Recorder,
};

pub enum Worker<'a> {
    Agent(AgentChild),
    Script(&'a str),
}

pub struct Attempt {
    /// The agent's last words, or what the script printed.
    pub answer: String,
    pub verdict: Verdict,
}

pub struct Attempts<'a, 'b> {
    pub worker: Worker<'a>,
    pub scanner: ScannerChild,
    pub workspace: Workspace<'a>,
    pub account: &'a mut Account<'b>,
    pub plan: &'a Plan<'a>,
    pub recorder: &'a Recorder,
    pub watch: &'a Watch,
}

impl Attempts<'_, '_> {
    /// The last whole attempt. No child or view is left when this returns.
    pub fn run(mut self) -> Result<Attempt, Abort> {
        self.workspace.set_up()?;
        let mut attempt = self.work(None)?;
        self.check(&mut attempt)?;
        for _ in 0..self.plan.settings.repair_cap() {
            match self.repair(&attempt) {
                Ok(Some(repaired)) => attempt = repaired,
                Ok(None) => break,
                // What was paid for and judged before still stands.
                Err(Abort::Failed(failure)) => {
                    self.recorder.notice(format!("the repair was given up: {failure}"));
                    if self.plan.settings.output_schema.is_none() {
                        attempt.answer += &format!("\n\nThe repair was given up: {failure}");
                    }
                    break;
                }
                Err(stopped) => return Err(stopped),
            }
        }
        if let Verdict::Proposed(proposal) = &mut attempt.verdict
            && self.plan.settings.red_to_green.unwrap_or(true)
        {
            proposal.compare(&mut self.workspace, self.recorder)?;
        }
        Ok(attempt)
    }

    fn repair(&mut self, earlier: &Attempt) -> Result<Option<Attempt>, Abort> {
        let can_help = matches!(self.worker, Worker::Agent(_)) && !self.scanner.has_failed();
        let Some(feedback) = earlier.verdict.feedback().filter(|_| can_help) else {
            return Ok(None);
        };
        if let Verdict::Proposed(proposal) = &earlier.verdict {
            self.workspace.sweep_after_checks(&proposal.patch)?;
        }
        let mut attempt = self.work(Some(feedback))?;
        if attempt.verdict.repeats(&earlier.verdict) {
            return Ok(None);
        }
        self.check(&mut attempt)?;
        Ok(Some(attempt))
    }

    fn work(&mut self, feedback: Option<String>) -> Result<Attempt, Abort> {
        let Self { workspace, account, plan, recorder, watch, .. } = self;
        let step = if feedback.is_some() { Step::Repair } else { Step::Work };
        recorder.record(Event::Step { step });
        let answer = match &mut self.worker {
            Worker::Script(script) => workspace.with_sandbox(Visitor::Worker(None), |shell| {
                shell.succeed(script, "the command")
            })?,
            Worker::Agent(AgentChild { door, line }) => workspace
                .with_sandbox(Visitor::Worker(Some(door)), |_| {
                    line.work(feedback, account, recorder, watch)
                })?,
        };
        if !plan.writes() {
            return Ok(Attempt { answer, verdict: Verdict::Answered });
        }
        let verdict = Verdict::of_gate(workspace, &mut self.scanner, plan, recorder)?;
        // A scanner that the owner ended has not found fault with the patch.
        watch.proceed()?;
        Ok(Attempt { answer, verdict })
    }

    fn check(&mut self, attempt: &mut Attempt) -> Result<(), Abort> {
        if let Verdict::Proposed(proposal) = &mut attempt.verdict
            && !self.plan.settings.check.is_empty()
        {
            self.recorder.record(Event::Step { step: Step::Checks });
            proposal.checks = self.workspace.check(&proposal.patch, CheckedTree::Patch)?;
        }
        Ok(())
    }
}
