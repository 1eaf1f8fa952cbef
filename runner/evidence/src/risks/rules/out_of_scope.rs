//! A change lies outside the paths that the task was about.

use globset::GlobSet;

use crate::risks::{Risk, RiskKind, source::Change};

pub fn find(changes: &[Change], scope: &GlobSet) -> Vec<Risk> {
    let outside = changes.iter().filter(|change| !scope.is_empty() && !scope.is_match(change.path));
    let detail = "the file is outside the task's scope";
    outside.map(|change| Risk::new(RiskKind::OutOfScope, change.path, None, detail)).collect()
}
