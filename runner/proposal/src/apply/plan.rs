//! Decides what is left to do for each file, and that none of it destroys the user's work.

use std::{collections::HashSet, fs, path::Path};

use gix::index::{
    State,
    entry::{Flags, Stage},
};

use super::{Error, Paths};
use crate::{
    Base, FileChange,
    checkout::leaf_of,
    conventions::{self, Comparison, Conventions},
    disk::OnDisk,
    error::At,
    paths,
    store::Leaf,
};

/// A change that is still to be made.
pub struct Step<'a> {
    pub change: &'a FileChange,
    pub reach: Reach,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Reach {
    /// The file is right already.
    Index,
    IndexAndDisk,
}

enum Standing {
    Done,
    Pending(Reach),
    LocalWork,
    Sparse,
}

/// A file that is half-way, as a killed `apply` or a plain `git apply` leaves it, is finished.
pub fn steps<'a>(
    head: &Base,
    index: &State,
    changes: &'a [FileChange],
) -> Result<Vec<Step<'a>>, Error> {
    let deleted = changes.iter().filter(|change| change.new.is_none());
    let planner = Planner { index, deleted: deleted.map(|change| &change.path[..]).collect() };
    let standings = conventions::map(head, changes, |conventions, change| {
        planner.standing(conventions, change)
    })?;
    let (mut steps, mut local, mut sparse) = (Vec::new(), Vec::new(), Vec::new());
    for (change, standing) in changes.iter().zip(standings) {
        match standing {
            Standing::Done => {}
            Standing::Pending(reach) => steps.push(Step { change, reach }),
            Standing::LocalWork => local.push(change.path.clone()),
            Standing::Sparse => sparse.push(change.path.clone()),
        }
    }
    Paths::refuse(local, Error::LocalWork)?;
    Paths::refuse(sparse, Error::Sparse)?;
    Ok(steps)
}

struct Planner<'a> {
    index: &'a State,
    deleted: HashSet<&'a [u8]>,
}

impl Planner<'_> {
    fn standing(
        &self,
        conventions: &mut Conventions,
        change: &FileChange,
    ) -> Result<Standing, crate::Error> {
        let (path, old, new) = (&change.path[..], change.old_leaf(), change.new_leaf());
        if self.is_in_a_sparse_folder(path) {
            return Ok(Standing::Sparse);
        }
        let entry = self.index.entry_by_path(path.into());
        let indexed = entry.and_then(leaf_of);
        if self.is_unmerged(path)
            || (indexed != old && indexed != new)
            || (new.is_some() && self.index_is_in_the_way(path))
        {
            return Ok(Standing::LocalWork);
        }

        // Beyond a link lies another folder, which is neither read nor written.
        let root = conventions.base.root();
        let blocker = non_folder_above(root, path);
        let mut holds = |leaf: Option<Leaf>| match blocker {
            Some(_) => Ok(leaf.is_none()),
            None => holds(conventions, path, leaf),
        };
        let skipped = entry.is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
        // A sparse checkout lacks such a file, which is no work of the user's.
        let untouched = indexed == old && (holds(old)? || (skipped && holds(None)?));
        Ok(if untouched && new.is_none() {
            Standing::Pending(if holds(None)? { Reach::Index } else { Reach::IndexAndDisk })
        } else if untouched {
            let clear = match blocker {
                Some(blocker) => self.deleted.contains(blocker),
                None => old.is_some() || self.is_all_deleted(root, path)?,
            };
            if clear { Standing::Pending(Reach::IndexAndDisk) } else { Standing::LocalWork }
        } else if !holds(new)? {
            Standing::LocalWork
        } else if indexed == new {
            Standing::Done
        } else {
            Standing::Pending(Reach::Index)
        })
    }

    fn is_in_a_sparse_folder(&self, path: &[u8]) -> bool {
        let is_entry =
            |folder| self.index.entry_by_path(paths::join(folder, b"").as_ref()).is_some();
        self.index.is_sparse() && paths::folders_above(path).any(is_entry)
    }

    fn is_unmerged(&self, path: &[u8]) -> bool {
        let entries = self.index.entry_range(path.into());
        entries
            .is_some_and(|entries| self.index.entry(entries.start).stage() != Stage::Unconflicted)
    }

    /// Whether a staged file would make `path` a folder, or one of its folders a file.
    fn index_is_in_the_way(&self, path: &[u8]) -> bool {
        let above =
            paths::folders_above(path).filter_map(|folder| self.index.entry_by_path(folder.into()));
        let beneath =
            self.index.prefixed_entries(paths::join(path, b"").as_ref()).unwrap_or_default();
        above.chain(beneath).any(|entry| !self.deleted.contains(&**entry.path(self.index)))
    }

    /// Whether the patch deletes every file that is on disk at or beneath `path`.
    fn is_all_deleted(&self, root: &Path, path: &[u8]) -> Result<bool, crate::Error> {
        let place = root.join(paths::as_path(path));
        match OnDisk::at(root, path)? {
            OnDisk::Nothing => return Ok(true),
            OnDisk::Folder => {}
            _ => return Ok(self.deleted.contains(path)),
        }
        for entry in fs::read_dir(&place).at(&place)? {
            let name = entry.at(&place)?.file_name();
            if !self.is_all_deleted(root, &paths::join(path, name.as_encoded_bytes()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The file or link on disk that stands where `path` needs a folder.
fn non_folder_above<'p>(root: &Path, path: &'p [u8]) -> Option<&'p [u8]> {
    paths::folders_above(path).find(|folder| {
        root.join(paths::as_path(folder)).symlink_metadata().is_ok_and(|found| !found.is_dir())
    })
}

/// Whether git would record `leaf` for what is on disk at `path`. A folder is no file.
pub fn holds(
    conventions: &mut Conventions,
    path: &[u8],
    leaf: Option<Leaf>,
) -> Result<bool, crate::Error> {
    let base = conventions.base;
    match (OnDisk::at(base.root(), path)?, leaf) {
        (OnDisk::Nothing | OnDisk::Folder, None) => Ok(true),
        (OnDisk::Content(content), Some(leaf)) => {
            let same_mode = content.mode == leaf.mode
                || (content.mode.is_like(leaf.mode) && !base.habits().trusts_modes);
            Ok(same_mode
                && matches!(conventions.compare(path, content, Some(leaf))?, Comparison::Same))
        }
        _ => Ok(false),
    }
}
