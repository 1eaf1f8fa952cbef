//! One pull request for a branch: found, opened or brought up to date.

use http::StatusCode;
use serde_json::json;

use super::{Error, Forge, Pull, RepoName, escape};
use crate::text::Markdown;

pub struct PullText {
    /// From [`crate::text::title`].
    pub title: String,
    pub body: Markdown,
    pub draft: bool,
}

impl PullText {
    /// The prefix is Gitea's only kind of draft, and on GitHub the only one that REST can add to
    /// a pull request that is already open.
    fn title(&self) -> String {
        format!("{}{}", if self.draft { "WIP: " } else { "" }, self.title)
    }
}

impl Forge {
    pub fn pull(&self, repo: &RepoName, number: u64) -> Result<Pull, Error> {
        self.get(&format!("/repos/{repo}/pulls/{number}"))
    }

    /// The pull requests from `branch` of `repo` itself. `state` is `open`, `closed` or `all`.
    pub fn pulls_from(
        &self,
        repo: &RepoName,
        branch: &str,
        state: &str,
    ) -> Result<Vec<Pull>, Error> {
        let head = format!("{}:{branch}", repo.owner());
        let route = format!("/repos/{repo}/pulls?state={state}&head={}", escape(&head));
        let mut pulls: Vec<Pull> = self.list(&route)?;
        // Gitea ignores `head`.
        pulls.retain(|pull| pull.head.branch == branch && pull.head.repo() == Some(repo));
        Ok(pulls)
    }

    pub fn open_or_update_pull(
        &self,
        repo: &RepoName,
        branch: &str,
        into: &str,
        text: &PullText,
    ) -> Result<Pull, Error> {
        let open = || Ok(self.pulls_from(repo, branch, "open")?.pop());
        let (title, body) = (text.title(), text.body.as_str());
        if let Some(pull) = open()? {
            if pull.title == title && pull.body.as_deref() == Some(body) {
                return Ok(pull);
            }
            let route = format!("/repos/{repo}/pulls/{}", pull.number);
            return self.patch(&route, &json!({"title": title, "body": body}));
        }

        let create = |draft: bool| {
            let pull =
                json!({"title": title, "body": body, "head": branch, "base": into, "draft": draft});
            self.create(&format!("/repos/{repo}/pulls"), &pull, open)
        };
        match create(text.draft) {
            Err(error) if error.mentions("draft pull requests are not supported") => create(false),
            Err(error) if error.is(StatusCode::CONFLICT) || error.mentions("already exists") => {
                open()?.ok_or(error)
            }
            Err(error) if error.mentions("not permitted to create") => Err(Error::PullsForbidden),
            settled => settled,
        }
    }
}
