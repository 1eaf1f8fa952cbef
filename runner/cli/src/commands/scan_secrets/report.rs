//! Findings and rules, as text and as JSON.

use std::io::{self, Write};

use patchlock_protocol::Printable;
use patchlock_scanner::{CATALOGUE_VERSION, Finding};
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(Serialize)]
pub struct Reported {
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

pub fn findings(
    findings: &[Reported],
    blocking: usize,
    format: Format,
    out: &mut impl Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        findings: &'a [Reported],
    }
    match format {
        Format::Text => return text(findings, blocking, out),
        Format::Json => serde_json::to_writer(&mut *out, &Json { findings })?,
        Format::Sarif => super::sarif::write(findings, &mut *out)?,
    }
    writeln!(out)
}

fn text(findings: &[Reported], blocking: usize, out: &mut impl Write) -> io::Result<()> {
    for Reported { finding, commit } in findings {
        let Finding { rule, path, line, fingerprint, level, .. } = finding;
        let commit = commit.as_ref().map_or(String::new(), |id| format!("{id:.12} "));
        let place = Printable(format!("{commit}{}:{line}:", path.replace('\n', "\\n")));
        writeln!(out, "{place} {level} {rule}, fingerprint {fingerprint}")?;
    }
    match (blocking, findings.len() - blocking) {
        (0, 0) => writeln!(out, "No credentials found."),
        (0, advised) => writeln!(out, "\nNothing blocks; {advised} to look at."),
        (_, advised) => writeln!(
            out,
            "\n{blocking} blocking, {advised} to look at. Remove each credential and revoke it.\n\
             If one is no secret, list its fingerprint under accept-secret in .patchlock.yml and \
             commit that."
        ),
    }
}

pub fn rules(format: Format, out: &mut impl Write) -> io::Result<()> {
    let mut rules = Vec::from_iter(patchlock_scanner::rules());
    rules.sort_by_key(|rule| (rule.category, rule.id));
    if format != Format::Text {
        return writeln!(out, "{}", json!({ "catalogue": CATALOGUE_VERSION, "rules": rules }));
    }
    for rule in &rules {
        let near = if rule.near.is_empty() {
            String::new()
        } else {
            format!(" after {}", rule.near.join(", "))
        };
        let (id, pattern) = (rule.id, rule.pattern.unwrap_or("-"));
        writeln!(out, "{:<14} {id:<36} {:<7} {pattern}{near}", rule.category, rule.level)?;
    }
    writeln!(out, "\n{} rules in catalogue {CATALOGUE_VERSION}", rules.len())
}
