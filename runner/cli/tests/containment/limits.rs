//! Each load is bounded, and harmless under the default limits.

use patchlock_testkit::{Job, Run, on_every_host};

on_every_host!(processes_are_limited, memory_is_limited, disk_is_limited);

/// `load` must keep what it took for `$HOLD` seconds.
#[track_caller]
fn is_stopped(job: &Job, load: &str, setting: &str, limit: &str) {
    job.inside(load).arg("--env=HOLD=0").run().exits(0);
    job.inside(load).args(["--env=HOLD=60", setting, limit]).run().exits(7).says(setting);
    assert_eq!(job.repo.patch(), None);
}

fn processes_are_limited(job: Job) {
    is_stopped(
        &job,
        "for _ in {1..60}; do setsid sleep $HOLD & done; wait",
        "--max-processes",
        "30",
    );
}

fn memory_is_limited(job: Job) {
    // Each stays below the limit; together they pass it.
    let several = "for _ in 1 2 3 4; do dd if=/dev/zero bs=24M count=1 | sleep $HOLD & done; wait";
    is_stopped(&job, several, "--max-memory", "64MiB");
}

fn disk_is_limited(job: Job) {
    for open in ["exec > $TMPDIR/big", "exec > ~/big", "exec > big; rm big"] {
        let load = format!("{open}; head -c 24M /dev/zero; sleep $HOLD");
        is_stopped(&job, &load, "--max-disk", "8MiB");
    }
}
