//! The patch, file by file, with each risk on its line.

use std::collections::HashMap;

use bstr::ByteSlice;
use maud::{Markup, html};
use patchlock_proposal::{
    ClearedPatch, FileChange, Mode, parallel,
    patch::{FilePatch, Line, LineKind},
};

use super::{
    highlight::{Colours, Highlighted, changed_part},
    page::{Text, prose},
    summary::{badge, line_counts},
};
use crate::{Digest, Risk, syntax::Language, text::count};

/// About what a browser opens at once, in bytes of HTML. Files with risks have first claim on it.
const PAGE_BUDGET: usize = 8 << 20;
/// What a line takes in HTML besides its text.
const LINE_OVERHEAD: usize = 100;
/// A larger file starts folded, unless it has a risk.
const UNFOLDED_BYTES: usize = 64 << 10;

struct File<'a> {
    change: &'a FileChange,
    section: &'a FilePatch<'a>,
    risks: &'a [&'a Risk],
    bytes: usize,
    /// Whether the page has room for its lines.
    shown: bool,
}

pub fn section(patch: &ClearedPatch, sections: &[FilePatch], risks: &[Risk]) -> Markup {
    let mut risks_by_path: HashMap<&str, Vec<&Risk>> = HashMap::new();
    for risk in risks {
        risks_by_path.entry(&risk.path).or_default().push(risk);
    }
    let changes = patch.files();
    let files = sections.iter().map(|section| File {
        change: &changes[changes.partition_point(|change| change.path < section.path)],
        section,
        risks: risks_by_path.get(&*section.path.to_str_lossy()).map_or(&[], Vec::as_slice),
        bytes: section.lines().map(|line| line.text.len() + LINE_OVERHEAD).sum(),
        shown: false,
    });
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|file| file.risks.is_empty());
    let mut room = PAGE_BUDGET;
    for file in &mut files {
        if file.bytes <= room {
            room -= file.bytes;
            file.shown = true;
        }
    }
    let left_out = files.iter().filter(|file| !file.shown).count();
    let (cards, listed): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.shown || !file.risks.is_empty());
    let cards = parallel::map(&cards, File::card);
    html! {
        section #changes {
            h2 { "Changes" }
            @if left_out > 0 {
                p.warn {
                    "This page has no room for the lines of " (count(left_out, "file")) ". "
                    code { "patchlock show" } " prints them all."
                }
            }
            @for card in cards { (card) }
            @if !listed.is_empty() {
                details.more {
                    summary { (count(listed.len(), "more file")) }
                    ul.card { @for file in listed { (file.row()) } }
                }
            }
        }
    }
}

/// The id of the place where a risk is marked.
pub fn anchor(risk: &Risk) -> String {
    format!("risk-{:.12}", Digest::of(risk.to_string()))
}

impl File<'_> {
    fn row(&self) -> Markup {
        let section = self.section;
        html! {
            li {
                (Text(&section.path.to_str_lossy()))
                " +" (section.added().count()) " −" (section.removed().count())
                @if let Some(status) = status(section) { ", " (status) }
            }
        }
    }

    fn card(&self) -> Markup {
        let Self { section, shown, .. } = *self;
        let path = section.path.to_str_lossy();
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let has_line = |risk: &Risk| shown && section.lines().any(|line| is_about(risk, line));
        let unfolded = !self.risks.is_empty() || self.bytes <= UNFOLDED_BYTES;
        html! {
            details.file.card open[unfolded] {
                summary {
                    span.what { span.muted { (Text(folder)) } (Text(name)) }
                    @if let Some(status) = status(section) { span.badge { (status) } }
                    @if !self.risks.is_empty() { span.badge.warn { (count(self.risks.len(), "risk")) } }
                    (line_counts(section.added().count(), section.removed().count()))
                }
                @for risk in self.risks.iter().filter(|risk| !has_line(risk)) { (note(risk)) }
                @if shown {
                    (self.hunks(Language::of(&path)))
                } @else {
                    p.gap { "Not shown here: see proposal.patch" }
                }
            }
        }
    }

    fn hunks(&self, language: Option<Language>) -> Markup {
        let sides = [self.change.old_bytes(), self.change.new_bytes()];
        let texts = language.map(|language| (language, sides.map(ByteSlice::to_str_lossy)));
        let mut colours = (texts.as_ref())
            .map(|(language, texts)| texts.each_ref().map(|text| Colours::new(*language, text)));
        let mut spans = |line: &Line, length| match (&mut colours, line.old, line.new) {
            (Some([_, new]), _, Some(number)) => new.of_line(number, length),
            (Some([old, _]), Some(number), _) => old.of_line(number, length),
            _ => Vec::new(),
        };
        html! {
            @for hunk in &self.section.hunks {
                @if hunk.old_start > 1 || hunk.new_start > 1 { p.gap { "⋯" } }
                @for (line, partner) in hunk.lines.iter().zip(partners(&hunk.lines)) {
                    @let text = line.text.to_str_lossy();
                    @let changed = partner.map_or(0..0, |it| changed_part(&text, &it.text.to_str_lossy()));
                    div class=[class(line.kind)] {
                        i { @if let Some(number) = line.old { (number) } }
                        i { @if let Some(number) = line.new { (number) } }
                        code { (Highlighted { text: &text, spans: spans(line, text.len()), changed }) }
                    }
                    @if !line.newline { p.gap { "No newline at the end of the file" } }
                    @for risk in self.risks.iter().filter(|risk| is_about(risk, line)) { (note(risk)) }
                }
            }
        }
    }
}

/// For each line, the one that it replaces or that replaces it, where as many are added as removed.
fn partners<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = Option<&'a Line<'a>>> {
    let is_context = |line: &Line| line.kind == LineKind::Context;
    lines.chunk_by(move |one, next| is_context(one) == is_context(next)).flat_map(|run| {
        let removed = run.iter().take_while(|line| line.kind == LineKind::Removed).count();
        let paired = removed * 2 == run.len();
        (0..run.len()).map(move |at| paired.then(|| &run[(at + removed) % run.len()]))
    })
}

fn is_about(risk: &Risk, line: &Line) -> bool {
    (risk.line.is_some() && risk.line == line.new)
        || (risk.old_line.is_some() && risk.old_line == line.old)
}

fn note(risk: &Risk) -> Markup {
    html! { p.note id=(anchor(risk)) { (badge(risk)) span.what { (prose(&risk.detail)) } } }
}

fn class(kind: LineKind) -> Option<&'static str> {
    match kind {
        LineKind::Context => None,
        LineKind::Removed => Some("del"),
        LineKind::Added => Some("add"),
    }
}

fn status(section: &FilePatch) -> Option<&'static str> {
    match (section.old_mode, section.new_mode) {
        (_, None) => Some("deleted"),
        (None, Some(Mode::Link)) => Some("new link"),
        (_, Some(Mode::Link)) => Some("link"),
        (None, Some(Mode::Executable)) => Some("new executable"),
        (None, _) => Some("new"),
        (Some(Mode::File), Some(Mode::Executable)) => Some("now executable"),
        (Some(Mode::Executable), Some(Mode::File)) => Some("no longer executable"),
        _ => None,
    }
}
