//! Children that do all they can to stay.

use patchlock_testkit::{Job, on_every_host};
use rustix::process::Signal;

use crate::watched::{Watched, litter, next_start_leaves_no_litter};

on_every_host!(
    a_descendant_that_holds_the_pipe_does_not_hold_the_result,
    children_get_the_same_signal_and_then_no_choice,
    children_die_with_a_killed_launcher,
    endless_output_is_bounded,
    a_view_left_unreadable_is_still_removed,
);

/// Ignores signals, has its own session and no parent, keeps standard output, and is stopped.
const STUBBORN: &str =
    "(trap '' INT TERM HUP; setsid env -i sleep 600 & sleep 600 & kill -STOP $!)";

fn a_descendant_that_holds_the_pipe_does_not_hold_the_result(job: Job) {
    let script = format!("echo kept > made; {STUBBORN}");
    assert_eq!(Watched::start(&job, &["--command", &script]).end(), 0);
    assert!(job.repo.patch().unwrap().contains("+kept"));
}

fn children_get_the_same_signal_and_then_no_choice(job: Job) {
    let script = format!("{STUBBORN}; trap 'exec sleep 602' INT; trap '' TERM; sleep 601 & wait");
    let run = Watched::start(&job, &["--command", &script]);
    run.await_process("sleep 601");
    run.signal(Signal::INT);
    run.await_process("sleep 602");
    assert_eq!(run.end(), 130);
    assert_eq!((job.repo.out().exists(), litter(&job)), (false, String::new()));
}

fn children_die_with_a_killed_launcher(job: Job) {
    let run = Watched::start(&job, &["--command", &format!("{STUBBORN}; sleep 601")]);
    run.await_process("sleep 601");
    run.signal(Signal::KILL);
    assert_eq!(run.end(), 137);
    next_start_leaves_no_litter(&job);
}

fn endless_output_is_bounded(job: Job) {
    assert_eq!(Watched::start(&job, &["--command=yes & sleep 0.2"]).end(), 0);
    assert!((100..1 << 20).contains(&job.printed_inside().len()));
    assert_eq!(Watched::start(&job, &["--timeout=1s", "--command=yes | tr -d '\\n'"]).end(), 6);
}

fn a_view_left_unreadable_is_still_removed(job: Job) {
    let script = "cd ~; for _ in {1..30}; do mkdir -p $(printf 'deep/%.0s' {1..50}); \
                  cd $(printf 'deep/%.0s' {1..50}); done; touch last; chmod 0 ~/deep/deep ~/deep ~";
    assert_eq!(Watched::start(&job, &["--command", script]).end(), 0);
    assert_eq!(litter(&job), "");
}
