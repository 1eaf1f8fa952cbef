//! The scanner saw something too uncertain to withhold the patch for.

use patchlock_scanner::Finding;

use crate::risks::{Risk, RiskKind};

pub fn find(advisories: &[Finding]) -> Vec<Risk> {
    let risks = advisories.iter().map(|&Finding { ref rule, ref path, line, removed, .. }| {
        let detail = format!("the scanner's rule `{rule}` matches here");
        let (line, old_line) = if removed { (None, Some(line)) } else { (Some(line), None) };
        Risk { old_line, ..Risk::new(RiskKind::PossibleSecret, path, line, detail) }
    });
    risks.collect()
}
