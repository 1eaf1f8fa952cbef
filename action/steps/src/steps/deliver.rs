//! `patchlock github push` and `comment`: the job with the write token, which runs no code of the
//! repository and takes the other jobs' word for as little as it can.

use patchlock_evidence::{Bundle, Trust, verify};
use patchlock_protocol::{Failure, Mode, Outcome};
use patchlock_scanner::Scanner;

use super::{Job, land};
use crate::{
    approval::{self, Approved},
    forge::Pull,
    gate::{Admitted, Task, Wish, marker},
    handover::Handover,
    page::{self, Page},
    review::Review,
    runner::{self, Level},
    text::Markdown,
};

/// How far this job may go.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Push,
    CommentOnly,
}

pub struct Delivery<'a> {
    pub job: &'a Job,
    pub admitted: &'a Admitted,
    pub handover: &'a Handover,
    pub task: Task,
    pub pull: Option<Pull>,
    pub approved_by: Option<String>,
    /// Of the run that holds the bundle.
    pub run_url: String,
}

/// What people are told, and whether the job fails all the same.
pub struct Report {
    pub page: Markdown,
    pub failure: Option<Failure>,
}

pub fn run(job: &Job, reach: Reach) -> Result<(), Failure> {
    let Some(admitted) = Admitted::check(&job.runner, &job.inputs)? else {
        return Ok(());
    };
    let (handover, scanner) = (job.handover()?, job.scanner(&job.inputs.settings)?);
    let mut delivery = Delivery::new(job, &admitted, &handover);
    let report = match (&mut delivery, &handover.problem) {
        (_, Some(problem)) => Err(problem.clone()),
        (Ok(delivery), None) => delivery.report(reach, &scanner),
        (Err(failure), None) => Err(failure.clone()),
    };
    let this_run = job.runner.run_url(&runner::variable("GITHUB_RUN_ID")?)?;
    let Report { page, failure } = report.unwrap_or_else(|failure| Report {
        page: page::of_failure(&failure, &this_run, &scanner),
        failure: Some(failure),
    });
    runner::summary(&page)?;

    let trigger = &admitted.trigger;
    let failed_approval = failure.is_some() && matches!(trigger.wish, Wish::Approve(_));
    let place = match delivery {
        Ok(Delivery { task, .. }) if !failed_approval => {
            task.thread.map(|thread| (thread, task.marker()))
        }
        // A comment of its own, so that the request for approval stays in the task's.
        _ => {
            let asking = trigger.comment().map_or(0, |comment| comment.id);
            trigger.thread().map(|thread| (thread, marker(&format!("reply-{asking}"))))
        }
    };
    if let Some((thread, marker)) = place {
        let posted = admitted.forge.sticky_comment(&job.runner.repo, thread, &marker, &page);
        if let (Err(_), Some(failure)) = (&posted, &failure) {
            runner::annotate(Level::Error, failure);
        }
        posted?;
    }
    failure.map_or(Ok(()), Err)
}

impl<'a> Delivery<'a> {
    fn new(job: &'a Job, admitted: &'a Admitted, handover: &'a Handover) -> Result<Self, Failure> {
        let (task, pull, approved_by) = match approval::find(admitted)? {
            Some(Approved { pending, .. }) if Some(pending.bundle) != handover.bundle => {
                return Err(Failure::denied("the approval is for another bundle"));
            }
            Some(Approved { by, pending }) => (pending.task, None, Some(by)),
            None => {
                let (task, pull) = admitted.task(handover.mode, &job.inputs)?;
                (task, pull, None)
            }
        };
        let run: u64 = handover.run.parse().map_err(Failure::usage)?;
        let run_url = job.runner.run_url(&run.to_string())?;
        Ok(Self { job, admitted, handover, task, pull, approved_by, run_url })
    }

    fn report(&mut self, reach: Reach, scanner: &Scanner) -> Result<Report, Failure> {
        if self.handover.bundle.is_none() {
            return Err(Failure::internal("the propose job ended early; its log says why"));
        }
        let bundle = self.job.bundle(self.handover.bundle)?;
        if reach == Reach::Push && bundle.patch().is_some() {
            return land::run(self, &bundle);
        }
        verify(&bundle, &Trust::default().pin(bundle.digest()), scanner, None)
            .map_err(|fault| Failure::new(Outcome::Withheld, fault))?;
        let review = self.review(&bundle, scanner)?;
        let run_url = Some(self.run_url.as_str());
        let page = Page { review: review.as_ref(), run_url, ..Page::of(&bundle, scanner) };
        Ok(Report { page: page.render_with_patch(Markdown::default()), failure: None })
    }

    /// Posts a review's inline comments, and returns the rest of it.
    fn review(&self, bundle: &Bundle, scanner: &Scanner) -> Result<Option<Review>, Failure> {
        let review = Review::in_answer(&bundle.result().message);
        let mut review = review.filter(|_| self.handover.mode == Mode::Review);
        let (forge, repo) = (&self.admitted.forge, &self.job.runner.repo);
        if let (Some(review), Some(pull)) = (&mut review, &self.pull) {
            let now = forge.pull(repo, pull.number)?;
            // After a push, the same numbers are other lines.
            if now.head.sha == bundle.manifest().base {
                review.post_inline(forge, repo, &now, bundle.digest(), scanner)?;
            }
        }
        Ok(review)
    }
}
