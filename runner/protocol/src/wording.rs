//! Events in words, and other people's text made safe to print.

use std::fmt::{self, Write};

use crate::{CheckResult, CheckedTree, Event, Step};

/// Text that can neither steer a terminal nor act as a CI runner's command. Lines and tabs stay.
pub struct Printable<T>(pub T);

impl<T: fmt::Display> fmt::Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.0.to_string().replace("\r\n", "\n").split_inclusive('\n') {
            // GitHub's runner obeys `::` after leading space, and `##[` anywhere; Azure's `##vso[`.
            let command_start = line.trim_start().starts_with("::").then(|| line.find(':'));
            for (at, character) in line.char_indices() {
                let opens_command = command_start == Some(Some(at))
                    || character == '[' && ["##", "##vso"].iter().any(|m| line[..at].ends_with(m));
                match character {
                    '\n' | '\t' => f.write_char(character)?,
                    _ if opens_command => write!(f, "\\{character}")?,
                    '\u{61c}'
                    | '\u{200e}'
                    | '\u{200f}'
                    | '\u{2028}'..='\u{202e}'
                    | '\u{2066}'..='\u{2069}' => write!(f, "{}", character.escape_unicode())?,
                    _ if character.is_control() => write!(f, "{}", character.escape_default())?,
                    _ => f.write_char(character)?,
                }
            }
        }
        Ok(())
    }
}

/// Holds no quote, but does hold others' text: print it through [`Printable`].
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task { agent, .. } => write!(f, "task for {agent}"),
            Self::Base { commit } => write!(f, "base {commit:.12}"),
            Self::Sandbox { tier, why } => write!(f, "sandbox {tier}: {why}"),
            Self::Step { step } => step.fmt(f),
            Self::ModelRequest { model, usage: Some(usage), cost_micros } => {
                let input = usage.all_input();
                write!(f, "model {model}: {input} tokens in, {} out, {cost_micros}", usage.output)
            }
            Self::ModelRequest { model, usage: None, cost_micros } => {
                write!(f, "model {model}: no usage reported, {cost_micros}")
            }
            Self::Retry { reason, wait_ms, .. } => {
                write!(f, "retrying in {:.1} s: {reason}", *wait_ms as f64 / 1000.0)
            }
            Self::ToolCall { tool, label, ok, .. } => {
                write!(f, "{tool} {label}{}", if *ok { "" } else { " (failed)" })
            }
            Self::UntrustedRead { source, injection_signs, .. } if injection_signs.is_empty() => {
                write!(f, "read untrusted {source}")
            }
            Self::UntrustedRead { source, injection_signs, .. } => {
                write!(
                    f,
                    "read untrusted {source}; signs of injection: {}",
                    injection_signs.join(", ")
                )
            }
            Self::Host { host, port, refused: None } => write!(f, "reached {host}:{port}"),
            Self::Host { host, port, refused: Some(why) } => {
                write!(f, "refused {host}:{port}: {why}")
            }
            Self::Refusal { what, advice } => write!(f, "refused {what}: {advice}"),
            Self::Gate { withheld: Some(why), .. } => write!(f, "gate withholds the patch: {why}"),
            Self::Gate { withheld: None, .. } => f.write_str("gate passed"),
            Self::Check(check) => check.fmt(f),
            Self::Approval { by, .. } => write!(f, "approved by {by}"),
            Self::Notice { text } => write!(f, "note: {text}"),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Setup => "setting up",
            Self::Work => "working",
            Self::Gate => "scanning the change",
            Self::Checks => "running the checks",
            Self::Repair => "repairing",
        })
    }
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.exit_code {
            _ if self.passed => "passed",
            Some(_) => "failed",
            None => "timed out",
        };
        let tree = match self.on {
            CheckedTree::Base => "on the base",
            CheckedTree::TestsOnly => "with only the test changes",
            CheckedTree::Patch => "with the patch",
        };
        write!(f, "check {verdict} {tree}: {}", self.command)
    }
}

#[cfg(test)]
mod tests {
    use super::Printable;

    #[test]
    fn text_stays_text() {
        for (text, shown) in [
            ("std::fmt [a]\r\n\tnaïve", "std::fmt [a]\n\tnaïve"),
            ("\u{1b}]0;title\u{7}", "\\u{1b}]0;title\\u{7}"),
            ("a\r::error::b\n  ::add-mask::c", "a\\r::error::b\n  \\::add-mask::c"),
            ("x ##[error]y ##vso[task]", "x ##\\[error]y ##vso\\[task]"),
            ("a\u{202e}b", "a\\u{202e}b"),
        ] {
            assert_eq!(Printable(text).to_string(), shown);
        }
    }
}
