//! Checks the catalogue and compiles it into static tables, so that a scanner costs nothing to make.

#[path = "../src/catalogue/gram.rs"]
mod gram;
mod shape;

use std::{collections::BTreeMap, env, fs, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use shape::{Alphabet, Shape, Step};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Common {
    version: String,
    examples: Vec<String>,
    vendors: Vec<String>,
    shorthands: BTreeMap<String, String>,
}

/// Rules by category and id.
type Rules<T> = BTreeMap<String, BTreeMap<String, T>>;

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Marked {
    Secret(String),
    Checked { crc32: String },
    Public { advise: String },
}

#[derive(Default)]
struct Tables {
    rules: BTreeMap<String, String>,
    alphabets: Vec<Alphabet>,
    formats: Vec<String>,
    grams: Vec<(u32, usize)>,
    vendors: BTreeMap<String, Vec<String>>,
}

fn main() {
    println!("cargo::rerun-if-changed=catalogue");
    let common: Common = read("common.toml");
    let expand = |pattern: &str| {
        let shorthands = common.shorthands.iter();
        shorthands
            .fold(pattern.to_owned(), |text, (name, full)| text.replace(&format!("<{name}>"), full))
    };

    let vendors = common.vendors.iter().map(|name| (name.clone(), Vec::new())).collect();
    let mut tables = Tables { vendors, ..Tables::default() };
    for (category, rules) in read::<Rules<Marked>>("marked.toml") {
        for (id, rule) in rules {
            let (pattern, level, crc32) = match rule {
                Marked::Secret(pattern) => (expand(&pattern), "Block", false),
                Marked::Checked { crc32 } => (expand(&crc32), "Block", true),
                Marked::Public { advise } => (expand(&advise), "Advise", false),
            };
            tables.list(&id, &category, level, &pattern, &[]);
            for shape in Shape::parse(&id, &pattern) {
                tables.add_format(&id, level, crc32, &shape);
            }
        }
    }
    for (category, rules) in read::<Rules<(String, String)>>("named.toml") {
        for (id, (names, pattern)) in rules {
            let (names, pattern) = (Vec::from_iter(names.split(' ')), expand(&pattern));
            tables.list(&id, &category, "Block", &pattern, &names);
            for shape in Shape::parse(&id, &pattern) {
                let entry = format!("({id:?}, {})", tables.steps(&shape.0));
                for name in &names {
                    tables.vendors.entry(name.to_string()).or_default().push(entry.clone());
                }
            }
        }
    }
    let out = Path::new(&env::var_os("OUT_DIR").unwrap()).join("catalogue.rs");
    fs::write(out, tables.into_source(&common) + &word_lists(read("words.toml"))).unwrap();
}

fn word_lists(lists: BTreeMap<String, String>) -> String {
    let names = Vec::from_iter(lists.keys().cloned()).join(", ");
    let tests = lists.iter().map(|(name, words)| {
        let words = Vec::from_iter(words.split_whitespace().map(|word| format!("b{word:?}")));
        format!("Self::{name} => matches!(word, {}),", words.join(" | "))
    });
    let texts = lists.iter().map(|(name, words)| format!("Self::{name} => {words:?},"));
    format!(
        "#[derive(Clone, Copy)] pub enum Words {{ {names} }}
        impl Words {{
            pub fn has(self, word: &[u8]) -> bool {{ match self {{ {} }} }}
            pub fn all(self) -> impl Iterator<Item = &'static str> {{
                match self {{ {} }}.split_whitespace()
            }}
        }}",
        String::from_iter(tests),
        String::from_iter(texts)
    )
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    let text = fs::read_to_string(Path::new("catalogue").join(name)).unwrap();
    toml::from_str(&text).unwrap_or_else(|error| panic!("catalogue/{name}: {error}"))
}

impl Tables {
    fn list(&mut self, id: &str, category: &str, level: &str, pattern: &str, names: &[&str]) {
        let rule = format!(
            "Rule {{ id: {id:?}, category: {category:?}, level: Level::{level}, \
             pattern: Some({pattern:?}), near: &{names:?} }}"
        );
        assert!(self.rules.insert(id.to_owned(), rule).is_none(), "{id} is defined twice");
    }

    fn add_format(&mut self, id: &str, level: &str, crc32: bool, shape: &Shape) {
        let (before, mark, after) = shape.split_at_mark();
        let (gram_offset, grams) = shape::grams(id, &mark, after);
        self.grams.extend(grams.into_iter().map(|gram| (gram, self.formats.len())));
        let before = self.steps(&Vec::from_iter(before.iter().rev().copied()));
        let after = self.steps(after);
        self.formats.push(format!(
            "Format {{ id: {id:?}, level: Level::{level}, crc32: {crc32}, before: {before}, \
             mark: b\"{}\", after: {after}, gram_offset: {gram_offset} }}",
            mark.escape_ascii()
        ));
    }

    fn steps(&mut self, steps: &[Step]) -> String {
        let steps = steps.iter().map(|&Step { alphabet, min, max }| {
            if !self.alphabets.contains(&alphabet) {
                self.alphabets.push(alphabet);
            }
            let alphabet = self.alphabets.iter().position(|&known| known == alphabet).unwrap();
            format!("Step {{ alphabet: {alphabet}, min: {min}, max: {max} }}")
        });
        format!("&[{}]", Vec::from_iter(steps).join(", "))
    }

    fn into_source(mut self, Common { version, examples, .. }: &Common) -> String {
        self.grams.sort_unstable();
        let mut filter = vec![0; gram::SLOTS];
        for (slot, bits) in self.grams.iter().map(|&(gram, _)| gram::slot(gram)) {
            filter[slot] |= bits;
        }
        let initials = (b'a'..=b'z').flat_map(|a| (b'a'..=b'z').map(move |b| [a, b]));
        let earlier = |initials: [u8; 2]| {
            self.vendors.keys().take_while(|name| name.as_bytes() < &initials[..]).count()
        };
        let vendor_starts = Vec::from_iter(initials.map(earlier).chain([self.vendors.len()]));
        let vendors = self.vendors.iter().map(|(name, shapes)| {
            format!("Vendor {{ name: {name:?}, shapes: &[{}] }}", shapes.join(", "))
        });
        let vendors = Vec::from_iter(vendors).join(",\n");
        let rules = Vec::from_iter(self.rules.into_values()).join(",\n");
        let formats = self.formats.join(",\n");
        let Self { alphabets, grams, .. } = self;
        format!(
            "pub const CATALOGUE_VERSION: &str = {version:?};
            pub static EXAMPLES: &[&str] = &{examples:?};
            static RULES: &[Rule] = &[{rules}];
            static ALPHABETS: &[[u64; 4]] = &{alphabets:?};
            static FORMATS: &[Format] = &[{formats}];
            static VENDORS: &[Vendor] = &[{vendors}];
            static GRAMS: &[(u32, u16)] = &{grams:?};
            static VENDOR_STARTS: [u16; 26 * 26 + 1] = {vendor_starts:?};
            static GRAM_FILTER: [u64; gram::SLOTS] = {filter:?};"
        )
    }
}
