//! Reads leftwards from a value to the name that it is bound to, in whatever syntax.

use super::role::Role;
use crate::{randomness, sieve};

/// How far before a value its name may start.
const REACH: usize = 160;

pub struct Binding<'t> {
    pub name: &'t [u8],
    pub role: Role,
    /// False if only spaces stand between name and value, as in prose.
    pub assigned: bool,
    /// The name is a string, as in JSON.
    pub quoted: bool,
    pub in_url: bool,
}

impl<'t> Binding<'t> {
    /// `None` if the value does not stand on its own.
    pub fn of_value_at(text: &'t [u8], start: usize) -> Option<Self> {
        let mut lead = sieve::before(text, start, REACH);
        lead.last().is_none_or(|&byte| is_gap(byte)).then_some(())?;
        let (mut assigned, mut skipped) = (false, false);
        for _ in 0..5 {
            let (rest, gap) = lead.split_at(lead.len() - sieve::trailing(lead, is_gap));
            if !(skipped || binds(gap)) {
                break;
            }
            let run = sieve::suffix(rest, |byte| {
                sieve::is_alphanumeric(byte) | (byte == b'+') | (byte == b'/')
            });
            let is_data = run.len() >= 20 && randomness::is_random(run);
            let (rest, name) = rest.split_at(rest.len() - sieve::trailing(rest, is_name));
            if name.is_empty() || is_data {
                break;
            }
            assigned |= gap.starts_with(b"(") || gap.iter().any(|byte| b"=:>|".contains(byte));
            let quoted = gap.first().is_some_and(|&byte| sieve::is_quote(byte) || byte == b'\\');
            match Role::of_name(name) {
                Some(role) => {
                    let assigned = assigned || (gap.contains(&b',') && role != Role::Unknown);
                    let role = match rest {
                        [lead @ .., b' '] if role == Role::BareKey => Role::of_key_after(lead),
                        _ => role,
                    };
                    let in_url = rest.ends_with(b"?") || rest.ends_with(b"&");
                    return Some(Self { name, role, assigned, quoted, in_url });
                }
                // A word such as `value` continues a binding from the line or element before.
                None => {
                    (lead, skipped) = (rest.strip_suffix(b"</").unwrap_or(rest), name.len() >= 5)
                }
            }
        }
        Some(Self { name: b"", role: Role::Unknown, assigned: false, quoted: false, in_url: false })
    }
}

pub fn is_name(byte: u8) -> bool {
    sieve::is_alphanumeric(byte) | (byte == b'_') | (byte == b'-') | (byte == b'.')
}

fn is_gap(byte: u8) -> bool {
    byte.is_ascii_whitespace() || sieve::is_quote(byte) || b"=:<>()[]{,\\|&?*!+}@".contains(&byte)
}

/// Whether `gap` joins a name to a value, and not one item or statement to the next.
fn binds(gap: &[u8]) -> bool {
    let first_line = &gap[..sieve::leading(gap, |byte| byte != b'\n')];
    let continued =
        first_line.len() == gap.len() || first_line.iter().any(|byte| b"=:>(\\".contains(byte));
    let arguments = !gap.contains(&b',') || (sieve::is_quote(gap[0]) && !gap.contains(&b')'));
    let padding = first_line.len() < gap.len() && first_line.trim_ascii_end() == b"==";
    continued && arguments && !padding && !sieve::contains_any(gap, &["&&", "}"])
}
