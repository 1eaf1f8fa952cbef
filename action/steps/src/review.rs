//! A review's findings, posted on the lines that they are about.

use std::ops::RangeInclusive;

use patchlock_evidence::Digest;
use patchlock_scanner::Scanner;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    forge::{Error, Forge, Pull, RepoName, User},
    text::Markdown,
};

/// What the agent's answer must look like.
pub const SCHEMA: &str = include_str!("review.schema.json");
const MAX_INLINE: usize = 40;
const MAX_FINDING_BYTES: usize = 6000;

#[derive(Deserialize)]
pub struct Review {
    pub summary: String,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    path: String,
    line: u64,
    start_line: Option<u64>,
    comment: String,
    suggestion: Option<String>,
}

#[derive(Deserialize)]
pub struct ChangedFile {
    pub filename: String,
    /// Absent for a binary or a very large change.
    pub patch: Option<String>,
}

pub fn changed_files(forge: &Forge, repo: &RepoName, pull: u64) -> Result<Vec<ChangedFile>, Error> {
    forge.list(&format!("/repos/{repo}/pulls/{pull}/files"))
}

impl ChangedFile {
    /// The new file's lines that each hunk shows. A comment elsewhere fails the whole review.
    fn hunks(&self) -> impl Iterator<Item = RangeInclusive<u64>> {
        self.patch.iter().flat_map(|patch| patch.lines()).filter_map(|line| {
            let new = line.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
            let (first, count) = new.split_once(',').unwrap_or((new, "1"));
            let (first, count): (u64, u64) = (first.parse().ok()?, count.parse().ok()?);
            Some(first..=first.checked_add(count)?.checked_sub(1)?)
        })
    }
}

impl Finding {
    fn path(&self) -> &str {
        self.path.trim_start_matches("./")
    }

    fn first_line(&self) -> u64 {
        self.start_line.unwrap_or(self.line)
    }

    fn is_in(&self, files: &[ChangedFile]) -> bool {
        let covers = |hunk: RangeInclusive<u64>| {
            hunk.contains(&self.line) && (*hunk.start()..=self.line).contains(&self.first_line())
        };
        files.iter().any(|file| file.filename == self.path() && file.hunks().any(covers))
    }

    /// A suggestion that would be cut, redacted or otherwise altered is left out.
    fn text(&self, fence: &str, scanner: &Scanner) -> Markdown {
        let mut text = Markdown::untrusted(&self.comment, MAX_FINDING_BYTES, scanner);
        let exact = |code: &String| Markdown::exact_block(fence, code, MAX_FINDING_BYTES, scanner);
        text.push(self.suggestion.as_ref().and_then(exact).unwrap_or_default());
        text
    }

    fn inline(&self, scanner: &Scanner) -> Value {
        let body = self.text("suggestion", scanner).to_string();
        let mut comment =
            json!({"path": self.path(), "line": self.line, "side": "RIGHT", "body": body});
        if self.first_line() < self.line {
            comment["start_line"] = self.first_line().into();
            comment["start_side"] = "RIGHT".into();
        }
        comment
    }
}

impl Review {
    pub fn in_answer(answer: &str) -> Option<Self> {
        serde_json::from_str(answer).ok()
    }

    /// The findings that are not posted on their lines, for a page.
    pub fn list_on(&self, page: &mut Markdown, scanner: &Scanner) {
        for finding in &self.findings {
            let place = Markdown::code(&format!("{}:{}", finding.path(), finding.line), scanner);
            page.push(Markdown::own(format!("#### {place}\n\n{}", finding.text("", scanner))));
        }
    }

    /// Posts, at most once, the findings that lie in the diff, and keeps the others.
    pub fn post_inline(
        &mut self,
        forge: &Forge,
        repo: &RepoName,
        pull: &Pull,
        bundle: Digest,
        scanner: &Scanner,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Posted {
            body: Option<String>,
            user: Option<User>,
        }
        let files = changed_files(forge, repo, pull.number)?;
        let (mut inline, mut others) = (Vec::new(), Vec::new());
        for finding in self.findings.drain(..) {
            let fits = inline.len() < MAX_INLINE && finding.is_in(&files);
            if fits { &mut inline } else { &mut others }.push(finding);
        }
        self.findings = others;
        if inline.is_empty() {
            return Ok(());
        }

        let (me, marker) = (forge.identity()?, format!("<!-- patchlock: review {bundle} -->"));
        let route = format!("/repos/{repo}/pulls/{}/reviews", pull.number);
        let ours = || {
            Ok(forge.list::<Posted>(&route)?.into_iter().find(|posted| {
                me.wrote(posted.user.as_ref(), posted.body.as_deref().unwrap_or(""), &marker)
            }))
        };
        let review = json!({
            "commit_id": pull.head.sha,
            "event": "COMMENT",
            "body": format!("{marker}\nPatchlock's summary is in its comment."),
            "comments": inline.iter().map(|finding| finding.inline(scanner)).collect::<Vec<_>>(),
        });
        match ours()?.map_or_else(|| forge.create(&route, &review, ours), Ok) {
            // The diff changed in the meantime.
            Err(error) if error.is(StatusCode::UNPROCESSABLE_ENTITY) => {
                self.findings.splice(..0, inline);
                Ok(())
            }
            posted => posted.map(drop),
        }
    }
}
