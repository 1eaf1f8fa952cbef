//! The top of the report: verdict, risks, checks and cost.

use std::time::SystemTime;

use maud::{Markup, html};
use patchlock_protocol::{CheckResult, CheckedTree, Event, Outcome};

use super::{
    diff::anchor,
    page::{Text, prose, tone},
    timeline,
};
use crate::{
    Risk, RunResult, Severity,
    checks::{Verdict, ending, run_on},
    text::{count, duration, shorten},
};

/// The rest are folded away.
const RISKS_IN_VIEW: usize = 12;

pub fn header(result: &RunResult, events: &[(SystemTime, Event)]) -> Markup {
    let task = events.iter().find_map(|(_, event)| match event {
        Event::Task { text, .. } => text.clone(),
        _ => None,
    });
    let high = result.risks.iter().filter(|risk| risk.severity == Severity::High).count();
    let (risk_tone, risk_note) = match (result.risks.len(), high) {
        (0, _) if !result.has_patch() => ("", "no patch to review".to_owned()),
        (0, _) => ("good", "nothing to flag".to_owned()),
        (_, 0) => ("warn", "none high".to_owned()),
        _ => ("bad", format!("{high} high")),
    };
    let needs_care = high > 0 && result.outcome == Outcome::Proposed;
    let tone = if needs_care { "warn" } else { tone(result.outcome) };
    let passed = result.checks.iter().filter(|check| check.passed).count();
    let proven = |check| matches!(result.verdict(check), Some(Verdict::Proven | Verdict::Fixed));
    let (check_tone, check_note) = match result.checks.len() {
        0 => ("", "none ran"),
        all if passed < all => ("bad", "passed"),
        _ if result.checks.iter().any(proven) => ("good", "passed, red to green"),
        _ => ("good", "passed"),
    };
    html! {
        header {
            h1 class=(tone) {
                (result.headline())
                @if needs_care { ", with " (count(high, "high risk")) }
            }
            @if let Some(mut task) = task {
                p.task { ({ shorten(&mut task, 400); prose(task.trim()) }) }
            }
            div.tiles {
                a.tile.(risk_tone) href="#risks" {
                    "Risks" b { (result.risks.len()) } small { (risk_note) }
                }
                a.tile.(check_tone) href="#checks" {
                    "Checks" b { (passed) " of " (result.checks.len()) } small { (check_note) }
                }
                a.tile href="#changes" {
                    "Changes"
                    @if let Some(changes) = result.changes {
                        b { (count(changes.files, "file")) }
                        small { (line_counts(changes.added, changes.removed)) }
                    } @else {
                        b { "None" } small { "published" }
                    }
                }
                a.tile href="#timeline" {
                    "Cost" b { (result.cost_micros) }
                    small {
                        (count(result.requests as usize, "request")) ", "
                        (duration(timeline::length(events)))
                    }
                }
            }
        }
    }
}

pub fn line_counts(added: usize, removed: usize) -> Markup {
    html! { span.counts { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

pub fn risks(result: &RunResult) -> Markup {
    let (in_view, rest) = result.risks.split_at(result.risks.len().min(RISKS_IN_VIEW));
    let item = |risk: &Risk| {
        html! {
            li {
                (badge(risk)) span.what { (prose(&risk.detail)) }
                a.place href={ "#" (anchor(risk)) } { (Text(&risk.place())) }
            }
        }
    };
    html! {
        @if !result.withheld_reasons.is_empty() {
            section #withheld {
                h2 { "Why it was withheld" }
                ul.card.list {
                    @for reason in &result.withheld_reasons {
                        li {
                            span.badge.bad { (Text(&reason.rule)) }
                            span.what { (prose(&reason.advice)) }
                            span.place {
                                (Text(reason.path.as_deref().unwrap_or_default()))
                                @if let Some(line) = reason.line { ":" (line) }
                            }
                        }
                    }
                }
                p.muted { "No byte of the patch is in this page or in its bundle." }
            }
        }
        @if !in_view.is_empty() {
            section #risks {
                h2 { "Risks" }
                ul.card.list { @for risk in in_view { (item(risk)) } }
                @if !rest.is_empty() {
                    details.more {
                        summary { (rest.len()) " more" }
                        ul.card.list { @for risk in rest { (item(risk)) } }
                    }
                }
            }
        }
    }
}

pub fn badge(risk: &Risk) -> Markup {
    let tone = if risk.severity == Severity::High { "bad" } else { "warn" };
    html! { span.badge.(tone) title={ (risk.kind) ", " (risk.severity) } { (risk.kind.summary()) } }
}

pub fn checks(result: &RunResult) -> Markup {
    html! {
        @if !result.checks.is_empty() {
            section #checks {
                h2 { "Checks" }
                div.card { @for last in &result.checks { (check(result, last)) } }
            }
        }
    }
}

fn check(result: &RunResult, last: &CheckResult) -> Markup {
    let earlier = [CheckedTree::Base, CheckedTree::TestsOnly];
    let earlier = earlier.map(|tree| run_on(&result.baseline_checks, &last.command, tree));
    let runs: Vec<_> = earlier.into_iter().flatten().chain([last]).collect();
    let name = |run: &CheckResult| match run.on {
        CheckedTree::Base => "Base",
        CheckedTree::TestsOnly => "New tests only",
        CheckedTree::Patch => "With the patch",
    };
    html! {
        details.check open[!last.passed] {
            summary {
                code.what { (Text(&last.command)) }
                span.runs {
                    @for run in &runs {
                        span.badge.(if run.passed { "good" } else { "bad" }) {
                            (name(run)) ": " (if run.passed { "pass" } else { "fail" })
                        }
                    }
                }
                @if let Some(verdict) = result.verdict(last) { p.verdict { (verdict) } }
            }
            @for run in runs.iter().rev() {
                p.muted { (name(run)) ": " (ending(run)) " after " (duration(run.millis)) }
                @if let Some(output) = run.output.as_ref().filter(|output| !output.is_empty()) {
                    pre { (Text(output)) }
                }
            }
        }
    }
}

pub fn message(result: &RunResult) -> Markup {
    html! {
        @if result.withheld.is_none() && !result.message.trim().is_empty() {
            section #message {
                h2 { "Message" }
                div.card.message { (prose(result.message.trim())) }
            }
        }
    }
}
