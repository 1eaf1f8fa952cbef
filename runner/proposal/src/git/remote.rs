//! A repository's address, read once, and the settings that confine git to it.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use patchlock_protocol::is_loopback;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::Error;

#[derive(Clone, Debug)]
pub struct Remote {
    /// As git is given it. It holds no password.
    pub(super) address: String,
    pub(super) transport: Transport,
    token: Option<SecretString>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Transport {
    Https,
    /// To loopback only.
    Http,
    Ssh,
    File,
}

impl Remote {
    /// `https://`, `http://` on loopback, `ssh://`, `user@host:path`, `file://` or an absolute path.
    pub fn parse(address: &str) -> Result<Self, Error> {
        let new =
            |address: &str, transport| Ok(Self { address: address.into(), transport, token: None });
        if address.contains(char::is_control) {
            return Err(Error::BadRemote("it holds a control character"));
        }
        if Path::new(address).is_absolute() {
            return new(address, Transport::File);
        }
        if is_scp_like(address) {
            return new(address, Transport::Ssh);
        }
        let unknown =
            || Error::BadRemote("write https://HOST/PATH, git@HOST:PATH or an absolute path");
        let url = Url::parse(address).map_err(|_| unknown())?;
        if url.password().is_some() || (url.scheme() != "ssh" && !url.username().is_empty()) {
            return Err(Error::BadRemote("take the user name and password out of it"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(Error::BadRemote("take out what follows `?` or `#`"));
        }
        let transport = match url.scheme() {
            "https" => Transport::Https,
            "http" if is_loopback(&url) => Transport::Http,
            "http" => return Err(Error::BadRemote("plain HTTP is for loopback only; use https")),
            "ssh" if url.host_str().is_some_and(is_word) && !url.username().starts_with('-') => {
                Transport::Ssh
            }
            "file" if url.host().is_none() => Transport::File,
            _ => return Err(unknown()),
        };
        new(url.as_str(), transport)
    }

    /// Sent to this address alone, and only over HTTP or HTTPS.
    pub fn with_token(self, token: SecretString) -> Self {
        Self { token: Some(token), ..self }
    }

    /// Git's settings for one command.
    pub(super) fn settings(&self) -> Vec<(String, String)> {
        let scheme = match self.transport {
            Transport::Https => "https",
            Transport::Http => "http",
            Transport::Ssh => "ssh",
            Transport::File => "file",
        };
        let mut settings = vec![(format!("protocol.{scheme}.allow"), "always".to_owned())];
        if let Some(credentials) = self.credentials() {
            let header = format!("Authorization: Basic {credentials}");
            settings.push((format!("http.{}.extraHeader", self.address), header));
            // Git would send the header on to wherever the first request is redirected.
            settings.push(("http.followRedirects".into(), "false".into()));
        }
        settings
    }

    fn credentials(&self) -> Option<String> {
        let token = self
            .token
            .as_ref()
            .filter(|_| matches!(self.transport, Transport::Https | Transport::Http))?;
        Some(BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret())))
    }

    /// A server can repeat what it was sent.
    pub(super) fn without_token(&self, text: String) -> String {
        let token = self.token.as_ref().map(|token| token.expose_secret().to_owned());
        let spellings =
            self.credentials().into_iter().chain(token).filter(|token| !token.is_empty());
        spellings.fold(text, |text, token| text.replace(&token, "***"))
    }
}

fn is_scp_like(address: &str) -> bool {
    let parts =
        address.split_once(':').and_then(|(place, path)| Some((place.split_once('@')?, path)));
    parts.is_some_and(|((user, host), path)| {
        is_word(user) && is_word(host) && !path.starts_with(['-', ':'])
    })
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
