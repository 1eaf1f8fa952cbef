//! Only the fields in use. Those that Gitea lacks are optional.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::Deserialize;

/// `owner/name`, safe inside a route.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        match text.split_once('/') {
            Some((owner, name)) if plain(owner) && plain(name) => Ok(Self(text.into())),
            _ => Err(format!("{text:?} is not a repository's OWNER/NAME")),
        }
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub full_name: RepoName,
    pub default_branch: String,
    pub private: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.login.ends_with("[bot]")
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default)]
    pub body: String,
    /// Absent once the account is deleted.
    pub user: Option<User>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// An issue, or the issue side of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    /// GitHub's alone.
    pub node_id: Option<String>,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub updated_at: Timestamp,
    pub pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    /// GitHub's alone.
    pub node_id: Option<String>,
    pub html_url: String,
    state: PullState,
    pub merged_at: Option<Timestamp>,
    pub title: String,
    pub body: Option<String>,
    pub head: PullEnd,
    pub base: PullEnd,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum PullState {
    Open,
    /// Merged or not.
    Closed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PullEnd {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    repo: Option<Named>,
}

/// A repository, where only its name is given or needed.
#[derive(Clone, Debug, Deserialize)]
pub struct Named {
    pub full_name: RepoName,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }
}

impl PullEnd {
    /// Absent once a fork is deleted.
    pub fn repo(&self) -> Option<&RepoName> {
        self.repo.as_ref().map(|repo| &repo.full_name)
    }
}
