//! Roles: Markdown files that give the agent a prompt, and narrow what a run allows.

use serde::Deserialize;

use crate::Job;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Role {
    /// For people who read the file.
    description: Option<String>,
    pub model: Option<String>,
    #[serde(deserialize_with = "present")]
    tools: Option<Vec<String>>,
    #[serde(deserialize_with = "present")]
    writable: Option<Vec<String>>,
    #[serde(skip)]
    prompt: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RoleError {
    #[error("a role's name has only letters, digits, `-` and `_`; leave out the folder and `.md`")]
    Name,
    #[error("it must start with its settings between two lines of `---`, even if it has none")]
    FrontMatter,
    #[error("{0}")]
    Settings(String),
    #[error("its `writable` list is empty; for a role that writes nothing, use --mode review")]
    NothingWritable,
    #[error("it has no prompt; write one below the second `---`")]
    NoPrompt,
}

/// A key with nothing after it is an empty list: it must not read as "no limit".
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Some(Option::deserialize(value)?.unwrap_or_default()))
}

impl Role {
    /// Where the base commit keeps the role. The folder is a protected path.
    pub fn path(name: &str) -> Result<String, RoleError> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_plain) {
            return Err(RoleError::Name);
        }
        Ok(format!(".agents/roles/{name}.md"))
    }

    /// Reads all of it or none: a limit that was skipped would widen the run.
    pub fn parse(text: &str) -> Result<Self, RoleError> {
        let lines: Vec<&str> = text.lines().collect();
        let mut parts = lines.splitn(3, |line| line.trim_end() == "---");
        let (Some(above), Some(settings), Some(prompt)) =
            (parts.next(), parts.next(), parts.next())
        else {
            return Err(RoleError::FrontMatter);
        };
        if above.iter().any(|line| !line.trim().is_empty()) {
            return Err(RoleError::FrontMatter);
        }
        // Padded, so that an error has the file's own line number.
        let yaml = "\n".repeat(above.len() + 1) + &settings.join("\n");
        let role: Option<Self> = serde_saphyr::from_str(&yaml)
            .map_err(|error| RoleError::Settings(error.to_string()))?;
        let role = Self { prompt: prompt.join("\n").trim().to_owned(), ..role.unwrap_or_default() };
        if role.writable.as_ref().is_some_and(Vec::is_empty) {
            return Err(RoleError::NothingWritable);
        }
        if role.prompt.is_empty() {
            return Err(RoleError::NoPrompt);
        }
        Ok(role)
    }

    /// The globs outside which the gate must withhold a change. Empty: the role sets no limit.
    pub fn writable(&self) -> &[String] {
        self.writable.as_deref().unwrap_or_default()
    }

    /// Gives the job this role's prompt and limits. The caller weighs `model` against its flags.
    pub fn narrow(&self, job: &mut Job) {
        job.prompt = format!("{}\n\n{}", self.prompt, job.prompt);
        job.extensions.tools.clone_from(&self.tools);
        job.extensions.writable = self.writable().to_vec();
    }
}

#[cfg(test)]
mod tests {
    use super::Role;

    const DOCS: &str =
        "---\nmodel: m\ntools: [read]\nwritable: [docs/**]\n---\nWrite.\n---\nWell.\n";

    #[test]
    fn a_role_reads_the_same_however_it_was_saved() {
        let role = Role::parse(DOCS).unwrap();
        assert_eq!(
            (role.writable(), &*role.prompt),
            (&["docs/**".into()][..], "Write.\n---\nWell.")
        );
        for saved in [DOCS.replace('\n', "\r\n"), format!("\n{DOCS}")] {
            assert_eq!(Role::parse(&saved).unwrap(), role);
        }
    }

    #[test]
    fn no_settings_limit_nothing_and_a_bare_key_allows_nothing() {
        assert_eq!(Role::parse("---\n---\nGo.").unwrap().tools, None);
        assert_eq!(Role::parse("---\ntools:\n---\nGo.").unwrap().tools, Some(Vec::new()));
    }

    #[test]
    fn a_role_that_cannot_be_read_whole_is_refused() {
        for (text, message) in [
            ("---\ntools: [read]\nGo.", "two lines of `---`"),
            ("# Title\n---\ntools: [read]\n---\nGo.", "two lines of `---`"),
            ("---\nmodel: m\ntool: [read]\n---\nGo.", "line 3"),
            ("---\nallow-host: [example.com]\n---\nGo.", "unknown field `allow-host`"),
            ("---\ntools: [read]\ntools: [shell]\n---\nGo.", "duplicate"),
            ("---\nwritable:\n---\nGo.", "--mode review"),
            ("---\n---\n\n", "no prompt"),
        ] {
            let error = Role::parse(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
        assert!(Role::path("../docs").is_err());
    }
}
