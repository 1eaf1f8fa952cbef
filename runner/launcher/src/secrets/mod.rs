//! The one reading of the key.

mod environ;

use bstr::ByteSlice;
use patchlock_protocol::{ApiKey, Failure, KeyError, ModelChoice, Provider};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use url::Url;

use crate::Owner;

pub const KEY_VARIABLE: &str = "PATCHLOCK_API_KEY";

/// A shorter key, such as a local server's `test`, could be part of any variable by chance.
const DISTINCTIVE_BYTES: usize = 12;

type Reading = Result<Option<ApiKey>, KeyError>;

/// The keys that this process was started with, which its environment no longer holds.
#[derive(Debug, Default)]
pub struct Secrets {
    given: Option<ApiKey>,
    /// Which provider is meant is known only once the configuration has been read.
    usual: Vec<(Provider, Reading)>,
}

impl Secrets {
    /// Must be called before any thread starts.
    pub fn take(from_stdin: bool) -> Result<Self, Failure> {
        set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(Failure::internal)?;
        Owner::await_installation()?;

        let mut in_variable = Ok(None);
        let mut usual = Vec::new();
        environ::erase(|name, value| {
            let provider = Provider::ALL.into_iter().find(|p| p.key_variable().as_bytes() == name);
            match provider {
                Some(provider) => usual.push((provider, ApiKey::parse(value))),
                None if name == KEY_VARIABLE.as_bytes() => in_variable = ApiKey::parse(value),
                None => return false,
            }
            true
        });
        let given = if from_stdin {
            let key = ApiKey::read_line(std::io::stdin());
            let key = key.map_err(|error| unusable("--key-stdin", &error))?;
            Some(key.ok_or(Failure::usage("--key-stdin read nothing; pipe the key to patchlock"))?)
        } else {
            in_variable.map_err(|error| unusable(KEY_VARIABLE, &error))?
        };

        let secrets = Self { given, usual };
        environ::erase(|_, value| secrets.appear_in(value));
        Ok(secrets)
    }

    pub fn of(key: Option<ApiKey>) -> Self {
        Self { given: key, usual: Vec::new() }
    }

    /// The key that may be sent to the origin of `model`.
    pub fn key_for(&self, model: &ModelChoice) -> Result<Option<&ApiKey>, Failure> {
        if self.given.is_some() || !is_own_origin(model) {
            return Ok(self.given.as_ref());
        }
        match self.usual.iter().find(|(provider, _)| *provider == model.provider) {
            Some((_, Ok(key))) => Ok(key.as_ref()),
            Some((provider, Err(error))) => Err(unusable(provider.key_variable(), error)),
            None => Ok(None),
        }
    }

    /// Whether a key is part of `text`.
    pub(crate) fn appear_in(&self, text: &[u8]) -> bool {
        let usual = self.usual.iter().filter_map(|(_, reading)| reading.as_ref().ok()?.as_ref());
        let mut keys = self.given.iter().chain(usual).map(ApiKey::expose);
        keys.any(|key| key.len() >= DISTINCTIVE_BYTES && text.contains_str(key))
    }
}

fn is_own_origin(model: &ModelChoice) -> bool {
    let origin = |url| Url::parse(url).map(|url| url.origin()).ok();
    model.base_url.as_deref().is_none_or(|url| origin(url) == origin(model.provider.base_url()))
}

fn unusable(source: &str, error: &KeyError) -> Failure {
    Failure::usage(format!("{source}: {error}"))
}
