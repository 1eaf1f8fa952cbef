//! What a patch makes of a `HEAD` that has moved on from the patch's base.

use gix::{
    diff::blob::InternedInput,
    merge::blob::{Resolution, builtin_driver},
};

use super::{Error, Paths};
use crate::{
    Base, FileChange, Mode, Side,
    conventions::{self, Conventions},
    gate::{content::is_binary, links},
};

enum Merged {
    /// `HEAD` has the change already.
    Committed,
    Change(FileChange),
    Conflict,
}

/// `files` as changes to `head`, without those that it has already.
pub fn onto(head: &Base, files: &[FileChange]) -> Result<Vec<FileChange>, Error> {
    let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
    for (file, merged) in files.iter().zip(conventions::map(head, files, merge_file)?) {
        match merged {
            Merged::Committed => {}
            Merged::Change(change) => changes.push(change),
            Merged::Conflict => conflicts.push(file.path.clone()),
        }
    }
    Paths::refuse(conflicts, Error::Conflict)?;

    // The gate judged the patch on its base. With newer commits, a link may lead elsewhere.
    let store = head.store();
    let conflicts = match store.edit(head.tree, &changes) {
        Err(crate::Error::FileAndFolder(path)) => vec![path],
        tree => links::escaping(&store, head.tree, tree?, &changes)?,
    };
    Paths::refuse(conflicts, Error::Conflict)?;
    Ok(changes)
}

fn merge_file(conventions: &mut Conventions, file: &FileChange) -> Result<Merged, crate::Error> {
    let ours = conventions.store.side_at(conventions.base.tree, &file.path)?;
    let new = if let Some(side) = changed_one(&file.old, &ours, &file.new) {
        side.clone()
    } else if let Some((mode, bytes)) = merge_sides([&file.old, &ours, &file.new]) {
        Some(conventions.store.new_side(mode, bytes)?)
    } else {
        return Ok(Merged::Conflict);
    };
    Ok(if new == ours {
        Merged::Committed
    } else if conventions.needs_filter(file)? {
        Merged::Conflict
    } else {
        Merged::Change(FileChange { path: file.path.clone(), old: ours, new })
    })
}

/// Merges a file that both sides changed. `None` is a conflict.
fn merge_sides(sides: [&Option<Side>; 3]) -> Option<(Mode, Vec<u8>)> {
    let [base, ours, theirs] = sides.map(|side| side.as_ref().filter(|side| side.mode.is_file()));
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let mode = *changed_one(&base.mode, &ours.mode, &theirs.mode)?;
    let bytes = changed_one(&base.bytes, &ours.bytes, &theirs.bytes).cloned();
    Some((mode, bytes.or_else(|| merge_lines(&base.bytes, &ours.bytes, &theirs.bytes))?))
}

/// The side that changed, unless both did and disagree.
fn changed_one<'a, T: Eq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if is_binary(ours) {
        return None;
    }
    let (mut merged, mut lines) = (Vec::new(), InternedInput::default());
    let (labels, options) = Default::default();
    let resolution =
        builtin_driver::text(&mut merged, &mut lines, labels, ours, base, theirs, options);
    (resolution == Resolution::Complete).then_some(merged)
}
