//! SHA-256 digests, and the canonical JSON that is hashed and signed.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

/// RFC 8785 writes numbers as doubles, so a larger integer would not read back.
const MAX_EXACT_INTEGER: u64 = (1 << 53) - 1;

/// SHA-256 in lower-case hex.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(extend("pattern" = "^[0-9a-f]{64}$"))]
pub struct Digest([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("expected a SHA-256 digest: 64 hexadecimal digits")]
pub struct InvalidDigest;

impl Digest {
    pub(crate) const ZERO: Self = Self([0; 32]);

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for Digest {
    type Err = InvalidDigest;

    fn from_str(text: &str) -> Result<Self, InvalidDigest> {
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| InvalidDigest)
    }
}

impl TryFrom<String> for Digest {
    type Error = InvalidDigest;

    fn try_from(text: String) -> Result<Self, InvalidDigest> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        hex::encode(digest.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}

/// `record` as RFC 8785 JSON.
pub(crate) fn canonical(record: &impl Serialize) -> String {
    let mut value = serde_json::to_value(record).expect("records are plain data");
    clamp_integers(&mut value);
    serde_json_canonicalizer::to_string(&value).expect("a JSON value has a canonical form")
}

/// A provider can report any token count, and the journal must stay readable.
fn clamp_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(clamp_integers),
        Value::Object(fields) => fields.values_mut().for_each(clamp_integers),
        _ if value.as_u64() > Some(MAX_EXACT_INTEGER) => *value = MAX_EXACT_INTEGER.into(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Digest, canonical};

    #[test]
    fn sha256_matches_the_vector_of_rfc_6234() {
        let expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(Digest::of("abc"), expected.parse().unwrap());
        assert_eq!(Digest::of("abc").to_string(), expected);
    }

    #[test]
    fn canonical_json_matches_the_vectors_of_rfc_8785() {
        let primitives = r#"{
            "numbers": [333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001],
            "string": "\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/",
            "literals": [null, true, false]
        }"#;
        assert_eq!(
            canonical(&serde_json::from_str::<Value>(primitives).unwrap()),
            concat!(
                r#"{"literals":[null,true,false],"#,
                r#""numbers":[333333333.3333333,1e+30,4.5,0.002,1e-27],"#,
                r#""string":"€$\u000f\nA'B\"\\\\\"/"}"#
            )
        );

        // Names sort by UTF-16 code units, which puts the emoji before the Hebrew letter.
        let names = json!({"€": 5, "\r": 1, "\u{fb33}": 7, "1": 2, "😀": 6, "\u{80}": 3, "ö": 4});
        let sorted = canonical(&names);
        assert_eq!(
            sorted,
            "{\"\\r\":1,\"1\":2,\"\u{80}\":3,\"ö\":4,\"€\":5,\"😀\":6,\"\u{fb33}\":7}"
        );
    }

    #[test]
    fn an_absurd_count_still_reads_back_as_an_integer() {
        assert_eq!(canonical(&[u64::MAX]), "[9007199254740991]");
    }
}
