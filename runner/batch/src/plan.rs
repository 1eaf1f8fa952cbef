//! From a batch file to its pairs. Everything is validated here, before anything starts.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use patchlock_launcher::{MAX_PROMPT_BYTES, Settings, Task, settings::yaml::Mapping, text};
use patchlock_protocol::{Failure, Micros};
use sha2::{Digest, Sha256};

use crate::{
    Name, Shard,
    file::{BatchFile, Entry, MAX_FILE_BYTES, Repos, TaskKeys, Variables, fault},
    forge::Forge,
    source::Source,
    variables,
};

const MAX_PAIRS: usize = 1_000_000;
const MAX_JOBS: usize = 256;

/// What the command line adds to the file.
pub struct Selection<'a> {
    /// For whatever the file leaves out.
    pub settings: &'a Settings,
    pub shard: Shard,
    pub limit: Option<usize>,
    pub jobs: Option<usize>,
}

pub struct Plan {
    /// Of the file's text, so that shards of different batches are not merged.
    pub(crate) digest: String,
    /// For all shards together.
    pub budget: Micros,
    pub shard: Shard,
    pub jobs: usize,
    pub pairs: Vec<Pair>,
    /// How many more pairs `--limit` left out.
    pub held_back: usize,
}

pub struct Pair {
    pub task: Arc<BatchTask>,
    pub source: Source,
    /// The bundle's folder, within the task's.
    pub name: Name,
    vars: Variables,
}

pub struct BatchTask {
    pub id: Name,
    pub title: String,
    /// With its variables still in it.
    work: Task,
    /// Without any, braces in a prompt are just text.
    has_variables: bool,
    settings: Settings,
}

impl Plan {
    pub fn read(path: &Path, selection: &Selection<'_>, forge: &Forge) -> Result<Self, Failure> {
        let (file, text) = BatchFile::read(path)?;
        let Mapping(defaults, ()) = file.defaults.unwrap_or_default();
        let defaults = defaults.or(selection.settings);
        let folder = path.parent().unwrap_or(Path::new("."));
        let (mut pairs, mut ids) = (Vec::new(), HashSet::new());
        for task in file.tasks {
            let Mapping(settings, keys) = task.value;
            let place = keys.id.as_ref().map_or(task.referenced, |id| id.referenced);
            let planned = plan_task(keys, settings.or(&defaults), folder, forge, &mut ids);
            pairs.extend(planned.map_err(|cause| fault(path, place, cause))?);
            if pairs.len() > MAX_PAIRS {
                return Err(fault(
                    path,
                    place,
                    format!("more than {MAX_PAIRS} pairs; split the batch"),
                ));
            }
        }
        let refuse = |cause: &str| Err(Failure::usage(format!("{}: {cause}", path.display())));
        if ids.is_empty() {
            return refuse("there are no `tasks`; docs/batch.md has an example");
        }
        let budget = match file.budget_usd.as_ref().or(selection.settings.budget_usd.as_ref()) {
            Some(usd) => usd.value,
            None if pairs.iter().any(Pair::needs_model) => {
                return refuse(
                    "a task has a prompt, so say what the batch may spend: `budget-usd: 20`",
                );
            }
            None => Micros::ZERO,
        };

        let shard = selection.shard;
        pairs.retain(|pair| shard.holds(&pair.task.id.to_string(), pair.source.label()));
        let held_back = pairs.len().saturating_sub(selection.limit.unwrap_or(usize::MAX));
        pairs.truncate(pairs.len() - held_back);
        let jobs = selection
            .jobs
            .or(file.jobs.map(|jobs| jobs.value.get()))
            .unwrap_or(4)
            .clamp(1, MAX_JOBS);
        Ok(Self {
            digest: hex::encode(Sha256::digest(text)),
            budget,
            shard,
            jobs,
            pairs,
            held_back,
        })
    }

    /// The most that these pairs can cost.
    pub fn worst_case(&self) -> Micros {
        self.pairs.iter().map(Pair::worst_case).sum::<Micros>().min(self.shard.share(self.budget))
    }
}

impl Pair {
    pub fn needs_model(&self) -> bool {
        matches!(self.task.work, Task::Prompt { .. })
    }

    pub fn worst_case(&self) -> Micros {
        if self.needs_model() { self.task.settings.budget() } else { Micros::ZERO }
    }

