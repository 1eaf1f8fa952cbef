//! What the model is told: the maintainer's words as the task, and everything else as data.

use jiff::Timestamp;
use patchlock_protocol::{Failure, Mode, Printable, Untrusted};
use serde::{Deserialize, Serialize};

use super::{Admitted, Wish, event::Subject};
use crate::{
    forge::{Comment, Pull},
    review,
    text::{tail, visible, without_invisible},
};

const MAX_DISCUSSION_BYTES: usize = 96 << 10;
const MAX_DIFF_BYTES: usize = 256 << 10;
const MAX_LOG_BYTES: usize = 24 << 10;
const MAX_LOGS: usize = 4;
const MAX_REVIEWS: usize = 30;

/// Goes from the step that has the token to the step that has the key.
#[derive(Deserialize, Serialize)]
pub struct Brief {
    pub prompt: String,
    pub untrusted: Vec<Untrusted>,
    pub about_pull: bool,
}

impl Admitted {
    pub fn brief(&self, mode: Mode, pull: Option<&Pull>) -> Result<Brief, Failure> {
        let mut untrusted = Vec::new();
        let mut attach = |source: String, text: String| untrusted.push(Untrusted { source, text });
        let description = |title: &str, body: &Option<String>| {
            format!("{}\n\n{}", without_invisible(title), visible(body.as_deref().unwrap_or("")))
        };
        let kind = if pull.is_some() { "pull request" } else { "issue" };
        let setting = match &self.trigger.subject {
            Subject::Thread { issue, comment } => {
                attach(format!("{kind} {}", issue.number), description(&issue.title, &issue.body));
                let asked = comment.as_ref().map_or(issue.updated_at, |comment| comment.created_at);
                let discussion = self.discussion(issue.number, asked)?;
                if !discussion.is_empty() {
                    attach(format!("comments on {kind} {}", issue.number), discussion);
                }
                if let Some(pull) = pull {
                    let remarks = self.line_comments(pull.number, asked)?;
                    if !remarks.is_empty() {
                        attach(format!("review comments on {kind} {}", pull.number), remarks);
                    }
                }
                format!("A maintainer asks for your help with the attached {kind}.")
            }
            Subject::Pull(pull) => {
                attach(format!("{kind} {}", pull.number), description(&pull.title, &pull.body));
                "The task is about the attached pull request.".into()
            }
            Subject::FailedRun(run) => {
                for (job, log) in self.failed_logs(run.id)? {
                    attach(format!("log of failed job {job}"), log);
                }
                "CI failed on this commit; its logs are attached. Find the cause and fix it, \
                 without weakening a test."
                    .into()
            }
            Subject::Branch => String::new(),
        };
        if let Some(pull) = pull {
            attach(format!("diff of pull request {}", pull.number), self.diff(pull)?);
        }

        let request = match &self.trigger.wish {
            Wish::Run { words, .. } if !words.is_empty() => format!("They wrote:\n\n{words}"),
            _ if mode == Mode::Fix && self.trigger.thread().is_some() && pull.is_none() => {
                "Resolve it.".into()
            }
            _ => String::new(),
        };
        let prompt = format!("{setting} {request}").trim().into();
        Ok(Brief { prompt, untrusted, about_pull: pull.is_some() })
    }

    /// The newest comments that the maintainer could have read as they now stand.
    fn discussion(&self, thread: u64, asked: Timestamp) -> Result<String, Failure> {
        let mut discussion = String::new();
        for comment in self.forge.comments(&self.repository.full_name, thread)? {
            if comment.updated_at < asked {
                discussion += &quoted(&comment);
            }
        }
        Ok(tail(&discussion, MAX_DISCUSSION_BYTES).into())
    }

    /// The same for reviews. Their summaries are left out: nothing says when one was edited.
    fn line_comments(&self, pull: u64, asked: Timestamp) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Review {
            id: u64,
            submitted_at: Option<Timestamp>,
        }
        #[derive(Deserialize)]
        struct LineComment {
            path: String,
            /// Ends with the line that the comment is on.
            diff_hunk: String,
            #[serde(flatten)]
            comment: Comment,
        }
        let route = format!("/repos/{}/pulls/{pull}/reviews", self.repository.full_name);
        let mut reviews: Vec<Review> = self.forge.list(&route)?;
        // Until a review is submitted, only its author sees its comments.
        reviews.retain(|review| review.submitted_at.is_some_and(|at| at < asked));
        let mut remarks = String::new();
        for review in reviews.iter().rev().take(MAX_REVIEWS).rev() {
            let comments = self.forge.list(&format!("{route}/{}/comments", review.id))?;
            for LineComment { path, diff_hunk, comment } in comments {
                if comment.updated_at < asked {
                    let line = diff_hunk.lines().last().unwrap_or_default();
                    remarks += &without_invisible(&format!("In {path}, on: {line}\n"));
                    remarks += &quoted(&comment);
                }
            }
        }
        Ok(tail(&remarks, MAX_DISCUSSION_BYTES).into())
    }

    fn diff(&self, pull: &Pull) -> Result<String, Failure> {
        let mut diff = String::new();
        for file in review::changed_files(&self.forge, &self.repository.full_name, pull.number)? {
            let fits = |patch: &String| diff.len() + patch.len() <= MAX_DIFF_BYTES;
            let patch = file.patch.filter(fits).unwrap_or("(not shown: read the file)".into());
            diff += &Printable(format!("+++ {}\n{patch}\n", file.filename)).to_string();
        }
        Ok(without_invisible(&diff))
    }

    fn failed_logs(&self, run: u64) -> Result<Vec<(u64, String)>, Failure> {
        #[derive(Deserialize)]
        struct Page {
            jobs: Vec<Job>,
        }
        #[derive(Deserialize)]
        struct Job {
            id: u64,
            name: String,
            conclusion: Option<String>,
        }
        let repo = &self.repository.full_name;
        let pages: Vec<Page> =
            self.forge.pages(&format!("/repos/{repo}/actions/runs/{run}/jobs"))?;
        let jobs = pages.iter().flat_map(|page| &page.jobs);
        let failed = jobs.filter(|job| job.conclusion.as_deref() == Some("failure"));
        let read = |job: &Job| {
            let log =
                self.forge.get_bytes(&format!("/repos/{repo}/actions/jobs/{}/logs", job.id))?;
            let log = String::from_utf8_lossy(&log);
            // What follows the last error is the job's clean-up.
            let last_error = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
            let log = tail(&log[..last_error.unwrap_or(log.len())], MAX_LOG_BYTES);
            Ok((job.id, without_invisible(&format!("{}\n\n{log}", job.name))))
        };
        failed.take(MAX_LOGS).map(read).collect()
    }
}

fn quoted(comment: &Comment) -> String {
    let author = comment.user.as_ref().map_or("someone", |user| &user.login);
    format!("{author} wrote:\n{}\n\n", visible(&comment.body))
}
