//! An agent's request, split into its fields and its conversation's members in one pass.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{json, value::RawValue};

#[derive(Default)]
pub(super) struct Body<'a> {
    /// All but the conversation.
    pub fields: BTreeMap<String, &'a RawValue>,
    pub history: Vec<Cow<'a, str>>,
}

impl<'a> Body<'a> {
    pub fn split(bytes: &'a [u8], history_field: &'static str) -> serde_json::Result<Self> {
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let body = json.deserialize_map(Splitter { history_field })?;
        json.end().map(|()| body)
    }
}

struct Splitter {
    history_field: &'static str,
}

impl<'a> Visitor<'a> for Splitter {
    type Value = Body<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Body<'a>, M::Error> {
        let mut body = Body::default();
        while let Some(name) = map.next_key::<String>()? {
            if name == self.history_field {
                body.history = map.next_value::<History>()?.0;
            } else {
                body.fields.insert(name, map.next_value()?);
            }
        }
        Ok(body)
    }
}

#[derive(Default)]
struct History<'a>(Vec<Cow<'a, str>>);

impl<'a> Deserialize<'a> for History<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self::default())
    }
}

impl<'a> Visitor<'a> for History<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or a string")
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut items: S) -> Result<Self, S::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0.push(item.get().into());
        }
        Ok(self)
    }

    /// Responses takes a lone string for a single message of the user.
    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![json!({ "role": "user", "content": text }).to_string().into()]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversation_is_a_list_or_a_lone_string() {
        let split = |json: &'static str| Body::split(json.as_bytes(), "input");
        let body = split(r#"{"input": [0], "n": 1, "\u0069nput": [{"a": 1}, "b"]}"#).unwrap();
        assert_eq!(body.history, [r#"{"a": 1}"#, r#""b""#]);
        assert!(body.fields.keys().eq(["n"]));
        let lone = split(r#"{"input": "a\nb"}"#).unwrap();
        assert_eq!(lone.history, [r#"{"role":"user","content":"a\nb"}"#]);
        for wrong in [r#"{"input": {}}"#, r#"{"input": [1,]}"#, "[]", "{} {}"] {
            assert!(split(wrong).is_err(), "{wrong}");
        }
    }
}
