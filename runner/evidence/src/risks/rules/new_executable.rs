//! A file becomes executable, or arrives so.

use std::collections::HashSet;

use patchlock_proposal::Mode;

use crate::risks::{
    Risk, RiskKind,
    source::{Change, Source},
};

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let is_executable = |source: &Source| source.mode == Some(Mode::Executable);
    let deleted = changes.iter().filter(|it| is_executable(&it.old) && !it.new.exists());
    let moved: HashSet<_> = deleted.map(|change| change.old.text).collect();
    let new = changes.iter().filter(|Change { old, new, .. }| {
        is_executable(new) && !is_executable(old) && !moved.contains(new.text)
    });
    let detail = "the file is now executable";
    new.map(|change| Risk::new(RiskKind::NewExecutable, change.path, None, detail)).collect()
}
