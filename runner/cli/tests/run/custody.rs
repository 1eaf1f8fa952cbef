//! Where the key goes, and where it does not.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Mutex, mpsc},
};

use bstr::ByteSlice;
use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Finished, Repo, Run};
use rustix::process::{Pid, Signal, kill_process};

use crate::{KEY, prompt, repo, run, script};

/// A run that stands still after its first tool call, until it is let go.
struct Paused {
    launcher: Child,
    resume: mpsc::Sender<()>,
    model: ScriptedModel,
}

impl Paused {
    fn after(first: &str, launch: impl FnOnce(&ScriptedModel) -> Child) -> Self {
        let ((reached, has_reached), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let (first, resumed) = (Mutex::new(Some(Turn::shell(first))), Mutex::new(resumed));
        let model = ScriptedModel::answering(move |_| {
            first.lock().unwrap().take().unwrap_or_else(|| {
                reached.send(()).ok();
                resumed.lock().unwrap().recv().ok();
                Turn::say("Done.")
            })
        })
        .unwrap();
        let launcher = launch(&model);
        has_reached.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
        Self { launcher, resume, model }
    }

    fn family(&self) -> Vec<u32> {
        let mut family = vec![self.launcher.id()];
        for next in 0.. {
            let Some(pid) = family.get(next) else { break };
            for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
                let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
                family.extend(children.split_whitespace().map(|pid| pid.parse::<u32>().unwrap()));
            }
        }
        family
    }

    fn running(&self, word: &str) -> Vec<u32> {
        let has_word =
            |pid: &u32| shown(*pid, "cmdline").split_str("\0").any(|w| w == word.as_bytes());
        self.family().into_iter().filter(has_word).collect()
    }

    fn finish(self) -> (Finished, ScriptedModel) {
        drop(self.resume);
        (self.launcher.wait_with_output().unwrap().into(), self.model)
    }
}

/// Nothing, where only root may look.
fn shown(pid: u32, file: &str) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn files_holding(text: &str, folder: &Path) -> String {
    Command::new("grep").args(["-rlaFs", "-D", "skip", text]).arg(folder).run().stdout
}

