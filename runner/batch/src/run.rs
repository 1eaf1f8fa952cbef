//! Runs the pairs that are not yet done, each through the launcher's one pipeline.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    thread,
};

use patchlock_evidence::{Bundle, Signer};
use patchlock_launcher::{Abort, InBatch, Observer, Owner, Purse, Request, Secrets};
use patchlock_protocol::{Event, Failure, Outcome};

use crate::{
    Folder, Forge, Pair, Plan, Row, Summary,
    source::{Repository, SharedClone},
    summary::VERSION,
};

/// Is told what a batch is doing. Calls come from any of its threads.
pub trait Watcher: Sync {
    /// The pair is about to run; the result hears its events.
    fn started(&self, pair: &Pair) -> Observer;
    /// `resumed`: an earlier process had finished it.
    fn finished(&self, row: &Row, resumed: bool);
}

pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub folder: &'a Folder,
    pub purse: &'a Purse,
    pub retry_failed: bool,
    pub forge: &'a Forge,
    pub secrets: &'a Secrets,
    pub signer: &'a Signer,
    pub owner: &'a Owner,
    pub watcher: &'a dyn Watcher,
}

impl Batch<'_> {
    /// Writes the summary, unless the launcher is stopped.
    pub fn run(&self) -> Result<Summary, Abort> {
        let Self { plan, folder, .. } = *self;
        let running = Running { batch: self, halt: OnceLock::new() };
        let rows = Mutex::new(plan.pairs.iter().map(Row::pending).collect::<Vec<_>>());
        let queue = Mutex::new(by_repository(&plan.pairs).into_iter());
        let next = || queue.lock().unwrap().next();
        let job = || -> Result<(), Abort> {
            while let Some((at, clone)) = next() {
                let row = running.settle(&plan.pairs[at], &clone)?;
                rows.lock().unwrap()[at] = row;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let jobs: Vec<_> = (0..plan.jobs).map(|_| scope.spawn(job)).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("a job panicked"))
        })?;

        self.owner.proceed()?;
        let spent = folder.spent()?;
        let summary = Summary {
            version: VERSION,
            batch: plan.digest,
            shard: plan.shard,
            budget_usd: plan.budget.usd(),
            cost_usd: spent.usd(),
            cost_micros: spent,
            halted: running.halt.into_inner(),
            pairs: rows.into_inner().unwrap(),
        };
        summary.write(folder)?;
        Ok(summary)
    }
}

/// A repository's pairs run next to each other and share one clone, which goes with the last of
/// them: the disk never holds more clones than there are jobs.
fn by_repository(pairs: &[Pair]) -> Vec<(usize, Arc<SharedClone>)> {
    let mut first_seen = HashMap::new();
    let mut queue = Vec::with_capacity(pairs.len());
    for (at, pair) in pairs.iter().enumerate() {
        let (first, clone) = first_seen.entry(pair.source.place()).or_insert((at, Arc::default()));
        queue.push((*first, at, Arc::clone(clone)));
    }
    queue.sort_by_key(|(first, ..)| *first);
    queue.into_iter().map(|(_, at, clone)| (at, clone)).collect()
}

struct Running<'a> {
    batch: &'a Batch<'a>,
    /// Why no further pair may call the model.
    halt: OnceLock<Failure>,
}

enum Settled {
    /// An earlier process had finished it.
    Resumed(Bundle),
    Ran(Bundle),
    /// The batch is halted.
    Pending,
}

impl Running<'_> {
    fn settle(&self, pair: &Pair, clone: &SharedClone) -> Result<Row, Abort> {
        let Batch { owner, watcher, forge, .. } = *self.batch;
        owner.proceed()?;
        let repository = pair.source.open(forge);
        let remote = repository.as_ref().ok().and_then(Repository::origin);
        let row = Row { remote, ..Row::pending(pair) };
        let settled = match repository {
            Ok(repository) => self.resume_or_run(pair, repository, clone),
            Err(failure) => Err(failure.into()),
        };
        let resumed = matches!(settled, Ok(Settled::Resumed(_)));
        let row = match settled {
            Ok(Settled::Resumed(bundle) | Settled::Ran(bundle)) => row.finished(&bundle),
            Ok(Settled::Pending) => row,
            Err(Abort::Failed(failure)) => {
                // A clone that the stop interrupted has not failed.
                owner.proceed()?;
                self.halts(&failure);
                row.failed(&failure)
            }
            Err(stopped) => return Err(stopped),
        };
        watcher.finished(&row, resumed);
        Ok(row)
    }

    fn resume_or_run(
        &self,
        pair: &Pair,
        repository: Repository<'_>,
        clone: &SharedClone,
    ) -> Result<Settled, Abort> {
        let Batch { folder, purse, secrets, signer, owner, watcher, retry_failed, .. } =
            *self.batch;
        let (id, name) = (&pair.task.id, &pair.name);
        let (task, settings) = &pair.resolve()?;
        let out = &folder.bundle(id, name);

        if let Ok(bundle) = Bundle::read(out) {
            let failed = bundle.result().outcome.exit_code() != 0;
            let again = failed && (retry_failed || folder.was_cut_short(id, name));
            if !again
                && task_digest(&bundle) == Some(&task.digest(settings))
                && bundle.manifest().base == repository.head()?
            {
                return Ok(Settled::Resumed(bundle));
            }
        }
        if pair.needs_model() && self.halt.get().is_some() {
            return Ok(Settled::Pending);
        }

        let observer = watcher.started(pair);
        let base = &repository.into_base(clone, settings.sandbox_limits().disk_bytes)?;
        let batch = Some(InBatch { purse, folder: folder.path() });
        let request = Request { base, trusted: None, task, settings, out, signer, batch };
        let result = patchlock_launcher::run(&request, secrets, owner, observer)?;
        let cut_short = self.halts(&Failure::new(result.outcome, &result.message));
        folder.set_cut_short(id, name, cut_short)?;
        Ok(Settled::Ran(Bundle::read(out).map_err(Failure::internal)?))
    }

    /// Halts the batch if every other pair would fail in the same way.
    fn halts(&self, failure: &Failure) -> bool {
        let halt = match failure.outcome {
            Outcome::Authentication => failure.clone(),
            Outcome::Budget if self.batch.purse.ran_out() => Failure::new(
                Outcome::Budget,
                "the batch's budget is used up; raise `budget-usd` and run the same command",
            ),
            _ => return false,
        };
        self.halt.set(halt).ok();
        true
    }
}

fn task_digest(bundle: &Bundle) -> Option<&String> {
    bundle.journal().events.iter().find_map(|(_, event)| match event {
        Event::Task { digest, .. } => Some(digest),
        _ => None,
    })
}
