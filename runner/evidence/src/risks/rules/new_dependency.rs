//! A manifest names a package that it did not name before. Another version is not news.

use std::collections::HashSet;

use crate::risks::{Risk, RiskKind, packages::requirements, source::Change};

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let before = changes.iter().flat_map(|change| requirements(&change.old));
    let mut known: HashSet<_> = before.map(|package| package.name).collect();
    let mut risks = Vec::new();
    for change in changes {
        for package in requirements(&change.new) {
            let detail = format!("`{}` is a new dependency", package.name);
            if known.insert(package.name) {
                risks.push(Risk::new(RiskKind::NewDependency, change.path, package.line, detail));
            }
        }
    }
    risks
}
