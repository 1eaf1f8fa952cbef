//! Tools that MCP servers give. All that a server says is untrusted.

mod connect;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use connect::Session;
use futures_util::future::try_join_all;
use patchlock_gateway::ToolSpec;
use patchlock_protocol::{
    Failure,
    extension::{Extensions, McpServer},
};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool as Listed,
};
use serde_json::Value;

use super::{Fault, Output, grants::covers, workspace::Workspace};
use crate::{
    reporter::{Reporter, digest},
    untrusted,
};

/// Between a server's name and its tool's, in the name that the model sees.
pub const SEPARATOR: &str = "__";
const CALL_TIMEOUT: Duration = Duration::from_secs(300);
/// Providers take no more than 128 tools, and no longer name.
const MAX_TOOLS: usize = 120;
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2048;
const MAX_SCHEMA_BYTES: usize = 32 * 1024;

pub struct Tool {
    spec: ToolSpec,
    server: String,
    name_at_server: String,
    /// The server's word, which decides only whether calls may overlap.
    pub only_reads: bool,
}

pub struct Servers {
    configured: BTreeMap<String, McpServer>,
    role_tools: Option<Vec<String>>,
    /// `SERVER__TOOL` names that a role or a hook relies on.
    expected: Vec<String>,
    sessions: BTreeMap<String, Session>,
    tools: Vec<Tool>,
}

impl Servers {
    pub fn new(extensions: &Extensions, expected: Vec<String>) -> Result<Self, Failure> {
        let mut configured = extensions.mcp.clone();
        // A server that the role leaves out is never started.
        configured.retain(|server, _| {
            let is_its = |name: &String| server_of(name) == server;
            extensions.tools.as_ref().is_none_or(|names| names.iter().any(is_its))
        });
        for (name, server) in &configured {
            connect::check(&server.connection).map_err(|fault| unusable(name, &fault))?;
        }
        let role_tools = extensions.tools.clone();
        Ok(Self { configured, role_tools, expected, sessions: BTreeMap::new(), tools: Vec::new() })
    }

    /// Starts every server afresh. The tools stay those of the first start.
    pub async fn connect(&mut self, workspace: &Arc<Workspace>) -> Result<(), Failure> {
        let is_first = std::mem::take(&mut self.sessions).is_empty();
        let starting = self.configured.iter().map(|(name, server)| async move {
            let started = Session::start(server, workspace).await;
            started.map(|started| (name.clone(), started)).map_err(|fault| unusable(name, &fault))
        });
        for (name, (session, listed)) in try_join_all(starting).await? {
            if is_first {
                self.adopt(&name, listed, &workspace.reporter)
                    .map_err(|fault| unusable(&name, &fault))?;
            }
            self.sessions.insert(name, session);
        }
        Ok(())
    }

    /// Takes on those of a server's tools that the configuration and the role allow.
    fn adopt(
        &mut self,
        server: &str,
        mut listed: Vec<Listed>,
        reporter: &Reporter,
    ) -> Result<(), String> {
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        listed.dedup_by(|a, b| a.name == b.name);
        self.check_none_missing(server, &listed, reporter)?;
        let allowed = self.configured[server].tools.as_ref();
        listed.retain(|tool| {
            allowed.is_none_or(|names| names.iter().any(|name| *name == tool.name))
                && covers(self.role_tools.as_ref(), &model_name(server, &tool.name))
        });

        let (source, mut shown) = (format!("MCP server {server}"), String::new());
        for tool in listed {
            let name = model_name(server, &tool.name);
            let about = tool.description.as_deref().unwrap_or_default();
            let about = reporter.excerpt(about, MAX_DESCRIPTION_BYTES);
            let mut parameters = Value::Object((*tool.input_schema).clone());
            reporter.redact_json(&mut parameters);
            let schema = parameters.to_string();
            if schema.len() > MAX_SCHEMA_BYTES || self.tools.len() == MAX_TOOLS {
                return Err(format!(
                    "{name} has a schema over 32 KiB or comes after {MAX_TOOLS} other tools; \
                     list those that you need under `tools`"
                ));
            }
            shown += &format!("{name}\n{about}\n{schema}\n");
            let description = untrusted::mark_for_cache(&source, &about);
            self.tools.push(Tool {
                spec: ToolSpec { name, description, parameters },
                server: server.to_owned(),
                only_reads: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
                name_at_server: tool.name.into_owned(),
            });
        }
        reporter.untrusted_read(&format!("tool list of {source}"), &shown);
        Ok(())
    }

