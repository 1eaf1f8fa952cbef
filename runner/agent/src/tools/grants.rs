//! Which tools a run has, given its mode, its hosts and its role.

use patchlock_protocol::{Failure, Job, Mode};

use super::{
    catalogue::{self, BUILT_IN, Effect, Entry, FETCH},
    mcp,
};

/// Whether a role's or a hook's list, in which a server's name stands for all its tools, has `tool`.
pub fn covers(list: Option<&Vec<String>>, tool: &str) -> bool {
    let server = tool.split_once(mcp::SEPARATOR).map(|(server, _)| server);
    let is_tool = |name: &String| name.eq_ignore_ascii_case(tool) || Some(&**name) == server;
    list.is_none_or(|names| names.iter().any(is_tool))
}

pub fn built_in(job: &Job) -> Vec<&'static Entry> {
    (BUILT_IN.iter())
        .filter(|entry| job.mode == Mode::Fix || entry.effect != Effect::Writes)
        .filter(|entry| entry.name != FETCH || !job.allowed_hosts.is_empty())
        .filter(|entry| covers(job.extensions.tools.as_ref(), entry.name))
        .collect()
}

/// The `SERVER__TOOL` names that the role and the hooks use, for checking once servers have listed
/// their tools. Any other unknown name is refused now: a hook with a typo would guard nothing.
pub fn check_names(job: &Job) -> Result<Vec<String>, Failure> {
    let extensions = &job.extensions;
    let lists = extensions.hooks.iter().map(|hook| &hook.tools).chain([&extensions.tools]);
    let mut of_servers = Vec::new();
    for name in lists.flatten().flatten() {
        match name.split_once(mcp::SEPARATOR) {
            Some((server, _)) if extensions.mcp.contains_key(server) => {
                of_servers.push(name.clone());
            }
            None if catalogue::find(name).is_some() || extensions.mcp.contains_key(name) => {}
            _ => {
                return Err(Failure::usage(format!(
                    "a role or a hook names the unknown tool {name:?}; use {}, an MCP server's \
                     name, or SERVER__TOOL",
                    BUILT_IN.map(|entry| entry.name).join(", ")
                )));
            }
        }
    }
    Ok(of_servers)
}
