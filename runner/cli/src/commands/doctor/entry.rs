//! Times what entering the sandbox costs on a real checkout.

use std::time::{Duration, Instant};

use patchlock_proposal::Base;
use patchlock_protocol::Failure;
use patchlock_sandbox::{Access, Program, Spec, Tier, View};

/// From nothing to the end of a first command.
pub fn time(base: &Base, tier: Tier) -> Result<Duration, Failure> {
    let survey = base.survey().map_err(Failure::internal)?;
    let spec = Spec {
        tier: Some(tier),
        checkout: base.root().to_owned(),
        warm: survey.warm,
        git_files: survey.git_files,
        git_index: survey.git_index,
        git_objects: survey.git_objects,
        ..Spec::default()
    };
    let started = Instant::now();
    let running = View::create(spec).and_then(|view| view.start(Access::default()));
    let running = running.map_err(Failure::internal)?;
    let first = Program::Argv(vec!["true".into()]);
    running
        .client()
        .run(first, &[], Duration::from_mins(1), &mut |_| {})
        .map_err(Failure::internal)?;
    Ok(started.elapsed())
}
