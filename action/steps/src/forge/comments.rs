//! Comments and issues that are written once and edited from then on.

use reqwest::StatusCode;
use serde_json::json;

use super::{Comment, Error, Forge, Issue, RepoName, User};
use crate::text::Markdown;

/// Who the token writes as. An app's token, `GITHUB_TOKEN` included, cannot ask for its own name.
pub enum Identity {
    User(String),
    App,
}

impl Identity {
    /// Anyone can type a marker, so the author counts too.
    pub(crate) fn wrote(&self, author: Option<&User>, body: &str, marker: &str) -> bool {
        body.starts_with(marker)
            && author.is_some_and(|author| match self {
                Self::User(login) => author.login == *login,
                Self::App => author.is_bot(),
            })
    }
}

impl Forge {
    pub(crate) fn identity(&self) -> Result<Identity, Error> {
        match self.get::<User>("/user") {
            Ok(user) => Ok(Identity::User(user.login)),
            Err(error) if error.is(StatusCode::FORBIDDEN) => Ok(Identity::App),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn comments(&self, repo: &RepoName, thread: u64) -> Result<Vec<Comment>, Error> {
        self.list(&format!("/repos/{repo}/issues/{thread}/comments"))
    }

    /// Posts `body`, or puts it in place of our comment that starts with `marker`.
    pub(crate) fn sticky_comment(
        &self,
        repo: &RepoName,
        thread: u64,
        marker: &str,
        body: &Markdown,
    ) -> Result<Comment, Error> {
        let me = self.identity()?;
        let ours = || {
            let mut comments = self.comments(repo, thread)?.into_iter();
            Ok(comments.find(|comment| me.wrote(comment.user.as_ref(), &comment.body, marker)))
        };
        let body = json!({"body": format!("{marker}\n{body}")});
        match ours()? {
            Some(comment) if comment.body == body["body"] => Ok(comment),
            Some(old) => self.patch(&format!("/repos/{repo}/issues/comments/{}", old.id), &body),
            None => self.create(&format!("/repos/{repo}/issues/{thread}/comments"), &body, ours),
        }
    }

    /// Our open issue whose text starts with `marker`, opened if there is none.
    pub(crate) fn sticky_issue(
        &self,
        repo: &RepoName,
        marker: &str,
        title: &str,
        body: &Markdown,
    ) -> Result<Issue, Error> {
        let (me, route) = (self.identity()?, format!("/repos/{repo}/issues"));
        let ours = || {
            let mut issues = self.list::<Issue>(&format!("{route}?state=open"))?.into_iter();
            Ok(issues.find(|issue| {
                me.wrote(issue.user.as_ref(), issue.body.as_deref().unwrap_or_default(), marker)
            }))
        };
        let issue = json!({"title": title, "body": format!("{marker}\n{body}")});
        ours()?.map_or_else(|| self.create(&route, &issue, ours), Ok)
    }
}
