//! Who may start a run, and what exactly they asked for. Nothing here costs money.

mod context;
mod event;
mod fresh;
mod task;

use patchlock_protocol::Failure;
pub use {
    context::Brief,
    event::{Trigger, Wish},
    task::{Landing, Task, marker},
};

use crate::{
    forge::{Forge, Repository, User},
    inputs::Inputs,
    runner::{self, Level, Runner},
};

/// An event that is meant for Patchlock, from someone who may use it.
pub struct Admitted {
    pub forge: Forge,
    pub repository: Repository,
    pub trigger: Trigger,
}

impl Admitted {
    /// `None` if the event is not meant for Patchlock. Each job with a token does this anew.
    pub fn check(runner: &Runner, inputs: &Inputs) -> Result<Option<Self>, Failure> {
        let Some(trigger) = Trigger::read(&runner.repo, &inputs.label)? else { return Ok(None) };
        let forge = runner.forge()?;
        let repository = (forge.repository(&runner.repo))
            .map_err(|error| Failure::denied(format!("cannot look up the repository: {error}")))?;
        check_runner(&repository)?;
        let admitted = Self { forge, repository, trigger };
        if let Some(actor) = &admitted.trigger.actor {
            admitted.check_actor(actor, &inputs.allow_bots)?;
        }
        Ok(Some(admitted))
    }

    fn check_actor(&self, actor: &User, allowed_bots: &[String]) -> Result<(), Failure> {
        let login = &actor.login;
        let listed = allowed_bots.iter().any(|bot| bot.trim().eq_ignore_ascii_case(login));
        if matches!(self.trigger.wish, Wish::Approve(_)) && (actor.is_bot() || listed) {
            return Err(Failure::denied(format!(
                "{login} is a bot, and only a person can approve"
            )));
        }
        // The permission lookup knows no bots. A person's name in the list grants nothing.
        let as_bot = || {
            let advice = "to let a bot start runs, list it in `allow-bots` on each job";
            listed
                .then_some(())
                .ok_or_else(|| Failure::denied(format!("{login} is not a user; {advice}")))
        };
        if actor.is_bot() {
            return as_bot();
        }
        match self.forge.can_write(&self.repository.full_name, login) {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(Failure::denied(format!("{login} has no write access to this repository")))
            }
            Err(error) if error.mentions("is not a user") => as_bot(),
            Err(error) => {
                Err(Failure::denied(format!("cannot tell if {login} has write access: {error}")))
            }
        }
    }
}

/// A runner that does not say what it is counts as self-hosted.
fn check_runner(repository: &Repository) -> Result<(), Failure> {
    if runner::optional("RUNNER_ENVIRONMENT").as_deref() == Some("github-hosted") {
        return Ok(());
    }
    if !repository.private {
        return Err(Failure::denied(
            "a public repository on a self-hosted runner is refused, because anyone's pull request \
             can leave code on that machine; use a GitHub-hosted runner",
        ));
    }
    runner::annotate(
        Level::Warning,
        "this runner is self-hosted: other jobs on it can reach the key and the token, so give \
         each job a fresh machine",
    );
    Ok(())
}
