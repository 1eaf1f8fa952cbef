//! Names that are safe as a folder and as part of a branch.

use std::{fmt, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 120;
/// What stands beside the tasks' folders.
const RESERVED: [&str; 2] = [crate::folder::SUMMARY, crate::folder::INDEX];

#[derive(
    Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

impl Name {
    /// The nearest name to any text, with room left for a suffix.
    pub(crate) fn like(text: &str) -> Self {
        let replaced = text.chars().map(|c| if is_allowed(c) { c } else { '_' });
        let name: String = replaced.take(MAX_BYTES - 20).collect();
        Self(if name.trim_matches('.').is_empty() { "repository".into() } else { name.into() })
    }

    pub(crate) fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{self}-{suffix}").into())
    }

    /// Some file systems, and the archives that shards travel in, ignore letter case.
    pub(crate) fn folded(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    /// A task's id also names a branch, of which git asks more.
    pub(crate) fn of_task(id: &str) -> Result<Self, String> {
        let name = Self::try_from(id.to_owned())?;
        let is_plain = id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !(id.contains("..") || id.ends_with('.') || id.ends_with(".lock"));
        if !is_plain || RESERVED.contains(&&*name.folded()) {
            return Err(format!("`{id}` cannot name a folder and a branch; choose a plainer id"));
        }
        Ok(name)
    }
}

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim_matches('.').is_empty()
            || text.len() > MAX_BYTES
            || !text.chars().all(is_allowed)
        {
            return Err(format!(
                "`{text}` is no name: use at most {MAX_BYTES} letters, digits, - _ and ."
            ));
        }
        Ok(Self(text.into()))
    }
}

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        Path::new(&*self.0)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
