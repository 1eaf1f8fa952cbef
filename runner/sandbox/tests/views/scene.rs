use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use patchlock_sandbox::{Access, Client, Edit, Program, Report, Running, Spec, Tier, View};

pub const PATIENCE: Duration = Duration::from_secs(120);

/// A checkout whose name would break an overlay's options, with room beside it.
pub struct Scene {
    folder: tempfile::TempDir,
    pub spec: Spec,
}

impl Scene {
    /// `script` fills the checkout.
    pub fn new(tier: Tier, script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let checkout = folder.path().canonicalize().unwrap().join("a b,c:d");
        fs::create_dir(&checkout).unwrap();
        let scene = Self { folder, spec: Spec { tier: Some(tier), checkout, ..Spec::default() } };
        scene.outside(script);
        scene
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn view(&self) -> View {
        View::create(self.spec.clone()).unwrap()
    }

    pub fn start(&self) -> Running {
        self.start_reporting().0
    }

    pub fn start_reporting(&self) -> (Running, Receiver<Report>) {
        let (sender, reports) = mpsc::channel();
        let report = Arc::new(move |report| drop(sender.send(report)));
        (self.view().start(Access { report, ..Access::default() }).unwrap(), reports)
    }

    /// Runs a script in the real checkout, where it must succeed.
    #[track_caller]
    pub fn outside(&self, script: &str) -> String {
        run_in(&self.spec.checkout, script)
    }
}

#[track_caller]
pub fn run_in(folder: &Path, script: &str) -> String {
    let output = Command::new("bash").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A script's exit code and output.
pub fn attempt(client: &Client, script: &str) -> (i32, String) {
    let mut output = Vec::new();
    let program = Program::Shell(format!("set -e\n{script}"));
    let exit = client.run(program, b"", PATIENCE, &mut |bytes| output.extend(bytes)).unwrap();
    (exit.expect("it ends in time").code, String::from_utf8_lossy(&output).into_owned())
}

#[track_caller]
pub fn succeed(client: &Client, script: &str) -> String {
    let (code, output) = attempt(client, script);
    assert_eq!(code, 0, "{script}: {output}");
    output
}

#[track_caller]
pub fn is_refused(client: &Client, script: &str, message: &str) {
    let (code, output) = attempt(client, script);
    assert!(code != 0 && output.contains(message), "{script}: {code}: {output}");
}

/// Runs a script, which must succeed, in a start of its own.
#[track_caller]
pub fn inside(view: View, script: &str) -> (View, String) {
    let running = view.start(Access::default()).unwrap();
    let output = succeed(&running.client(), script);
    (running.stop().unwrap(), output)
}

pub fn file(path: &str, text: &str) -> Edit {
    Edit::File { path: path.into(), bytes: text.into(), executable: false }
}

/// Lists every file and link with its content, and says which are executable.
pub const LISTING: &str = r"
    find . -type l -printf '%p -> %l\n' -o -type f -perm -100 -printf '%p runs\n' | LC_ALL=C sort
    find . -type f -exec grep -H '' {} + | LC_ALL=C sort";
