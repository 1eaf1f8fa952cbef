//! One run's model: where it is, how to speak to it, and who pays.

use std::sync::Arc;

use patchlock_protocol::{ApiKey, Failure, ModelChoice, Outcome, Provider, Wire};
use patchlock_scanner::Scanner;

use crate::{
    Ledger,
    endpoint::{BaseUrl, Endpoint, Post},
    model::Model,
    prompt::Counts,
    redact::Redactor,
    request::{Options, Request},
    wire::{self, Dialect, Terms},
};

/// How the keys begin that show whose they are.
const KEY_PREFIXES: &[(&str, Provider)] = &[
    ("sk-ant-", Provider::Anthropic),
    ("sk-proj-", Provider::Openai),
    ("sk-svcacct-", Provider::Openai),
    ("AIza", Provider::Google),
];

pub struct Gateway {
    pub(crate) model: Model,
    wire: Wire,
    pub(crate) dialect: &'static dyn Dialect,
    /// The provider whose own address the requests go to, if any.
    pub(crate) origin: Option<Provider>,
    pub(crate) endpoint: Endpoint,
    pub(crate) redactor: Redactor,
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) counts: Counts,
}

/// Whether the choice names a usable address and a model with a price.
pub fn check(choice: &ModelChoice) -> Result<(), Failure> {
    Model::choose(choice, BaseUrl::of(choice)?.owner()).map(drop)
}

impl Gateway {
    /// Checks the choice and the key. Sends nothing.
    pub fn new(
        choice: &ModelChoice,
        key: Option<ApiKey>,
        scanner: Arc<Scanner>,
        ledger: Arc<dyn Ledger>,
    ) -> Result<Arc<Self>, Failure> {
        let base = BaseUrl::of(choice)?;
        let origin = base.owner();
        let model = Model::choose(choice, origin)?;
        let key = key.ok_or_else(|| missing_key(origin))?;
        check_issuer(&key, origin)?;
        let wire = choice.wire.unwrap_or(choice.provider.wire());
        Ok(Arc::new(Self {
            model,
            wire,
            dialect: wire::dialect(wire),
            origin,
            endpoint: Endpoint::new(base, wire, &key)?,
            redactor: Redactor::new(scanner, key),
            ledger,
            counts: Counts::default(),
        }))
    }

    pub fn model_id(&self) -> &str {
        &self.model.id
    }

    pub fn wire(&self) -> Wire {
        self.wire
    }

    /// The room for input: the context window less the output cap.
    pub fn context_tokens(&self) -> u64 {
        self.model.context - self.model.output_cap
    }

    /// Writes a request out, with the run's model and this cap, whatever its maker asked for.
    pub(crate) fn spell(&self, mut request: Request, output_cap: u64) -> Post {
        let Options { settings, headers, stream, .. } = &mut request.options;
        let terms = Terms { model: &self.model, origin: self.origin, stream: *stream, output_cap };
        self.dialect.impose(&terms, settings, headers);
        let headers = headers.clone();
        Post { route: self.dialect.route(&terms), headers, body: request.into_body() }
    }
}

/// A forgotten `--provider` must not send one company's key to another.
fn check_issuer(key: &ApiKey, origin: Option<Provider>) -> Result<(), Failure> {
    let issuer = KEY_PREFIXES.iter().find(|(prefix, _)| key.expose().starts_with(prefix));
    match (issuer, origin) {
        (Some(&(_, issuer)), Some(origin)) if issuer != origin => {
            let (issuer, origin) = (issuer.name(), origin.name());
            let advice = format!(
                "the key is {issuer}'s, so it was not sent to {origin}; pass --provider {issuer}"
            );
            Err(Failure::new(Outcome::Authentication, advice))
        }
        _ => Ok(()),
    }
}

fn missing_key(origin: Option<Provider>) -> Failure {
    let advice = match origin {
        Some(provider) => format!(
            "set PATCHLOCK_API_KEY (or {}) to your {} key, or pass --key-stdin. \
             --provider chooses another provider, and `patchlock demo` needs no key",
            provider.key_variable(),
            provider.name(),
        ),
        None => "set PATCHLOCK_API_KEY or pass --key-stdin. For a server that checks no key, \
                 use PATCHLOCK_API_KEY=none"
            .to_owned(),
    };
    Failure::new(Outcome::Authentication, format!("no API key: {advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_providers_key_never_goes_to_another() {
        for &(prefix, issuer) in KEY_PREFIXES {
            let key = ApiKey::parse(format!("{prefix}invented").as_bytes()).unwrap().unwrap();
            assert!(check_issuer(&key, Some(issuer)).is_ok() && check_issuer(&key, None).is_ok());
            let refusal = check_issuer(&key, Some(Provider::Meta)).unwrap_err().message;
            assert!(refusal.ends_with(&format!("sent to meta; pass --provider {}", issuer.name())));
        }
    }
}
