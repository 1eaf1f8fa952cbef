//! `patchlock run`.

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
    process::ExitCode,
};

use patchlock_evidence::{RunResult, Signer};
use patchlock_launcher::{Abort, MAX_PROMPT_BYTES, Owner, Request, Task, text};
use patchlock_proposal::Base;
use patchlock_protocol::{Failure, Untrusted};
use serde_json::json;

use crate::{
    console::{print_json, remark, say, shell_word},
    flags::{Output, OutputFlag, RunFlags},
    progress::Progress,
};

const MAX_UNTRUSTED_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("task").args(["prompt", "prompt_file", "command"]))]
pub struct Args {
    /// What the agent should do; `-` reads it from standard input
    prompt: Option<String>,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
    /// Run a script in place of a model; needs no key
    #[arg(long, value_name = "CMD", conflicts_with_all = ["agent", "untrusted_file"])]
    command: Option<String>,
    /// A file that the model is given as data, never as instructions; repeatable
    #[arg(long, value_name = "FILE")]
    untrusted_file: Vec<PathBuf>,
    /// The checkout, whose HEAD commit is the base
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Where the bundle goes [default: a new folder under ~/.local/state/patchlock/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    match launch(&args) {
        Ok((result, out)) => {
            report(&args, &result, &out);
            Ok(result.outcome.exit_code().into())
        }
        Err(abort) => aborted(abort, args.output.format),
    }
}

fn launch(args: &Args) -> Result<(RunResult, PathBuf), Abort> {
    if args.flags.key_stdin && args.prompt_is_on_stdin() {
        let advice = "standard input can hold the key or the prompt, not both; use --prompt-file";
        return Err(Failure::usage(advice).into());
    }
    let secrets = args.flags.take_secrets()?;
    let task = args.task()?;
    let base = Base::open(&args.repo).map_err(Failure::usage)?;
    let out = args.out.clone().unwrap_or_else(|| new_bundle_folder(base.root()));
    let signer = signer();
    let owner = Owner::install()?;
    let progress = Progress::new(args.output.format);
    let (base, task, settings, signer) = (&base, &task, &args.flags.settings, &signer);
    let request = Request { base, trusted: None, task, settings, out: &out, signer, batch: None };
    Ok((patchlock_launcher::run(&request, &secrets, &owner, progress.observer())?, out))
}

impl Args {
    fn prompt_is_on_stdin(&self) -> bool {
        self.prompt.as_deref() == Some("-") || self.prompt_file.as_deref() == Some(Path::new("-"))
    }

    fn task(&self) -> Result<Task, Failure> {
        let text = match (&self.command, &self.prompt, &self.prompt_file) {
            (Some(script), ..) => return Task::command(script.clone()),
            _ if self.prompt_is_on_stdin() => {
                if std::io::stdin().is_terminal() {
                    remark("Type the prompt, and end it with Ctrl-D.");
                }
                text::read(std::io::stdin(), "the prompt", MAX_PROMPT_BYTES)?
            }
            (_, Some(prompt), _) => prompt.clone(),
            (_, _, Some(file)) => text::read_file(file, MAX_PROMPT_BYTES)?,
            _ => {
                let advice = "no task: give a prompt, --prompt-file FILE or --command CMD";
                return Err(Failure::usage(advice));
            }
        };
        let read = |file: &PathBuf| {
            let source = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Untrusted { source, text: text::read_file_lossy(file, MAX_UNTRUSTED_BYTES)? })
        };
        let untrusted = self.untrusted_file.iter().map(read).collect::<Result<_, Failure>>()?;
        Task::prompt(text, untrusted)
    }
}

pub fn signer() -> Signer {
    Signer::machine_or_ephemeral(|why| remark(format_args!("note: {why}")))
}

/// Outside the checkout, which a run never changes.
pub fn new_bundle_folder(repository: &Path) -> PathBuf {
    let name = repository.file_name().unwrap_or_default().to_string_lossy();
    let time = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
    let name = format!("{name}-{}-{}", time.replace([':', '-'], ""), std::process::id());
    let runs = Signer::folder().and_then(|keys| Some(keys.parent()?.join("runs")));
    let runs = runs.filter(|runs| std::fs::create_dir_all(runs).is_ok());
    runs.unwrap_or_else(std::env::temp_dir).join(name)
}

/// The bundle is published, so nothing here may fail the run.
fn report(args: &Args, result: &RunResult, out: &Path) {
    if args.output.format != Output::Text {
        let mut fields = json!(result);
        fields["bundle"] = out.to_string_lossy().into();
        return print_result(args.output.format, fields);
    }
    super::show::print_summary(&mut anstream::stdout(), result).ok();
    say(format_args!("\nBundle  {}", out.display()));
    if result.has_patch() {
        let (out, here) = (shell_word(out), args.repo == Path::new("."));
        let repo = if here { String::new() } else { format!(" --repo {}", shell_word(&args.repo)) };
        say(format_args!("Next    patchlock show {out}\n        patchlock apply {out}{repo}"));
    }
}

/// Programs get a result even when no bundle was published.
pub fn aborted(abort: Abort, output: Output) -> Result<ExitCode, Failure> {
    match abort {
        Abort::Failed(failure) => {
            if output != Output::Text {
                print_result(output, json!(failure));
            }
            Err(failure)
        }
        Abort::Stopped(_) => {
            remark(&abort);
            Ok(abort.exit_code().into())
        }
    }
}

fn print_result(output: Output, mut fields: serde_json::Value) {
    if output == Output::Jsonl {
        fields["event"] = "result".into();
    }
    print_json(&fields);
}
