//! Everything that the agent child is told about its task.

use std::collections::BTreeMap;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ModelChoice, adapter::Adapter, extension::Extensions};

#[derive(
    Clone, Copy, Debug, Default, Eq, PartialEq, Deserialize, Serialize, ValueEnum, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Change the repository and propose a patch
    #[default]
    Fix,
    /// Read only, and review the code
    Review,
    /// Read only, and answer a question
    Ask,
}

/// Text that the model must treat as data.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Untrusted {
    pub source: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Job {
    pub mode: Mode,
    pub prompt: String,
    pub untrusted: Vec<Untrusted>,
    /// The base commit's `AGENTS.md`.
    pub project_rules: Option<String>,
    /// The commands that will judge the patch, so that the agent can run them itself.
    pub checks: Vec<String>,
    pub model: ModelChoice,
    /// `builtin`, or the name of an adapter.
    pub agent: String,
    /// Adapters from the trusted configuration, by name.
    pub adapters: BTreeMap<String, Adapter>,
    pub extensions: Extensions,
    pub allowed_hosts: Vec<String>,
    /// The user's own scanner rules, as the scanner crate serialises them.
    pub scanner_rules: serde_json::Value,
    /// Whether to send [`crate::FromAgent::Transcript`].
    pub keep_transcript: bool,
}
