//! MCP servers: as they are configured, and with their variables filled in.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use zeroize::Zeroize;

/// A shorter value is a setting such as `eu` or `debug`, and ordinary patches would hold it.
const SHORTEST_CREDENTIAL: usize = 8;
const LONGEST_NAME: usize = 24;

/// An MCP server, with either a `command` or a `url`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct McpConfig {
    /// The program and its arguments. It runs in the sandbox, and speaks on its standard streams.
    pub command: Vec<String>,
    /// A Streamable HTTP endpoint.
    pub url: Option<String>,
    /// `${NAME}` takes a variable of the host, whose value then counts as a credential.
    pub env: BTreeMap<String, String>,
    /// Sent to `url`. `${NAME}` takes an entry of `env`, and nothing else.
    pub headers: BTreeMap<String, String>,
    /// The server's tools that the agent may call. Left out: all of them.
    pub tools: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct McpServer {
    pub connection: Connection,
    pub tools: Option<Vec<String>>,
    pub credentials: Vec<Private>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Connection {
    Stdio { command: Vec<String>, env: BTreeMap<String, Private> },
    Http { url: String, headers: BTreeMap<String, Private> },
}

/// Text that may hold a credential: hidden from `Debug`, and wiped when dropped.
#[derive(Clone, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Private(String);

#[derive(Debug, thiserror::Error)]
#[error("the MCP server {server:?} {problem}")]
pub struct McpError {
    server: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("needs a name of at most {LONGEST_NAME} letters, digits, `-` and single `_`")]
    Name,
    #[error("needs either `command` or `url`; give exactly one")]
    Transport,
    #[error("has `headers` but no `url`; a `command` gets its settings from `env`")]
    Headers,
    #[error("has `${{` in its `command` or `url`, where nothing is filled in; use `env`")]
    Misplaced,
    #[error("has a `${{` that is not of the form `${{NAME}}`")]
    Reference,
    #[error("needs the variable {0}, which is empty or not set; set it where Patchlock starts")]
    Unset(String),
    #[error("uses ${{{0}}} in a header; add {0} to its `env` block, the only source for headers")]
    NotInEnv(String),
}

impl McpConfig {
    /// `host` is asked for exactly the variables that the `env` block names.
    pub fn resolve(
        &self,
        name: &str,
        host: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<McpServer, McpError> {
        check_name(name)
            .and_then(|()| self.fill_in(host))
            .map_err(|problem| McpError { server: name.to_owned(), problem })
    }

    fn fill_in(&self, host: &mut dyn FnMut(&str) -> Option<String>) -> Result<McpServer, Problem> {
        if self.command.iter().chain(&self.url).any(|text| text.contains("${")) {
            return Err(Problem::Misplaced);
        }
        let mut credentials = Vec::new();
        let env = expand_all(&self.env, &mut |name| {
            // A value that was pasted into a secret store often ends in a newline.
            let value = host(name).map(|value| Private(Private(value).0.trim().to_owned()));
            let value = value.filter(|value| !value.0.is_empty());
            let value = value.ok_or_else(|| Problem::Unset(name.to_owned()))?;
            if value.0.len() >= SHORTEST_CREDENTIAL {
                credentials.push(value.clone());
            }
            Ok(value)
        })?;
        let headers = expand_all(&self.headers, &mut |name| {
            env.get(name).cloned().ok_or_else(|| Problem::NotInEnv(name.to_owned()))
        })?;
        let connection = match (self.command.is_empty(), self.url.clone()) {
            (true, Some(url)) => Connection::Http { url, headers },
            (false, None) if !headers.is_empty() => return Err(Problem::Headers),
            (false, None) => Connection::Stdio { command: self.command.clone(), env },
            _ => return Err(Problem::Transport),
        };
        Ok(McpServer { connection, tools: self.tools.clone(), credentials })
    }
}

/// The model knows a tool as `SERVER__TOOL`, which must split in one way only.
fn check_name(name: &str) -> Result<(), Problem> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    (name.len() <= LONGEST_NAME && name.split('_').all(is_word)).then_some(()).ok_or(Problem::Name)
}

type Lookup<'a> = dyn FnMut(&str) -> Result<Private, Problem> + 'a;

fn expand_all(
    templates: &BTreeMap<String, String>,
    lookup: &mut Lookup,
) -> Result<BTreeMap<String, Private>, Problem> {
    templates.iter().map(|(name, text)| Ok((name.clone(), expand(text, lookup)?))).collect()
}

fn expand(template: &str, lookup: &mut Lookup) -> Result<Private, Problem> {
    let is_variable = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut pieces = template.split("${");
    let mut text = Private(pieces.next().unwrap_or_default().to_owned());
    for piece in pieces {
        let reference = piece.split_once('}').filter(|(name, _)| is_variable(name));
        let (name, rest) = reference.ok_or(Problem::Reference)?;
        text = Private([text.expose(), lookup(name)?.expose(), rest].concat());
    }
    Ok(text)
}

impl Private {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Private {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Private(hidden)")
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(name: &str, yaml: &str) -> Result<McpServer, McpError> {
        serde_saphyr::from_str::<McpConfig>(yaml).unwrap().resolve(name, &mut |name| match name {
            "LONG" => Some("a-long-value\n".to_owned()),
            "SHORT" => Some("eu".to_owned()),
            "EMPTY" => Some(String::new()),
            _ => None,
        })
    }

    #[test]
    fn headers_are_filled_from_env_and_long_host_values_become_credentials() {
        let yaml = "{url: u, env: {A: '${LONG}', B: '${SHORT}'}, headers: {h: 'x ${A}/${B}.'}}";
        let server = resolve("my_docs", yaml).unwrap();
        let Connection::Http { headers, .. } = &server.connection else { panic!("{server:?}") };
        assert_eq!(headers["h"].expose(), "x a-long-value/eu.");
        assert_eq!(
            Vec::from_iter(server.credentials.iter().map(Private::expose)),
            ["a-long-value"]
        );
        assert!(!format!("{server:?}").contains("a-long-value"));
    }

    #[test]
    fn each_mistake_is_named() {
        for (name, yaml, message) in [
            ("a__b", "{url: u}", "needs a name"),
            ("a", "{}", "exactly one"),
            ("a", "{url: u, command: [c]}", "exactly one"),
            ("a", "{command: [c], headers: {h: v}}", "no `url`"),
            ("a", "{command: [c, '${LONG}']}", "nothing is filled in"),
            ("a", "{url: u, env: {A: '${LONG'}}", "not of the form"),
            ("a", "{url: u, env: {A: '${{ secrets.X }}'}}", "not of the form"),
            ("a", "{url: u, env: {A: '${EMPTY}'}}", "variable EMPTY, which is empty"),
            ("a", "{url: u, headers: {h: '${LONG}'}}", "add LONG to its `env` block"),
        ] {
            let error = resolve(name, yaml).unwrap_err().to_string();
            assert!(error.contains(message), "{yaml}: {error}");
        }
    }
}
