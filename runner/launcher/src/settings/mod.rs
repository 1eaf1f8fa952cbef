//! Each setting, defined once: as a flag, as a key of `.patchlock.yml` and as a key of a batch task.

mod values;
pub mod yaml;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use patchlock_evidence::{PublicKey, Recipients, RiskKind, risks};
use patchlock_proposal::{Base, Policy};
use patchlock_protocol::{
    Failure, Micros, Mode, ModelChoice, Price, Provider, Wire,
    adapter::Adapter,
    extension::{Hook, McpConfig},
};
use patchlock_sandbox::{Limits, Tier, proxy};
use patchlock_scanner::CustomRule;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use values::{List, Span, Typed, choice, list};

use crate::text;

pub const CONFIG_FILE: &str = ".patchlock.yml";
const MAX_CONFIG_BYTES: usize = 1 << 20;

const MODEL: &str = "Model";
const LIMITS: &str = "Limits";
const GATE: &str = "Gate and evidence";
const SANDBOX: &str = "Sandbox";

#[derive(Clone, Debug, Default, clap::Args, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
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
    Clone,
    Copy,
    Debug,
    Default,
    Eq,
    PartialEq,
    Deserialize,
    Serialize,
    clap::ValueEnum,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// For a high risk, or a push to an existing pull request's branch
    #[default]
    Auto,
    Required,
    Never,
}

impl Settings {
    /// The configuration as committed. The work tree's copy is never read.
    pub fn from_base(base: &Base) -> Result<Self, Failure> {
        let read = |name| base.read(name).map_err(Failure::usage);
        match read(CONFIG_FILE)? {
            Some(bytes) => Self::parse(&bytes),
            None if read(".patchlock.yaml")?.is_some() => Err(Failure::usage(format!(
                ".patchlock.yaml would not be read; rename it to {CONFIG_FILE} and commit"
            ))),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Failure> {
        text::within(bytes.len(), CONFIG_FILE, MAX_CONFIG_BYTES)?;
        let yaml::Mapping(settings, ()) =
            yaml::parse(&text::decode(bytes, CONFIG_FILE)?, CONFIG_FILE)?;
        Ok(settings)
    }

    /// These settings, with `fallback`'s for each that they leave out. Lists are not joined.
    #[must_use]
    pub fn or(&self, fallback: &Self) -> Self {
        let mut merged = fallback.given();
        merged.extend(self.given());
        let base_url = self.base_url.clone().or_else(|| fallback.base_url.clone());
        Self { base_url, ..Self::from_given(merged) }
    }

    /// The settings that concern only a repository's own build and gate, and the names of the
    /// others, which reach the host, the network or the bill.
    pub fn split_off_host(&self) -> (Self, Vec<String>) {
        const OWN: &[&str] = &[
            "check",
            "check-timeout",
            "setup",
            "hooks",
            "allow-path",
            "accept-secret",
            "scope",
            "secret-rules",
            "withhold-on",
            "red-to-green",
            "approval",
            "trust",
        ];
        let (own, others): (Map<_, _>, Map<_, _>) =
            self.given().into_iter().partition(|(key, _)| OWN.contains(&key.as_str()));
        (Self::from_given(own), others.into_iter().map(|(key, _)| key).collect())
    }

    /// Refuses values that have the right type and still cannot be used.
    pub fn validate(&self) -> Result<(), Failure> {
        proxy::Rules::new(&self.allow_host).map_err(Failure::usage)?;
        risks::check_scope(&self.scope).map_err(Failure::usage)?;
        Policy::new(&self.allow_path, &[]).map_err(Failure::usage)?;
        self.recipients().map(drop)
    }

    pub(crate) fn recipients(&self) -> Result<Option<Recipients>, Failure> {
        let keys = Some(&self.encrypt_to).filter(|keys| !keys.is_empty());
        keys.map(|keys| Recipients::parse(keys)).transpose().map_err(Failure::usage)
    }

    fn from_given(keys: Map<String, Value>) -> Self {
        serde_json::from_value(keys.into()).expect("settings read back what they write")
    }

    /// The keys that have a value, as a file would hold them.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut keys)) = serde_json::to_value(self) else {
            unreachable!("settings are a struct of plain data")
        };
        keys.retain(|_, value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            value => !value.is_null(),
        });
        keys
    }

    pub fn model_choice(&self) -> ModelChoice {
        let agents_own = || Adapter::named(self.agent.as_deref()?, &self.agents).ok()?.provider;
        ModelChoice {
            provider: self.provider.or_else(agents_own).unwrap_or_default(),
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            wire: self.protocol,
            price: value(&self.price),
            context_tokens: value(&self.context_tokens),
            allow_training: self.allow_training.unwrap_or(false),
        }
    }

    pub fn budget(&self) -> Micros {
        value(&self.budget_usd).unwrap_or(Micros(2_000_000))
    }

    pub(crate) fn request_cap(&self) -> u32 {
        value(&self.max_requests).unwrap_or(100)
    }

    pub(crate) fn repair_cap(&self) -> u32 {
        value(&self.max_repairs).unwrap_or(2)
    }

    pub(crate) fn time_limit(&self) -> Duration {
        self.timeout.as_ref().map_or(Duration::from_mins(30), |span| span.value.0)
    }

    /// Shorter than the run's, so that a check that hangs does not cost the patch.
    pub(crate) fn check_time_limit(&self) -> Duration {
        let usual = (self.time_limit() / 2).max(Duration::from_mins(10));
        self.check_timeout.as_ref().map_or(usual, |span| span.value.0)
    }

    pub fn sandbox_limits(&self) -> Limits {
        let usual = Limits::default();
        let bytes = |size: &Typed<ByteSize>| size.value.as_u64();
        Limits {
            processes: value(&self.max_processes).unwrap_or(usual.processes),
            memory_bytes: self.max_memory.as_ref().map_or(usual.memory_bytes, bytes),
            disk_bytes: self.max_disk.as_ref().map_or(usual.disk_bytes, bytes),
        }
    }
}

fn value<T: Copy>(setting: &Option<Typed<T>>) -> Option<T> {
    setting.as_ref().map(|typed| typed.value)
}
