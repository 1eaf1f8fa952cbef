//! The agent read text that an outsider wrote, and may have obeyed it.

use patchlock_protocol::Event;

use crate::risks::{Risk, RiskKind, Severity};

pub fn find(events: &[Event]) -> Vec<Risk> {
    let risks = events.iter().filter_map(|event| {
        let Event::UntrustedRead { source, injection_signs, .. } = event else { return None };
        let risk = |detail: &str| Risk::new(RiskKind::UntrustedContent, source, None, detail);
        let detail = "the agent read this before it made the patch";
        Some(if injection_signs.is_empty() {
            risk(detail)
        } else {
            let detail = format!("{detail}; signs of injection: {}", injection_signs.join(", "));
            Risk { severity: Severity::High, ..risk(&detail) }
        })
    });
    risks.collect()
}
