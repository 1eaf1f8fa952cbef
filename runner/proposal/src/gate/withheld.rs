//! Why a patch is withheld: rule, path and line, and never a value.

use std::fmt;

use bstr::ByteSlice;
use patchlock_protocol::Printable;
use patchlock_scanner::Finding;
use serde::{Deserialize, Serialize};

/// Enough to act on. A hostile change could otherwise give millions.
const MAX_REASONS: usize = 100;
const MAX_SHOWN_REASONS: usize = 20;

/// The gate's own rules. A finding carries the scanner's rule instead.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rule {
    Binary,
    CaseCollision,
    CheckoutChanged,
    CheckoutDiffers,
    EscapingLink,
    Filter,
    GitFolder,
    Image,
    OutsideRole,
    Placeholder,
    ProtectedPath,
    ProtectedTarget,
    ScannerFailed,
    SpecialFile,
    Submodule,
    TooLarge,
    UnsafeName,
}

impl Rule {
    /// Its id, on which programs may match, and its advice.
    fn row(self) -> (&'static str, &'static str) {
        match self {
            Self::Binary => (
                "binary",
                "a binary file cannot be scanned or reviewed. Leave it as and where it was; if it \
                 is a build's output, delete it or commit an ignore rule",
            ),
            Self::CaseCollision => (
                "case-collision",
                "on macOS or Windows this name is the same as another in its folder. Rename it",
            ),
            Self::CheckoutChanged => (
                "checkout-changed",
                "this file was also edited in the checkout during the run, so the patch could \
                 hold uncommitted work. Run again, and leave the file alone meanwhile",
            ),
            Self::CheckoutDiffers => (
                "checkout-differs",
                "git calls this file clean, but the checkout has other content than the commit, \
                 as a global filter or attribute causes. Run on a fresh clone",
            ),
            Self::EscapingLink => (
                "escaping-link",
                "this link leads out of the tree or into .git. Point it at a file of the \
                 repository, by a relative path",
            ),
            Self::Filter => (
                "filter",
                "git stores this path through a program such as Git LFS or git-crypt, or in an \
                 encoding that the file does not have. Leave it as it was",
            ),
            Self::GitFolder => (
                "git-folder",
                "this is a nested .git, or a name that some system reads as one. Remove it",
            ),
            Self::Image => (
                "image",
                "what an image shows cannot be scanned. Leave it as and where it was, or delete it \
                 if it is new",
            ),
            Self::OutsideRole => {
                ("outside-role", "this run's role may not write here. Leave the path as it was")
            }
            Self::Placeholder => (
                "redaction-placeholder",
                "this line would replace a value with its redaction. Keep the original line",
            ),
            Self::ProtectedPath => (
                "protected-path",
                "this path steers CI, an editor, an agent or git. Leave it as it was, or open it \
                 with --allow-path",
            ),
            Self::ProtectedTarget => (
                "protected-target",
                "a protected path is a link to this one. Leave it as it was, or open it with \
                 --allow-path",
            ),
            Self::ScannerFailed => ("scanner-failed", "the patch could not be scanned"),
            Self::SpecialFile => (
                "special-file",
                "git cannot record a FIFO, socket or device. Put the file back, or delete it",
            ),
            Self::Submodule => (
                "submodule",
                "a patch cannot change a submodule. Leave it as it was, or run in its own repository",
            ),
            Self::TooLarge => (
                "too-large",
                "the patch would exceed 16 MiB. Delete generated files, or split the task",
            ),
            Self::UnsafeName => (
                "unsafe-name",
                "some system would reinterpret this path: a device name, a colon, a backslash, a \
                 trailing dot or space, a control character, or over 1,024 bytes. Rename it",
            ),
        }
    }

    pub(crate) fn at(self, path: &[u8]) -> Reason {
        let shown = &path[..path.len().min(super::names::MAX_PATH_BYTES)];
        // A name that is cut could be a secret that the scanner no longer knows.
        let shown = if shown.len() < path.len() { crate::paths::split(shown).0 } else { shown };
        Reason { path: Some(shown.as_bstr().to_string()), ..self.into() }
    }
}

#[derive(Clone, Debug, Eq, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Reason {
    pub rule: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    /// Of a finding, for `accept-secret`.
    pub fingerprint: Option<String>,
    pub advice: String,
}

impl From<Rule> for Reason {
    fn from(rule: Rule) -> Self {
        let (id, advice) = rule.row();
        Self { rule: id.into(), path: None, line: None, fingerprint: None, advice: advice.into() }
    }
}

impl From<Finding> for Reason {
    fn from(finding: Finding) -> Self {
        Self {
            advice: format!(
                "this looks like a credential. Keep it out of the change and the three lines \
                 around it; if it is none, list {} under accept-secret in .patchlock.yml",
                finding.fingerprint
            ),
            rule: finding.rule,
            path: Some(finding.path),
            line: Some(finding.line),
            fingerprint: Some(finding.fingerprint),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let place = match (&self.path, self.line) {
            (Some(path), Some(line)) => format!(" at {}:{line}", path.replace('\n', "\\n")),
            (Some(path), None) => format!(" at {}", path.replace('\n', "\\n")),
            (None, _) => String::new(),
        };
        Printable(format_args!("{}{place}: {}", self.rule, self.advice)).fmt(formatter)
    }
}

#[derive(Clone, Debug, Eq, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Withheld {
    pub reasons: Vec<Reason>,
}

impl Withheld {
    pub(crate) fn new(mut reasons: Vec<Reason>) -> Self {
        reasons.sort_by(|a, b| (&a.path, a.line, &a.rule).cmp(&(&b.path, b.line, &b.rule)));
        reasons.dedup();
        reasons.truncate(MAX_REASONS);
        Self { reasons }
    }

    pub(crate) fn scanner_failed(cause: String) -> Self {
        let mut reason = Reason::from(Rule::ScannerFailed);
        reason.advice = format!("{}: {cause}", reason.advice);
        Self { reasons: vec![reason] }
    }
}

impl From<Rule> for Withheld {
    fn from(rule: Rule) -> Self {
        Self { reasons: vec![rule.into()] }
    }
}

/// One reason a line.
impl fmt::Display for Withheld {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let shown = self.reasons.iter().take(MAX_SHOWN_REASONS).map(Reason::to_string);
        let more = (self.reasons.len() > MAX_SHOWN_REASONS).then(|| "and more".to_owned());
        formatter.write_str(&shown.chain(more).collect::<Vec<_>>().join("\n"))
    }
}
