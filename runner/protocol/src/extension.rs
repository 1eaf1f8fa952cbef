//! What the trusted configuration can add to the built-in agent, or take from it.

mod hook;
mod mcp;
mod role;

use std::collections::BTreeMap;

pub use hook::{Hook, When};
pub use mcp::{Connection, McpConfig, McpError, McpServer, Private};
pub use role::{Role, RoleError};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Extensions {
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
    /// A role's tools. `None` leaves all that the run has.
    pub tools: Option<Vec<String>>,
    /// A role's writable globs, for the agent to know. The gate enforces them.
    pub writable: Vec<String>,
    /// The JSON Schema that the answer must satisfy.
    pub output_schema: Option<serde_json::Value>,
}

impl Extensions {
    /// The values that every scanner of the run must look for.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.mcp.values().flat_map(|server| &server.credentials).map(Private::expose)
    }
}
