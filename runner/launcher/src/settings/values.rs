//! Values that read the same as a flag and in a file.

use std::{
    borrow::Cow,
    fmt,
    marker::PhantomData,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use clap::ValueEnum;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, IntoDeserializer, SeqAccess, Visitor, value::SeqAccessDeserializer},
};

/// A value and the words that it was typed as.
#[derive(Clone, Debug)]
pub struct Typed<T> {
    text: String,
    pub value: T,
}

impl<T: FromStr<Err: fmt::Display>> FromStr for Typed<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let value = text.parse().map_err(|error: T::Err| error.to_string())?;
        Ok(Self { text: text.to_owned(), value })
    }
}

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Typed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl<T> Serialize for Typed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<T> schemars::JsonSchema for Typed<T> {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number"] })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Not lower-cased: `M` would be months, and is more likely a slip than meant.
        match humantime::parse_duration(text) {
            Ok(span) if !span.is_zero() && span <= Duration::from_hours(7 * 24) => Ok(Self(span)),
            _ => Err("expected a duration with its unit, such as 90s, 30m or 2h, of at most 7d"),
        }
    }
}

/// `path` with the home folder in place of a leading `~`, which no shell has expanded in a file.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// One of a flag's choices, in any letter case.
pub fn choice<'de, D: Deserializer<'de>, T: ValueEnum>(from: D) -> Result<Option<T>, D::Error> {
    let Some(typed) = Option::<String>::deserialize(from)? else { return Ok(None) };
    T::from_str(&typed, true).map(Some).map_err(|_| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<_> = choices.map(|choice| choice.get_name().to_owned()).collect();
        de::Error::custom(format!("`{typed}` is not one of {}", names.join(", ")))
    })
}

/// A list, or its only item.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    from.deserialize_any(ListVisitor(PhantomData))
}

/// What [`list`] reads, for the JSON Schema.
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
pub enum List<T> {
    One(T),
    Many(Vec<T>),
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, in quotes if it is a number, or a list")
    }

    fn visit_unit<E>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    /// `true` and `false` are commands too.
    fn visit_bool<E: de::Error>(self, word: bool) -> Result<Vec<T>, E> {
        self.visit_str(&word.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(text.into_deserializer())?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}
