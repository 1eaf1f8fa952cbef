//! `patchlock batch`.

mod board;
mod pulls;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use board::Board;
use patchlock_batch::{Batch, Folder, Forge, INDEX, Plan, Selection, Shard, Summary};
use patchlock_evidence::text::count;
use patchlock_launcher::{Abort, Owner, Secrets};
use patchlock_protocol::Failure;
use serde_json::json;

use super::run::{aborted, signer};
use crate::{
    console::{print_json, remark, say},
    flags::{Output, OutputFlag, RunFlags},
};

const EXAMPLE: &str = "\
A batch file:

  budget-usd: 20
  tasks:
    - id: bump-edition
      repos: [../api, https://github.com/acme/web]
      prompt: Move to the 2024 edition.  # or command: cargo fix --edition
      check: cargo test";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    afterwards: Option<Afterwards>,
    /// The batch file
    #[arg(required = true)]
    file: Option<PathBuf>,
    /// Where the bundles go; name the same folder again to resume
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Print the plan and the most that it can cost, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Take only the first N pairs
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Take only this part of the batch, with its share of the budget
    #[arg(long, value_name = "I/N", default_value_t = Shard::WHOLE)]
    shard: Shard,
    /// Run again the pairs that failed, were withheld or whose checks failed
    #[arg(long)]
    retry_failed: bool,
    /// How many pairs run at once, in place of the file's `jobs`
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(clap::Subcommand)]
enum Afterwards {
    /// Verify each bundle, and open or update its pull request; needs GITHUB_TOKEN
    Publish(pulls::Publish),
    /// Show which pull requests are open, failing, merged or closed
    Status(pulls::Status),
    /// Join the folders of a batch's shards into one
    Merge {
        /// The shards' folders
        #[arg(required = true, value_name = "SHARD_DIR")]
        shards: Vec<PathBuf>,
        /// The joined folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    // Whatever the step, the key leaves the environment before anything else happens.
    let secrets = args.flags.take_secrets()?;
    match args.afterwards {
        None => start(&args, &secrets).or_else(|abort| match abort {
            Abort::Stopped(_) => {
                remark("stopped; finished pairs are kept, and the same command goes on");
                Ok(abort.exit_code().into())
            }
            Abort::Failed(_) => aborted(abort, args.output.format),
        }),
        Some(afterwards) => {
            drop(secrets);
            match afterwards {
                Afterwards::Publish(publish) => publish.run(),
                Afterwards::Status(status) => status.run(),
                Afterwards::Merge { shards, out } => {
                    let summary = patchlock_batch::merge(&shards, &Folder::lock(&out)?)?;
                    Ok(report(&summary, &out, Output::Text))
                }
            }
        }
    }
}

fn start(args: &Args, secrets: &Secrets) -> Result<ExitCode, Abort> {
    let Args { shard, limit, jobs, retry_failed, .. } = *args;
    let (output, settings) = (args.output.format, &args.flags.settings);
    let file = args.file.as_deref().expect("required without a subcommand");
    let forge = &Forge::from_environment()?;
    let plan = &Plan::read(file, &Selection { settings, shard, limit, jobs }, forge)?;
    let Some(out) = args.out.as_deref().filter(|_| !args.dry_run) else {
        print_plan(plan, output);
        return Ok(ExitCode::SUCCESS);
    };
    let folder = &Folder::lock(out)?;
    let signer = &signer();
    let owner = &Owner::install()?;
    let purse = &Arc::new(folder.purse(plan.budget, plan.shard)?);
    let board = Board::new(plan, purse.clone(), output);
    let summary =
        Batch { plan, folder, purse, retry_failed, forge, secrets, signer, owner, watcher: &board }
            .run()?;
    drop(board);
    let code = report(&summary, out, output);
    if plan.held_back > 0 && output == Output::Text {
        say(format!("{} more to go: run the same command without --limit.", plan.held_back));
    }
    Ok(code)
}

fn print_plan(plan: &Plan, output: Output) {
    if output != Output::Text {
        let pairs = plan.pairs.iter().map(
            |pair| json!({"task": pair.task.id, "name": pair.name, "repo": pair.source.label}),
        );
        let pairs: Vec<_> = pairs.collect();
        return print_json(&json!({"most_usd": plan.worst_case().usd(), "pairs": pairs}));
    }
    for pair in &plan.pairs {
        let (bundle, most) = (format!("{}/{}", pair.task.id, pair.name), pair.worst_case());
        let missing = if pair.source.is_missing() { "  (no repository there)" } else { "" };
        say(format!("{bundle:40} {most:>8}  {}{missing}", pair.source.label));
    }
    let (pairs, jobs, most) = (count(plan.pairs.len(), "pair"), plan.jobs, plan.worst_case());
    say(format!("{pairs}, {jobs} at a time, can cost at most {most}. Nothing was run."));
}

fn report(summary: &Summary, out: &Path, output: Output) -> ExitCode {
    match output {
        Output::Json => print_json(summary),
        Output::Jsonl => print_json(&json!({
            "event": "result", "cost_usd": summary.cost_usd, "halted": summary.halted,
        })),
        Output::Text => {
            say(format!("{}; {} spent", summary.tally(), summary.cost_micros));
            if let Some(halt) = &summary.halted {
                say(format!("Halted: {halt}"));
            }
            say(format!("Index: {}", out.join(INDEX).display()));
            if summary.pairs.iter().any(|row| row.change.is_some() && row.remote.is_some()) {
                say(format!("To open pull requests: patchlock batch publish {}", out.display()));
            }
        }
    }
    summary.exit_code().into()
}
