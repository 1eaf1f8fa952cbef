//! The one forge that a batch has a token for.

use std::{env, sync::OnceLock, time::Duration};

use patchlock_github::forge::{self as api, RepoName, escape};
use patchlock_proposal::git::Remote;
use patchlock_protocol::Failure;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

/// GitHub's limits last an hour, and a large batch meets them. Giving up would not help: a new
/// attempt spends the next hour's requests on the pairs that are done.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(65 * 60);

pub struct Forge {
    api_url: String,
    /// Where its repositories are, with a slash at the end.
    web: Url,
    token: Option<SecretString>,
    /// Made on first use, since most batches name their repositories themselves.
    api: OnceLock<Result<api::Forge, Failure>>,
}

impl Forge {
    /// From `GITHUB_API_URL`, and `GITHUB_TOKEN` or `GH_TOKEN`.
    pub fn from_environment() -> Result<Self, Failure> {
        let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let token = variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN"));
        let api_url = variable("GITHUB_API_URL").unwrap_or("https://api.github.com".into());
        Self::new(api_url, token.map(|token| token.trim().into()))
    }

    fn new(api_url: String, token: Option<SecretString>) -> Result<Self, Failure> {
        let api = api_url.trim_end_matches('/');
        let server = api.strip_suffix("/api/v3").or(api.strip_suffix("/api/v1"));
        let web = server.map_or_else(|| api.replacen("://api.", "://", 1), str::to_owned) + "/";
        let web =
            Url::parse(&web).map_err(|error| Failure::usage(format!("GITHUB_API_URL: {error}")))?;
        Ok(Self { api_url, web, token, api: OnceLock::new() })
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub(crate) fn api(&self) -> Result<&api::Forge, Failure> {
        let connect =
            || Ok(api::Forge::new(&self.api_url, self.token.as_ref(), RATE_LIMIT_PATIENCE)?);
        self.api.get_or_init(connect).as_ref().map_err(Failure::clone)
    }

    /// The token goes with it only if `url` is on this forge.
    pub(crate) fn remote(&self, url: &str) -> Result<Remote, Failure> {
        let remote = Remote::parse(url).map_err(Failure::usage)?;
        Ok(match self.token.clone().filter(|_| self.hosts(url)) {
            Some(token) => remote.with_token(token),
            None => remote,
        })
    }

    /// What to try when git cannot read `url` over HTTP.
    pub(crate) fn access_advice(&self, url: &str) -> &'static str {
        match (self.hosts(url), self.has_token()) {
            (true, true) => "check the address, and that GITHUB_TOKEN may read it",
            (true, false) => "if it is private, set GITHUB_TOKEN",
            (false, _) => "if it is private, set GITHUB_API_URL to its forge, and GITHUB_TOKEN",
        }
    }

    fn hosts(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.origin() == self.web.origin())
    }

    pub(crate) fn url_of(&self, repo: &RepoName) -> String {
        format!("{}{repo}.git", self.web)
    }

    /// The repository that a clone's address stands for, over HTTP or SSH.
    pub(crate) fn name_of(&self, address: &str) -> Result<RepoName, Failure> {
        let as_url = match address.contains("://") {
            true => address.to_owned(),
            false => format!("ssh://{}", address.replacen(':', "/", 1)),
        };
        let name = Url::parse(&as_url).ok().and_then(|url| {
            let path = match url.scheme() {
                "ssh" => url.path().strip_prefix('/').filter(|_| url.host() == self.web.host())?,
                _ => url.as_str().strip_prefix(self.web.as_str())?,
            };
            let path = path.trim_end_matches('/');
            RepoName::try_from(path.strip_suffix(".git").unwrap_or(path).to_owned()).ok()
        });
        name.ok_or_else(|| {
            let web = &self.web;
            Failure::usage(format!("{address} is not on {web}; set GITHUB_API_URL to its forge"))
        })
    }

    /// The addresses of an organisation's own, live repositories, by name.
    pub(crate) fn repositories(
        &self,
        organisation: &str,
        topic: Option<&str>,
        language: Option<&str>,
    ) -> Result<Vec<String>, Failure> {
        #[derive(Deserialize)]
        struct Listed {
            full_name: RepoName,
            #[serde(default)]
            archived: bool,
            #[serde(default)]
            fork: bool,
            language: Option<String>,
            topics: Option<Vec<String>>,
        }

        let route = format!("/orgs/{}/repos", escape(organisation));
        let listed: Vec<Listed> = self.api()?.list(&route).map_err(|error| {
            Failure::usage(format!("cannot list the organisation `{organisation}`: {error}"))
        })?;
        let has = |wanted: Option<&str>, found: &[String]| {
            wanted.is_none_or(|wanted| found.iter().any(|found| found.eq_ignore_ascii_case(wanted)))
        };
        let mut urls: Vec<_> = (listed.iter())
            .filter(|repo| !repo.archived && !repo.fork && has(language, repo.language.as_slice()))
            .filter(|repo| has(topic, repo.topics.as_deref().unwrap_or_default()))
            .map(|repo| self.url_of(&repo.full_name))
            .collect();
        urls.sort();
        if urls.is_empty() {
            return Err(Failure::usage(format!(
                "no repository of `{organisation}` matches; check the filters and GITHUB_TOKEN"
            )));
        }
        Ok(urls)
    }
}

#[cfg(test)]
mod tests {
    use super::Forge;

    #[test]
    fn an_address_names_a_repository_only_on_the_forge_itself() {
        for (api, host) in
            [("https://api.forge.test", "forge.test"), ("https://ghe.test/api/v3/", "ghe.test")]
        {
            let forge = Forge::new(api.into(), None).unwrap();
            for address in
                ["https://@/a/b", "https://@/a/b.git/", "git@@:a/b.git", "ssh://git@@:22/a/b"]
            {
                let at = |host: &str| {
                    let (before, after) = address.rsplit_once('@').unwrap();
                    forge.name_of(&format!("{before}{host}{after}")).map(|name| name.to_string())
                };
                assert_eq!(at(host).unwrap(), "a/b");
                assert!(
                    at(&format!("{host}.other.test")).unwrap_err().message.contains("is not on")
                );
            }
        }
    }
}
