//! What the settings come to, with a default for each that is left out.

use std::time::Duration;

use patchlock_evidence::{Recipients, risks};
use patchlock_proposal::Policy;
use patchlock_protocol::{Failure, Micros, ModelChoice, adapter::Adapter};
use patchlock_sandbox::{Limits, proxy};
use patchlock_scanner::{Options, Scanner};

use super::{Settings, Typed};

impl Settings {
    /// Refuses values that have the right type and still cannot be used.
    pub fn validate(&self) -> Result<(), Failure> {
        proxy::Rules::new(&self.allow_host).map_err(Failure::usage)?;
        risks::check_scope(&self.scope).map_err(Failure::usage)?;
        Policy::new(&self.allow_path, &[]).map_err(Failure::usage)?;
        self.recipients().map(drop)
    }

    /// With these settings' own rules and accepted findings, and the `known` secrets.
    pub fn scanner(&self, known: Vec<&str>) -> Result<Scanner, Failure> {
        let (rules, accepted) = (self.secret_rules.clone(), self.accept_secret.clone());
        Scanner::new(Options { known, rules, accepted }).map_err(Failure::usage)
    }

    pub(crate) fn recipients(&self) -> Result<Option<Recipients>, Failure> {
        if self.encrypt_to.is_empty() {
            return Ok(None);
        }
        Recipients::parse(&self.encrypt_to).map(Some).map_err(Failure::usage)
    }

    /// `None` for the built-in agent, and for a name that the agent child will refuse.
    pub(crate) fn adapter(&self) -> Option<Adapter> {
        Adapter::named(self.agent.as_deref()?, &self.agents).ok()
    }

    pub fn model_choice(&self) -> ModelChoice {
        ModelChoice {
            provider: self.provider.or_else(|| self.adapter()?.provider).unwrap_or_default(),
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            wire: self.protocol,
            price: value(&self.price),
            context_tokens: value(&self.context_tokens),
            allow_training: self.allow_training.unwrap_or(false),
        }
    }

    pub fn budget(&self) -> Micros {
        value(&self.budget_usd).unwrap_or(Micros(2_000_000))
    }

    pub(crate) fn request_cap(&self) -> u32 {
        value(&self.max_requests).unwrap_or(100)
    }

    pub(crate) fn repair_cap(&self) -> u32 {
        value(&self.max_repairs).unwrap_or(2)
    }

    pub(crate) fn time_limit(&self) -> Duration {
        value(&self.timeout).map_or(Duration::from_mins(30), |span| span.0)
    }

    /// Shorter than the run's, so that a check that hangs does not cost the patch.
    pub(crate) fn check_time_limit(&self) -> Duration {
        let usual = (self.time_limit() / 2).max(Duration::from_mins(10));
        value(&self.check_timeout).map_or(usual, |span| span.0)
    }

    pub fn sandbox_limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            processes: value(&self.max_processes).unwrap_or(usual.processes),
            memory_bytes: value(&self.max_memory).map_or(usual.memory_bytes, |size| size.as_u64()),
            disk_bytes: value(&self.max_disk).map_or(usual.disk_bytes, |size| size.as_u64()),
        }
    }
}

fn value<T: Copy>(setting: &Option<Typed<T>>) -> Option<T> {
    setting.as_ref().map(|typed| typed.value)
}
