//! What a run is asked to do.

use patchlock_evidence::Digest;
use patchlock_protocol::{Event, Failure, Untrusted};
use serde::Serialize;

use super::plan::Plan;
use crate::Settings;

pub const MAX_PROMPT_BYTES: usize = 256 << 10;

/// These bound a run without changing what is asked of it.
const BOUNDS: &[&str] = &[
    "budget-usd",
    "check-timeout",
    "max-disk",
    "max-memory",
    "max-processes",
    "max-repairs",
    "max-requests",
    "price",
    "sandbox",
    "timeout",
];

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Prompt {
        text: String,
        untrusted: Vec<Untrusted>,
    },
    /// A script in place of a model.
    Command(String),
}

impl Task {
    pub fn prompt(text: String, untrusted: Vec<Untrusted>) -> Result<Self, Failure> {
        crate::text::within(text.len(), "the prompt", MAX_PROMPT_BYTES)?;
        if text.trim().is_empty() {
            return Err(Failure::usage("the prompt is empty; say what the agent should do"));
        }
        Ok(Self::Prompt { text, untrusted })
    }

    pub fn command(script: String) -> Result<Self, Failure> {
        if script.trim().is_empty() {
            return Err(Failure::usage("the command is empty; say what should run"));
        }
        Ok(Self::Command(script))
    }

    /// Equal for two runs that ask for the same thing. A batch resumes by it, so a change to what
    /// goes in would have every finished pair paid for again.
    pub fn digest(&self, settings: &Settings) -> String {
        let mut settings = settings.given();
        settings.retain(|key, _| !BOUNDS.contains(&key.as_str()));
        let mut asked = serde_json::json!({ "task": self, "settings": settings });
        asked.sort_all_objects();
        Digest::of(asked.to_string()).to_string()
    }

    pub(super) fn event(&self, plan: &Plan<'_>, given: &Settings) -> Event {
        let (agent, text) = match self {
            Self::Prompt { text, .. } => (plan.agent(), text),
            Self::Command(script) => ("command".to_owned(), script),
        };
        Event::Task {
            mode: plan.mode(),
            agent,
            digest: self.digest(given),
            text: Some(text.clone()),
        }
    }
}
