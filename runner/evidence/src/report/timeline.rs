//! The run's events in order, each with its time since the start.

use std::time::SystemTime;

use maud::{Markup, html};
use patchlock_protocol::Event;

use super::page::Text;
use crate::text::{count, duration};

/// A longer timeline starts folded.
const EVENTS_IN_VIEW: usize = 60;

pub fn section(events: &[(SystemTime, Event)]) -> Markup {
    let Some(&(start, _)) = events.first() else { return html! {} };
    html! {
        section #timeline {
            h2 { "Timeline" }
            details.more open[events.len() <= EVENTS_IN_VIEW] {
                summary {
                    (count(events.len(), "event")) " from " (humantime::format_rfc3339_seconds(start))
                }
                ol.card.timeline {
                    @for (at, event) in events {
                        li class=(tone(event)) {
                            time { (duration(millis_between(start, *at))) }
                            div {
                                (Text(&event.to_string()))
                                @if let Event::Task { text: Some(quote), .. }
                                    | Event::ToolCall { input: Some(quote), .. } = event
                                {
                                    code { (Text(quote)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// In milliseconds.
pub fn length(events: &[(SystemTime, Event)]) -> u64 {
    events.first().zip(events.last()).map_or(0, |(first, last)| millis_between(first.0, last.0))
}

/// Zero if the clock was set back.
fn millis_between(start: SystemTime, end: SystemTime) -> u64 {
    end.duration_since(start).unwrap_or_default().as_millis() as u64
}

fn tone(event: &Event) -> &'static str {
    match event {
        Event::Step { .. } => "step",
        Event::Check(check) if check.passed => "good",
        Event::Gate { withheld: None, .. } | Event::Approval { .. } => "good",
        Event::Check(_) | Event::Gate { .. } => "bad",
        Event::Refusal { .. } | Event::Host { refused: Some(_), .. } => "bad",
        Event::UntrustedRead { .. } | Event::Retry { .. } | Event::Notice { .. } => "warn",
        Event::ToolCall { ok: false, .. } => "warn",
        _ => "",
    }
}
