//! The event that started the workflow. Its payload is GitHub's record of that moment.

use patchlock_evidence::Digest;
use patchlock_protocol::{Failure, Mode};
use serde::Deserialize;

use crate::{
    forge::{Comment, Issue, Named, Pull, RepoName, User},
    publish::BRANCH_PREFIX,
    runner::{self, Level},
    text::visible,
};

const COMMAND: &str = "/patchlock";

pub struct Trigger {
    /// Absent for a schedule, which the workflow file itself asks for.
    pub actor: Option<User>,
    pub wish: Wish,
    pub subject: Subject,
}

pub enum Wish {
    Run {
        mode: Mode,
        words: String,
    },
    /// What was typed after `approve`. `None` for a digest after any other word, or none.
    Approve(Option<String>),
}

pub enum Subject {
    /// An issue or a pull request, with the comment that asked, unless a label did.
    Thread {
        issue: Box<Issue>,
        comment: Option<Comment>,
    },
    Pull(Box<Pull>),
    FailedRun(FailedRun),
    /// The commit that the workflow runs on.
    Branch,
}

#[derive(Deserialize)]
pub struct FailedRun {
    pub id: u64,
    pub head_sha: String,
    pub head_branch: String,
    conclusion: Option<String>,
    head_repository: Option<Named>,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    sender: Option<User>,
    label: Option<Label>,
    issue: Option<Box<Issue>>,
    comment: Option<Comment>,
    pull_request: Option<Box<Pull>>,
    workflow_run: Option<FailedRun>,
}

impl Trigger {
    pub(super) fn read(repo: &RepoName, label: &str) -> Result<Option<Self>, Failure> {
        let name = runner::variable("GITHUB_EVENT_NAME")?;
        let unreadable = |cause| Failure::usage(format!("cannot read the {name} event: {cause}"));
        let payload = std::fs::read(runner::variable("GITHUB_EVENT_PATH")?);
        let payload = payload.map_err(|error| unreadable(error.to_string()))?;
        let Payload { action, sender, label: added, issue, comment, pull_request, workflow_run } =
            serde_json::from_slice(&payload).map_err(|error| unreadable(error.to_string()))?;
        if added.is_some_and(|added| !added.name.eq_ignore_ascii_case(label))
            || action.as_deref() == Some("unlabeled")
        {
            return ignored(format!("the label `{label}` was not added"));
        }

        let unspoken = Wish::Run { mode: Mode::Fix, words: String::new() };
        let (wish, subject) = match (name.as_str(), issue, comment, pull_request, workflow_run) {
            ("issue_comment", Some(issue), Some(comment), ..) => {
                let Some(wish) = Wish::in_comment(&comment.body) else {
                    return ignored(format!("the comment does not start with {COMMAND}"));
                };
                if action.as_deref() != Some("created") {
                    return Err(Failure::denied(
                        "an edited comment starts nothing; write a new one",
                    ));
                }
                (wish, Subject::Thread { issue, comment: Some(comment) })
            }
            ("issues", Some(issue), ..) => (unspoken, Subject::Thread { issue, comment: None }),
            ("pull_request" | "pull_request_target", _, _, Some(pull), _) => {
                (unspoken, Subject::Pull(pull))
            }
            ("workflow_run", .., Some(run)) => {
                if let Some(why) = run.why_not_repair(repo)? {
                    return ignored(why);
                }
                (unspoken, Subject::FailedRun(run))
            }
            ("schedule" | "workflow_dispatch" | "repository_dispatch" | "push", ..) => {
                (unspoken, Subject::Branch)
            }
            _ => {
                return Err(Failure::usage(format!(
                    "Patchlock cannot start from this {name} event; use issue_comment, issues, \
                     pull_request, workflow_run, schedule, push or a dispatch"
                )));
            }
        };
        let actor = match name.as_str() {
            "schedule" => None,
            _ => Some(
                sender.ok_or_else(|| Failure::denied("the event does not say who caused it"))?,
            ),
        };
        Ok(Some(Self { actor, wish, subject }))
    }

    pub fn comment(&self) -> Option<&Comment> {
        if let Subject::Thread { comment, .. } = &self.subject { comment.as_ref() } else { None }
    }

    pub fn thread(&self) -> Option<u64> {
        match &self.subject {
            Subject::Thread { issue, .. } => Some(issue.number),
            Subject::Pull(pull) => Some(pull.number),
            Subject::FailedRun(_) | Subject::Branch => None,
        }
    }
}

impl FailedRun {
    fn why_not_repair(&self, repo: &RepoName) -> Result<Option<&'static str>, Failure> {
        Ok(if self.conclusion.as_deref() != Some("failure") {
            Some("that run did not fail")
        } else if self.head_repository.as_ref().is_none_or(|head| head.full_name != *repo) {
            return Err(Failure::denied("that run is of a fork's code; ask in a comment instead"));
        } else if self.head_branch.starts_with("gh-readonly-queue/") {
            Some("a merge queue's branch takes no repair")
        } else if self.head_branch.starts_with(BRANCH_PREFIX) {
            Some("repairing Patchlock's own branch unasked could go on for ever")
        } else {
            None
        })
    }
}

fn ignored(why: impl std::fmt::Display) -> Result<Option<Trigger>, Failure> {
    runner::annotate(Level::Notice, format!("nothing to do: {why}"));
    Ok(None)
}

impl Wish {
    /// Only at the very start, so that quoting a command does not repeat it.
    fn in_comment(body: &str) -> Option<Self> {
        let (command, rest) = first_word(body.trim_start_matches('\u{feff}'));
        if !command.eq_ignore_ascii_case(COMMAND) {
            return None;
        }
        let (verb, after) = first_word(rest);
        let (verb, object) = (verb.to_lowercase(), bare(first_word(after).0).to_lowercase());
        let mode = match bare(&verb) {
            _ if verb == "approve" => return Some(Self::Approve(Some(object))),
            "review" => Mode::Review,
            "ask" => Mode::Ask,
            "fix" => Mode::Fix,
            // A mistyped approval must not pay for a run that replaces the waiting patch.
            other if [other, &object].iter().any(|word| word.parse::<Digest>().is_ok()) => {
                return Some(Self::Approve(None));
            }
            _ => Mode::Fix,
        };
        // A maintainer who quotes the issue pastes whatever hides in it.
        Some(Self::Run { mode, words: visible(rest) })
    }
}

/// Without the Markdown or punctuation around it.
fn bare(word: &str) -> &str {
    word.trim_matches(|character: char| !character.is_alphanumeric())
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.trim_end_matches([':', ',', '.', '!']), rest.trim_start())
}
