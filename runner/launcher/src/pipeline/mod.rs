//! One run, from a task to a published bundle.

mod attempts;
mod ending;
mod plan;
mod shell;
mod task;
mod verdict;
mod workspace;

use std::{path::Path, sync::Arc};

use attempts::{Attempts, Worker};
use ending::Ending;
use patchlock_evidence::{RunResult, Signer, bundle};
use patchlock_proposal::{Base, ClearedPatch};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Failure};
use plan::Plan;
pub use task::{MAX_PROMPT_BYTES, Task};
use workspace::Workspace;

use crate::{
    Abort, CONFIG_FILE, Observer, Owner, Purse, Secrets, Settings,
    budget::Account,
    children::{agent::AgentChild, scanner::ScannerChild},
    recorder::Recorder,
};

pub struct Request<'a> {
    pub base: &'a Base,
    /// Where the configuration, roles and `AGENTS.md` come from, if the base cannot be trusted
    /// with them, as a pull request's head cannot.
    pub trusted: Option<&'a Base>,
    pub task: &'a Task,
    /// These win over the base commit's configuration.
    pub settings: &'a Settings,
    pub out: &'a Path,
    pub signer: &'a Signer,
    pub batch: Option<InBatch<'a>>,
}

impl Request<'_> {
    fn trusted(&self) -> &Base {
        self.trusted.unwrap_or(self.base)
    }
}

/// A batch's repositories answer to other people, so their configuration has no say over the host.
#[derive(Clone, Copy)]
pub struct InBatch<'a> {
    /// The batch's budget, on top of the run's own.
    pub purse: &'a Purse,
    /// Holds the other runs' bundles, which this run must not see.
    pub folder: &'a Path,
}

/// Publishes a bundle, whether or not the task succeeded. Publishes nothing if the launcher is
/// stopped, or if the run is refused before its sandbox exists.
pub fn run(
    request: &Request<'_>,
    secrets: &Secrets,
    owner: &Owner,
    observer: Observer,
) -> Result<RunResult, Abort> {
    let (config, ignored) = match Settings::from_base(request.trusted())? {
        config if request.batch.is_some() => config.split_off_host(),
        config => (config, Vec::new()),
    };
    let plan = Plan::new(request.trusted(), request.settings, config, secrets)?;
    bundle::check_destination(request.out).map_err(Failure::usage)?;

    let recorder = Arc::new(Recorder::new(plan.catalogue.scanner(plan.key)?, observer));
    recorder.record(request.task.event(&plan, request.settings));
    recorder.record(Event::Base { commit: request.base.commit() });
    if !ignored.is_empty() {
        let keys = ignored.join(", ");
        recorder
            .notice(format!("a batch takes these from its own file, not {CONFIG_FILE}: {keys}"));
    }
    let ending = perform(request, &plan, &recorder, owner).map_err(|abort| match abort {
        Abort::Failed(failure) => Abort::Failed(recorder.redacted(&failure)),
        stopped => stopped,
    })?;

    let draft = ending.draft(&plan, &recorder);
    owner.proceed()?;
    let staged = bundle::stage(request.out, draft, request.signer).map_err(Failure::internal)?;
    owner.proceed()?;
    Ok(staged.publish().map_err(Failure::internal)?)
}

/// Starts the children and the sandbox, and has ended them all when it returns.
fn perform(
    request: &Request<'_>,
    plan: &Plan<'_>,
    recorder: &Arc<Recorder>,
    owner: &Owner,
) -> Result<Ending, Abort> {
    let watch = &owner.watch(plan.settings.time_limit());
    let own_purse = Purse::new(plan.settings.budget());
    let purse = request.batch.map_or(&own_purse, |batch| batch.purse);
    let account = &mut Account::new(purse, plan.settings.budget(), plan.settings.request_cap());

    let scanner = ScannerChild::start(plan.key, &plan.catalogue, watch)?;
    let worker = match request.task {
        Task::Command(script) => Worker::Script(script),
        Task::Prompt { text, untrusted } => {
            let job = plan.job(request.trusted(), text, untrusted)?;
            Worker::Agent(AgentChild::start(job, plan.key, recorder, watch)?)
        }
    };
    let hidden = request.batch.map_or(request.out, |batch| batch.folder);
    let workspace = Workspace::create(request.base, Some(hidden), plan, recorder, watch)?;
    let tier = workspace.tier.clone();
    let attempts = Attempts { worker, scanner, workspace, account, plan, recorder, watch };
    let last = match attempts.run() {
        Ok(attempt) => Ok(attempt),
        Err(Abort::Failed(failure)) => Err(failure),
        Err(stopped) => return Err(stopped),
    };
    let (cost, requests) = (account.cost(), account.requests());
    Ok(Ending { last, base: request.base.commit(), tier, cost, requests })
}

/// The settings that a run would have, if it can use them. Starts nothing.
pub fn check_settings(
    base: &Base,
    given: &Settings,
    secrets: &Secrets,
) -> Result<Settings, Failure> {
    let plan = Plan::new(base, given, Settings::from_base(base)?, secrets)?;
    plan.catalogue.scanner(None)?;
    plan::project_rules(base)?;
    Ok(plan.settings)
}

/// Runs setup and the checks on `base` plus a patch that was made elsewhere. `settings`
/// are all that count: the caller knows which commit's configuration it trusts.
pub fn retest(
    base: &Base,
    patch: &ClearedPatch,
    settings: &Settings,
    owner: &Owner,
    observer: Observer,
) -> Result<Vec<CheckResult>, Abort> {
    let no_secrets = Secrets::default();
    // No agent runs, and this job has none of the servers' credentials.
    let settings = Settings { mcp: Default::default(), ..settings.clone() };
    let plan = Plan::new(base, &settings, Settings::default(), &no_secrets)?;
    let recorder = Arc::new(Recorder::new(plan.catalogue.scanner(None)?, observer));
    let watch = owner.watch(plan.settings.time_limit());
    let mut workspace = Workspace::create(base, None, &plan, &recorder, &watch)?;
    workspace.set_up()?;
    workspace.check(patch, CheckedTree::Patch)
}
