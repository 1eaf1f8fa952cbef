//! A finished batch's pull requests. The forge is the only record of them, so that any number of
//! attempts, from any machine, end with one for each pair.

use patchlock_evidence::{Trust, verify};
use patchlock_github::{
    forge::{self as api, Pull, RepoName},
    page::Page,
    publish::{Change, Publisher, branch_of},
    text::{self, Markdown},
};
use patchlock_protocol::{Failure, Outcome};
use patchlock_scanner::{Options, Scanner};
use serde::Deserialize;

use crate::{Folder, Forge, Row, source::empty_repository};

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unpublished,
    Open,
    /// Open, and a status or check of its head commit has failed.
    Failing,
    Merged,
    Closed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unpublished => "unpublished",
            Self::Open => "open",
            Self::Failing => "failing",
            Self::Merged => "merged",
            Self::Closed => "closed",
        }
    }
}

pub struct PullRequest {
    pub state: State,
    pub url: Option<String>,
}

impl PullRequest {
    fn of(pull: &Pull) -> Self {
        let state = match pull.merged_at {
            Some(_) => State::Merged,
            None if pull.is_open() => State::Open,
            None => State::Closed,
        };
        Self { state, url: Some(pull.html_url.clone()) }
    }
}

/// Verifies the pair's bundle against the forge's own copy of the base, and opens or updates its
/// pull request. Nothing is checked out, and nothing of the repository is run.
pub fn publish(
    row: &Row,
    folder: &Folder,
    trust: &Trust,
    forge: &Forge,
) -> Result<PullRequest, Failure> {
    let bundle = row.read_bundle(folder.path()).map_err(Failure::denied)?;
    trust.standing(&bundle).map_err(Failure::denied)?;

    let (api, name) = (forge.api()?, name_of(row, forge)?);
    let repository = api.repository(&name)?;
    let remote = forge.remote(&forge.url_of(&name))?;
    let (_scratch, git) = empty_repository()?;
    let base = git.fetch(&remote, &bundle.manifest().base).map_err(|error| {
        Failure::denied(format!("cannot fetch the patch's base commit; was it pushed? {error}"))
    })?;
    let into = &repository.default_branch;
    let tip = git.ls_remote(&remote, &format!("refs/heads/{into}")).map_err(Failure::internal)?;
    if tip.as_ref() != Some(&base) && !is_on_branch(api, &name, into, &base)? {
        return Err(Failure::denied(format!(
            "the patch's base is not on {into}, so a pull request would bring other commits with \
             it; check out {into} and run the batch again, or use `apply`"
        )));
    }
    let base = git.base(&base).map_err(Failure::internal)?;

    let scanner = Scanner::new(Options::default()).map_err(Failure::internal)?;
    let verified = verify(&bundle, trust, &scanner, Some(&base)).map_err(Failure::denied)?;
    let patch = verified.patch.ok_or_else(|| Failure::denied("the bundle has no patch"))?;

    let (task, title) = (task_of(row), text::title(&row.title, &scanner));
    let change = Change { task: &task, patch: &patch, title: &title, approved_by: None };
    let status = Markdown::own("Made by a batch. The scanned tree is the one that was pushed.");
    let body = Page::of(&bundle, &scanner).render(status);
    let draft = bundle.result().outcome != Outcome::Proposed;
    let publisher = Publisher { forge: api, repository: &repository, remote: &remote, git: &git };
    let published = publisher.pull_request(&change, into, body, draft)?;
    Ok(PullRequest::of(&published.pull))
}

fn is_on_branch(
    api: &api::Forge,
    name: &RepoName,
    branch: &str,
    commit: &str,
) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    struct Comparison {
        total_commits: u64,
    }

    let branch = branch.split('/').map(api::escape).map(|part| part.to_string());
    let route =
        format!("/repos/{name}/compare/{}...{commit}", branch.collect::<Vec<_>>().join("/"));
    Ok(api.get::<Comparison>(&route)?.total_commits == 0)
}

/// The pair's open pull request, or else its latest.
pub fn status(row: &Row, forge: &Forge) -> Result<PullRequest, Failure> {
    let (api, name) = (forge.api()?, name_of(row, forge)?);
    let pulls = api.pulls_from(&name, &branch_of(&task_of(row)))?;
    let Some(pull) = pulls.iter().max_by_key(|pull| (pull.is_open(), pull.number)) else {
        return Ok(PullRequest { state: State::Unpublished, url: None });
    };
    let mut found = PullRequest::of(pull);
    if found.state == State::Open && has_failed(api, &name, &pull.head.sha)? {
        found.state = State::Failing;
    }
    Ok(found)
}

/// GitHub reports by statuses and by check runs. Gitea has only the first.
fn has_failed(api: &api::Forge, name: &RepoName, commit: &str) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    struct Statuses {
        state: String,
    }
    #[derive(Deserialize)]
    struct Checks {
        check_runs: Vec<Check>,
    }
    #[derive(Deserialize)]
    struct Check {
        conclusion: Option<String>,
    }

    let commit = format!("/repos/{name}/commits/{commit}");
    let statuses: Option<Statuses> = api.find(&format!("{commit}/status"))?;
    let checks: Option<Checks> = api.find(&format!("{commit}/check-runs?per_page=100"))?;
    let runs = checks.into_iter().flat_map(|checks| checks.check_runs);
    let mut verdicts = runs.filter_map(|run| run.conclusion).chain(statuses.map(|all| all.state));
    Ok(verdicts.any(|verdict| ["failure", "error", "timed_out"].contains(&&*verdict)))
}

/// Apart from the action's own tasks, whose branches are named after issues and workflows.
fn task_of(row: &Row) -> String {
    format!("batch-{}", row.task)
}

fn name_of(row: &Row, forge: &Forge) -> Result<RepoName, Failure> {
    let advice = "it has no remote named origin; add one and run the batch again, or use `apply`";
    forge.name_of(row.remote.as_deref().ok_or(Failure::usage(advice))?)
}
