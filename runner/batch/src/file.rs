//! The batch file, as typed.

use std::{
    collections::BTreeMap,
    fmt,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use patchlock_evidence::Digest;
use patchlock_launcher::{
    Settings,
    settings::{
        Typed, list,
        yaml::{self, Beside, Mapping},
    },
    text,
};
use patchlock_protocol::{Failure, Micros};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_saphyr::{Location, Spanned};

pub const MAX_FILE_BYTES: usize = 16 << 20;

pub type Variables = BTreeMap<String, String>;
pub(crate) type TaskEntry = Spanned<Mapping<Settings, TaskKeys>>;

/// Tasks to run over many repositories.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BatchFile {
    /// The most that the whole batch may spend, over all its resumptions
    pub(crate) budget_usd: Option<Typed<Micros>>,
    /// How many pairs run at once [default: 4]
    pub(crate) jobs: Option<Typed<NonZeroUsize>>,
    /// Settings for every task
    #[schemars(with = "Option<Settings>")]
    pub(crate) defaults: Option<Mapping<Settings>>,
    #[schemars(with = "Vec<TaskShape>")]
    pub(crate) tasks: Vec<TaskEntry>,
}

impl BatchFile {
    /// The file, and the digest of its text.
    pub(crate) fn read(path: &Path) -> Result<(Self, Digest), Failure> {
        let text = text::read_file(path, MAX_FILE_BYTES).map_err(|cause| {
            Failure::usage(format!("{cause}; `patchlock batch --help` shows a batch file"))
        })?;
        let Mapping(file, ()) = yaml::parse(&text, &path.display().to_string())?;
        Ok((file, Digest::of(text)))
    }
}

#[derive(JsonSchema)]
#[schemars(rename = "Task", deny_unknown_fields)]
#[expect(dead_code, reason = "only its shape is used")]
struct TaskShape {
    #[serde(flatten)]
    own: TaskKeys,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Default, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct TaskKeys {
    /// Names the task's folder of bundles and its branch
    #[schemars(with = "String")]
    pub id: Option<Spanned<String>>,
    #[schemars(with = "patchlock_launcher::settings::List<EntryShape>")]
    pub repos: Vec<Entry>,
    /// What the agent should do; `{{name}}` stands for a variable
    pub prompt: Option<String>,
    /// A file that holds the prompt, relative to the batch file
    pub prompt_file: Option<PathBuf>,
    /// A script in place of a model; variables are in its environment
    pub command: Option<String>,
    /// The pull requests' title
    pub title: Option<String>,
    /// Variables for each repository that does not set its own
    pub vars: Option<Variables>,
}

impl Beside for TaskKeys {
    const KEYS: &[&str] = &["id", "repos", "prompt", "prompt-file", "command", "title", "vars"];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Entries(#[serde(deserialize_with = "list")] Vec<Entry>);

        match key {
            "id" => self.id = Some(map.next_value()?),
            "repos" => self.repos = map.next_value::<Entries>()?.0,
            "prompt" => self.prompt = map.next_value()?,
            "prompt-file" => self.prompt_file = map.next_value()?,
            "command" => self.command = map.next_value()?,
            "title" => self.title = map.next_value()?,
            _ => self.vars = map.next_value()?,
        }
        Ok(())
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "Repositories")]
#[expect(dead_code, reason = "only its shape is used")]
enum EntryShape {
    PathOrUrl(String),
    Keys(EntryKeys),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct EntryKeys {
    /// A path, relative to the batch file, or a URL
    repo: Option<String>,
    /// A file with a path or URL on each line
    file: Option<PathBuf>,
    /// Every repository of this organisation, except forks and archived ones
    org: Option<String>,
    /// With `org`: only repositories with this topic
    topic: Option<String>,
    /// With `org`: only repositories in this language
    language: Option<String>,
    /// Variables for these repositories
    vars: Variables,
}

/// One item of `repos`.
pub(crate) struct Entry {
    pub repos: Repos,
    pub vars: Variables,
}

pub(crate) enum Repos {
    One(String),
    Listed(PathBuf),
    Organisation { name: String, topic: Option<String>, language: Option<String> },
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a path (in quotes if it is a number), a URL, or one of `repo`, `file`, `org`")
    }

    fn visit_str<E>(self, typed: &str) -> Result<Entry, E> {
        Ok(Entry { repos: Repos::One(typed.to_owned()), vars: Variables::new() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        let Mapping(EntryKeys { repo, file, org, topic, language, vars }, ()) =
            Mapping::deserialize(MapAccessDeserializer::new(map))?;
        let repos = match (repo, file, org) {
            (None, None, Some(name)) => Repos::Organisation { name, topic, language },
            _ if topic.is_some() || language.is_some() => {
                return Err(de::Error::custom("`topic` and `language` go with `org` alone"));
            }
            (Some(repo), None, None) => Repos::One(repo),
            (None, Some(file), None) => Repos::Listed(file),
            _ => return Err(de::Error::custom("give exactly one of `repo`, `file` and `org`")),
        };
        Ok(Entry { repos, vars })
    }
}

/// An error about what stands at `place` in the batch file.
pub(crate) fn fault(file: &Path, place: Location, cause: impl fmt::Display) -> Failure {
    let (file, line, column) = (file.display(), place.line(), place.column());
    Failure::usage(format!("{file}: {cause} at line {line}, column {column}"))
}
