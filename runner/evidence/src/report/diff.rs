//! The patch, file by file, with each risk on its line.

use std::collections::HashMap;

use bstr::ByteSlice;
use maud::{Markup, PreEscaped, html};
use patchlock_proposal::{
    ClearedPatch, FileChange, Mode, Side,
    patch::{FilePatch, Line, LineKind},
};

use super::{
    highlight::{Colours, changed_part},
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
}

pub fn section(patch: &ClearedPatch, sections: &[FilePatch], risks: &[Risk]) -> Markup {
    let changes: HashMap<_, _> = patch.files().iter().map(|file| (&file.path, file)).collect();
    let mut risks_by_path: HashMap<&str, Vec<&Risk>> = HashMap::new();
    risks.iter().for_each(|risk| risks_by_path.entry(&risk.path).or_default().push(risk));
    let files = sections.iter().map(|section| File {
        change: changes[&section.path],
        section,
        risks: risks_by_path.get(&*section.path.to_str_lossy()).map_or(&[], Vec::as_slice),
        bytes: section.lines().map(|line| line.text.len() + LINE_OVERHEAD).sum(),
    });
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|file| file.risks.is_empty());

    let mut budget = PAGE_BUDGET;
    let fits = |file: &File| budget.checked_sub(file.bytes).map(|left| budget = left).is_some();
    let shown: Vec<bool> = files.iter().map(fits).collect();
    let left_out = shown.iter().filter(|shown| !**shown).count();
    html! {
        section #changes {
            h2 { "Changes" }
            @if left_out > 0 {
                p.warn {
                    "This page has no room for the lines of " (count(left_out, "file")) ". "
                    code { "patchlock show" } " prints them all."
                }
            }
            @for (file, shown) in files.iter().zip(shown) { (file.render(shown)) }
        }
    }
}

/// The id of the place where a risk is marked.
pub fn anchor(risk: &Risk) -> String {
    format!("risk-{:.12}", Digest::of(risk.to_string()))
}

impl File<'_> {
    fn render(&self, shown: bool) -> Markup {
        let section = self.section;
        let path = section.path.to_str_lossy();
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let has_line = |risk: &Risk| shown && section.lines().any(|line| is_about(risk, line));
        let unfolded = !self.risks.is_empty() || shown && self.bytes <= UNFOLDED_BYTES;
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
        let colours = |side: &Option<Side>| {
            side.as_ref().map(|side| Colours::of(language, &side.bytes)).unwrap_or_default()
        };
        let (old, new) = (colours(&self.change.old), colours(&self.change.new));
        let code = |line: &Line, partner: Option<&Line>| {
            let text = line.text.to_str_lossy();
            let changed = partner.map_or(0..0, |it| changed_part(&text, &it.text.to_str_lossy()));
            let colours = if line.new.is_some() { &new } else { &old };
            let mut markup = String::new();
            colours.render(line.new.or(line.old).unwrap_or(1), &text, changed, &mut markup);
            PreEscaped(markup)
        };
        html! {
            @for hunk in &self.section.hunks {
                @if hunk.old_start > 1 || hunk.new_start > 1 { p.gap { "⋯" } }
                @for (line, partner) in hunk.lines.iter().zip(partners(&hunk.lines)) {
                    div class=(class(line.kind)) {
                        i { @if let Some(number) = line.old { (number) } }
                        i { @if let Some(number) = line.new { (number) } }
                        code { (code(line, partner)) }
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
    risk.line.is_some() && risk.line == line.new
        || risk.old_line.is_some() && risk.old_line == line.old
}

fn note(risk: &Risk) -> Markup {
    html! { p.note id=(anchor(risk)) { (badge(risk)) span.what { (prose(&risk.detail)) } } }
}

fn class(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Context => "same",
        LineKind::Removed => "del",
        LineKind::Added => "add",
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
