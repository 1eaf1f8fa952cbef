//! The index after a patch is applied.

use gix::index::{
    State,
    entry::{Flags, Stat},
    extension,
};

use super::plan::{Step, holds};
use crate::{
    Base, Error,
    checkout::{index_mode, index_stat, leaf_of},
    conventions::Conventions,
    error::At,
    paths,
};

/// Reads the new files' timestamps, so they must be in place.
pub fn update(index: &mut State, head: &Base, steps: &[Step]) -> Result<(), Error> {
    for step in steps {
        if let Ok(position) = index.entry_index_by_path(step.change.path.as_ref()) {
            index.entries_mut()[position].flags |= Flags::REMOVE;
        }
    }
    index.remove_entries(|_, _, entry| entry.flags.contains(Flags::REMOVE));
    smudge_racy(&mut Conventions::new(head), index);
    for Step { change, .. } in steps {
        if let Some(root) = index.tree_mut() {
            forget_tree_ids(root, &change.path);
        }
        if let Some(new) = &change.new {
            let file = head.root().join(change.as_path());
            let (stat, mode) =
                (index_stat(&rustix::fs::lstat(&file).at(&file)?), index_mode(new.mode));
            index.dangerously_push_entry(stat, new.id, Flags::empty(), mode, change.path.as_ref());
        }
    }
    index.sort_entries();
    Ok(())
}

/// Git distrusts an entry that is as young as the index. A newer index would end that, and hide an
/// edit made in the same second, so such an entry loses its timestamps.
fn smudge_racy(conventions: &mut Conventions, index: &mut State) {
    let written = index.timestamp();
    for (entry, path) in index.entries_mut_with_paths() {
        if entry.stat.is_racy(written, Default::default())
            && !holds(conventions, path, leaf_of(entry)).unwrap_or(false)
        {
            entry.stat = Stat::default();
        }
    }
}

fn forget_tree_ids(mut folder: &mut extension::Tree, path: &[u8]) {
    for name in paths::names(path) {
        folder.num_entries = None;
        match folder.children.iter_mut().find(|child| child.name[..] == *name) {
            Some(child) => folder = child,
            None => return,
        }
    }
    // A folder has become a file.
    folder.num_entries = None;
    folder.children.clear();
}
