//! What happens during a run: shown as progress, and kept in the journal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Micros, Mode};

/// Text that could quote the patch. It is never shown live, and is dropped if no patch is
/// published, so that a withheld patch's bytes appear in no output.
pub type Quote = Option<String>;

/// Digests are SHA-256 in lower-case hex.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// `agent` is `command` for a script.
    Task {
        mode: Mode,
        agent: String,
        digest: String,
        text: Quote,
    },
    Base {
        commit: String,
    },
    Sandbox {
        tier: String,
        why: String,
    },
    Step {
        step: Step,
    },
    /// Without `usage`, the request was charged its reservation.
    ModelRequest {
        model: String,
        usage: Option<Usage>,
        cost_micros: Micros,
    },
    Retry {
        reason: String,
        wait_ms: u64,
        rate_limited: bool,
    },
    /// `label` is a path or a program's name, never content. `digest` covers input and output.
    ToolCall {
        tool: String,
        label: String,
        ok: bool,
        millis: u64,
        digest: String,
        input: Quote,
    },
    UntrustedRead {
        source: String,
        digest: String,
        injection_signs: Vec<String>,
    },
    /// `refused` is the reason, if the host was not reached.
    Host {
        host: String,
        port: u16,
        refused: Option<String>,
    },
    /// The sandbox refused something; `advice` names the setting that allows it.
    Refusal {
        what: String,
        advice: String,
    },
    Gate {
        tree: Option<String>,
        withheld: Option<String>,
    },
    Check(CheckResult),
    Approval {
        by: String,
        patch_digest: String,
    },
    Notice {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Setup,
    Work,
    Gate,
    Checks,
    Repair,
}

/// Tokens. The three kinds of input do not overlap, and output includes reasoning.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct CheckResult {
    pub command: String,
    pub on: CheckedTree,
    pub passed: bool,
    /// As a shell reports it; absent if the time ran out.
    pub exit_code: Option<i32>,
    pub millis: u64,
    /// The head and the tail of what it printed, redacted.
    pub output: Quote,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckedTree {
    Base,
    /// The base with only the patch's changes to tests.
    TestsOnly,
    Patch,
}

impl Usage {
    pub fn all_input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl Event {
    #[must_use]
    pub fn without_quotes(mut self) -> Self {
        if let Self::Task { text: quote, .. }
        | Self::ToolCall { input: quote, .. }
        | Self::Check(CheckResult { output: quote, .. }) = &mut self
        {
            *quote = None;
        }
        self
    }
}
