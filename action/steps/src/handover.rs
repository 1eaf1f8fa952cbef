//! What one job tells the next, through job outputs: unlike an artifact, these cannot be replaced.

use patchlock_evidence::Digest;
use patchlock_protocol::{CheckResult, Failure, Mode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// From the propose job. It does not say where to push: the push job works that out itself.
#[derive(Clone, Deserialize, Serialize)]
pub struct Handover {
    /// The workflow run that holds the artifact: an earlier one, after an approval.
    pub run: String,
    pub mode: Mode,
    pub base: String,
    /// The digest of the bundle's manifest.
    pub bundle: Option<Digest>,
    /// Why there is no bundle.
    pub problem: Option<Failure>,
}

/// From the test job.
#[derive(Deserialize, Serialize)]
pub struct Tested {
    pub bundle: Digest,
    pub tree: String,
    pub checks: Vec<CheckResult>,
}

impl Tested {
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }

    /// In hex, because GitHub drops a job output in which it would mask anything, and a check may
    /// print anything. The text has been through the scanner.
    pub fn to_output(&self) -> String {
        hex::encode(encode(self))
    }

    pub fn from_input(text: Option<&str>) -> Result<Self, Failure> {
        let json = text.and_then(|text| String::from_utf8(hex::decode(text).ok()?).ok());
        decode("tested", json.as_deref())
    }
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

pub fn decode<T: DeserializeOwned>(input: &str, text: Option<&str>) -> Result<T, Failure> {
    serde_json::from_str(text.unwrap_or_default()).map_err(|_| {
        Failure::usage(format!(
            "the input `{input}` is empty or damaged: the job that makes it did not finish, or the \
             workflow does not pass its output on"
        ))
    })
}
