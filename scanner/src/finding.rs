//! What a scan reports: a rule and a place, never the value.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub rule: String,
    /// Redacted, since a name can hold a credential too.
    pub path: String,
    /// From 1. A removed line of a diff has its number in the old file.
    pub line: u64,
    pub fingerprint: String,
    pub level: Level,
    /// It is on a line that a diff removes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub removed: bool,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.level == Level::Block
    }
}

#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Suspicious: shown to the reviewer.
    Advise,
    /// A credential: withholds a patch, and is redacted from text.
    #[default]
    Block,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Advise => "advise",
            Self::Block => "block",
        })
    }
}
