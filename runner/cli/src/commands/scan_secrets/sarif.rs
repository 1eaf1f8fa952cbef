//! Findings as a SARIF 2.1.0 log, for code scanning services.

use std::{collections::BTreeSet, io::Write};

use patchlock_scanner::{CATALOGUE_VERSION, Finding};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::report::Reported;

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    #[serde(serialize_with = "one_at_a_time")]
    results: &'a [Reported],
}

pub fn write(findings: &[Reported], out: impl Write) -> serde_json::Result<()> {
    let ids = BTreeSet::from_iter(findings.iter().map(|reported| &reported.finding.rule));
    let rules = ids
        .iter()
        .map(|id| json!({ "id": id, "shortDescription": { "text": format!("Credential: {id}") } }));
    let tool = json!({ "driver": {
        "name": "patchlock",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules),
        "properties": { "catalogue": CATALOGUE_VERSION },
    }});
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    serde_json::to_writer(
        out,
        &Log { schema, version: "2.1.0", runs: [Run { tool, results: findings }] },
    )
}

fn one_at_a_time<S: Serializer>(findings: &[Reported], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(findings.iter().map(result))
}

fn result(Reported { finding, commit }: &Reported) -> Value {
    let Finding { rule, path, line, fingerprint, .. } = finding;
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let commit = commit.as_ref().map_or(String::new(), |id| format!(" in commit {id}"));
    json!({
        "ruleId": rule,
        "level": if finding.blocks() { "error" } else { "warning" },
        "message": { "text": format!("Found {rule}{commit}, with fingerprint {fingerprint}.") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(path, ESCAPED_IN_URI)) },
            "region": { "startLine": line },
        }}],
        "partialFingerprints": { "patchlock/v1": fingerprint },
    })
}
