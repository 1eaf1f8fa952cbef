//! `report.html`: one page with no script and no outside request, in which all text stays text.

mod diff;
mod highlight;
mod page;
mod summary;
mod timeline;

use std::time::SystemTime;

use maud::{Markup, html};
use patchlock_proposal::{ClearedPatch, patch::FilePatch};
use patchlock_protocol::Event;

pub use page::{Text, page, tone};

use crate::{Manifest, RunResult, SignerKind};

pub(crate) fn render(
    result: &RunResult,
    manifest: &Manifest,
    patch: Option<(&ClearedPatch, &[FilePatch])>,
    events: &[(SystemTime, Event)],
) -> String {
    let body = html! {
        (summary::header(result, events))
        (summary::risks(result))
        (summary::checks(result))
        (summary::message(result))
        @if let Some((patch, sections)) = patch { (diff::section(patch, sections, &result.risks)) }
        (timeline::section(events))
        (provenance(manifest))
    };
    page(result.headline(), body)
}

fn provenance(manifest: &Manifest) -> Markup {
    let lifetime = match manifest.signer_kind {
        SignerKind::Machine => "Machine key",
        SignerKind::OneRun => "One-run key",
    };
    html! {
        section #provenance {
            h2 { "Provenance" }
            dl.card {
                dt { "Base commit" } dd { code { (manifest.base) } }
                @if let Some(tree) = &manifest.tree { dt { "Resulting tree" } dd { code { (tree) } } }
                @if let Some(digest) = manifest.patch_digest() {
                    dt { "Patch SHA-256" } dd { code { (digest) } }
                }
                dt { (lifetime) } dd { code { (manifest.signer) } }
                @for (name, values) in
                    [("Opened paths", &manifest.allow_paths), ("Accepted findings", &manifest.accepted)]
                {
                    @if !values.is_empty() { dt { (name) } dd { code { (Text(&values.join(", "))) } } }
                }
            }
            p.muted {
                "A page cannot vouch for itself. " code { "patchlock verify BUNDLE --repo ." }
                " checks this one and the rest of its bundle, offline."
            }
        }
    }
}
