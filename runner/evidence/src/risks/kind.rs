//! The kinds of risk, each with its name and its weight.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RiskKind {
    TestRemoved,
    TestSkipped,
    TestIsolated,
    AssertionRemoved,
    AssertionTrivial,
    CheckChanged,
    NewDependency,
    DependencySource,
    InstallScript,
    NewExecutable,
    LinterSilenced,
    InvisibleCharacter,
    OutOfScope,
    UntrustedContent,
    PossibleSecret,
}

#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Medium,
    /// By default, the action waits for an approval.
    High,
}

#[derive(Debug, thiserror::Error)]
#[error("not a kind of risk: {0}")]
pub struct UnknownKind(#[from] serde::de::value::Error);

impl RiskKind {
    pub fn severity(self) -> Severity {
        self.row().0
    }

    /// A few words that quote nothing.
    pub fn summary(self) -> &'static str {
        self.row().1
    }

    fn row(self) -> (Severity, &'static str) {
        use Severity::{High, Medium};
        match self {
            Self::TestRemoved => (High, "Test deleted"),
            Self::TestSkipped => (High, "Test skipped"),
            Self::TestIsolated => (High, "Test isolated"),
            Self::AssertionRemoved => (Medium, "Assertion removed"),
            Self::AssertionTrivial => (High, "Trivial assertion"),
            Self::CheckChanged => (High, "Check changed"),
            Self::NewDependency => (Medium, "New dependency"),
            Self::DependencySource => (High, "New package source"),
            Self::InstallScript => (High, "Install script"),
            Self::NewExecutable => (Medium, "New executable"),
            Self::LinterSilenced => (Medium, "Linter silenced"),
            Self::InvisibleCharacter => (High, "Invisible character"),
            Self::OutOfScope => (High, "Out of scope"),
            Self::UntrustedContent => (Medium, "Untrusted content"),
            Self::PossibleSecret => (Medium, "Possible secret"),
        }
    }
}

impl FromStr for RiskKind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        let name = text.trim().to_ascii_lowercase().replace('-', "_");
        Self::deserialize(name.into_deserializer()).map_err(UnknownKind)
    }
}

/// The spelling in `result.json`.
impl fmt::Display for RiskKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
