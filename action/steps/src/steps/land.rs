//! From a bundle with a patch to a pushed commit, or to the reason that it waits.

use std::{fs, time::SystemTime};

use patchlock_evidence::{Bundle, Digest, Risk, Severity, Signer, receipt, risks};
use patchlock_launcher::{Approval, Settings};
use patchlock_proposal::{ClearedPatch, git::HardenedRepo};
use patchlock_protocol::{Event, Failure, Outcome};

use super::{
    deliver::{Delivery, Report},
    fetch,
};
use crate::{
    approval::Pending,
    gate::{Landing, denied},
    handover::Tested,
    journal::JournalBranch,
    page::Page,
    publish::{Change, Publisher},
    runner,
    text::{self, Markdown},
};

/// A patch that has passed this job's own gate, and whose tree is the one that was tested.
struct Ready<'a> {
    publisher: Publisher<'a>,
    patch: &'a ClearedPatch,
    tested: &'a Tested,
    page: &'a Page<'a>,
}

pub fn run(delivery: &mut Delivery<'_>, bundle: &Bundle) -> Result<Report, Failure> {
    let (job, admitted) = (delivery.job, delivery.admitted);
    delivery.adopt_base(&bundle.manifest().base)?;
    let (remote, scratch) = (job.runner.remote()?, tempfile::tempdir_in(&job.runner.work));
    let scratch = scratch.map_err(Failure::internal)?;
    let git = HardenedRepo::create(scratch.path()).map_err(fetch::failed)?;
    let fetched = |what: &str| {
        git.base(&git.fetch(&remote, what).map_err(fetch::failed)?).map_err(fetch::failed)
    };
    let settings = job.settings(&fetched("HEAD")?)?;
    let patch = job.clear(bundle, &fetched(&delivery.task.base)?, &settings)?;

    let tested = Tested::from_input(job.inputs.tested.as_deref())?;
    if tested.bundle != bundle.digest() || tested.tree != patch.tree() {
        return Err(denied("the tree that was tested is not the one that was scanned"));
    }
    let (risks, scanner) = (review(bundle, &patch, &tested, &settings)?, job.scanner(&settings)?);
    let run_url = delivery.run_url.clone();
    let page = Page {
        checks: &tested.checks,
        risks: &risks,
        run_url: Some(&run_url),
        ..Page::of(bundle, &scanner)
    };
    let (forge, repository) = (&admitted.forge, &admitted.repository);
    let publisher = Publisher { forge, repository, remote: &remote, git: &git };
    let ready = Ready { publisher, patch: &patch, tested: &tested, page: &page };

    Ok(match ready.deliver(delivery, settings.approval.unwrap_or_default()) {
        Ok(page) => Report { page, failure: None },
        Err(failure) => {
            let why = Markdown::words(&failure.message, &scanner);
            let status = Markdown::own(format!("**Stopped:** {why}. The patch is kept."));
            Report { page: page.render_with_patch(status), failure: Some(failure) }
        }
    })
}

/// The risks decide whether a person must approve, so they are not taken from the bundle.
fn review(
    bundle: &Bundle,
    patch: &ClearedPatch,
    tested: &Tested,
    settings: &Settings,
) -> Result<Vec<Risk>, Failure> {
    let checks: Vec<_> = tested.checks.iter().map(|check| check.command.clone()).collect();
    let events: Vec<_> = bundle.journal().events.iter().map(|(_, event)| event.clone()).collect();
    let context = risks::Context { scope: &settings.scope, checks: &checks, events: &events };
    let mut found = risks::review(patch, &context).map_err(Failure::internal)?;
    // The propose job may have been given a scope that this one was not.
    let same = |a: &Risk, b: &Risk| (a.kind, &a.path, a.line) == (b.kind, &b.path, b.line);
    let claimed = bundle.result().risks.iter();
    found
        .extend(claimed.filter(|a| !found.iter().any(|b| same(a, b))).cloned().collect::<Vec<_>>());

    let withheld = |risk: &&Risk| settings.withhold_on.iter().any(|kind| kind.value == risk.kind);
    match found.iter().find(withheld) {
        Some(Risk { kind, path, .. }) => {
            Err(Failure::new(Outcome::Withheld, format!("`withhold-on` names {kind}, in {path}")))
        }
        None => Ok(found),
    }
}

impl Delivery<'_> {
    /// The bundle's base must be the task's commit, or an earlier one of its pull request.
    fn adopt_base(&mut self, base: &str) -> Result<(), Failure> {
        #[derive(serde::Deserialize)]
        struct Commit {
            sha: String,
        }
        if self.task.base == base {
            return Ok(());
        }
        let commits: Vec<Commit> = match &self.pull {
            Some(pull) => {
                let route =
                    format!("/repos/{}/pulls/{}/commits", self.job.runner.repo, pull.number);
                self.admitted.forge.list(&route)?
            }
            None => Vec::new(),
        };
        if !commits.iter().any(|commit| commit.sha == base) {
            return Err(denied(
                "the patch was made on a commit that the task does not have; ask again",
            ));
        }
        self.task.base = base.into();
        Ok(())
    }
}

