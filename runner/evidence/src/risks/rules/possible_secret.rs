//! The scanner saw something too uncertain to withhold the patch for.

use patchlock_scanner::Finding;

use crate::risks::{Risk, RiskKind};

pub fn find(advisories: &[Finding]) -> Vec<Risk> {
    let risks = advisories.iter().map(|Finding { rule, path, line, removed, .. }| {
        // A risk's line is one of the new file.
        let (line, place) = if *removed {
            (None, format!("line {line} of the old file, which is removed"))
        } else {
            (Some(*line), "here".to_owned())
        };
        let detail = format!("the scanner's rule `{rule}` matches {place}");
        Risk::new(RiskKind::PossibleSecret, path, line, detail)
    });
    risks.collect()
}
