//! Risk review: what in a patch deserves a second look. The same patch always gives the same list.
//!
//! Rules compare whole files before and after, token by token, and across the patch. So a mention in
//! a string or a comment, a reformatted line, a moved test or a renamed file raises nothing.

mod balance;
mod code;
mod code_change;
mod kind;
mod packages;
mod rules;
mod source;
mod statement;
mod test_cases;

use std::{cmp::Reverse, fmt};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use patchlock_proposal::{ClearedPatch, parallel};
use patchlock_protocol::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use balance::Balance;
use code_change::CodeChange;
pub use kind::{RiskKind, Severity, UnknownKind};
use source::{Change, Decoded};
pub use test_cases::is_test_path;

/// More of one kind in one file would tell a reviewer nothing new.
const MAX_OF_A_KIND_IN_A_FILE: usize = 20;
const MAX_DETAIL_BYTES: usize = 300;

#[derive(Clone, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Risk {
    pub kind: RiskKind,
    pub severity: Severity,
    /// The file; for `untrusted_content`, what was read.
    pub path: String,
    /// The line in the new file.
    pub line: Option<u64>,
    /// The line in the old file, for something that was removed.
    pub old_line: Option<u64>,
    /// One sentence, which may name a test or a package.
    pub detail: String,
}

/// What the run was asked, and what it did.
#[derive(Default)]
pub struct Context<'a> {
    pub scope: &'a [String],
    pub checks: &'a [String],
    pub events: &'a [Event],
}

#[derive(Debug, thiserror::Error)]
#[error("scope is not a valid glob, such as `src/**`: {0}")]
pub struct InvalidScope(#[from] globset::Error);

/// The patch's risks, the gravest first. Redact them: a test's name can lie outside the scanned lines.
pub fn review(patch: &ClearedPatch, context: &Context) -> Result<Vec<Risk>, InvalidScope> {
    let diff = patch.sections();
    let decoded = parallel::map(patch.files(), Decoded::new);
    let changes: Vec<_> = decoded.iter().map(|file| Change::new(file, &diff)).collect();
    let code: Vec<_> = parallel::map(&changes, CodeChange::of).into_iter().flatten().collect();
    let assertions = Balance::total(code.iter().map(|file| &file.assertions));

    let mut risks = [
        rules::test_removed::find(&changes, &code),
        rules::test_skipped::find(&code),
        rules::test_isolated::find(&code),
        rules::assertion_removed::find(&assertions, &code),
        rules::assertion_trivial::find(&assertions),
        rules::check_changed::find(&changes, context.checks),
        rules::new_dependency::find(&changes),
        rules::dependency_source::find(&changes),
        rules::install_script::find(&changes),
        rules::new_executable::find(&changes),
        rules::linter_silenced::find(&code),
        rules::invisible_character::find(&changes),
        rules::out_of_scope::find(&changes, &scope(context.scope)?),
        rules::untrusted_content::find(context.events),
        rules::possible_secret::find(patch.advisories()),
    ]
    .concat();
    risks.sort_by(|one, other| one.rank().cmp(&other.rank()));
    risks.dedup();
    let groups = risks.chunk_by(|one, next| (one.kind, &one.path) == (next.kind, &next.path));
    Ok(groups.flat_map(|group| group.iter().take(MAX_OF_A_KIND_IN_A_FILE).cloned()).collect())
}

pub fn check_scope(globs: &[String]) -> Result<(), InvalidScope> {
    scope(globs).map(drop)
}

/// As in `.gitignore`: a folder stands for all beneath it, and `*.md` matches at any depth.
fn scope(globs: &[String]) -> Result<GlobSet, InvalidScope> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let anywhere = glob.starts_with('*') && !glob.contains('/');
        let glob = match glob.trim().trim_start_matches("./").trim_matches('/') {
            "" | "." => "**".to_owned(),
            glob if anywhere => format!("**/{glob}"),
            glob => glob.to_owned(),
        };
        for spelling in [&glob, &format!("{glob}/**")] {
            set.add(GlobBuilder::new(spelling).literal_separator(true).build()?);
        }
    }
    Ok(set.build()?)
}

impl Risk {
    fn new(kind: RiskKind, path: &str, line: Option<u64>, detail: impl Into<String>) -> Self {
        // Left out and not cut, since redaction would not know the front half of a secret.
        let detail = Some(detail.into()).filter(|detail| detail.len() <= MAX_DETAIL_BYTES);
        let detail = detail.unwrap_or_else(|| kind.summary().to_owned());
        Self { kind, severity: kind.severity(), path: path.into(), line, old_line: None, detail }
    }

    fn rank(&self) -> impl Ord {
        (Reverse(self.severity), self.kind, &self.path, self.line, self.old_line, &self.detail)
    }

    /// `path:line`, or the path alone.
    pub fn place(&self) -> String {
        match self.line.or(self.old_line) {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }
}

/// Holds others' text.
impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} ({})", self.place(), self.detail, self.kind)
    }
}
