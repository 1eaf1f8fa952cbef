//! Reaches an MCP server: a program in the sandbox, or an address behind the filtering proxy.

use std::{
    collections::{BTreeMap, HashMap},
    error::Error,
    io,
    sync::Arc,
    time::Duration,
};

use patchlock_gateway::causes;
use patchlock_protocol::extension::{Connection, McpServer, Private};
use patchlock_protocol::is_loopback;
use patchlock_sandbox::{Child, Command, Program, proxy::Rules};
use reqwest::{
    header::{HeaderName, HeaderValue},
    redirect,
};
use rmcp::{
    RoleClient,
    model::{ProtocolVersion, Tool},
    service::{
        ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
    },
    transport::{
        IntoTransport, StreamableHttpClientTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{io::AsyncReadExt, net::unix::pipe, time::timeout};
use url::Url;

use crate::tools::{web::FilteredClient, workspace::Workspace};

/// Long enough for `npx` or `uvx` to download a server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_LIST_PAGES: usize = 100;
const MAX_LOG_BYTES: u64 = 1024 * 1024;
const MAX_COMPLAINT_BYTES: usize = 1500;

type AnyError = Box<dyn Error + Send + Sync>;
type Service = RunningService<RoleClient, ()>;

pub struct Session {
    pub service: Service,
    _child: Option<Child>,
    _client: Option<FilteredClient>,
}

/// Finds mistakes in the configuration before anything is started.
pub fn check(connection: &Connection) -> Result<(), String> {
    match connection {
        Connection::Stdio { .. } => Ok(()),
        Connection::Http { url, headers } => rules_for(url).and(parse_headers(headers)).map(drop),
    }
}

impl Session {
    pub async fn start(
        server: &McpServer,
        workspace: &Arc<Workspace>,
    ) -> Result<(Self, Vec<Tool>), String> {
        let started = match &server.connection {
            Connection::Stdio { command, env } => {
                Self::over_stdio(program(command, server), env, workspace).await
            }
            Connection::Http { url, headers } => Self::over_http(url, headers, workspace).await,
        };
        started.map_err(|error| workspace.reporter.excerpt(error.to_string(), MAX_COMPLAINT_BYTES))
    }

    async fn over_stdio(
        program: Program,
        env: &BTreeMap<String, Private>,
        workspace: &Workspace,
    ) -> Result<(Self, Vec<Tool>), AnyError> {
        let ((stdin, requests), (replies, stdout), (log, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let mut command = Command::new(program, stdout, stderr);
        command.stdin = Some(stdin.into());
        command.env =
            env.iter().map(|(name, value)| (name.clone(), value.expose().into())).collect();
        command.apart = true;
        let child = workspace.sandbox.spawn(command)?;
        let log = tokio::spawn(read_log(pipe::Receiver::from_owned_fd(log.into())?));
        let replies = pipe::Receiver::from_owned_fd(replies.into())?;
        match greet((replies, pipe::Sender::from_owned_fd(requests.into())?)).await {
            Ok((service, tools)) => {
                Ok((Self { service, _child: Some(child), _client: None }, tools))
            }
            Err(error) => {
                child.kill();
                let log = timeout(Duration::from_secs(2), log).await.ok().and_then(Result::ok);
                let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
                Err(format!("{error}; it printed: {}", log.trim()).into())
            }
        }
    }

    async fn over_http(
        url: &str,
        headers: &BTreeMap<String, Private>,
        workspace: &Workspace,
    ) -> Result<(Self, Vec<Tool>), AnyError> {
        // A redirect would carry the headers to another address.
        let builder = reqwest::Client::builder().redirect(redirect::Policy::none());
        // The proxy serves one plain request on a connection, whatever the server's reply says.
        let builder = builder.pool_max_idle_per_host(0);
        let client = FilteredClient::new(rules_for(url)?, builder, &workspace.reporter)?;
        let config = StreamableHttpClientTransportConfig::with_uri(url);
        let config = config.custom_headers(parse_headers(headers)?);
        let transport = StreamableHttpClientTransport::with_client(client.http.clone(), config);
        let (service, tools) = greet(transport).await?;
        Ok((Self { service, _child: None, _client: Some(client) }, tools))
    }
}

/// Runtimes load code and settings from their working directory, and the agent can write to the
/// repository. So a server with credentials starts in its private home.
fn program(command: &[String], server: &McpServer) -> Program {
    let script = if server.credentials.is_empty() { r#"exec "$@""# } else { r#"cd && exec "$@""# };
    let shell = ["bash", "-c", script, "mcp"].map(String::from);
    Program::Argv([&shell, command].concat())
}

async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<(Service, Vec<Tool>), AnyError> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let greeting = async {
        let greeted = serve_client_with_lifecycle((), transport, lifecycle).await;
        let service = greeted.map_err(cause)?;
        let tools = service.list_all_tools_with_max_pages(MAX_LIST_PAGES).await?.items;
        Ok((service, tools))
    };
    let late = || format!("it gave no answer in {} s", START_TIMEOUT.as_secs());
    timeout(START_TIMEOUT, greeting).await.map_err(|_| late())?
}

fn cause(error: ClientInitializeError) -> String {
    match error {
        // The newer greeting fails on every older server, so the second fault is the one to show.
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => cause(*fallback),
        ClientInitializeError::TransportError { error, .. } => causes(&*error.error),
        other => other.to_string(),
    }
}

/// Keeps the start of the log, and reads on so that the server never blocks on it.
async fn read_log(mut log: pipe::Receiver) -> Vec<u8> {
    let mut kept = Vec::new();
    (&mut log).take(MAX_LOG_BYTES).read_to_end(&mut kept).await.ok();
    if tokio::io::copy(&mut log, &mut tokio::io::sink()).await.is_ok_and(|rest| rest > 0) {
        // Its last line was cut, and half a secret would not be recognised.
        kept.truncate(memchr::memrchr(b'\n', &kept).unwrap_or(0));
    }
    kept
}

/// Rules that open this one address, to this one client.
fn rules_for(url: &str) -> Result<Rules, String> {
    let url = Url::parse(url).map_err(|error| format!("its `url` is not an address: {error}"))?;
    match (url.scheme(), is_loopback(&url), url.host_str(), url.port_or_known_default()) {
        ("https", _, Some(host), Some(port)) | ("http", true, Some(host), Some(port)) => {
            Rules::new(&[format!("{host}:{port}")]).map_err(|error| error.to_string())
        }
        _ => Err("its `url` must use https://, or http:// on loopback".to_owned()),
    }
}

fn parse_headers(
    headers: &BTreeMap<String, Private>,
) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    let parse = |(name, value): (&String, &Private)| {
        let parsed =
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
        parsed
            .ok_or_else(|| format!("its header {name:?} has a character that HTTP does not allow"))
    };
    headers.iter().map(parse).collect()
}
