//! The disposable view of the repository, and the only road from it to the gate.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Instant,
};

use patchlock_evidence::{Signer, split};
use patchlock_proposal::{self as proposal, Base, ClearedPatch, Policy, Staged, Workbench};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Failure, Outcome, Step};
use patchlock_sandbox::{self as sandbox, Access, Door, Report, Spec, Tier, View};

use super::{
    plan::Plan,
    shell::{KILLED, Shell, sandbox_failure},
};
use crate::{
    CONFIG_FILE,
    owner::{Abort, Watch},
    recorder::Recorder,
};

/// Who is let into the sandbox.
#[derive(Clone, Copy)]
pub enum Visitor<'a> {
    Setup,
    /// The agent, through its door, or the task's command.
    Worker(Option<&'a Door>),
    Checks,
}

pub struct Workspace<'a> {
    /// Absent while a sandbox runs on it, so that nothing is staged while it can still change.
    view: Option<View>,
    bench: Workbench<'a>,
    pub tier: String,
    plan: &'a Plan<'a>,
    recorder: &'a Arc<Recorder>,
    watch: &'a Watch,
}

impl<'a> Workspace<'a> {
    pub fn create(
        base: &'a Base,
        out: Option<&Path>,
        plan: &'a Plan<'a>,
        recorder: &'a Arc<Recorder>,
        watch: &'a Watch,
    ) -> Result<Self, Abort> {
        let mut survey = base.survey().map_err(Failure::from)?;
        if !survey.uncommitted.is_empty() {
            recorder.notice(left_out(&survey.uncommitted));
        }
        watch.proceed()?;
        let settings = &plan.settings;
        let view = View::create(Spec {
            tier: settings.sandbox.as_ref().map(|tier| tier.value),
            checkout: base.root().to_owned(),
            cleanup: sandbox_edits(survey.cleanup),
            warm: survey.warm,
            git_files: survey.git_files,
            git_index: survey.git_index,
            git_objects: survey.git_objects,
            readable: plan.readable.clone(),
            env: plan.variables.clone(),
            hidden: out.map(Path::to_owned).into_iter().chain(Signer::folder()).collect(),
            limits: settings.sandbox_limits(),
            setup: settings.setup.clone(),
            online: !settings.setup.is_empty() || !settings.allow_host.is_empty(),
        })
        .map_err(sandbox_failure)?;
        let tier = view.probe().tier.to_string();
        recorder.record(Event::Sandbox { tier: tier.clone(), why: view.probe().why.clone() });
        let mut bench = Workbench::new(base).map_err(Failure::from)?;
        // An overlay shows the checkout live, and with it anything that the user edits.
        survey.watch.live = view.probe().tier == Tier::Full;
        bench.watch(survey.watch);
        Ok(Self { view: Some(view), bench, tier, plan, recorder, watch })
    }

    /// Runs the setup commands. What they leave becomes part of every later view, and of no patch.
    pub fn set_up(&mut self) -> Result<(), Abort> {
        let commands = &self.plan.settings.setup;
        if commands.is_empty() {
            return Ok(());
        }
        self.recorder.record(Event::Step { step: Step::Setup });
        self.with_sandbox(Visitor::Setup, |shell| {
            commands.iter().try_for_each(|command| {
                shell.succeed(command, &format!("the setup command `{command}`")).map(drop)
            })
        })?;
        let changes = self.changes()?;
        let undo = self.bench.after_setup(&changes).map_err(Failure::internal)?;
        if !undo.is_empty() {
            self.recorder.notice("setup changed tracked files, which were put back as committed");
        }
        self.edit(undo)?;
        Ok(self.view()?.keep().map_err(sandbox_failure)?)
    }

