//! Commands that run around the agent's tool calls.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A command that runs in the sandbox, and reads the tool call as JSON on its standard input.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Hook {
    pub when: When,
    /// The tools whose calls it sees. Left out: all of them.
    pub tools: Option<Vec<String>>,
    pub command: String,
    /// How long it may take. Left out: 30.
    pub timeout_seconds: Option<NonZeroU16>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Any exit code but 0 refuses the call.
    Before,
    /// What it prints is added to the call's result.
    After,
}
