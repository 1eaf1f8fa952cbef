//! The disk is a small tmpfs in a mount namespace of the test's own.

use patchlock_testkit::{Finished, Job, Run, Tier, User, job};

/// Runs with `../small` holding `pages` pages, and lists the files that are left there.
fn with_small_disk(job: &Job, pages: u32, args: &[&str], temp: &str) -> Finished {
    let script = format!(
        "mkdir -p ../small && mount -t tmpfs -o nr_blocks={pages} small ../small && \
         TMPDIR=$PWD/../{temp} \"$@\" >&2; code=$?; cd ../small && find . -type f; exit $code"
    );
    job.patchlock(&["unshare", "--mount", "sh", "-c", &script, "sh"], "run").args(args).run()
}

#[test]
#[ignore = "needs root"]
fn a_bundle_that_does_not_fit_is_not_published() {
    let job = job!(Tier::Full, User::Current, &[("README", "")]);
    let args = ["--out=../small/out", "--command=seq 2000 > numbers"];
    let runs = (1..).map(|pages| with_small_disk(&job, pages, &args, "tmp"));
    let failures = runs.take(500).take_while(|run| run.code != Some(0)).map(|run| {
        assert_eq!(run.exits(1).says("No space left").stdout, "");
    });
    assert!((5..500).contains(&failures.count()));
}

#[test]
#[ignore = "needs root"]
fn a_view_that_does_not_fit_never_gives_part_of_a_patch() {
    let large = "line\n".repeat(8000);
    for tier in [Tier::Full, Tier::BasicAbi4] {
        let job = job!(tier, User::Current, &[("large", &large)]);
        let args = ["--out=../out", "--command=echo last >> large", "--check=grep -q last large"];
        let runs = (1..).step_by(2).map(|pages| with_small_disk(&job, pages, &args, "small"));
        let failures = runs.take(100).take_while(|run| run.code != Some(0)).map(|run| {
            assert_eq!(job.repo.patch(), None, "{}", run.printed());
            // The last is SIGXFSZ, for a file larger than the room that is left.
            let causes = ["No space left", " disk", "exited with 153"];
            assert!(causes.iter().any(|cause| run.stderr.contains(cause)), "{}", run.stderr);
            assert_eq!(run.stdout, "");
        });
        assert!((3..100).contains(&failures.count()));
        assert!(job.repo.patch().unwrap().ends_with(" line\n+last\n"));
    }
}
