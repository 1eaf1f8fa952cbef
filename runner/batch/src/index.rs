//! `index.html`: what needs attention first, then each distinct change once.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use maud::{Markup, html};
use patchlock_evidence::{
    report::{self, Text, tone},
    text::count,
};
use patchlock_proposal::patch::{self, LineKind};

use crate::{Folder, Row, Summary};

/// A change that is longer, or rarer, is read in its own report.
const MAX_SHOWN_LINES: usize = 200;
const MAX_SHOWN_CHANGES: usize = 50;
const MAX_LINE_BYTES: usize = 500;
const MAX_UNFOLDED_ROWS: usize = 10;

/// Writes a row at a time, since a page of a million is too large to build in memory.
pub fn write(out: &mut dyn Write, summary: &Summary, folder: &Folder) -> io::Result<()> {
    let (stuck, mut quiet): (Vec<_>, Vec<_>) =
        summary.pairs.iter().partition(|row| row.has_failed() || row.outcome.is_none());
    quiet.retain(|row| row.change.is_none());
    let changes = by_change(&summary.pairs);

    let frame = report::page("Batch", overview(summary, &changes, stuck.len()));
    let (top, bottom) = frame.split_at(frame.rfind("</main>").expect("a page's body is its main"));
    out.write_all(top.as_bytes())?;
    section(out, "", html! { h2 { "Failed or pending" } }, &stuck)?;
    for (index, rows) in changes.iter().enumerate() {
        let heading = html! {
            h2 { "Change " (index + 1) ": " (count(rows.len(), "pair")) }
            @if index < MAX_SHOWN_CHANGES { (excerpt(rows[0], folder).unwrap_or_default()) }
        };
        section(out, "change", heading, rows)?;
    }
    section(out, "", html! { h2 { "No patch needed" } }, &quiet)?;
    out.write_all(bottom.as_bytes())
}

fn overview(summary: &Summary, changes: &[Vec<&Row>], stuck: usize) -> Markup {
    let patches: usize = changes.iter().map(Vec::len).sum();
    html! {
        h1 { (count(changes.len(), "change")) " to read" }
        p.task { (summary.tally().replace('_', " ")) }
        @if let Some(halt) = &summary.halted { p.bad { (Text(&halt.message)) } }
        div.tiles {
            div.tile { "Pairs" b { (summary.pairs.len()) } }
            div.tile { "With a patch" b { (patches) } }
            div.tile.bad[stuck > 0] { "Failed or pending" b { (stuck) } }
            div.tile {
                "Cost" b { (summary.cost_micros) }
                @if summary.budget_usd > 0.0 { small { (format!("of ${:.2}", summary.budget_usd)) } }
            }
        }
    }
}

/// The commonest change first.
fn by_change(rows: &[Row]) -> Vec<Vec<&Row>> {
    let mut groups: HashMap<_, Vec<&Row>> = HashMap::new();
    for (change, row) in rows.iter().filter_map(|row| Some((row.change?, row))) {
        groups.entry(change).or_default().push(row);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|rows| (std::cmp::Reverse(rows.len()), &rows[0].task, &rows[0].name));
    groups
}

/// Rows that failed or raised a risk are never folded away.
fn section(out: &mut dyn Write, class: &str, heading: Markup, rows: &[&Row]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let (mut shown, mut folded): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.has_failed() || row.risks > 0);
    let room = MAX_UNFOLDED_ROWS.saturating_sub(shown.len()).min(folded.len());
    shown.extend(folded.drain(..room));

    write!(out, r#"<section class="{class}">{}"#, heading.into_string())?;
    list(out, &shown)?;
    if !folded.is_empty() {
        write!(out, r#"<details class="more"><summary>{} more</summary>"#, folded.len())?;
        list(out, &folded)?;
        write!(out, "</details>")?;
    }
    write!(out, "</section>")
}

fn list(out: &mut dyn Write, rows: &[&Row]) -> io::Result<()> {
    write!(out, r#"<ul class="list card">"#)?;
    for row in rows {
        write!(out, "{}", item(row).into_string())?;
    }
    write!(out, "</ul>")
}

fn item(row: &Row) -> Markup {
    let Row { task, name, .. } = row;
    html! {
        li {
            span.badge.(row.outcome.map_or("muted", tone)) { (row.word().replace('_', " ")) }
            span.what {
                @if row.bundle.is_some() { a href={ "./" (task) "/" (name) "/report.html" } { (Text(&row.repo)) } }
                @else { (Text(&row.repo)) }
                @if let Some(note) = &row.note { br; span.muted { (Text(note)) } }
            }
            @if row.risks > 0 { span.badge.warn { (count(row.risks, "risk")) } }
            span.place.muted { (task) }
        }
    }
}

/// The lines that all patches of a group add and remove.
fn excerpt(row: &Row, folder: &Folder) -> Option<Markup> {
    let bundle = row.read_bundle(folder.path()).ok()?;
    let files = patch::parse(bundle.patch()?).ok()?;
    let changed = |line: &&patch::Line<'_>| line.kind != LineKind::Context;
    let lines = || files.iter().flat_map(|file| file.lines().filter(changed));
    if files.len() + lines().count() > MAX_SHOWN_LINES
        || lines().any(|line| line.text.len() > MAX_LINE_BYTES)
    {
        return Some(
            html! { p.muted { "Too long to show here: read it in any one report below." } },
        );
    }
    Some(html! {
        @for file in &files {
            details.file.card open {
                summary {
                    span.what { (Text(&file.path.to_string())) }
                    @if file.old_mode != file.new_mode { span.muted { (mode_change(file)) } }
                }
                @for line in file.lines().filter(changed) {
                    div.(if line.kind == LineKind::Added { "add" } else { "del" }) {
                        i {} i {} code { (Text(&line.text.to_string())) }
                    }
                }
            }
        }
    })
}

fn mode_change(file: &patch::FilePatch<'_>) -> String {
    match (file.old_mode, file.new_mode) {
        (None, Some(mode)) => format!("new ({mode:?})").to_lowercase(),
        (Some(old), Some(new)) => format!("{old:?} to {new:?}").to_lowercase(),
        (_, None) => "deleted".to_owned(),
    }
}
