//! What a bundle says of how its run ended.

use patchlock_evidence::Draft;
use patchlock_protocol::{Event, Failure, Micros};

use super::{attempts::Attempt, plan::Plan, verdict::Verdict};
use crate::recorder::Recorder;

pub struct Ending {
    pub last: Result<Attempt, Failure>,
    pub base: String,
    pub tier: String,
    pub cost: Micros,
    pub requests: u32,
}

impl Ending {
    pub fn draft<'a>(&'a self, plan: &'a Plan<'_>, recorder: &Recorder) -> Draft<'a> {
        let (outcome, message, verdict) = match &self.last {
            Ok(Attempt { answer, verdict }) => (verdict.outcome(), answer.as_str(), Some(verdict)),
            Err(failure) => (failure.outcome, failure.message.as_str(), None),
        };
        let (message, withheld, proposal) = match verdict {
            // The agent's own words could quote the patch.
            Some(Verdict::Withheld(why)) => ("The patch was withheld.", Some(why.clone()), None),
            Some(Verdict::Proposed(proposal)) => (message, None, Some(proposal)),
            _ => (message, None, None),
        };
        let mut events = recorder.take_events();
        // An attempt that was withheld and then repaired is still a withheld patch.
        if events.iter().any(|(_, event)| matches!(event, Event::Gate { withheld: Some(_), .. })) {
            events =
                events.into_iter().map(|(time, event)| (time, event.without_quotes())).collect();
        }
        Draft {
            outcome,
            message: recorder.scanner.redact_text(message).into_owned(),
            withheld,
            cost: self.cost,
            requests: self.requests,
            sandbox: Some(self.tier.clone()),
            base: self.base.clone(),
            allow_paths: plan.settings.allow_path.clone(),
            accepted: plan.settings.accept_secret.clone(),
            patch: proposal.map(|proposal| &proposal.patch),
            risks: proposal.map(|proposal| proposal.risks.clone()).unwrap_or_default(),
            checks: proposal.map(|proposal| proposal.checks.clone()).unwrap_or_default(),
            events,
            transcript: plan.recipients.as_ref().map(|to| (recorder.take_transcript(), to)),
        }
    }
}
