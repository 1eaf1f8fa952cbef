//! Rebuilds the change that a patch from disk describes. The patch is hostile.

use super::Workbench;
use crate::{
    Error, FileChange, MAX_PATCH_BYTES, Mode, Policy, Rule, Staged, StagedPatch, Withheld,
    conventions::{self, Conventions},
    patch::{self, FilePatch},
};

impl Workbench<'_> {
    pub fn stage_patch(&self, bytes: Vec<u8>, policy: &Policy) -> Result<Staged, Error> {
        if bytes.len() > MAX_PATCH_BYTES {
            return Ok(Staged::Withheld(Rule::TooLarge.into()));
        }
        let sections = patch::parse(&bytes)?;
        let reasons: Vec<_> =
            sections.iter().filter_map(|section| Policy::review_path(&section.path)).collect();
        if !reasons.is_empty() {
            return Ok(Staged::Withheld(Withheld::new(reasons)));
        }
        let mut by_file: Vec<_> = sections.chunk_by(|a, b| a.path == b.path).collect();
        by_file.sort_by_key(|sections| &sections[0].path);
        if let Some(twice) = by_file.windows(2).find(|pair| pair[0][0].path == pair[1][0].path) {
            return Err(Error::DoesNotFit(twice[0][0].path.clone()));
        }
        let Conventions { base, store, .. } = &self.conventions;
        let files = conventions::map(base, &by_file, |conventions, sections| {
            rebuild(conventions, sections)
        })?;
        let tree = store.edit(base.tree, &files)?;
        StagedPatch::judge(&self.conventions, policy, tree, files, Vec::new(), |_| bytes)
    }
}

/// `sections` are all those of one path.
fn rebuild(conventions: &Conventions, sections: &[FilePatch]) -> Result<FileChange, Error> {
    let (store, path) = (&conventions.store, &sections[0].path);
    let misfit = || Error::DoesNotFit(path.clone());
    let old = store.side_at(conventions.base.tree, path)?;
    let (mode, bytes) = match sections {
        [only] => (only.new_mode, only.apply_to(old.as_ref())),
        [deletion, addition] if deletion.new_mode.is_none() => {
            (addition.new_mode, deletion.apply_to(old.as_ref()).and(addition.apply_to(None)))
        }
        _ => return Err(misfit()),
    };
    let bytes = bytes.map_err(|_| misfit())?;
    let is_empty_link = mode == Some(Mode::Link) && bytes.is_empty();
    let new = mode.map(|mode| store.new_side(mode, bytes)).transpose()?;
    if is_empty_link || new == old {
        return Err(misfit());
    }
    Ok(FileChange { path: path.clone(), old, new })
}
