//! The built-in tools: what the model is told of each, and the arguments that each takes.

use patchlock_gateway::ToolSpec;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// A call that the sandbox serves.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Local {
    Shell { command: String, timeout: Option<u32> },
    Read { path: String, offset: Option<usize>, limit: Option<usize> },
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String, all: Option<bool> },
    Search { pattern: String, path: Option<String>, glob: Option<String> },
    List { path: Option<String>, glob: Option<String> },
}

pub const FETCH: &str = "fetch";

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Runs,
    Writes,
}

pub struct Entry {
    pub name: &'static str,
    pub effect: Effect,
    description: &'static str,
    /// Name and JSON type. A name that ends in `?` is optional.
    parameters: &'static [(&'static str, &'static str)],
}

pub const BUILT_IN: [Entry; 7] = [
    Entry {
        name: "shell",
        effect: Effect::Runs,
        description: "Run `command` with bash at the repository root, with no input. Each call is \
            a new shell, but a process started with & keeps running. Long output keeps its head \
            and tail. `timeout` is in seconds (default 300).",
        parameters: &[("command", "string"), ("timeout?", "integer")],
    },
    Entry {
        name: "read",
        effect: Effect::Reads,
        description: "Read a text file, with line numbers: `limit` lines from line `offset`.",
        parameters: &[("path", "string"), ("offset?", "integer"), ("limit?", "integer")],
    },
    Entry {
        name: "write",
        effect: Effect::Writes,
        description: "Create a file and its folders, or replace all of its content.",
        parameters: &[("path", "string"), ("content", "string")],
    },
    Entry {
        name: "edit",
        effect: Effect::Writes,
        description: "Replace `old` with `new` in a file. `old` must match exactly, without line \
            numbers, and only once unless `all` is true. The file keeps its line endings.",
        parameters: &[
            ("path", "string"),
            ("old", "string"),
            ("new", "string"),
            ("all?", "boolean"),
        ],
    },
    Entry {
        name: "search",
        effect: Effect::Reads,
        description: "Find lines that match a regular expression (Rust syntax; (?i) ignores case) \
            under `path`, skipping ignored files. `glob`, such as *.rs, filters file names.",
        parameters: &[("pattern", "string"), ("path?", "string"), ("glob?", "string")],
    },
    Entry {
        name: "list",
        effect: Effect::Reads,
        description: "List a folder two levels deep, skipping ignored files. With `glob`, list \
            the matching files at any depth.",
        parameters: &[("path?", "string"), ("glob?", "string")],
    },
    Entry {
        name: FETCH,
        effect: Effect::Reads,
        description: "Get an HTTPS page of an allowed host as text, from line `offset`.",
        parameters: &[("url", "string"), ("offset?", "integer")],
    },
];

pub fn find(name: &str) -> Option<&'static Entry> {
    BUILT_IN.iter().find(|entry| entry.name.eq_ignore_ascii_case(name))
}

impl Entry {
    pub fn spec(&self) -> ToolSpec {
        let names = self.parameters.iter().map(|(name, _)| *name);
        let required: Vec<_> = names.filter(|name| !name.ends_with('?')).collect();
        let properties: Map<String, Value> = (self.parameters.iter())
            .map(|(name, kind)| (name.trim_end_matches('?').to_owned(), json!({"type": kind})))
            .collect();
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: json!({"type": "object", "properties": properties, "required": required}),
        }
    }
}

/// What progress and the journal show of a call: a path or a program's name, never content.
pub fn label<'a>(tool: &str, input: &'a Value) -> &'a str {
    match (tool, input["command"].as_str()) {
        ("shell", Some(command)) => program_of(command),
        _ if find(tool).is_some() => input["path"].as_str().unwrap_or_default(),
        _ => "",
    }
}

/// The first word, unless it is more than a name.
pub fn program_of(command: &str) -> &str {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "./-_+".contains(c);
    let program = command.split_whitespace().next();
    program.filter(|word| word.chars().all(is_plain)).unwrap_or_default()
}
