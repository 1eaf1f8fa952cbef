//! Real patches and bundles to test with.

use std::{fs, path::Path, time::SystemTime};

use patchlock_evidence::{Draft, Recipients, Risk, Signer, bundle, risks};
use patchlock_proposal::{Base, ClearedPatch, Policy, Staged, Workbench};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Micros, Mode, Outcome, Step, Usage};
use patchlock_scanner::{Options, Scanner};
use patchlock_testkit::Repo;

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub fn scanner() -> Scanner {
    Scanner::new(Options::default()).unwrap()
}

/// What was changed in `repo`'s work tree, through a gate with every path open.
pub fn clear(repo: &Repo) -> ClearedPatch {
    repo.git(&["add", "--all"]);
    let file = repo.beside("patch");
    let output = format!("--output={}", file.display());
    // The gate reads one spelling of a name: its own, in which bytes beyond ASCII are not escaped.
    repo.git(&["config", "core.quotePath", "false"]);
    repo.git(&["diff", "--cached", "--no-renames", "--full-index", &output]);
    let (base, policy) = (Base::open(&repo.path()).unwrap(), Policy::new(&["**".into()], &[]));
    let staged =
        Workbench::new(&base).unwrap().stage_patch(fs::read(file).unwrap(), &policy.unwrap());
    let Staged::Ready(staged) = staged.unwrap() else {
        panic!("the patch did not pass the policy")
    };
    staged.clear(&mut &scanner()).unwrap()
}

/// A repository at `before`, and the patch that leaves only `after`.
pub fn change(before: Files, after: Files) -> (Repo, ClearedPatch) {
    let repo = Repo::with(before);
    before.iter().for_each(|(path, _)| fs::remove_file(repo.path().join(path)).unwrap());
    after.iter().for_each(|(path, content)| repo.write(path, content));
    let patch = clear(&repo);
    (repo, patch)
}

pub fn review(before: Files, after: Files, checks: &[&str]) -> Vec<Risk> {
    let checks: Vec<_> = checks.iter().map(ToString::to_string).collect();
    let context = risks::Context { checks: &checks, ..Default::default() };
    risks::review(&change(before, after).1, &context).unwrap()
}

pub fn sample_change() -> (Repo, ClearedPatch) {
    change(&[("lib.rs", "fn one() {}\n")], &[("lib.rs", "#[allow(unused)]\nfn two() {}\n")])
}

/// A run with one event of every kind.
pub fn draft(patch: &ClearedPatch) -> Draft<'_> {
    let text = |text: &str| text.to_owned();
    let (digest, quote) = (|| "0".repeat(64), || Some(text("fn two")));
    let checks = [CheckedTree::Base, CheckedTree::TestsOnly, CheckedTree::Patch].map(|on| {
        let passed = on != CheckedTree::TestsOnly;
        let exit_code = Some(i32::from(!passed));
        CheckResult {
            command: text("cargo test"),
            on,
            passed,
            exit_code,
            millis: 5,
            output: quote(),
        }
    });
    let (usage, cost_micros) = (Some(Usage { input: u64::MAX, ..Usage::default() }), Micros(1500));
    let (tool, label) = (text("edit"), text("lib.rs"));
    let events = [
        Event::Task { mode: Mode::Fix, agent: text("builtin"), digest: digest(), text: quote() },
        Event::Base { commit: text(patch.base()) },
        Event::Sandbox { tier: text("full"), why: text("namespaces work") },
        Event::Step { step: Step::Work },
        Event::ModelRequest { model: text("scripted"), usage, cost_micros },
        Event::Retry { reason: text("busy"), wait_ms: 500, rate_limited: true },
        Event::ToolCall { tool, label, ok: true, millis: 1, digest: digest(), input: quote() },
        Event::UntrustedRead { source: text("issue"), digest: digest(), injection_signs: vec![] },
        Event::Host { host: text("example.test"), port: 443, refused: Some(text("not allowed")) },
        Event::Refusal { what: text("a write"), advice: text("write in the view") },
        Event::Gate { tree: Some(text(patch.tree())), withheld: None },
        Event::Check(checks[2].clone()),
        Event::Approval { by: text("maintainer"), patch_digest: digest() },
        Event::Notice { text: text("naïve \u{1b} 😀") },
    ];
    Draft {
        outcome: Outcome::Proposed,
        message: text("Renamed to fn two."),
        withheld: None,
        cost: cost_micros,
        requests: 1,
        sandbox: Some(text("full")),
        base: text(patch.base()),
        allow_paths: Vec::new(),
        accepted: Vec::new(),
        patch: Some(patch),
        risks: risks::review(patch, &risks::Context::default()).unwrap(),
        checks: checks.into(),
        events: events.map(|event| (SystemTime::now(), event)).into(),
        transcript: None,
    }
}

pub fn publish(out: &Path, draft: Draft, signer: &Signer) {
    bundle::stage(out, draft, signer).unwrap().publish().unwrap();
}

pub fn recipients() -> Recipients {
    Recipients::parse(&[age::pq::Identity::generate().to_public().to_string()]).unwrap()
}

/// A bundle with every part, at the repository's `out`.
pub fn sample_bundle(signer: &Signer) -> Repo {
    let ((repo, patch), recipients) = (sample_change(), recipients());
    let transcript = Some((vec!["hello".into()], &recipients));
    publish(&repo.out(), Draft { transcript, ..draft(&patch) }, signer);
    repo
}

pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// What reading the bundle says while `file` holds `bytes`. The file is put back afterwards.
pub fn damage_with(out: &Path, file: &str, bytes: impl AsRef<[u8]>) -> String {
    let path = out.join(file);
    let original = fs::read(&path).unwrap();
    fs::write(&path, bytes).unwrap();
    let read = patchlock_evidence::Bundle::read(out);
    fs::write(&path, original).unwrap();
    read.err().unwrap_or_else(|| panic!("a change to {file} went unnoticed")).to_string()
}
