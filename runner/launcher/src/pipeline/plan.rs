//! Checks every setting, and works out all that follows from them, before anything starts.

use std::path::{Path, PathBuf};

use patchlock_evidence::Recipients;
use patchlock_proposal::{Base, Policy};
use patchlock_protocol::{
    ApiKey, Failure, Job, Mode, Untrusted,
    extension::{Extensions, Role},
};
use serde_json::Value;

use crate::{Secrets, Settings, children::scanner::Catalogue, expand_home, text};

/// For a role, a schema or the project's rules, all of which the model is sent.
const MAX_FILE_BYTES: usize = 256 << 10;

const RULES_FILE: &str = "AGENTS.md";

pub struct Plan<'a> {
    pub settings: Settings,
    pub key: Option<&'a ApiKey>,
    pub policy: Policy,
    pub catalogue: Catalogue,
    pub recipients: Option<Recipients>,
    pub readable: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// What an outside agent must not find in the view. The checks and the patch keep it.
    pub hidden_from_agent: Vec<PathBuf>,
    role: Option<Role>,
    extensions: Extensions,
}

impl<'a> Plan<'a> {
    /// `given` wins over the role, and the role over `config`, the repository's own settings.
    pub fn new(
        base: &Base,
        given: &Settings,
        mut config: Settings,
        secrets: &'a Secrets,
    ) -> Result<Self, Failure> {
        let role = given.role.as_ref().or(config.role.as_ref());
        let role = role.map(|name| read_role(base, name)).transpose()?;
        let model = given.model.clone().or_else(|| role.as_ref()?.model.clone());
        if model.is_some() && config.model.is_some() && model != config.model {
            // They describe the model that is being replaced.
            (config.price, config.context_tokens) = (None, None);
        }
        config.model = model.or(config.model);
        let settings = given.or(&config);
        settings.validate()?;
        if settings.check.iter().any(|check| check.trim().is_empty()) {
            let advice = "a check is empty, and would pass any patch; give it a command";
            return Err(Failure::usage(advice));
        }

        let mut host = |name: &str| std::env::var(name).ok();
        let servers = settings.mcp.iter().map(|(name, server)| {
            Ok((name.clone(), server.resolve(name, &mut host).map_err(Failure::usage)?))
        });
        let extensions = Extensions {
            mcp: servers.collect::<Result<_, Failure>>()?,
            hooks: settings.hooks.clone(),
            output_schema: output_schema(base, given, &config)?,
            ..Extensions::default()
        };
        let writable = role.as_ref().map_or(&[][..], Role::writable);
        let readable = settings.allow_read.iter().map(|path| readable(path));
        Ok(Self {
            hidden_from_agent: settings.adapter().map(|adapter| adapter.hides).unwrap_or_default(),
            key: secrets.key_for(&settings.model_choice())?,
            policy: Policy::new(&settings.allow_path, writable).map_err(Failure::usage)?,
            catalogue: Catalogue {
                known: extensions.credentials().map(str::to_owned).collect(),
                rules: settings.secret_rules.clone(),
                accepted: settings.accept_secret.clone(),
            },
            recipients: settings.recipients()?,
            readable: readable.collect::<Result<_, _>>()?,
            variables: variables(&settings.env, secrets)?,
            role,
            extensions,
            settings,
        })
    }

    pub fn mode(&self) -> Mode {
        self.settings.mode.unwrap_or_default()
    }

    pub fn writes(&self) -> bool {
        self.mode() == Mode::Fix
    }

    pub fn agent(&self) -> String {
        self.settings.agent.as_deref().unwrap_or("builtin").to_owned()
    }

    pub fn job(&self, base: &Base, prompt: &str, untrusted: &[Untrusted]) -> Result<Job, Failure> {
        let settings = &self.settings;
        let mut job = Job {
            mode: self.mode(),
            prompt: prompt.to_owned(),
            untrusted: untrusted.to_vec(),
            project_rules: project_rules(base)?,
            checks: settings.check.clone(),
            model: settings.model_choice(),
            agent: self.agent(),
            adapters: settings.agents.clone(),
            extensions: self.extensions.clone(),
            allowed_hosts: settings.allow_host.clone(),
            scanner_rules: serde_json::to_value(&settings.secret_rules)
                .map_err(Failure::internal)?,
            keep_transcript: self.recipients.is_some(),
        };
        if let Some(role) = &self.role {
            role.narrow(&mut job);
        }
        Ok(job)
    }
}

/// All of them or none: the agent would break a rule that was cut off.
pub fn project_rules(base: &Base) -> Result<Option<String>, Failure> {
    let Some(bytes) = base.read(RULES_FILE).map_err(Failure::usage)? else { return Ok(None) };
    text::within(bytes.len(), RULES_FILE, MAX_FILE_BYTES)?;
    Ok(Some(text::decode_lossy(&bytes)))
}

fn read_role(base: &Base, name: &str) -> Result<Role, Failure> {
    let path = Role::path(name).map_err(Failure::usage)?;
    Role::parse(&committed(base, &path)?)
        .map_err(|error| Failure::usage(format!("{path}: {error}")))
}

/// A flag names a file of the host; the configuration, one of the base commit.
fn output_schema(
    base: &Base,
    given: &Settings,
    config: &Settings,
) -> Result<Option<Value>, Failure> {
    let (path, schema) = match (&given.output_schema, &config.output_schema) {
        (Some(path), _) => (path, text::read_file(path, MAX_FILE_BYTES)?),
        (None, Some(path)) => (path, committed(base, &path.to_string_lossy())?),
        (None, None) => return Ok(None),
    };
    let refusal = match serde_json::from_str(&schema) {
        // The agent would take it for no schema at all.
        Ok(Value::Null) => "--output-schema must be a JSON Schema, not null".to_owned(),
        Ok(schema) => return Ok(Some(schema)),
        Err(error) => format!("{} is not JSON: {error}", path.display()),
    };
    Err(Failure::usage(refusal))
}

fn committed(base: &Base, path: &str) -> Result<String, Failure> {
    let missing = || Failure::usage(format!("{path} is not in the base commit; commit it first"));
    let bytes = base.read(path).map_err(Failure::usage)?.ok_or_else(missing)?;
    text::read(&bytes[..], path, MAX_FILE_BYTES)
}

fn readable(path: &Path) -> Result<PathBuf, Failure> {
    let path = expand_home(path);
    (path.metadata().and_then(|_| std::path::absolute(&path)))
        .map_err(|error| Failure::usage(format!("allow-read {}: {error}", path.display())))
}

/// A name alone takes the host's value, and is left out if the host has none.
fn variables(typed: &[String], secrets: &Secrets) -> Result<Vec<(String, String)>, Failure> {
    let mut variables = Vec::new();
    for entry in typed {
        let (name, value) = match entry.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (entry.as_str(), None),
        };
        if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
            return Err(Failure::usage("env takes NAME or NAME=VALUE, with no space in the name"));
        }
        if secrets.appear_in(entry.as_bytes()) {
            return Err(Failure::usage(format!("env {name} holds the model key; leave it out")));
        }
        let value = value.or_else(|| std::env::var(name).ok());
        variables.extend(value.map(|value| (name.to_owned(), value)));
    }
    Ok(variables)
}
