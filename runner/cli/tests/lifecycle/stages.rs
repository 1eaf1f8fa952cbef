//! Each way to stop, at each stage.

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Job, on_every_host};
use rustix::process::Signal;

use crate::watched::{Watched, bundle_is_whole, litter, next_start_leaves_no_litter};

on_every_host!(
    a_stop_during_intake_publishes_nothing,
    a_stop_during_a_command_publishes_nothing,
    a_stop_during_a_tool_call_publishes_nothing,
    a_stop_at_the_gate_publishes_all_or_nothing,
    a_timeout_ends_every_process,
);

pub const SIGNALS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::KILL];
const WAIT: &str = "sleep 600";

#[track_caller]
fn stop(job: &Job, run: Watched, signal: Signal) {
    run.signal(signal);
    assert_eq!(run.end(), 128 + signal.as_raw());
    assert!(!job.repo.out().exists());
    match signal {
        Signal::KILL => next_start_leaves_no_litter(job),
        _ => assert_eq!(litter(job), ""),
    }
}

fn a_stop_during_intake_publishes_nothing(job: Job) {
    for signal in SIGNALS {
        let run = Watched::start(&job, &["--key-stdin", "a task"]);
        run.await_process(job.binary().to_str().unwrap());
        stop(&job, run, signal);
    }
}

fn a_stop_during_a_command_publishes_nothing(job: Job) {
    let stages: [&[&str]; 3] = [
        &["--setup", WAIT, "--command=touch made"],
        &["--command", &format!("touch made; {WAIT}")],
        &["--command=touch made", "--check", WAIT],
    ];
    for (args, signal) in stages.into_iter().flat_map(|args| SIGNALS.map(|signal| (args, signal))) {
        let run = Watched::start(&job, args);
        run.await_process(WAIT);
        stop(&job, run, signal);
    }
}

fn a_stop_during_a_tool_call_publishes_nothing(job: Job) {
    for signal in SIGNALS {
        let model = ScriptedModel::start(vec![Turn::shell(WAIT), Turn::say("done")]).unwrap();
        let args = ["a task", "--model=scripted", "--price=0,0", "--base-url", &model.base_url()];
        let run = Watched::start(&job, &args);
        run.await_process(WAIT);
        stop(&job, run, signal);
    }
}

/// The check keeps the run from ending first, should the gate outrun the signal.
fn a_stop_at_the_gate_publishes_all_or_nothing(job: Job) {
    let large = "--command=seq 100000 > numbers";
    for signal in SIGNALS {
        let mut run = Watched::start(&job, &[large, "--check", WAIT]);
        run.await_event(r#""step":"gate""#);
        stop(&job, run, signal);
    }
    assert_eq!(Watched::start(&job, &[large]).end(), 0);
    bundle_is_whole(&job);
}

fn a_timeout_ends_every_process(job: Job) {
    let script = format!("touch made; setsid {WAIT} & {WAIT}");
    assert_eq!(Watched::start(&job, &["--timeout=1s", "--command", &script]).end(), 6);
    assert_eq!((job.repo.patch(), litter(&job)), (None, String::new()));
}