    /// Starts a sandbox for `work`. Every process in it is dead when this returns.
    pub fn with_sandbox<T>(
        &mut self,
        visitor: Visitor<'_>,
        work: impl FnOnce(&Shell<'_>) -> Result<T, Abort>,
    ) -> Result<T, Abort> {
        self.watch.proceed()?;
        if let Visitor::Worker(Some(_)) = visitor {
            let hidden = self.plan.hidden_from_agent.iter().cloned();
            self.edit(hidden.map(proposal::Edit::Remove).collect())?;
        }
        let exceeded = Arc::new(OnceLock::new());
        let access = Access {
            writable: !matches!(visitor, Visitor::Worker(_)) || self.plan.writes(),
            hosts: self.plan.settings.allow_host.clone(),
            package_hosts: matches!(visitor, Visitor::Setup),
            door: if let Visitor::Worker(door) = visitor { door } else { None },
            report: reporter(self.recorder.clone(), exceeded.clone()),
        };
        let view = self.view.take().ok_or_else(lost)?;
        let running = view.start(access).map_err(sandbox_failure)?;
        let signaller = running.signaller();
        let member = self.watch.enrol(move |signal| signaller.send(signal))?;
        let result =
            work(&Shell { client: running.client(), recorder: self.recorder, watch: self.watch });
        drop(member);
        self.view = Some(running.stop().map_err(sandbox_failure)?);
        self.watch.proceed()?;
        match exceeded.get() {
            Some(limit) => Err(Failure::denied(limit).into()),
            None => result,
        }
    }

    pub fn stage(&mut self, policy: &Policy) -> Result<Staged, Failure> {
        let changes = self.changes()?;
        self.bench.stage(&changes, policy).map_err(Failure::internal)
    }

    /// Runs the checks in order, starting from a clean base plus the part of `patch` that `on` names.
    pub fn check(
        &mut self,
        patch: &ClearedPatch,
        on: CheckedTree,
    ) -> Result<Vec<CheckResult>, Abort> {
        let applies = |path: &Path| match on {
            CheckedTree::Base => false,
            CheckedTree::TestsOnly => patchlock_evidence::risks::is_test_path(path),
            CheckedTree::Patch => true,
        };
        self.view()?.reset().map_err(sandbox_failure)?;
        let mut edits = self.bench.edits(patch, &applies).map_err(Failure::internal)?;
        if on == CheckedTree::TestsOnly {
            edits.extend(patch.files().iter().filter_map(split::inline_tests));
        }
        self.edit(edits)?;

        let (settings, recorder) = (&self.plan.settings, self.recorder);
        let mut results = Vec::new();
        for command in &settings.check {
            let started = Instant::now();
            let run = |shell: &Shell<'_>| shell.run(command, settings.check_time_limit());
            let (exit_code, output) = match self.with_sandbox(Visitor::Checks, run) {
                Err(Abort::Failed(limit)) if limit.outcome == Outcome::Denied => {
                    (Some(KILLED), limit.message)
                }
                finished => finished?,
            };
            let result = recorder.redacted(&CheckResult {
                command: command.clone(),
                on,
                passed: exit_code == Some(0),
                exit_code,
                millis: started.elapsed().as_millis() as u64,
                output: Some(output),
            });
            recorder.record(Event::Check(result.clone()));
            results.push(result);
        }
        Ok(results)
    }

    /// Keeps the checks' build outputs for the agent's repair, and drops what would enter a patch.
    pub fn sweep_after_checks(&mut self, patch: &ClearedPatch) -> Result<(), Failure> {
        let changes = self.changes()?;
        let undo = self.bench.undo_litter(&changes, patch).map_err(Failure::internal)?;
        self.edit(undo)
    }

    fn changes(&mut self) -> Result<proposal::Changes, Failure> {
        let view = self.view.as_mut().ok_or_else(lost)?;
        let sandbox::Changes { root, mut removed, written } =
            view.changes(&mut |folder| self.bench.descends(folder)).map_err(sandbox_failure)?;
        let hidden = &self.plan.hidden_from_agent;
        removed.retain(|path| !hidden.iter().any(|hidden| path.starts_with(hidden)));
        Ok(proposal::Changes { root, removed, written })
    }

    fn edit(&mut self, edits: Vec<proposal::Edit>) -> Result<(), Failure> {
        self.view()?.edit(&sandbox_edits(edits)).map_err(sandbox_failure)
    }

    fn view(&mut self) -> Result<&mut View, Failure> {
        self.view.as_mut().ok_or_else(lost)
    }
}

fn reporter(
    recorder: Arc<Recorder>,
    exceeded: Arc<OnceLock<String>>,
) -> Arc<dyn Fn(Report) + Send + Sync> {
    Arc::new(move |report| match report {
        Report::Host { host, port, refused } => {
            recorder.report(Event::Host { host, port, refused })
        }
        Report::Refusal { what, advice } => recorder.report(Event::Refusal { what, advice }),
        Report::LimitExceeded(limit) => drop(exceeded.set(limit)),
    })
}

fn sandbox_edits(edits: Vec<proposal::Edit>) -> Vec<sandbox::Edit> {
    let convert = |edit| match edit {
        proposal::Edit::Remove(path) => sandbox::Edit::Remove(path),
        proposal::Edit::Link { path, target } => sandbox::Edit::Link { path, target },
        proposal::Edit::File { path, bytes, executable } => {
            sandbox::Edit::File { path, bytes, executable }
        }
    };
    edits.into_iter().map(convert).collect()
}

fn lost() -> Failure {
    Failure::internal("the sandbox's view was lost to an earlier failure")
}

fn left_out(uncommitted: &[PathBuf]) -> String {
    const NAMED: usize = 3;
    let mut paths: Vec<_> = uncommitted.iter().map(|path| path.to_string_lossy()).collect();
    // Its absence from the run is the likeliest to surprise.
    paths.sort_by_key(|path| path != CONFIG_FILE);
    let mut text = paths[..paths.len().min(NAMED)].join(", ");
    if paths.len() > NAMED {
        text += &format!(" and {} more", paths.len() - NAMED);
    }
    format!("uncommitted work is left out, since the run starts from HEAD: {text}")
}
