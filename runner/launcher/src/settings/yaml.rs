//! Reads YAML as people type it, and names the line and column of what it cannot.

use std::{fmt, marker::PhantomData};

use patchlock_protocol::Failure;
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer,
    MapAccess, Visitor,
};

pub fn parse<T: DeserializeOwned + Default>(text: &str, name: &str) -> Result<T, Failure> {
    let options = serde_saphyr::options! { emit_comments: false };
    match serde_saphyr::from_str_with_options::<Option<T>>(text, options) {
        Ok(document) => Ok(document.unwrap_or_default()),
        // No excerpt of the file: a neighbouring line could hold a credential.
        Err(error) => {
            let words = serde_saphyr::UserMessageFormatter;
            let cause = error.without_snippet().render_with_formatter(&words);
            let line = error
                .location()
                .and_then(|at| (1..).zip(text.lines()).find(|(n, _)| *n == at.line()));
            let advice = match line {
                Some((_, line)) if line.contains('\u{a0}') => {
                    "; that line has a no-break space: retype it"
                }
                _ => "",
            };
            Err(Failure::usage(format!("{name}: {cause}{advice}")))
        }
    }
}

/// Keys that stand in the same mapping as a struct's. Unlike `flatten`, this keeps positions.
pub trait Beside: Default {
    const KEYS: &[&str];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;
}

impl Beside for () {
    const KEYS: &[&str] = &[];

    fn read<'de, A: MapAccess<'de>>(&mut self, _: &str, _: &mut A) -> Result<(), A::Error> {
        Ok(())
    }
}

/// The struct `T`, from keys in any letter case and with `_` for `-`. An unknown key is an error
/// that offers the nearest known one.
#[derive(Default)]
pub struct Mapping<T, B = ()>(pub T, pub B);

impl<'de, T: Deserialize<'de>, B: Beside> Deserialize<'de> for Mapping<T, B> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MappingVisitor(PhantomData))
    }
}

struct MappingVisitor<T, B>(PhantomData<(T, B)>);

impl<'de, T: Deserialize<'de>, B: Beside> Visitor<'de> for MappingVisitor<T, B> {
    type Value = Mapping<T, B>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of the form `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut beside = B::default();
        let value = T::deserialize(Entries { map, beside: &mut beside, fields: &[] })?;
        Ok(Mapping(value, beside))
    }
}

struct Entries<'a, A, B> {
    map: A,
    beside: &'a mut B,
    fields: &'static [&'static str],
}

impl<'de, A: MapAccess<'de>, B: Beside> Deserializer<'de> for Entries<'_, A, B> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        visitor.visit_map(Self { fields, ..self })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, A: MapAccess<'de>, B: Beside> MapAccess<'de> for Entries<'_, A, B> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.map.next_key_seed(KnownKey([self.fields, B::KEYS]))? {
            if !B::KEYS.contains(&key) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.beside.read(key, &mut self.map)?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

struct KnownKey([&'static [&'static str]; 2]);

impl<'de> DeserializeSeed<'de> for KnownKey {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_string(self)
    }
}

impl Visitor<'_> for KnownKey {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, typed: &str) -> Result<Self::Value, E> {
        let key = typed.to_lowercase().replace('_', "-");
        let likeness = |known: &str| strsim::jaro(known, &key);
        let known = self.0.into_iter().flatten().copied();
        let advice = match known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(known) if known == key => return Ok(known),
            _ if key == "base-url" => {
                "a file may not say where the key goes: pass --base-url".into()
            }
            Some(known) if likeness(known) > 0.75 => format!("did you mean `{known}`?"),
            _ => "docs/configuration.md lists the keys".into(),
        };
        Err(E::custom(format!("unknown key `{typed}` ({advice})")))
    }
}
