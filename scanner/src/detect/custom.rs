//! Rules from the trusted configuration.

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Level,
    hit::{Evidence, Hit},
};

#[derive(Clone, Debug, Eq, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CustomRule {
    pub id: String,
    /// A regular expression over bytes. Its group `secret`, if it has one, is the credential.
    pub pattern: String,
    #[serde(default)]
    pub level: Level,
}

pub struct Compiled {
    rule: CustomRule,
    regex: Regex,
}

pub const MAX_ID_BYTES: usize = 64;

pub fn is_id_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

impl Compiled {
    pub fn new(rule: CustomRule) -> Result<Self, Error> {
        let invalid = |reason: String| Error::Rule { id: rule.id.clone(), reason };
        if !(1..=MAX_ID_BYTES).contains(&rule.id.len()) || !rule.id.bytes().all(is_id_byte) {
            return Err(invalid(format!(
                "name it with up to {MAX_ID_BYTES} letters, digits and dashes"
            )));
        }
        if rule.pattern.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
            return Err(invalid("it holds a non-breaking or wide space; type a plain one".into()));
        }
        let regex =
            RegexBuilder::new(&rule.pattern).unicode(false).multi_line(true).crlf(true).build();
        match regex.map_err(|error| invalid(error.to_string()))? {
            regex if regex.is_match(b"") => {
                Err(invalid("it matches empty text; require more".into()))
            }
            regex => Ok(Self { rule, regex }),
        }
    }

    pub fn find<'s>(&'s self, text: &[u8], hits: &mut Vec<Hit<'s>>) {
        for groups in self.regex.captures_iter(text) {
            let span = groups.name("secret").unwrap_or(groups.get_match()).range();
            if !span.is_empty() {
                hits.push(Hit::new(&self.rule.id, self.rule.level, Evidence::Custom, text, span));
            }
        }
    }
}
