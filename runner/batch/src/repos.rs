//! From an item of `repos` to the repositories that it stands for.

use std::path::Path;

use patchlock_launcher::text;
use patchlock_protocol::Failure;

use crate::{
    file::{MAX_FILE_BYTES, Repos},
    forge::Forge,
    source::Source,
};

impl Repos {
    /// Paths are relative to `folder`.
    pub fn sources(&self, folder: &Path, forge: &Forge) -> Result<Vec<Source>, Failure> {
        match self {
            Self::One(typed) => Ok(vec![Source::parse(typed, folder)?]),
            Self::Listed(file) => listed(&folder.join(file)),
            Self::Organisation { name, topic, language } => {
                let urls = forge.repositories(name, topic.as_deref(), language.as_deref())?;
                urls.iter().map(|url| Source::parse(url, folder)).collect()
            }
        }
    }
}

fn listed(file: &Path) -> Result<Vec<Source>, Failure> {
    let list = text::read_file(file, MAX_FILE_BYTES)?;
    let (folder, shown) = (file.parent().expect("a file has a folder"), file.display());
    let mut sources = Vec::new();
    for (number, line) in (1..).zip(list.lines().map(without_comment)) {
        if !line.is_empty() {
            let placed = |cause| Failure::usage(format!("{cause} (line {number} of {shown})"));
            sources.push(Source::parse(line, folder).map_err(placed)?);
        }
    }
    if sources.is_empty() {
        return Err(Failure::usage(format!("{shown} lists no repository")));
    }
    Ok(sources)
}

/// As in YAML, a `#` within a word is part of it.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| &line[..at]);
    let before = marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace));
    before.unwrap_or(line).trim()
}