    /// The task and its settings, with this repository's variables filled in.
    pub(crate) fn resolve(&self) -> Result<(Task, Settings), String> {
        let mut settings = self.task.settings.clone();
        settings.env.extend(self.vars.iter().map(|(name, value)| format!("{name}={value}")));
        let mut work = self.task.work.clone();
        let script = if let Task::Command(script) = &work { Some(script) } else { None };
        for command in script.into_iter().chain(&settings.setup).chain(&settings.check) {
            variables::check_command(command, &self.vars)?;
        }
        if let Task::Prompt { text, .. } = &mut work
            && self.task.has_variables
        {
            *text = variables::expand(text, &self.vars)?;
        }
        Ok((work, settings))
    }
}

fn plan_task(
    keys: TaskKeys,
    settings: Settings,
    folder: &Path,
    forge: &Forge,
    ids: &mut HashSet<String>,
) -> Result<Vec<Pair>, String> {
    let id = Name::of_task(&keys.id.ok_or("a task needs an `id`")?.value)?;
    if !ids.insert(id.folded()) {
        return Err(format!("two tasks have the id `{id}`"));
    }
    let in_task = |cause: String| format!("{cause}, in the task `{id}`");
    let work = work(keys.prompt, keys.prompt_file, keys.command, folder).map_err(in_task)?;
    settings.validate().map_err(|failure| in_task(failure.message))?;
    if matches!(work, Task::Prompt { .. }) {
        patchlock_gateway::check(&settings.model_choice())
            .map_err(|failure| in_task(failure.message))?;
    }
    if keys.repos.is_empty() {
        return Err(in_task("`repos` is missing or empty".into()));
    }
    let shared = keys.vars.unwrap_or_default();
    let has_variables = !shared.is_empty() || keys.repos.iter().any(|entry| !entry.vars.is_empty());
    let title = keys.title.unwrap_or_else(|| id.to_string());
    let task = Arc::new(BatchTask { id: id.clone(), title, work, settings, has_variables });

    let (mut pairs, mut places, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for Entry { repos, vars } in keys.repos {
        let vars: Variables = shared.clone().into_iter().chain(vars).collect();
        variables::check_names(&vars).map_err(in_task)?;
        let first = pairs.len();
        for source in sources(repos, folder, forge).map_err(in_task)? {
            // The first mention wins, so that an entry with variables can precede its organisation.
            if places.insert(source.place()) {
                let name = free_name(&source, &mut names);
                pairs.push(Pair { task: task.clone(), source, name, vars: vars.clone() });
            }
        }
        if let Some(pair) = pairs.get(first) {
            pair.resolve()
                .map_err(|cause| in_task(format!("{cause} ({})", pair.source.label())))?;
        }
    }
    Ok(pairs)
}

fn work(
    prompt: Option<String>,
    prompt_file: Option<PathBuf>,
    command: Option<String>,
    folder: &Path,
) -> Result<Task, String> {
    let text = match (prompt, prompt_file, command) {
        (None, None, Some(script)) => return Task::command(script).map_err(|error| error.message),
        (Some(text), None, None) => text,
        (None, Some(file), None) => {
            text::read_file(&folder.join(file), MAX_PROMPT_BYTES).map_err(|error| error.message)?
        }
        _ => return Err("give exactly one of `prompt`, `prompt-file` and `command`".into()),
    };
    Task::prompt(text, Vec::new()).map_err(|failure| failure.message)
}

fn sources(repos: Repos, folder: &Path, forge: &Forge) -> Result<Vec<Source>, String> {
    match repos {
        Repos::One(typed) => Ok(vec![Source::parse(&typed, folder)?]),
        Repos::Listed(file) => {
            let file = folder.join(file);
            let list = text::read_file(&file, MAX_FILE_BYTES).map_err(|error| error.message)?;
            let lines = (1..).zip(list.lines().map(without_comment));
            let parse = |(number, line)| {
                Source::parse(line, file.parent().unwrap_or(folder))
                    .map_err(|cause| format!("{cause} (line {number} of {})", file.display()))
            };
            let lines = lines.filter(|(_, line)| !line.is_empty());
            match lines.map(parse).collect::<Result<Vec<_>, _>>()? {
                none if none.is_empty() => Err(format!("{} lists no repository", file.display())),
                sources => Ok(sources),
            }
        }
        Repos::Organisation { name, topic, language } => {
            let urls = forge.repositories(&name, topic.as_deref(), language.as_deref())?;
            urls.iter().map(|url| Source::parse(url, folder)).collect()
        }
    }
}

/// As in YAML, a `#` within a word is part of it.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| &line[..at]);
    let before = marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace));
    before.unwrap_or(line).trim()
}

/// The first repository of a name keeps it, so that adding another later moves no bundle.
fn free_name(source: &Source, taken: &mut HashSet<String>) -> Name {
    let mut name = source.name();
    while !taken.insert(name.folded()) {
        name = name.with_suffix(&hex::encode(Sha256::digest(source.label()))[..8]);
    }
    name
}
