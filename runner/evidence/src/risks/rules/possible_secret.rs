//! The scanner saw something too uncertain to withhold the patch for.

use patchlock_scanner::Finding;

use crate::risks::{Risk, RiskKind};

pub fn find(advisories: &[Finding]) -> Vec<Risk> {
    let risks = advisories.iter().map(|Finding { rule, path, line, .. }| {
        let detail = format!("the scanner's rule `{rule}` matches here");
        Risk::new(RiskKind::PossibleSecret, path, Some(*line), detail)
    });
    risks.collect()
}
