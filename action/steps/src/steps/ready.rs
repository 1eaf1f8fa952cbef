//! Pushes a verified patch, or asks for the approval that it needs first.

use std::{fs, time::SystemTime};

use patchlock_evidence::{Digest, Severity, Signer, receipt};
use patchlock_launcher::Approval;
use patchlock_proposal::ClearedPatch;
use patchlock_protocol::{Event, Failure};

use super::deliver::Delivery;
use crate::{
    approval::Pending,
    gate::Landing,
    handover::Tested,
    journal::JournalBranch,
    page::Page,
    publish::{Change, Publisher},
    runner,
    text::{self, Markdown},
};

/// A patch that has passed this job's own gate, and whose tree is the one that was tested.
pub struct Ready<'a> {
    pub publisher: Publisher<'a>,
    pub patch: &'a ClearedPatch,
    pub tested: &'a Tested,
    pub page: &'a Page<'a>,
}

impl Ready<'_> {
    /// Returns what people are told.
    pub fn deliver(
        &self,
        delivery: &mut Delivery<'_>,
        approval: Approval,
    ) -> Result<Markdown, Failure> {
        let approved = delivery.approved_by.is_some();
        // No work is lost to a branch that moved. An approval names its destination, though.
        if let Landing::Onto(branch) = &delivery.task.landing
            && !approved
            && self.publisher.unmoved_tip(self.patch, branch)?.is_none()
        {
            delivery.task.landing = Landing::Into(branch.clone());
        }
        let (Landing::Into(branch) | Landing::Onto(branch)) = delivery.task.landing.clone() else {
            runner::output("delivery", "kept")?;
            return Ok(self.page.render_with_patch(Markdown::own(
                "This pull request is from a fork, which Patchlock cannot push to. The patch is \
                 kept: download the bundle and run `git apply --index proposal.patch`.",
            )));
        };
        match self.why_wait(approval, &delivery.task.landing) {
            Some(why) if !approved => self.ask_for_approval(delivery, why, &branch),
            _ => self.push(delivery, &branch),
        }
    }

    fn why_wait(&self, approval: Approval, landing: &Landing) -> Option<&'static str> {
        let high_risk = self.page.risks.iter().any(|risk| risk.severity == Severity::High);
        match (approval, landing) {
            (Approval::Required, _) => Some("the configuration asks for approval"),
            (Approval::Auto, Landing::Onto(_)) => Some("it goes on this pull request's own branch"),
            (Approval::Auto, _) if high_risk => Some("it has a high risk"),
            (Approval::Auto | Approval::Never, _) => None,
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

    fn push(&self, delivery: &Delivery<'_>, branch: &str) -> Result<Markdown, Failure> {
        let journal = delivery.job.inputs.journal_branch.as_deref();
        let journal = journal.map(|name| JournalBranch::open(&self.publisher, name)).transpose()?;
        let (task, approved_by) = (&delivery.task, delivery.approved_by.as_deref());
        let title = self.title(delivery);
        let change = Change { task: &task.id, patch: self.patch, title: &title, approved_by };
        let approval = approved_by.map(|login| Markdown::code(login, self.page.scanner));
        let approval = approval.map(|login| format!(" Approved by {login}.")).unwrap_or_default();

        let (commit, status) = if let Landing::Onto(_) = task.landing {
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
        runner::output("upload-name", format!("patchlock-receipt-{:.12}", Digest::of(&receipt)))?;
        Ok(receipt)
    }
}
