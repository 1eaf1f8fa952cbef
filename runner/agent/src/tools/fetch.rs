//! The `fetch` tool: an HTTPS page of an allowed host, as text.

use std::{sync::Arc, time::Duration};

use patchlock_gateway::causes;
use patchlock_protocol::Failure;
use patchlock_sandbox::proxy::Rules;
use reqwest::{Response, header::CONTENT_TYPE, redirect};
use serde::Deserialize;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    Fault, Output,
    files::Request,
    page::{page, wrapped},
    web::FilteredClient,
    workspace::Workspace,
};

const MAX_REDIRECTS: usize = 5;
const MAX_BODY_BYTES: usize = 5 * 1024 * 1024;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    url: Url,
    offset: Option<usize>,
}

pub struct Fetcher {
    rules: Rules,
    /// Made on first use, because reading the host's CA store takes longer than many whole runs.
    client: OnceCell<FilteredClient>,
}

impl Fetcher {
    pub fn new(hosts: &[String]) -> Result<Self, Failure> {
        Ok(Self { rules: Rules::new(hosts).map_err(Failure::usage)?, client: OnceCell::new() })
    }

    pub async fn fetch(
        &self,
        workspace: &Arc<Workspace>,
        Arguments { url, offset }: Arguments,
    ) -> Result<Output, Fault> {
        if url.scheme() != "https" {
            return Err("Only https:// addresses can be fetched.".into());
        }
        // An error can quote the server too, so it is as untrusted as a page.
        let mut source = url.origin().ascii_serialization();
        let fetched = async {
            let response = self.get(workspace, url).await?;
            source = response.url().origin().ascii_serialization();
            show(workspace, response, offset).await
        };
        let output = workspace.settle(fetched.await).map_err(Fault::Fatal)?;
        Ok(Output { untrusted: Some(source), ..output })
    }

    /// Each redirect is a new request through the proxy, under the same rules.
    async fn get(&self, workspace: &Workspace, url: Url) -> Result<Response, String> {
        let client = self.client.get_or_try_init(async || {
            let builder = reqwest::Client::builder().https_only(true).referer(false);
            let builder = builder.redirect(redirect::Policy::limited(MAX_REDIRECTS));
            FilteredClient::new(self.rules.clone(), builder.timeout(TIMEOUT), &workspace.reporter)
        });
        let client = client.await.map_err(|error| causes(&error))?;
        client.http.get(url).send().await.map_err(|error| {
            let cause = causes(&error);
            format!("{cause}. Only HTTPS pages of the allowed hosts can be reached.")
        })
    }
}

async fn show(
    workspace: &Arc<Workspace>,
    mut response: Response,
    offset: Option<usize>,
) -> Result<Output, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| causes(&error))? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err("The page is larger than 5 MiB.".into());
        }
        body.extend(chunk);
    }
    if body.contains(&0) {
        return Err("The page is not text.".into());
    }
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("html")) {
        body =
            workspace.blocking(move |inside| inside.files.ask(&Request::RenderHtml, &body)).await?;
    }
    let redacted = workspace.reporter.scanner.redact(&body);
    let text = String::from_utf8_lossy(&redacted);
    // Long lines are split and not cut: JSON often comes as one.
    let lines = text.lines().flat_map(wrapped);
    let shown = page((1..).zip(lines), offset, None, workspace.limit);
    Ok(match response.status() {
        status if status.is_success() => workspace.output(&shown),
        status => workspace.output(&format!("HTTP {status}\n{shown}")).failed(),
    })
}