#[test]
fn the_search_finds_a_key_that_a_process_keeps() {
    let mut careless = spawn(Command::new("cat").env("PATCHLOCK_API_KEY", KEY));
    // Its echo shows that it has started.
    careless.stdin.as_mut().unwrap().write_all(b"x").unwrap();
    std::io::Read::read_exact(careless.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    assert!(shown(careless.id(), "environ").contains_str(KEY));
    careless.wait().unwrap();

    let repo = Repo::with(&[("note", KEY)]);
    assert!(files_holding(KEY, &repo.beside("")).contains("note"));
}

#[test]
fn the_key_is_in_no_environment_argument_output_or_file() {
    for on_stdin in [false, true] {
        let repo = repo();
        fs::create_dir(repo.beside("tmp")).unwrap();
        let look = "sleep 600 >/dev/null 2>&1 & env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' '; echo two >> a.txt";
        let paused = Paused::after(look, |model| {
            let mut command = prompt(&repo, model);
            command.args(["--output", "jsonl", "--check", "env", "--env", "COPY"]);
            command.env("TMPDIR", repo.beside("tmp")).env("COPY", format!("Bearer {KEY}"));
            if on_stdin {
                command.env_remove("PATCHLOCK_API_KEY").arg("--key-stdin");
            }
            let mut launcher = spawn(&mut command);
            writeln!(launcher.stdin.take().unwrap(), "{KEY}\r").ok();
            launcher
        });

        for child in ["exec", "scan-secrets", "sleep"] {
            assert_eq!(paused.running(child).len(), 1, "{child}");
        }
        for pid in paused.family() {
            assert!(
                !shown(pid, "environ").contains_str(KEY),
                "{}",
                shown(pid, "cmdline").as_bstr()
            );
            assert!(!shown(pid, "cmdline").contains_str(KEY));
        }
        assert_eq!(files_holding(KEY, &repo.beside("")), "");

        let (finished, model) = paused.finish();
        finished.exits(0).never_says(KEY);
        assert_eq!(files_holding(KEY, &repo.beside("")), "");
        for request in model.requests() {
            assert_eq!(request.header("authorization").unwrap(), format!("Bearer {KEY}"));
            assert!(!request.text.contains(KEY));
            // The agent would have been shown a placeholder had it found the key.
            assert_eq!(patchlock_scanner::placeholders(request.text.as_bytes()).count(), 0);
        }
    }
}

#[test]
fn the_runs_own_key_withholds_a_patch() {
    let (repo, (head, tail)) = (repo(), KEY.split_at(9));
    let write = format!("printf '%s%s\\n' {head} {tail} > note.txt");
    script(&repo, &write).run().exits(0);
    script(&repo, &write)
        .env("PATCHLOCK_API_KEY", KEY)
        .run()
        .exits(10)
        .says("note.txt")
        .never_says(KEY);
    assert_eq!(repo.patch(), None);
    assert_eq!(files_holding(KEY, &repo.out()), "");
}

#[test]
fn a_key_that_a_check_prints_is_redacted() {
    let repo = Repo::with(&[("old.log", &format!("saw {KEY}\n"))]);
    let mut command = script(&repo, "echo new > new.txt");
    command.args(["--check", "cat old.log; false"]).run().exits(11).says(KEY);
    command.env("PATCHLOCK_API_KEY", KEY).run().exits(11).says("saw ").never_says(KEY);
    assert_eq!(files_holding(KEY, &repo.out()), "");
}

#[test]
fn a_providers_usual_variable_never_goes_to_another_origin() {
    let (repo, model) = (repo(), ScriptedModel::start(vec![Turn::say("Done.")]).unwrap());
    let mut command = run(&repo);
    command.args(["Go.", "--provider", "openai"]).args(model.flags()).env("OPENAI_API_KEY", KEY);
    command.run().exits(3).says("PATCHLOCK_API_KEY");
    assert!(model.requests().is_empty());
    command.env("PATCHLOCK_API_KEY", KEY).run().exits(0);
}

#[test]
fn a_key_that_cannot_be_one_is_refused_unshown() {
    let repo = repo();
    let with_key = |key: String| script(&repo, "true").arg("--key-stdin").run_with_input(key);
    with_key("k".repeat(4096)).exits(0);
    with_key("k".repeat(4097)).exits(2).says("longer than 4096 bytes").never_says("kkkk");
    with_key(format!("{KEY} {KEY}")).exits(2).says("holds a space").never_says(KEY);
    with_key(String::new()).exits(2).says("--key-stdin read nothing");
}

#[test]
fn a_background_job_that_waits_for_its_key_obeys_an_interrupt() {
    let mut job = Command::new("env");
    job.args(["--ignore-signal=INT", env!("CARGO_BIN_EXE_patchlock"), "run", "--key-stdin", "Go."]);
    let mut launcher = spawn(&mut job);
    let (pid, mut key) = (Pid::from_child(&launcher), launcher.stdin.take().unwrap());
    key.write_all(b"half-a-key").unwrap();
    while rustix::io::ioctl_fionread(&key).unwrap() > 0 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    kill_process(pid, Signal::INT).unwrap();
    assert_eq!(launcher.wait().unwrap().code(), Some(130));
}

fn with_scanner_given(signal: Option<Signal>) -> (Repo, Finished) {
    let repo = repo();
    let paused = Paused::after("echo two >> a.txt", |model| spawn(&mut prompt(&repo, model)));
    if let Some(signal) = signal {
        let scanner = paused.running("scan-secrets")[0];
        kill_process(Pid::from_raw(scanner as i32).unwrap(), signal).unwrap();
    }
    (repo, paused.finish().0)
}

#[test]
fn a_scanner_that_crashes_withholds_the_patch() {
    with_scanner_given(None).1.exits(0);
    let (repo, finished) = with_scanner_given(Some(Signal::KILL));
    finished.exits(10).says("scanner").says("SIGKILL");
    assert_eq!(repo.patch(), None);
}

#[test]
#[ignore = "waits 20 s for the scanner"]
fn a_scanner_that_hangs_withholds_the_patch() {
    let (repo, finished) = with_scanner_given(Some(Signal::STOP));
    finished.exits(10).says("it did not answer in time");
    assert_eq!(repo.patch(), None);
}

#[test]
fn a_scanner_that_floods_withholds_the_patch() {
    let config = "secret-rules: [{id: ticket, pattern: 'TICKET-[0-9]{6}', level: advise}]";
    let repo = Repo::with(&[(".patchlock.yml", config)]);
    let tickets = |count| format!("seq -f 'TICKET-%06g' {count} > $(printf 'n%.0s' {{1..250}})");
    script(&repo, &tickets(3)).run().exits(0);
    script(&repo, &tickets(40_000)).run().exits(10).says("scanner");
    assert_eq!(repo.patch(), None);
}
