use std::{thread, time::Instant};

use patchlock_testkit::{Tier, User, job};
use rustix::process::Signal;

use crate::{
    stages::SIGNALS,
    watched::{Watched, bundle_is_whole, next_start_leaves_no_litter},
};

const ARGS: [&str; 3] = [
    "--setup=mkdir ~/cache",
    "--command=setsid sleep 600 & echo new > made",
    "--check=test -e made",
];

fn stop_at_random(tier: Tier, runs: u64) {
    let job = job!(tier, User::Ordinary, &[("README", "")]);
    let before = job.snapshot();
    let (run, started) = (Watched::start(&job, &ARGS), Instant::now());
    assert_eq!(run.end(), 0);
    let mut span = started.elapsed();

    let (mut random, mut published) = (fastrand::Rng::with_seed(runs), 0);
    for _ in 0..runs {
        let signal = SIGNALS[random.usize(..SIGNALS.len())];
        let run = Watched::start(&job, &ARGS);
        thread::sleep(span.mul_f64(random.f64()));
        run.signal(signal);
        let code = run.end();
        if job.repo.out().exists() {
            // Only a kill can fall between the rename and the exit.
            assert!(code == 0 || (code == 137 && signal == Signal::KILL), "published with {code}");
            bundle_is_whole(&job);
            published += 1;
        } else {
            assert_eq!(code, 128 + signal.as_raw());
        }
        // Whatever the machine's load, about one stop in six then comes too late.
        span = span.mul_f64(if job.repo.out().exists() { 0.9 } else { 1.02 });
    }
    assert!(0 < published && published < runs, "{published} of {runs} runs were published");
    next_start_leaves_no_litter(&job);
    assert_eq!(job.snapshot(), before);
}

#[test]
#[ignore = "takes a minute"]
fn runs_stopped_at_random_leave_nothing_in_full() {
    stop_at_random(Tier::Full, 250);
}

#[test]
#[ignore = "takes a minute"]
fn runs_stopped_at_random_leave_nothing_in_basic() {
    stop_at_random(Tier::BasicAbi4, 250);
}
