//! What the trusted configuration can add to the built-in agent.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Extensions {
    /// The JSON Schema that the answer must satisfy.
    pub output_schema: Option<serde_json::Value>,
}
