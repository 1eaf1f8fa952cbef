//! `patchlock github gate`.

use patchlock_protocol::{Failure, Mode};

use super::{Job, hand_over_problem};
use crate::{
    approval,
    gate::{Admitted, Wish},
    handover::{self, Handover},
    runner::{self, Level},
};

pub const BRIEF: &str = "brief.json";

pub fn run(job: &Job) -> Result<(), Failure> {
    // Someone who may not start a run gets no handover, so cannot make Patchlock comment either.
    let Some(admitted) = Admitted::check(&job.runner, &job.inputs)? else {
        return Ok(());
    };
    if admitted.is_outdated(&job.runner)? {
        runner::annotate(
            Level::Notice,
            "nothing to do: that run is not of a branch's newest commit",
        );
        return Ok(());
    }
    let mode = match admitted.trigger.wish {
        Wish::Run { mode, .. } => job.inputs.settings.mode.unwrap_or(mode),
        Wish::Approve(_) => Mode::Fix,
    };
    let run = runner::variable("GITHUB_RUN_ID")?;
    let mut handover = Handover { run, mode, base: String::new(), bundle: None, problem: None };
    if let Err(problem) = settle_task(job, &admitted, &mut handover) {
        hand_over_problem(handover, &problem)?;
        return Err(problem);
    }
    runner::output("handover", handover::encode(&handover))
}

/// Fills in `handover` with the commit to work on, or with the bundle that was approved.
fn settle_task(job: &Job, admitted: &Admitted, handover: &mut Handover) -> Result<(), Failure> {
    // An approval runs no agent: the earlier run's bundle is tested again, and pushed.
    if let Some(approved) = approval::find(admitted)? {
        let pending = approved.pending;
        (handover.run, handover.base) = (pending.run, pending.task.base);
        handover.bundle = Some(pending.bundle);
        runner::output("manifest-digest", pending.bundle)?;
        runner::output("patch-digest", pending.patch)?;
        return pending.artifact.map_or(Ok(()), |id| runner::output("artifact-id", id));
    }
    if job.inputs.bundle.is_none() && runner::variable("GITHUB_API_URL")?.ends_with("/api/v3") {
        return Err(Failure::usage(
            "GitHub Enterprise Server cannot store this action's artifacts; set the input `bundle` \
             to a folder, and carry that between the jobs yourself",
        ));
    }
    let (task, pull) = admitted.task(handover.mode, &job.inputs)?;
    let brief = admitted.brief(handover.mode, pull.as_ref())?;
    // Last, so that it covers all that was read.
    admitted.check_fresh(&task, pull.as_ref(), &job.inputs.label)?;
    job.save(BRIEF, &brief)?;
    runner::log(format!("task {} on commit {}", task.id, task.base));
    handover.base = task.base;
    runner::output("proceed", true)
}
