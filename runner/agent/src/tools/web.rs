//! HTTP for the fetch tool and MCP servers: every connection goes through the filtering proxy.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
};

use patchlock_protocol::Event;
use patchlock_sandbox::proxy::{Proxy, Rules, Visit};

use crate::reporter::Reporter;

pub struct FilteredClient {
    pub http: reqwest::Client,
    _proxy: Proxy,
}

impl FilteredClient {
    pub fn new(
        rules: Rules,
        builder: reqwest::ClientBuilder,
        reporter: &Reporter,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let route = reqwest::Proxy::all(format!("http://{}", listener.local_addr()?));
        let builder = builder.user_agent(concat!("patchlock/", env!("CARGO_PKG_VERSION")));
        let http =
            route.and_then(|route| builder.proxy(route).build()).map_err(io::Error::other)?;
        let reporter = reporter.clone();
        let proxy = Proxy::serve(listener, rules, move |Visit { host, port, refused }| {
            let redact = |text: String| reporter.scanner.redact_text(&text).into_owned();
            reporter.event(Event::Host { host: redact(host), port, refused: refused.map(redact) });
        })?;
        Ok(Self { http, _proxy: proxy })
    }
}