impl Ready<'_> {
    fn deliver(
        &self,
        delivery: &mut Delivery<'_>,
        approval: Approval,
    ) -> Result<Markdown, Failure> {
        let approved = delivery.approved_by.is_some();
        let (branch, onto) = match delivery.task.landing.clone() {
            Landing::Fork => {
                runner::output("delivery", "kept")?;
                return Ok(self.page.render_with_patch(Markdown::own(
                    "This pull request is from a fork, which Patchlock cannot push to. The patch \
                     is kept: download the bundle and run `git apply --index proposal.patch`.",
                )));
            }
            // An approval names its destination. Otherwise no work is lost to a branch that moved.
            Landing::Onto(branch)
                if approved || self.publisher.unmoved_tip(self.patch, &branch)?.is_some() =>
            {
                (branch, true)
            }
            Landing::Onto(branch) | Landing::Into(branch) => {
                delivery.task.landing = Landing::Into(branch.clone());
                (branch, false)
            }
        };
        let why_wait = match approval {
            _ if approved => None,
            Approval::Required => Some("the configuration asks for approval"),
            Approval::Auto if onto => Some("it goes on this pull request's own branch"),
            Approval::Auto
                if self.page.risks.iter().any(|risk| risk.severity == Severity::High) =>
            {
                Some("it has a high risk")
            }
            Approval::Auto | Approval::Never => None,
        };
        match why_wait {
            Some(why) => self.ask_for_approval(delivery, why, &branch),
            None => self.push(delivery, &branch, onto),
        }
    }

    fn title(&self, delivery: &Delivery<'_>) -> String {
        let (task, message) = (&delivery.task, &self.page.bundle.result().message);
        let by_script = self.page.bundle.result().requests == 0;
        let titles = [task.title.as_deref(), Some(message.as_str()).filter(|_| !by_script)];
        let mut titles =
            titles.into_iter().flatten().map(|title| text::title(title, self.page.scanner));
        titles.find(|title| !title.is_empty()).unwrap_or(format!("Patchlock: {}", task.id))
    }

    fn ask_for_approval(
        &self,
        delivery: &mut Delivery<'_>,
        why: &str,
        branch: &str,
    ) -> Result<Markdown, Failure> {
        if delivery.task.thread.is_none() {
            let title = format!("Patchlock asks for approval: {}", delivery.task.id);
            let body = Markdown::own("This task has no issue of its own, so it asks here.");
            let (repo, marker) = (&delivery.job.runner.repo, delivery.task.marker());
            let issue = self.publisher.forge.sticky_issue(repo, &marker, &title, &body)?;
            delivery.task.thread = Some(issue.number);
        }
        let pending = Pending {
            task: delivery.task.clone(),
            bundle: self.page.bundle.digest(),
            patch: Digest::of(self.patch.bytes()),
            run: delivery.handover.run.clone(),
            artifact: delivery.job.inputs.artifact_id,
        };
        let (digest, branch) = (pending.digest(), Markdown::code(branch, self.page.scanner));
        runner::output("delivery", "awaiting_approval")?;
        runner::output("approval-digest", digest)?;
        let page = self.page.render_with_patch(Markdown::own(format!(
            "**Waiting for approval**, because {why}. Nothing is pushed for {branch} until someone \
             with write access reads the patch and comments:\n\n\
             ```\n/patchlock approve {digest}\n```"
        )));
        Ok(Markdown::own(format!("{}\n{page}", pending.hidden_line())))
    }

    fn push(&self, delivery: &Delivery<'_>, branch: &str, onto: bool) -> Result<Markdown, Failure> {
        let journal = delivery.job.inputs.journal_branch.as_deref();
        let journal = journal.map(|name| JournalBranch::open(&self.publisher, name)).transpose()?;
        let (task, approved_by) = (&delivery.task, delivery.approved_by.as_deref());
        let title = self.title(delivery);
        let change = Change { task: &task.id, patch: self.patch, title: &title, approved_by };
        let approval = approved_by.map(|login| Markdown::code(login, self.page.scanner));
        let approval = approval.map(|login| format!(" Approved by {login}.")).unwrap_or_default();

        let (commit, status) = if onto {
            let commit = self.publisher.extend_branch(&change, branch)?;
            (commit.clone(), format!("Pushed {commit} to this pull request."))
        } else {
            let origin = task.thread.map(|thread| format!("Asked for in #{thread}."));
            let body = self.page.render(Markdown::own(origin.unwrap_or_default() + &approval));
            let done = self.publisher.pull_request(&change, branch, body, !self.tested.passed())?;
            runner::output("pull-request-number", done.pull.number)?;
            runner::output("pull-request-url", &done.pull.html_url)?;
            (done.commit.clone(), done.to_string())
        };
        runner::log(&status);
        runner::output("delivery", "pushed")?;
        runner::output("commit", &commit)?;

        let receipt = self.write_receipt(delivery, &commit)?;
        if let Some(Err(fault)) = journal.map(|it| it.append(self.page.bundle, &receipt)) {
            return Err(Failure::internal(format!(
                "pushed {commit}, but not its receipt: {fault}"
            )));
        }
        Ok(self.page.render(Markdown::own(status + &approval)))
    }

    /// The bundle is sealed, so what happened since goes in a journal that is chained to it.
    fn write_receipt(&self, delivery: &Delivery<'_>, commit: &str) -> Result<Vec<u8>, Failure> {
        let patch_digest = Digest::of(self.patch.bytes()).to_string();
        let approval = delivery.approved_by.clone().map(|by| Event::Approval { by, patch_digest });
        let events = (self.tested.checks.iter())
            .map(|check| Event::Check(check.clone()).without_quotes())
            .chain(approval)
            .chain([Event::Notice { text: format!("pushed as commit {commit}") }])
            .map(|event| (SystemTime::now(), event));
        let digest = self.page.bundle.digest();
        let receipt = receipt::write(digest, events.collect(), &Signer::ephemeral());

        let path = delivery.job.runner.work.join("receipt.jsonl");
        fs::write(&path, &receipt).map_err(Failure::internal)?;
        runner::output("upload", path.display())?;
        let name = Digest::of(&receipt).to_string();
        runner::output("upload-name", format!("patchlock-receipt-{name:.12}"))?;
        Ok(receipt)
    }
}
