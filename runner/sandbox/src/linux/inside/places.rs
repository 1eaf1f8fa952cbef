//! What the plan allows at a path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Tier;
use crate::linux::wire::{Mount, Setup, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Writable,
    ReadOnly,
    Outside,
}

pub struct Places(BTreeMap<PathBuf, Place>);

impl Places {
    pub fn new(setup: &Setup, writable: &[PathBuf]) -> Self {
        // A later entry for the same path replaces an earlier one.
        let mut places = BTreeMap::new();
        if setup.tier == Tier::Basic {
            places.extend(setup.readable.iter().map(|path| (path.clone(), Place::ReadOnly)));
        }
        for Mount { at, source } in &setup.mounts {
            let is_mask = *source == Source::EmptyFolder;
            places.insert(at.clone(), if is_mask { Place::Outside } else { Place::ReadOnly });
        }
        places.extend(setup.hidden.iter().map(|path| (path.clone(), Place::Outside)));
        places.insert(setup.view.clone(), Place::ReadOnly);
        places.extend(writable.iter().map(|path| (path.clone(), Place::Writable)));
        Self(places)
    }

    /// Goes by the name alone: the innermost folder around `path` that the plan names decides.
    pub fn of(&self, path: &Path) -> Place {
        path.ancestors().find_map(|folder| self.0.get(folder)).copied().unwrap_or(Place::Outside)
    }
}
