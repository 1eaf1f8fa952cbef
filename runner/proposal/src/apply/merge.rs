//! What a patch makes of `HEAD`, which may have moved on from the patch's base.

use std::borrow::Cow;

use gix::{
    diff::blob::InternedInput,
    merge::blob::{Resolution, builtin_driver},
};

use super::{Error, Paths};
use crate::{
    ClearedPatch, FileChange, Side,
    conventions::Conventions,
    gate::{content::is_binary, links},
    store::Leaf,
};

/// A change to one file of `HEAD`.
pub struct Target<'a> {
    /// Owned if it had to be merged.
    pub change: Cow<'a, FileChange>,
    pub old: Option<Leaf>,
    pub new: Option<Leaf>,
}

enum Merged<'a> {
    Committed,
    Target(Target<'a>),
    Conflict,
}

/// Leaves out the files whose change `HEAD` has already.
pub fn onto_head<'a>(
    conventions: &mut Conventions,
    patch: &'a ClearedPatch,
) -> Result<Vec<Target<'a>>, Error> {
    let head = conventions.base;
    let moved = head.commit != patch.base();
    let merged =
        conventions.map(patch.files(), |conventions, file| merge_file(conventions, file, moved))?;
    let (mut targets, mut conflicts) = (Vec::new(), Vec::new());
    for (file, merged) in patch.files().iter().zip(merged) {
        match merged {
            Merged::Committed => {}
            Merged::Target(target) => targets.push(target),
            Merged::Conflict => conflicts.push(file.path.clone()),
        }
    }
    // The gate judged the patch on its base. With newer commits, a link may lead elsewhere.
    if moved && conflicts.is_empty() {
        let files: Vec<_> =
            targets.iter().map(|target| target.change.clone().into_owned()).collect();
        match conventions.store.edit(head.tree, &files, targets.iter().map(|target| target.new)) {
            Err(crate::Error::FileAndFolder(path)) => conflicts.push(path),
            tree => conflicts = links::escaping(&conventions.store, head.tree, tree?, &files)?,
        }
    }
    Paths::refuse(conflicts, Error::Conflict)?;
    Ok(targets)
}

fn merge_file<'a>(
    conventions: &mut Conventions,
    file: &'a FileChange,
    moved: bool,
) -> Result<Merged<'a>, crate::Error> {
    let old = conventions.store.leaf(conventions.base.tree, &file.path)?;
    let mut change = Cow::Borrowed(file);
    if moved {
        let ours = old.map(|leaf| conventions.store.side(leaf)).transpose()?;
        let Some(new) = merge_sides(&file.old, &ours, &file.new) else {
            return Ok(Merged::Conflict);
        };
        if new == ours {
            return Ok(Merged::Committed);
        }
        if file.sides().any(|side| side.mode.is_file()) && conventions.filter(&file.path)?.is_some()
        {
            return Ok(Merged::Conflict);
        }
        if ours != file.old {
            change = Cow::Owned(FileChange { path: file.path.clone(), old: ours, new });
        }
    }
    let new = change.new.as_ref().map(|new| conventions.store.leaf_of(new)).transpose()?;
    Ok(Merged::Target(Target { change, old, new }))
}

/// `None` is a conflict.
fn merge_sides(
    base: &Option<Side>,
    ours: &Option<Side>,
    theirs: &Option<Side>,
) -> Option<Option<Side>> {
    if let Some(side) = changed_one(base, ours, theirs) {
        return Some(side.clone());
    }
    let [base, ours, theirs] =
        [base, ours, theirs].map(|side| side.as_ref().filter(|side| side.mode.is_file()));
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let mode = *changed_one(&base.mode, &ours.mode, &theirs.mode)?;
    let bytes = changed_one(&base.bytes, &ours.bytes, &theirs.bytes).cloned();
    let bytes = bytes.or_else(|| merge_lines(&base.bytes, &ours.bytes, &theirs.bytes))?;
    Some(Some(Side { mode, bytes }))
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
