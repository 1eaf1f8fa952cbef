//! The push job's own look at a bundle with a patch: its base, the gate, the tested tree, the risks.

use patchlock_evidence::{Bundle, Risk, risks};
use patchlock_launcher::Settings;
use patchlock_proposal::{ClearedPatch, git::HardenedRepo};
use patchlock_protocol::{Failure, Outcome};

use super::{
    deliver::{Delivery, Report},
    fetch,
    ready::Ready,
};
use crate::{handover::Tested, page::Page, publish::Publisher, text::Markdown};

pub fn run(delivery: &mut Delivery<'_>, bundle: &Bundle) -> Result<Report, Failure> {
    let (job, admitted) = (delivery.job, delivery.admitted);
    delivery.adopt_base(&bundle.manifest().base)?;
    let remote = job.runner.remote()?;
    let scratch = tempfile::tempdir_in(&job.runner.work).map_err(Failure::internal)?;
    let git = HardenedRepo::create(scratch.path()).map_err(fetch::failed)?;
    let fetched = |what: &str| {
        git.base(&git.fetch(&remote, what).map_err(fetch::failed)?).map_err(fetch::failed)
    };
    let trusted = fetched("HEAD")?;
    let settings = job.settings(&trusted)?;
    let wanted = &delivery.task.base;
    let base = if trusted.commit() == *wanted { trusted } else { fetched(wanted)? };
    let patch = job.clear(bundle, &base, &settings)?;

    let tested = Tested::from_input(job.inputs.tested.as_deref())?;
    if tested.bundle != bundle.digest() || tested.tree != patch.tree() {
        return Err(Failure::denied("the tree that was tested is not the one that was scanned"));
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
    let mut claimed = bundle.result().risks.clone();
    claimed.retain(|claim| !found.iter().any(|own| same(claim, own)));
    found.extend(claimed);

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
            return Err(Failure::denied(
                "the patch was made on a commit that the task does not have; ask again",
            ));
        }
        self.task.base = base.into();
        Ok(())
    }
}
