//! How to run an outside agent. Those that ship are in `adapters/`, written as a user would.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, Provider, Wire};

const SHIPPED: [(&str, &str); 4] = [
    ("claude", include_str!("../adapters/claude.yml")),
    ("codex", include_str!("../adapters/codex.yml")),
    ("gemini", include_str!("../adapters/gemini.yml")),
    ("opencode", include_str!("../adapters/opencode.yml")),
];

/// The program gets its task on standard input. In `args`, `env` and `files`, these are filled in:
/// `{url}` (the gateway, without `/v1`), `{token}`, `{model}`, `{context}` and `{protocol}`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Adapter {
    /// The program's name on `PATH`.
    pub program: String,
    /// The command to suggest when the program is missing.
    pub install: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// What to write into the sandbox's home folder first, by relative path.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Paths of the repository that it must not find, because no flag stops it from loading them.
    #[serde(default)]
    pub hides: Vec<PathBuf>,
    /// The default for `--provider`.
    pub provider: Option<Provider>,
    /// The protocols that it speaks, the preferred one first. Empty for all.
    #[serde(default)]
    pub protocols: Vec<Wire>,
    /// What `{protocol}` stands for, where the program has names of its own.
    #[serde(default)]
    pub protocol_names: BTreeMap<Wire, String>,
    /// Serve a request for another model with the run's model, instead of refusing it.
    #[serde(default)]
    pub substitute_model: bool,
    /// How to read the JSON lines that it prints. With none, all that it prints is the answer.
    #[serde(default)]
    pub events: Vec<EventRule>,
}

/// Every rule that matches a line applies, in order. Places are JSON pointers, such as `/item/id`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventRule {
    pub is: Meaning,
    /// Apply the rule to each member of this list, in place of the line.
    pub each: Option<String>,
    /// The values that these places must hold.
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    /// The place of the answer, the failure's message or the call's input.
    pub text: Option<String>,
    /// The place of the call's id.
    pub id: Option<String>,
    /// The place of the tool's name.
    pub tool: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    /// Replaces the answer so far.
    Answer,
    /// Adds to what was said since the last call.
    AnswerPart,
    Failure,
    Call,
    CallFailed,
    /// The call succeeded, unless an earlier rule said that it failed.
    CallEnded,
}

impl Adapter {
    /// One from the trusted configuration takes the place of a shipped one of the same name.
    pub fn named(name: &str, configured: &BTreeMap<String, Self>) -> Result<Self, Failure> {
        if let Some(adapter) = configured.get(name) {
            return Ok(adapter.clone());
        }
        let Some((_, yaml)) =
            SHIPPED.iter().find(|(shipped, _)| shipped.eq_ignore_ascii_case(name))
        else {
            let shipped = SHIPPED.iter().map(|&(name, _)| name);
            let known: Vec<_> = shipped.chain(configured.keys().map(String::as_str)).collect();
            return Err(Failure::usage(format!(
                "there is no agent named {name:?}; choose one of builtin, {}, or describe it \
                 under `agents` in .patchlock.yml",
                known.join(", ")
            )));
        };
        Ok(serde_saphyr::from_str(yaml).expect("a test reads each shipped adapter"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shipped_adapter_is_valid() {
        for (name, _) in SHIPPED {
            assert_eq!(Adapter::named(name, &BTreeMap::new()).unwrap().program, name);
        }
    }
}
