//! `patchlock github propose`: this process is the launcher.

use std::{fs, path::Path};

use patchlock_evidence::{Bundle, RunResult, Signer};
use patchlock_launcher::{Abort, MAX_PROMPT_BYTES, Owner, Request, Secrets, Settings, Task, text};
use patchlock_proposal::Base;
use patchlock_protocol::{Failure, Mode, Outcome, Untrusted};

use super::{Job, fetch::Code, gate::BRIEF, hand_over_problem, progress};
use crate::{
    gate::Brief,
    handover::{self, Handover},
    page::Page,
    review::{self, Review},
    runner::{self, Level},
    text::Markdown,
};

/// A job's outputs hold 1 MB in all, counted in UTF-16.
const MAX_ANSWER_BYTES: usize = 256 << 10;
const MAX_UNTRUSTED_BYTES: usize = 1 << 20;
const NO_KEY: &str = "no API key: the input `api-key` is empty. Add the secret that the workflow \
                      names there, as with `gh secret set PATCHLOCK_API_KEY`, and ask again";

pub fn run(job: &Job, secrets: &Secrets) -> Result<Outcome, Abort> {
    let handover = job.handover()?;
    match launch(job, handover.mode, secrets) {
        Ok(()) => Ok(announce(job, handover)?),
        Err(Abort::Failed(mut problem)) => {
            // The launcher's advice is for a shell.
            if problem.outcome == Outcome::Authentication
                && let Ok(None) = secrets.key_for(&job.inputs.settings.model_choice())
            {
                problem.message = NO_KEY.into();
            }
            hand_over_problem(handover, &problem)?;
            Err(problem.into())
        }
        Err(stopped) => Err(stopped),
    }
}

fn launch(job: &Job, mode: Mode, secrets: &Secrets) -> Result<(), Abort> {
    let Code { base, trusted } = Code::fetched(job)?;
    let brief: Brief = job.load(BRIEF)?;
    let mut settings = Settings { mode: Some(mode), ..job.inputs.settings.clone() };
    let schema = match &settings.output_schema {
        Some(path) => Some(committed(&trusted, path)?),
        None => (mode == Mode::Review && brief.about_pull).then(|| review::SCHEMA.to_owned()),
    };
    if let Some(schema) = schema {
        let path = settings.output_schema.insert(job.runner.work.join("schema.json"));
        fs::write(path, schema).map_err(Failure::internal)?;
    }
    let agent = job.runner.work.join("agent");
    if agent.exists() {
        settings.allow_read = job.settings(&trusted)?.allow_read;
        settings.allow_read.push(agent);
    }

    let request = Request {
        base: &base,
        trusted: Some(&trusted),
        task: &task(job, brief, &trusted)?,
        settings: &settings,
        out: &job.bundle_folder(),
        signer: &Signer::ephemeral(),
        batch: None,
    };
    let owner = Owner::install()?;
    let _stopped = runner::stop_commands()?;
    patchlock_launcher::run(&request, secrets, &owner, progress()).map(drop)
}

fn task(
    job: &Job,
    Brief { prompt, mut untrusted, .. }: Brief,
    trusted: &Base,
) -> Result<Task, Failure> {
    let inputs = &job.inputs;
    if let Some(script) = &inputs.command {
        return Ok(Task::Command(script.clone()));
    }
    for path in &inputs.untrusted_file {
        let text = text::read_file_lossy(path, MAX_UNTRUSTED_BYTES)?;
        untrusted.push(Untrusted { source: path.display().to_string(), text });
    }
    let from_file = inputs.prompt_file.as_ref().map(|path| committed(trusted, path)).transpose()?;
    let parts: Vec<String> =
        [inputs.prompt.clone(), from_file, Some(prompt)].into_iter().flatten().collect();
    Task::prompt(parts.join("\n\n").trim().into(), untrusted)
}

/// Instructions come from the default branch, never from the code that they are about.
fn committed(trusted: &Base, path: &Path) -> Result<String, Failure> {
    let path = path.to_string_lossy();
    let missing =
        || Failure::usage(format!("{path} is not on the default branch; commit it there"));
    let bytes = trusted.read(path.trim_start_matches("./")).map_err(Failure::usage)?;
    text::read(&bytes.ok_or_else(missing)?[..], &path, MAX_PROMPT_BYTES)
}

fn announce(job: &Job, handover: Handover) -> Result<Outcome, Failure> {
    let bundle = Bundle::read(job.bundle_folder()).map_err(Failure::internal)?;
    let (result, manifest, digest) = (bundle.result(), bundle.manifest(), bundle.digest());
    runner::output("handover", handover::encode(&Handover { bundle: Some(digest), ..handover }))?;
    runner::output("outcome", result.outcome.name())?;
    runner::output("cost-usd", result.cost_usd)?;
    runner::output("manifest-digest", digest)?;
    runner::output("upload", job.bundle_folder().display())?;
    runner::output("upload-name", format!("patchlock-{digest:.12}"))?;
    if let Some((tree, patch)) = manifest.tree.as_ref().zip(manifest.patch_digest()) {
        runner::output("tree", tree)?;
        runner::output("patch-digest", patch)?;
    }
    tell(result)?;

    let scanner = job.scanner(&job.inputs.settings)?;
    let review = Review::in_answer(&result.message);
    let page = Page { review: review.as_ref(), ..Page::of(&bundle, &scanner) };
    runner::summary(&page.render(Markdown::default()))?;
    Ok(result.outcome)
}

/// The answer as an output; failures, reasons and risks as annotations.
fn tell(result: &RunResult) -> Result<(), Failure> {
    match result.outcome {
        Outcome::Proposed | Outcome::NoChange | Outcome::Answered | Outcome::ChecksFailed => {
            if result.message.len() <= MAX_ANSWER_BYTES {
                runner::output("answer", &result.message)?;
            } else {
                let warning = "the answer is too long for an output; see result.json";
                runner::annotate(Level::Warning, warning);
            }
        }
        Outcome::Withheld => {
            for reason in &result.withheld_reasons {
                let message = format!("withheld for {}: {}", reason.rule, reason.advice);
                runner::annotate_at(Level::Error, reason.path.as_deref(), reason.line, message);
            }
        }
        _ => runner::annotate(Level::Error, &result.message),
    }
    for risk in &result.risks {
        let message = format!("{}: {}", risk.kind, risk.detail);
        runner::annotate_at(Level::Warning, Some(&risk.path), risk.line, message);
    }
    Ok(())
}