    fn check_none_missing(
        &self,
        server: &str,
        listed: &[Listed],
        reporter: &Reporter,
    ) -> Result<(), String> {
        let names: Vec<_> = listed.iter().map(|tool| model_name(server, &tool.name)).collect();
        let allowed = self.configured[server].tools.iter().flatten();
        let relied_on = self.expected.iter().filter(|name| server_of(name) == server).cloned();
        let mut wanted = allowed.map(|tool| model_name(server, tool)).chain(relied_on);
        let Some(missing) = wanted.find(|name| !names.contains(name)) else { return Ok(()) };
        let names = reporter.excerpt(names.join(", "), MAX_DESCRIPTION_BYTES);
        Err(format!("it has no tool {missing}; it has {names}"))
    }

    pub fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.tools.iter().map(|tool| tool.spec.clone())
    }

    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.spec.name == name)
    }

    pub async fn call(
        &self,
        workspace: &Workspace,
        tool: &Tool,
        input: &Value,
    ) -> Result<Output, Fault> {
        let request = CallToolRequestParams::new(tool.name_at_server.clone())
            .with_arguments(input.as_object().cloned().unwrap_or_default());
        let called = self.sessions[&tool.server].service.call_tool(request);
        let output = match tokio::time::timeout(CALL_TIMEOUT, called).await {
            Ok(Ok(result)) if result.is_error == Some(true) => {
                workspace.output(&text_of(&result)).failed()
            }
            Ok(Ok(result)) => workspace.output(&text_of(&result)),
            Ok(Err(error)) => workspace.output(&error.to_string()).failed(),
            Err(_) => {
                let seconds = CALL_TIMEOUT.as_secs();
                return Err(format!("The server gave no answer in {seconds} s.").into());
            }
        };
        Ok(Output { untrusted: Some(format!("MCP tool {}", tool.spec.name)), ..output })
    }
}

/// Of `SERVER__TOOL`, or of a server's name alone.
fn server_of(name: &str) -> &str {
    name.split_once(SEPARATOR).map_or(name, |(server, _)| server)
}

fn unusable(server: &str, fault: &str) -> Failure {
    Failure::usage(format!("cannot use the MCP server {server:?} of .patchlock.yml: {fault}"))
}

/// A name that providers would refuse is made plain, and told apart by a digest.
fn model_name(server: &str, tool: &str) -> String {
    let name = format!("{server}{SEPARATOR}{tool}");
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if plain == name && name.len() <= MAX_NAME_BYTES {
        return name;
    }
    format!("{plain:.kept$}_{:.8}", digest(&[tool]), kept = MAX_NAME_BYTES - 9)
}

fn text_of(result: &CallToolResult) -> String {
    let blocks = result.content.iter().map(|block| match block {
        ContentBlock::Text(block) => &block.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(block)
            if let ResourceContents::TextResourceContents { text, .. } = &block.resource =>
        {
            text
        }
        _ => "[content that is not text]",
    });
    match &result.structured_content {
        Some(structured) if result.content.is_empty() => structured.to_string(),
        _ => blocks.collect::<Vec<_>>().join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::model_name;

    #[test]
    fn odd_tool_names_become_plain_short_and_distinct() {
        assert_eq!(model_name("docs", "get-page"), "docs__get-page");
        assert!(model_name("docs", "a.b").starts_with("docs__a_b_"));
        assert_ne!(model_name("docs", "a.b"), model_name("docs", "a/b"));
        assert_eq!(model_name("docs", &"é".repeat(100)).len(), 64);
    }
}
