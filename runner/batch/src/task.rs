//! A task of the batch file, and its pairs.

use std::{collections::HashSet, path::Path, sync::Arc};

use patchlock_evidence::Digest;
use patchlock_launcher::{MAX_PROMPT_BYTES, Settings, Task, text};
use patchlock_protocol::{Failure, Micros};

use crate::{
    Name,
    file::{TaskKeys, Variables},
    forge::Forge,
    source::Source,
    variables,
};

pub struct BatchTask {
    pub id: Name,
    pub title: Arc<str>,
    /// With its variables still in it.
    work: Task,
    /// Without any, braces in a prompt are just text.
    has_variables: bool,
    settings: Settings,
}

/// There may be a million, so they share all that they can.
pub struct Pair {
    pub task: Arc<BatchTask>,
    pub source: Source,
    /// The bundle's folder, within the task's.
    pub name: Name,
    vars: Arc<Variables>,
}

impl Pair {
    pub fn needs_model(&self) -> bool {
        matches!(self.task.work, Task::Prompt { .. })
    }

    pub fn worst_case(&self) -> Micros {
        if self.needs_model() { self.task.settings.budget() } else { Micros::ZERO }
    }

    /// The task and its settings, with this repository's variables filled in.
    pub(crate) fn resolve(&self) -> Result<(Task, Settings), Failure> {
        let mut settings = self.task.settings.clone();
        settings.env.extend(self.vars.iter().map(|(name, value)| format!("{name}={value}")));
        let mut work = self.task.work.clone();
        match &mut work {
            Task::Command(script) => variables::check_command(script, &self.vars)?,
            Task::Prompt { text, .. } if self.task.has_variables => {
                *text = variables::expand(text, &self.vars)?;
            }
            Task::Prompt { .. } => {}
        }
        for command in settings.setup.iter().chain(&settings.check) {
            variables::check_command(command, &self.vars)?;
        }
        Ok((work, settings))
    }
}

/// Paths are relative to `folder`.
pub fn pairs(
    id: Name,
    keys: TaskKeys,
    settings: Settings,
    folder: &Path,
    forge: &Forge,
) -> Result<Vec<Pair>, Failure> {
    let work = work(&keys, folder)?;
    settings.validate()?;
    if matches!(work, Task::Prompt { .. }) {
        patchlock_gateway::check(&settings.model_choice())?;
    }
    if keys.repos.is_empty() {
        return Err(Failure::usage("`repos` is missing or empty"));
    }
    let shared = keys.vars.unwrap_or_default();
    let has_variables = !shared.is_empty() || keys.repos.iter().any(|entry| !entry.vars.is_empty());
    let title = keys.title.unwrap_or_else(|| id.to_string()).into();
    let task = Arc::new(BatchTask { id, title, work, settings, has_variables });

    let (mut pairs, mut places, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for entry in keys.repos {
        let vars: Arc<Variables> = Arc::new(shared.clone().into_iter().chain(entry.vars).collect());
        variables::check_names(&vars)?;
        let first = pairs.len();
        for source in entry.repos.sources(folder, forge)? {
            // The first mention wins, so that an entry with variables can precede its organisation.
            if places.insert(source.place()) {
                let name = free_name(&source, &mut names);
                pairs.push(Pair { task: task.clone(), source, name, vars: vars.clone() });
            }
        }
        // An entry's pairs have the same variables, so one stands for all.
        if let Some(pair) = pairs.get(first)
            && let Err(cause) = pair.resolve()
        {
            return Err(Failure::usage(format!("{cause} ({})", pair.source.label)));
        }
    }
    Ok(pairs)
}

fn work(keys: &TaskKeys, folder: &Path) -> Result<Task, Failure> {
    match (&keys.prompt, &keys.prompt_file, &keys.command) {
        (Some(text), None, None) => Task::prompt(text.clone(), Vec::new()),
        (None, Some(file), None) => {
            Task::prompt(text::read_file(&folder.join(file), MAX_PROMPT_BYTES)?, Vec::new())
        }
        (None, None, Some(script)) => Task::command(script.clone()),
        _ => Err(Failure::usage("give exactly one of `prompt`, `prompt-file` and `command`")),
    }
}

/// The first repository of a name keeps it, so that adding another later moves no bundle.
fn free_name(source: &Source, taken: &mut HashSet<String>) -> Name {
    let mut name = source.name();
    while !taken.insert(name.folded()) {
        name = name.with_suffix(&format!("{:.8}", Digest::of(&*source.label)));
    }
    name
}
