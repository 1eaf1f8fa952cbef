//! One pull request for a branch: found, opened or brought up to date.

use reqwest::StatusCode;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Error, Forge, Pull, RepoName, escape};
use crate::text::Markdown;

/// Gitea's only kind of draft, and GitHub's where a plan has none.
const DRAFT_PREFIX: &str = "WIP: ";

pub struct PullText {
    /// From [`crate::text::title`].
    pub title: String,
    pub body: Markdown,
    pub draft: bool,
}

impl PullText {
    fn title(&self) -> String {
        format!("{}{}", if self.draft { DRAFT_PREFIX } else { "" }, self.title)
    }
}

impl Forge {
    pub(crate) fn pull(&self, repo: &RepoName, number: u64) -> Result<Pull, Error> {
        self.get(&format!("/repos/{repo}/pulls/{number}"))
    }

    /// The pull requests from `branch` of `repo` itself, open or not.
    pub fn pulls_from(&self, repo: &RepoName, branch: &str) -> Result<Vec<Pull>, Error> {
        self.list_pulls(repo, branch, "all")
    }

    pub(crate) fn open_pull_from(
        &self,
        repo: &RepoName,
        branch: &str,
    ) -> Result<Option<Pull>, Error> {
        Ok(self.list_pulls(repo, branch, "open")?.pop())
    }

    fn list_pulls(&self, repo: &RepoName, branch: &str, state: &str) -> Result<Vec<Pull>, Error> {
        let head = format!("{}:{branch}", repo.owner());
        let route = format!("/repos/{repo}/pulls?state={state}&head={}", escape(&head));
        let mut pulls: Vec<Pull> = self.list(&route)?;
        // Gitea ignores `head`.
        pulls.retain(|pull| pull.head.branch == branch && pull.head.repo() == Some(repo));
        Ok(pulls)
    }

    pub(crate) fn open_or_update_pull(
        &self,
        repo: &RepoName,
        branch: &str,
        into: &str,
        text: &PullText,
    ) -> Result<Pull, Error> {
        let open = || self.open_pull_from(repo, branch);
        let (title, body) = (text.title(), text.body.as_str());
        if let Some(pull) = open()? {
            if pull.title == title && pull.body.as_deref() == Some(body) {
                return Ok(pull);
            }
            // Only when the checks end another way, so that a person's choice stands until then.
            if pull.title.starts_with(DRAFT_PREFIX) != text.draft {
                self.set_draft(&pull, text.draft)?;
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

    /// REST cannot do this. Where GitHub declines, the title's prefix still tells.
    fn set_draft(&self, pull: &Pull, draft: bool) -> Result<(), Error> {
        let Some(id) = &pull.node_id else { return Ok(()) };
        let change =
            if draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!(
            "mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        self.query::<IgnoredAny>(&json!({"query": query, "variables": {"id": id}})).map(drop)
    }
}
