//! The file tools. A server inside the sandbox moves whole files; all redaction and editing happen
//! out here, so that no credential is cut in two or has to be named to the sandbox.

mod client;
mod document;
mod replace;
mod server;
mod wire;

pub use client::FileClient;
use document::Document;
use regex::bytes::Regex;
pub use server::serve_files;
pub use wire::Request;

use super::{
    Fault,
    page::{NOTE_BYTES, clip, page},
    workspace::Workspace,
};

const MAX_MATCHES: usize = 200;
const MAX_MATCH_BYTES: usize = 300;

impl Workspace {
    pub(super) fn read(
        &self,
        path: &str,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<String, Fault> {
        Ok(page(self.open(path)?.lines(), offset, limit, self.limit))
    }

    pub(super) fn write(&self, path: &str, content: &str) -> Result<String, Fault> {
        // What cannot be read as text has nothing to keep, and storing says what else is wrong.
        let document = match self.open(path) {
            Err(Fault::Told(_)) => Document::default(),
            opened => opened?,
        };
        self.store(path, &document, content)?;
        Ok(format!("Wrote {path}."))
    }

    pub(super) fn edit(
        &self,
        path: &str,
        old: &str,
        new: &str,
        all: bool,
    ) -> Result<String, Fault> {
        let document = self.open(path)?;
        let (text, lines) = replace::replace(&document, old, new, all)?;
        self.store(path, &document, &text)?;
        Ok(format!("Edited {path} at {lines}."))
    }

    pub(super) fn search(
        &self,
        pattern: &str,
        path: Option<String>,
        glob: Option<String>,
    ) -> Result<String, Fault> {
        let regex = wire::line_regex(pattern)?;
        let found =
            self.files.ask(&Request::Search { pattern: pattern.into(), path, glob }, &[])?;
        let found = String::from_utf8_lossy(&found);
        let paths: Vec<_> = found.split_terminator('\0').collect();
        let (mut text, mut matches) = (String::new(), 0);
        for (index, path) in paths.iter().enumerate() {
            let document = match self.open(path) {
                Err(Fault::Told(_)) => continue,
                opened => opened?,
            };
            for (number, line) in document.lines() {
                let Some(hit) = around_match(&regex, line) else { continue };
                let row = format!("{path}:{number}:{hit}\n");
                if matches == MAX_MATCHES || text.len() + row.len() + NOTE_BYTES > self.limit {
                    let left = paths.len() - index;
                    return Ok(format!("{text}[more matches in {left} files; narrow the search]"));
                }
                text += &row;
                matches += 1;
            }
        }
        Ok(if text.is_empty() { "[no matches]".to_owned() } else { text })
    }

    pub(super) fn list(&self, path: Option<String>, glob: Option<String>) -> Result<String, Fault> {
        let listed = self.files.ask(&Request::List { path, glob }, &[])?;
        let listed = String::from_utf8_lossy(&listed).replace('\0', "\n");
        Ok(if listed.is_empty() { "[no files]".to_owned() } else { listed })
    }

    fn open(&self, path: &str) -> Result<Document, Fault> {
        let bytes = self.files.ask(&Request::Load { path: path.into() }, &[])?;
        let secrets = self.reporter.scanner.redactions(&bytes);
        Ok(Document::new(bytes, secrets))
    }

    fn store(&self, path: &str, document: &Document, text: &str) -> Result<(), Fault> {
        self.files.ask(&Request::Store { path: path.into() }, &document.saved_as(text)?).map(drop)
    }
}

/// The part of a line round its first match.
fn around_match(regex: &Regex, line: &str) -> Option<String> {
    let line = line.trim_end_matches('\n');
    let hit = regex.find(line.as_bytes())?;
    let start = line.floor_char_boundary(hit.start().saturating_sub(MAX_MATCH_BYTES / 2));
    let dots = if start > 0 { "…" } else { "" };
    Some(format!("{dots}{}", clip(&line[start..], MAX_MATCH_BYTES)))
}
