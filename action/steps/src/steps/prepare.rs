//! `patchlock github prepare`: the test job.

use patchlock_launcher::{Abort, Owner, retest};
use patchlock_protocol::{CheckResult, Failure, Outcome};

use super::{Job, fetch::Code, progress};
use crate::{
    handover::Tested,
    page::Page,
    runner::{self, Level},
    text::{Markdown, tail},
};

/// It travels as one variable, of at most 128 KiB. JSON and hex can make a byte twelve.
const MAX_OUTPUT_BYTES: usize = 8 << 10;

pub fn run(job: &Job) -> Result<Outcome, Abort> {
    let bundle = job.bundle(job.handover()?.bundle)?;
    let Code { base, trusted } = Code::fetched(job)?;
    if base.commit() != bundle.manifest().base {
        return Err(Failure::denied("the bundle was made on another commit than the task's").into());
    }
    let settings = job.settings(&trusted)?;
    if settings.check.is_empty() && !bundle.result().checks.is_empty() {
        return Err(Failure::usage(
            "the propose job had checks, and this job has none; name them in .patchlock.yml, or \
             give both jobs the same `check` and `setup`",
        )
        .into());
    }
    let patch = job.clear(&bundle, &base, &settings)?;

    let owner = Owner::install()?;
    let checks = if settings.check.is_empty() {
        Vec::new()
    } else {
        let _stopped = runner::stop_commands()?;
        retest(&base, &patch, &settings, &owner, progress())?
    };
    for check in checks.iter().filter(|check| !check.passed) {
        runner::log(check.output.as_deref().unwrap_or_default());
        runner::annotate(Level::Error, check);
    }
    let scanner = job.scanner(&settings)?;
    let page = Page { checks: &checks, ..Page::of(&bundle, &scanner) };
    runner::summary(&page.render(Markdown::default()))?;

    let tested =
        Tested { bundle: bundle.digest(), tree: patch.tree().into(), checks: brief(checks) };
    runner::output("tested", tested.to_output())?;
    runner::output("tree", &tested.tree)?;
    let outcome = if tested.passed() { Outcome::Proposed } else { Outcome::ChecksFailed };
    runner::output("outcome", outcome.name())?;
    Ok(outcome)
}

/// Keeps only the end of what the failed checks printed.
fn brief(mut checks: Vec<CheckResult>) -> Vec<CheckResult> {
    let share = MAX_OUTPUT_BYTES / checks.iter().filter(|check| !check.passed).count().max(3);
    for check in &mut checks {
        let output = check.output.take().filter(|_| !check.passed);
        check.output = output.map(|output| tail(&output, share).into());
    }
    checks
}
