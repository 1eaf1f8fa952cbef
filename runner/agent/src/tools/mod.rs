//! Runs the model's tool calls, between their hooks, and reports each.

mod catalogue;
mod fetch;
mod files;
mod grants;
mod hooks;
mod mcp;
mod page;
mod web;
mod workspace;

use std::sync::Arc;

pub use catalogue::program_of;
use catalogue::{Effect, Entry, FETCH};
use fetch::Fetcher;
pub use files::serve_files;
use futures_util::future::try_join_all;
use hooks::Hooks;
use mcp::Servers;
use patchlock_gateway::{ToolCall, ToolResult, ToolSpec};
use patchlock_protocol::{Failure, Job, Outcome};
use patchlock_sandbox::Client;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use workspace::Workspace;

use crate::{
    reporter::{Reporter, digest},
    untrusted,
};

const MAX_AT_ONCE: usize = 8;

/// Why a call gave no result.
enum Fault {
    /// The model is told, and may try something else.
    Told(String),
    /// The run cannot go on.
    Fatal(Failure),
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Told(message)
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        Self::Told(message.to_owned())
    }
}

impl From<patchlock_sandbox::Error> for Fault {
    fn from(error: patchlock_sandbox::Error) -> Self {
        match error {
            patchlock_sandbox::Error::Spawn { .. } => Self::Told(error.to_string()),
            _ => Self::Fatal(Failure::new(Outcome::AgentFailed, error)),
        }
    }
}

/// What a call gave: redacted, and within the limit of a result.
struct Output {
    text: String,
    ok: bool,
    /// Where it came from, if from the web or an MCP server.
    untrusted: Option<String>,
}

impl Output {
    fn new(text: String) -> Self {
        Self { text, ok: true, untrusted: None }
    }

    fn failed(self) -> Self {
        Self { ok: false, ..self }
    }
}

pub struct Ran {
    pub result: ToolResult,
    /// Of the call and what it gave, without the random markers.
    pub digest: String,
}

pub struct Toolbox {
    built_in: Vec<&'static Entry>,
    workspace: Arc<Workspace>,
    hooks: Hooks,
    fetcher: Fetcher,
    servers: Servers,
}

impl Toolbox {
    pub fn new(
        job: &Job,
        sandbox: Client,
        reporter: Reporter,
        result_limit: usize,
    ) -> Result<Self, Failure> {
        Ok(Self {
            built_in: grants::built_in(job),
            hooks: Hooks(job.extensions.hooks.clone()),
            fetcher: Fetcher::new(&job.allowed_hosts)?,
            servers: Servers::new(&job.extensions, grants::check_names(job)?)?,
            workspace: Arc::new(Workspace::new(sandbox, reporter, result_limit)),
        })
    }

    /// Starts what the tools need in a new sandbox.
    pub async fn connect(&mut self) -> Result<(), Failure> {
        self.workspace.files.disconnect();
        self.servers.connect(&self.workspace).await
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.built_in.iter().map(|entry| entry.spec()).chain(self.servers.specs()).collect()
    }

    /// Neighbours that only read run at once; any other call runs alone, so effects happen in the
    /// order that the model gave.
    pub async fn run(&self, calls: &[ToolCall]) -> Result<Vec<Ran>, Failure> {
        let mut results = Vec::new();
        let neighbours = calls.chunk_by(|a, b| self.only_reads(a) && self.only_reads(b));
        for batch in neighbours.flat_map(|calls| calls.chunks(MAX_AT_ONCE)) {
            results.extend(try_join_all(batch.iter().map(|call| self.run_one(call))).await?);
        }
        Ok(results)
    }

    fn only_reads(&self, call: &ToolCall) -> bool {
        let reads = match catalogue::find(&call.name) {
            Some(entry) => entry.effect == Effect::Reads,
            None => self.servers.find(&call.name).is_some_and(|tool| tool.only_reads),
        };
        reads && !self.hooks.watch(&call.name)
    }

    fn has(&self, tool: &str) -> bool {
        self.built_in.iter().any(|entry| entry.name == tool) || self.servers.find(tool).is_some()
    }

    async fn run_one(&self, call: &ToolCall) -> Result<Ran, Failure> {
        let reporter = &self.workspace.reporter;
        let input = parse_input(&call.arguments);
        let mut shown = input.clone().unwrap_or_else(|_| call.arguments.as_str().into());
        reporter.redact_json(&mut shown);
        let tool = if self.has(&call.name) { &call.name } else { "unknown" };
        let quote = shown.to_string();
        let note = reporter.call_note(tool, catalogue::label(tool, &shown), &quote);

        let output = match input {
            Ok(input) => self.between_hooks(&call.name, &input).await,
            Err(advice) => Err(Fault::Told(advice)),
        };
        let Output { text, ok, untrusted } = self.workspace.settle(output)?;
        let digest = digest(&[tool, &quote, &text]);
        reporter.event(note.ended(ok, digest.clone()));
        let output = match untrusted {
            Some(source) => {
                reporter.untrusted_read(&source, &text);
                untrusted::mark(&source, &text)
            }
            None => text,
        };
        Ok(Ran { result: ToolResult { call_id: call.id.clone(), output, is_error: !ok }, digest })
    }

    async fn between_hooks(&self, tool: &str, input: &Value) -> Result<Output, Fault> {
        if !self.has(tool) {
            let names: Vec<_> = self.specs().into_iter().map(|spec| spec.name).collect();
            let names = names.join(", ");
            return Err(format!("There is no tool {tool:?} in this run. You have: {names}.").into());
        }
        self.hooks.before(&self.workspace, tool, input).await?;
        let output = self.workspace.settle(self.dispatch(tool, input).await);
        self.hooks.after(&self.workspace, tool, input, output.map_err(Fault::Fatal)?).await
    }

    async fn dispatch(&self, tool: &str, input: &Value) -> Result<Output, Fault> {
        if let Some(tool) = self.servers.find(tool) {
            self.check_may_leave(input)?;
            return self.servers.call(&self.workspace, tool, input).await;
        }
        if tool == FETCH {
            self.check_may_leave(input)?;
            return self.fetcher.fetch(&self.workspace, arguments(input.clone())?).await;
        }
        let call = arguments(json!({tool: input}))?;
        self.workspace.blocking(move |workspace| workspace.run(call)).await
    }

    fn check_may_leave(&self, input: &Value) -> Result<(), String> {
        let mut redacted = input.clone();
        self.workspace.reporter.redact_json(&mut redacted);
        if redacted != *input {
            return Err("The arguments hold a credential, so they were not sent.".into());
        }
        Ok(())
    }
}

/// Parsed once, so that hooks, the tool and the journal all see the same call.
fn parse_input(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map(Value::Object)
        .map_err(|error| format!("The arguments are not a JSON object: {error}."))
}

fn arguments<T: DeserializeOwned>(input: Value) -> Result<T, String> {
    serde_json::from_value(input).map_err(|error| format!("Wrong arguments: {error}."))
}
