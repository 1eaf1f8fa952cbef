//! How a run ends, and the exit code that says so.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Proposed,
    NoChange,
    Answered,
    Internal,
    Usage,
    Authentication,
    AgentFailed,
    Budget,
    Timeout,
    Denied,
    Incomplete,
    Accounting,
    Withheld,
    /// The patch, if there is one, is still published.
    ChecksFailed,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        self.row().0
    }

    /// The spelling in `result.json`.
    pub fn name(self) -> &'static str {
        self.row().1
    }

    fn row(self) -> (u8, &'static str) {
        match self {
            Self::Proposed => (0, "proposed"),
            Self::NoChange => (0, "no_change"),
            Self::Answered => (0, "answered"),
            Self::Internal => (1, "internal"),
            Self::Usage => (2, "usage"),
            Self::Authentication => (3, "authentication"),
            Self::AgentFailed => (4, "agent_failed"),
            Self::Budget => (5, "budget"),
            Self::Timeout => (6, "timeout"),
            Self::Denied => (7, "denied"),
            Self::Incomplete => (8, "incomplete"),
            Self::Accounting => (9, "accounting"),
            Self::Withheld => (10, "withheld"),
            Self::ChecksFailed => (11, "checks_failed"),
        }
    }
}

/// An error on its way to the user: the message names the cause and the next step.
#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub outcome: Outcome,
    pub message: String,
}

impl Failure {
    pub fn new(outcome: Outcome, message: impl std::fmt::Display) -> Self {
        Self { outcome, message: message.to_string() }
    }

    pub fn usage(message: impl std::fmt::Display) -> Self {
        Self::new(Outcome::Usage, message)
    }

    pub fn denied(message: impl std::fmt::Display) -> Self {
        Self::new(Outcome::Denied, message)
    }

    pub fn internal(message: impl std::fmt::Display) -> Self {
        Self::new(Outcome::Internal, message)
    }
}
