//! Reads settings, and lays one source of them over another.

mod definition;
mod effective;
mod values;
pub mod yaml;

pub use definition::{Approval, Settings};
use patchlock_proposal::Base;
use patchlock_protocol::Failure;
use serde_json::{Map, Value};
pub use values::{List, Span, Typed, choice, expand_home, list};

use crate::text;

pub const CONFIG_FILE: &str = ".patchlock.yml";
const MAX_CONFIG_BYTES: usize = 1 << 20;

impl Settings {
    /// The configuration as committed. The work tree's copy is never read.
    pub fn from_base(base: &Base) -> Result<Self, Failure> {
        let read = |name| base.read(name).map_err(Failure::usage);
        match read(CONFIG_FILE)? {
            Some(bytes) => Self::parse(&bytes),
            None if read(".patchlock.yaml")?.is_some() => Err(Failure::usage(format!(
                ".patchlock.yaml would not be read; rename it to {CONFIG_FILE} and commit"
            ))),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Failure> {
        text::within(bytes.len(), CONFIG_FILE, MAX_CONFIG_BYTES)?;
        let yaml::Mapping(settings, ()) =
            yaml::parse(&text::decode(bytes, CONFIG_FILE)?, CONFIG_FILE)?;
        Ok(settings)
    }

    /// These settings, with `fallback`'s for each that they leave out. Lists are not joined.
    #[must_use]
    pub fn or(&self, fallback: &Self) -> Self {
        let mut merged = fallback.given();
        merged.extend(self.given());
        let base_url = self.base_url.clone().or_else(|| fallback.base_url.clone());
        Self { base_url, ..Self::from_given(merged) }
    }

    /// The settings that concern only a repository's own build and gate, and the names of the
    /// others, which reach the host, the network or the bill.
    pub fn split_off_host(&self) -> (Self, Vec<String>) {
        const OWN: &[&str] = &[
            "check",
            "check-timeout",
            "setup",
            "hooks",
            "allow-path",
            "accept-secret",
            "scope",
            "secret-rules",
            "withhold-on",
            "red-to-green",
            "approval",
            "trust",
        ];
        let (own, others): (Map<_, _>, Map<_, _>) =
            self.given().into_iter().partition(|(key, _)| OWN.contains(&key.as_str()));
        (Self::from_given(own), others.into_iter().map(|(key, _)| key).collect())
    }

    fn from_given(keys: Map<String, Value>) -> Self {
        serde_json::from_value(keys.into()).expect("settings read back what they write")
    }

    /// The keys that have a value, as a file would hold them.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut keys)) = serde_json::to_value(self) else {
            unreachable!("settings are a struct of plain data")
        };
        keys.retain(|_, value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            value => !value.is_null(),
        });
        keys
    }
}
