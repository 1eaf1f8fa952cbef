//! A run whose every descendant can be found, whatever it does to its name, session or variables.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::{Child, Stdio},
    sync::atomic::{AtomicU64, Ordering},
    thread,
    time::{Duration, Instant},
};

use patchlock_testkit::{Job, Run};
use rustix::process::{Pid, Signal, kill_process};

/// Far beyond what a loaded machine needs, and far below how long the tests' children sleep.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Watched<'a> {
    job: &'a Job,
    launcher: Child,
    /// A limit that nothing else uses and every descendant inherits.
    mark: String,
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

impl<'a> Watched<'a> {
    pub fn start(job: &'a Job, args: &[&str]) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let mark = (u64::from(std::process::id()) << 20 | RUNS.fetch_add(1, Ordering::Relaxed))
            .to_string();
        fs::remove_dir_all(job.repo.out()).ok();
        // If the suite is a background job, a SIGINT before `main` would otherwise be ignored.
        let limit = format!("--rttime={mark}");
        let mut run = job.patchlock(&["--default-signal", "prlimit", &limit], "run");
        run.args(["--out=../out", "--output=jsonl"]).args(args);
        run.env("PATCHLOCK_API_KEY", "none");
        let launcher = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { job, launcher, mark }
    }

    /// The command lines of the run's live processes. A zombie has none.
    pub fn processes(&self) -> Vec<String> {
        let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let marked = folders.filter(|folder| {
            let limits = fs::read_to_string(folder.join("limits")).unwrap_or_default();
            limits.split(' ').any(|word| word == self.mark)
        });
        let lines = marked.filter_map(|folder| fs::read_to_string(folder.join("cmdline")).ok());
        lines.filter(|line| !line.is_empty()).map(|line| line.replace('\0', " ")).collect()
    }

    #[track_caller]
    pub fn await_process(&self, start: &str) {
        wait_until(start, || self.processes().iter().any(|line| line.starts_with(start)));
    }

    #[track_caller]
    pub fn await_event(&mut self, text: &str) {
        let mut events = BufReader::new(self.launcher.stdout.as_mut().unwrap()).lines();
        assert!(events.any(|event| event.unwrap().contains(text)), "no event with {text}");
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.launcher), signal).unwrap();
    }

    /// The exit code as a shell reports it, once no process or mount of the run is left.
    #[track_caller]
    pub fn end(mut self) -> i32 {
        wait_until("the launcher ends", || self.launcher.try_wait().unwrap().is_some());
        let status = self.launcher.wait().unwrap();
        if status.signal() == Some(libc::SIGKILL) {
            wait_until("the orphans die", || self.processes().is_empty());
        }
        assert_eq!(self.processes(), [""; 0], "after {status}");
        let folder = self.job.repo.beside("").display().to_string();
        assert!(!fs::read_to_string("/proc/self/mountinfo").unwrap().contains(&folder));
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.launcher.kill().ok();
    }
}

/// What lies in the temporary folder, and beside the bundle, that no test put there.
pub fn litter(job: &Job) -> String {
    let list = "cd .. && find tmp -mindepth 2; ls -A | grep -vxE 'home|out|repo|tmp'";
    job.shell(list).run().stdout
}

#[track_caller]
pub fn next_start_leaves_no_litter(job: &Job) {
    job.inside("true").run().exits(0);
    assert_eq!(litter(job), "");
}

#[track_caller]
pub fn bundle_is_whole(job: &Job) {
    job.outside(job.binary()).args(["verify", "../out"]).run().exits(0);
}
