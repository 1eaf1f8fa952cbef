//! The files that `patchlock init` writes.

mod detect;

use std::{fmt, fs, path::Path, str::FromStr};

pub use detect::{Project, detect};
use patchlock_launcher::text::decode_lossy;
use regex::Regex;

use crate::{forge::RepoName, release::HOME};

/// How the templates name the action.
const PLACEHOLDER: &str = "OWNER/REPO/action@0000000000000000000000000000000000000000";

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
pub enum Workflow {
    /// Answer /patchlock comments, and the label patchlock
    Fix,
    /// Review each new pull request
    Review,
    /// Propose a repair when CI fails
    Repair,
    /// Run a task every week
    Scheduled,
    /// Run a batch file over many repositories, by hand
    Batch,
}

/// The action, at a commit. A tag could be moved.
#[derive(Clone)]
pub struct ActionRef {
    pub repo: RepoName,
    pub commit: String,
}

impl ActionRef {
    pub fn at_home(commit: &str) -> Result<Self, String> {
        format!("{HOME}@{commit}").parse()
    }
}

impl FromStr for ActionRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_commit =
            |id: &str| id.len() == 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (repo, commit) = (text.trim().split_once('@').filter(|(_, id)| is_commit(id)))
            .ok_or("expected OWNER/REPO@SHA with a whole commit id, since a tag can be moved")?;
        let repo =
            repo.parse().or_else(|_| repo.strip_suffix("/action").unwrap_or(repo).parse())?;
        Ok(Self { repo, commit: commit.to_lowercase() })
    }
}

impl fmt::Display for ActionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/action@{}", self.repo, self.commit)
    }
}

impl Workflow {
    pub fn path(self) -> &'static str {
        match self {
            Self::Fix => ".github/workflows/patchlock.yml",
            Self::Review => ".github/workflows/patchlock-review.yml",
            Self::Repair => ".github/workflows/patchlock-repair.yml",
            Self::Scheduled => ".github/workflows/patchlock-scheduled.yml",
            Self::Batch => ".github/workflows/patchlock-batch.yml",
        }
    }

    pub fn render(self, action: &ActionRef, root: &Path) -> String {
        let template = match self {
            Self::Fix => include_str!("../../../../workflows/fix.yml"),
            Self::Review => include_str!("../../../../workflows/review.yml"),
            Self::Repair => include_str!("../../../../workflows/repair.yml"),
            Self::Scheduled => include_str!("../../../../workflows/scheduled.yml"),
            Self::Batch => include_str!("../../../../workflows/batch.yml"),
        };
        let text = template.replace(PLACEHOLDER, &action.to_string());
        // GitHub reads each name as a pattern, and rejects the whole workflow over a bare `C++`.
        let special = Regex::new(r"[\\*+?!\[\]]").expect("a regex");
        let pattern = |name: &String| special.replace_all(name, r"\$0").into_owned();
        match ci_workflows(root).iter().map(pattern).collect::<Vec<_>>() {
            names if names.is_empty() => text,
            names => text.replace("[CI]", &serde_json::Value::from(names).to_string()),
        }
    }
}

/// The names of the workflows that build or test the repository's changes. Each failure of one
/// costs a run, so releases, audits and the like are left out.
pub fn ci_workflows(root: &Path) -> Vec<String> {
    let on_changes = Regex::new(r#""(pull_request|push)""#).expect("a regex");
    let tests =
        Regex::new(r"(?i)(\b|_)(ci|tests?|testing|build|integration)(\b|_)").expect("a regex");
    let name_of = |file: fs::DirEntry| {
        let text = decode_lossy(&fs::read(file.path()).ok()?);
        let workflow: serde_json::Value = serde_saphyr::from_str(&text).ok()?;
        // What GitHub calls a workflow that has no name.
        let path = format!(".github/workflows/{}", file.file_name().to_str()?);
        let name = workflow["name"].as_str().unwrap_or(&path);
        let is_ci = on_changes.is_match(&workflow["on"].to_string())
            && (tests.is_match(name) || tests.is_match(&path));
        is_ci.then(|| name.to_owned())
    };
    let files = fs::read_dir(root.join(".github/workflows")).into_iter().flatten().flatten();
    let mut names: Vec<String> = files.filter_map(name_of).collect();
    names.sort();
    names
}

/// The text of `.patchlock.yml`.
pub fn configuration(projects: &[Project]) -> String {
    let list = |key: &str, example: &str, commands: Vec<&str>| match commands.as_slice() {
        [] => format!("# {key}:\n#   - {example}\n"),
        _ => format!("{key}:\n  - {}\n", commands.join("\n  - ")),
    };
    let setup = projects.iter().filter_map(|project| project.setup.as_deref()).collect();
    let check = projects.iter().map(|project| project.check).collect();
    format!(
        "# The keys are the flags of `patchlock run`. Only the committed file counts.\n\n\
         # Runs first, and may reach package hosts.\n{}\n\
         # Must pass on a clean base plus the patch, with no network.\n{}\n\
         # The most that one run may spend.\nbudget-usd: 2\n\n\
         # Whose key PATCHLOCK_API_KEY is: meta, openai, anthropic or google.\n# provider: meta\n",
        list("setup", "make dependencies", setup),
        list("check", "make test", check),
    )
}
