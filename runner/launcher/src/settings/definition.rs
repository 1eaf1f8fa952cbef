//! Each setting, defined once: as a flag, as a key of `.patchlock.yml` and as a key of a batch task.

use std::{collections::BTreeMap, path::PathBuf};

use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use patchlock_evidence::{PublicKey, RiskKind};
use patchlock_protocol::{
    Micros, Mode, Price, Provider, Wire,
    adapter::Adapter,
    extension::{Hook, McpConfig},
};
use patchlock_sandbox::Tier;
use patchlock_scanner::CustomRule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::values::{List, Span, Typed, choice, list};

const MODEL: &str = "Model";
const LIMITS: &str = "Limits";
const GATE: &str = "Gate and evidence";
const SANDBOX: &str = "Sandbox";

#[derive(Clone, Debug, Default, Args, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// `fix` makes a patch; `review` and `ask` only read, and give an answer [default: fix]
    #[arg(long, ignore_case = true, hide_possible_values = true)]
    #[serde(deserialize_with = "choice")]
    pub mode: Option<Mode>,
    /// A command that must pass on a clean base plus the patch; repeatable
    #[arg(long, value_name = "CMD")]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub check: Vec<String>,
    /// A command that runs first and may reach package hosts; repeatable
    #[arg(long, value_name = "CMD")]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub setup: Vec<String>,
    /// builtin, claude, codex, gemini, opencode or a configured agent [default: builtin]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// A role of the repository, which narrows what the run may do
    #[arg(long, value_name = "NAME")]
    pub role: Option<String>,
    /// A JSON Schema that the answer must satisfy
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,

    /// Whose API to call [default: an outside agent's own, or meta]
    #[arg(long, ignore_case = true, help_heading = MODEL)]
    #[serde(deserialize_with = "choice")]
    pub provider: Option<Provider>,
    /// The model's id [default: the provider's]
    #[arg(long, value_name = "ID", help_heading = MODEL)]
    pub model: Option<String>,
    /// A compatible server, with its /v1; never read from a file
    #[arg(long, value_name = "URL", help_heading = MODEL)]
    #[serde(skip)]
    pub base_url: Option<String>,
    /// The wire protocol [default: the provider's]
    #[arg(long, ignore_case = true, help_heading = MODEL)]
    #[serde(deserialize_with = "choice")]
    pub protocol: Option<Wire>,
    /// US dollars per million input and output tokens, for a model with no known price
    #[arg(long, value_name = "IN,OUT", help_heading = MODEL)]
    pub price: Option<Typed<Price>>,
    /// The size of the context window, for a model that is not known
    #[arg(long, value_name = "N", help_heading = MODEL)]
    pub context_tokens: Option<Typed<u64>>,
    /// Accept a model whose provider trains on its traffic
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", hide_possible_values = true, help_heading = MODEL)]
    pub allow_training: Option<bool>,

    /// The most that one run may spend [default: 2]
    #[arg(long, value_name = "USD", help_heading = LIMITS)]
    pub budget_usd: Option<Typed<Micros>>,
    /// The most model requests, retries included [default: 100]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_requests: Option<Typed<u32>>,
    /// How often the agent may answer a failed check or a refusal by the gate [default: 2]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_repairs: Option<Typed<u32>>,
    /// The time for the whole run [default: 30m]
    #[arg(long, value_name = "DURATION", help_heading = LIMITS)]
    pub timeout: Option<Typed<Span>>,
    /// The time after which one check fails [default: half of the timeout, at least 10m]
    #[arg(long, value_name = "DURATION", help_heading = LIMITS)]
    pub check_timeout: Option<Typed<Span>>,
    /// The most processes and threads in the sandbox
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_processes: Option<Typed<u32>>,
    /// The most memory in the sandbox, such as 8GiB
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    pub max_memory: Option<Typed<ByteSize>>,
    /// The most that the sandbox may write, such as 20GiB
    #[arg(long, value_name = "SIZE", help_heading = LIMITS)]
    pub max_disk: Option<Typed<ByteSize>>,

    /// A protected path that the patch may change; repeatable
    #[arg(long, value_name = "GLOB", help_heading = GATE)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub allow_path: Vec<String>,
    /// The fingerprint of a finding that is no secret; repeatable
    #[arg(long, value_name = "FINGERPRINT", help_heading = GATE)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub accept_secret: Vec<String>,
    /// Where changes are expected; one elsewhere is reported as a risk; repeatable
    #[arg(long, value_name = "GLOB", help_heading = GATE)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub scope: Vec<String>,
    /// A kind of risk that withholds the patch; repeatable
    #[arg(long, value_name = "RISK", help_heading = GATE)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<RiskKind>")]
    pub withhold_on: Vec<Typed<RiskKind>>,
    /// Also run the checks without the fix, to show what it changed [default: true]
    #[arg(long, value_name = "BOOL", hide_possible_values = true, help_heading = GATE)]
    pub red_to_green: Option<bool>,
    /// Add the whole transcript, encrypted to this age or SSH public key; repeatable
    #[arg(long, value_name = "PUBLIC_KEY", help_heading = GATE)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub encrypt_to: Vec<String>,

    /// full or basic [default: the best that this machine gives]
    #[arg(long, value_name = "TIER", help_heading = SANDBOX)]
    pub sandbox: Option<Typed<Tier>>,
    /// A host that sandboxed commands may reach; repeatable
    #[arg(long, value_name = "HOST", help_heading = SANDBOX)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub allow_host: Vec<String>,
    /// A file or folder of the host that sandboxed commands may read; repeatable
    #[arg(long, value_name = "PATH", help_heading = SANDBOX)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub allow_read: Vec<PathBuf>,
    /// A variable for sandboxed commands; without a value, the host's; repeatable
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = SANDBOX)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub env: Vec<String>,

    /// Credential formats of your own
    #[arg(skip)]
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub secret_rules: Vec<CustomRule>,
    /// Outside agents, by name
    #[arg(skip)]
    pub agents: BTreeMap<String, Adapter>,
    /// MCP servers for the built-in agent, by name
    #[arg(skip)]
    pub mcp: BTreeMap<String, McpConfig>,
    /// Commands that run before and after the built-in agent's tool calls
    #[arg(skip)]
    pub hooks: Vec<Hook>,
    /// Public keys whose bundles `verify` and `apply` accept
    #[arg(skip)]
    #[serde(deserialize_with = "list")]
    #[schemars(with = "List<String>")]
    pub trust: Vec<Typed<PublicKey>>,
    /// When the action waits for a maintainer's approval before it pushes [default: auto]
    #[arg(skip)]
    #[serde(deserialize_with = "choice")]
    pub approval: Option<Approval>,
}

#[derive(
    Clone, Copy, Debug, Default, Eq, PartialEq, Deserialize, Serialize, ValueEnum, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// For a high risk, or a push to an existing pull request's branch
    #[default]
    Auto,
    Required,
    Never,
}
