//! From a batch file to its pairs. Everything is validated here, before anything starts.

use std::{collections::HashSet, path::Path};

use patchlock_evidence::Digest;
use patchlock_launcher::{Settings, settings::yaml::Mapping};
use patchlock_protocol::{Failure, Micros};

use crate::{
    Name, Pair, Shard,
    file::{BatchFile, TaskEntry, fault},
    forge::Forge,
    task,
};

const MAX_PAIRS: usize = 1_000_000;
const DEFAULT_JOBS: usize = 4;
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
    pub(crate) digest: Digest,
    /// For all shards together.
    pub budget: Micros,
    pub shard: Shard,
    pub jobs: usize,
    pub pairs: Vec<Pair>,
    /// How many more pairs `--limit` left out.
    pub held_back: usize,
}

impl Plan {
    pub fn read(path: &Path, selection: &Selection<'_>, forge: &Forge) -> Result<Self, Failure> {
        let refuse = |cause: &str| Err(Failure::usage(format!("{}: {cause}", path.display())));
        let (file, digest) = BatchFile::read(path)?;
        if file.tasks.is_empty() {
            return refuse("there are no `tasks`; `patchlock batch --help` has an example");
        }
        let Mapping(defaults, ()) = file.defaults.unwrap_or_default();
        let mut pairs = all_pairs(path, file.tasks, &defaults.or(selection.settings), forge)?;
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
        pairs.retain(|pair| shard.holds(&pair.task.id.to_string(), &pair.source.label));
        let held_back = pairs.len().saturating_sub(selection.limit.unwrap_or(usize::MAX));
        pairs.truncate(pairs.len() - held_back);
        let jobs = selection.jobs.or(file.jobs.map(|jobs| jobs.value.get()));
        let jobs = jobs.unwrap_or(DEFAULT_JOBS).clamp(1, MAX_JOBS);
        Ok(Self { digest, budget, shard, jobs, pairs, held_back })
    }

    /// The most that these pairs can cost.
    pub fn worst_case(&self) -> Micros {
        self.pairs.iter().map(Pair::worst_case).sum::<Micros>().min(self.shard.share(self.budget))
    }
}

fn all_pairs(
    path: &Path,
    tasks: Vec<TaskEntry>,
    defaults: &Settings,
    forge: &Forge,
) -> Result<Vec<Pair>, Failure> {
    let folder = path.parent().expect("a file has a folder");
    let (mut pairs, mut ids) = (Vec::new(), HashSet::new());
    for entry in tasks {
        let Mapping(settings, keys) = entry.value;
        let Some(id) = &keys.id else {
            return Err(fault(path, entry.referenced, "a task needs an `id`"));
        };
        let place = id.referenced;
        let fault = |cause: String| fault(path, place, cause);
        let id = Name::of_task(&id.value).map_err(fault)?;
        if !ids.insert(id.folded()) {
            return Err(fault(format!("two tasks have the id `{id}`")));
        }
        let own = task::pairs(id.clone(), keys, settings.or(defaults), folder, forge);
        pairs.extend(own.map_err(|cause| fault(format!("{cause}, in the task `{id}`")))?);
        if pairs.len() > MAX_PAIRS {
            return Err(fault(format!("more than {MAX_PAIRS} pairs; split the batch")));
        }
    }
    Ok(pairs)
}
