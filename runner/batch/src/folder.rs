//! The output folder. Its bundles are the record of what is done; `.state` holds only the lock,
//! what was spent, and which failures were not the pair's own.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use patchlock_launcher::Purse;
use patchlock_protocol::{Failure, Micros, Outcome};

use crate::{Name, Shard};

pub const SUMMARY: &str = "summary.json";
pub const INDEX: &str = "index.html";
const STATE: &str = ".state";
const SPENT: &str = "spent-";

/// Held by one process at a time.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Self, Failure> {
        let shown = path.display();
        let unusable = |error: io::Error| Failure::usage(format!("cannot use {shown}: {error}"));
        let state = path.join(STATE);
        let is_ours = state.is_dir() || path.join(SUMMARY).is_file();
        if !is_ours && path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Failure::usage(format!("{shown} holds other files; name a new folder")));
        }
        fs::create_dir_all(&state).map_err(unusable)?;
        let lock = File::create(state.join("lock")).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), _lock: lock }),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
            Err(TryLockError::WouldBlock) => Err(Failure::usage(format!(
                "another patchlock process is using {shown}; wait for it, or name another folder"
            ))),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn bundle(&self, task: &Name, name: &Name) -> PathBuf {
        self.path.join(task).join(name)
    }

    /// This shard's share of `budget`, and no more than other shards in this folder have left.
    pub fn purse(&self, budget: Micros, shard: Shard) -> Result<Purse, Failure> {
        let own = self.record(shard);
        let others = self.spent()? - Purse::read_record(&own).map_err(damaged(&own))?;
        Purse::recorded(shard.share(budget).min(budget - others), &own).map_err(damaged(&own))
    }

    /// By every shard and resumption.
    pub(crate) fn spent(&self) -> Result<Micros, Failure> {
        let state = self.path.join(STATE);
        let mut spent = Micros::ZERO;
        for entry in state.read_dir().map_err(damaged(&state))? {
            let entry = entry.map_err(damaged(&state))?;
            if entry.file_name().to_string_lossy().starts_with(SPENT) {
                spent =
                    spent + Purse::read_record(&entry.path()).map_err(damaged(&entry.path()))?;
            }
        }
        Ok(spent)
    }

    /// Takes over what a shard spent in a folder of its own.
    pub(crate) fn import_spending(&self, shard: Shard, spent: Micros) -> Result<(), Failure> {
        let record = self.record(shard);
        let known = Purse::read_record(&record).map_err(damaged(&record))?;
        replace(&record, |file| writeln!(file, "{}", spent.max(known).0))
    }

    /// Whether the pair last failed because the whole batch was halted.
    pub(crate) fn was_cut_short(&self, task: &Name, name: &Name) -> bool {
        self.mark(task, name).exists()
    }

    pub(crate) fn set_cut_short(
        &self,
        task: &Name,
        name: &Name,
        cut_short: bool,
    ) -> Result<(), Failure> {
        let mark = self.mark(task, name);
        match (cut_short, mark.exists()) {
            (true, false) => File::create(&mark).map(drop).map_err(unwritable(&mark)),
            (false, true) => fs::remove_file(&mark).map_err(unwritable(&mark)),
            _ => Ok(()),
        }
    }

    fn mark(&self, task: &Name, name: &Name) -> PathBuf {
        self.path.join(STATE).join(format!("again+{task}+{name}"))
    }

    fn record(&self, shard: Shard) -> PathBuf {
        self.path.join(STATE).join(format!("{SPENT}{}-of-{}", shard.index, shard.of))
    }
}

/// Writes `path` whole or not at all. The folder's lock makes the temporary name free.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let partial = path.with_file_name(".partial");
    let write = || {
        let mut file = BufWriter::new(File::create(&partial)?);
        fill(&mut file)?;
        file.flush()?;
        fs::rename(&partial, path)
    };
    write().map_err(unwritable(path))
}

pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::internal(format!("cannot write {}: {error}", path.display()))
}

fn damaged(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| {
        let path = path.display();
        let message = format!(
            "cannot tell what was spent, from {path}: {error}; restore it, or use a new folder"
        );
        Failure::new(Outcome::Accounting, message)
    }
}
