//! Rebuilds the change that a patch from disk describes. The patch is hostile.

use super::Workbench;
use crate::{
    Error, FileChange, MAX_PATCH_BYTES, Mode, Policy, Rule, Side, Staged, StagedPatch, Withheld,
    conventions::Conventions,
    patch::{self, FilePatch},
    store::Leaf,
};

impl Workbench<'_> {
    pub fn stage_patch(&mut self, bytes: Vec<u8>, policy: &Policy) -> Result<Staged, Error> {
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
        let base = self.conventions.base;
        let rebuilt = self.conventions.map(&by_file, rebuild)?;
        let (files, leaves): (Vec<_>, Vec<_>) = rebuilt.into_iter().unzip();
        let tree = self.conventions.store.edit(base.tree, &files, leaves)?;
        StagedPatch::judge(&mut self.conventions, policy, tree, files, Vec::new(), |_| Ok(bytes))
    }
}

fn rebuild(
    conventions: &mut Conventions,
    sections: &&[FilePatch],
) -> Result<(FileChange, Option<Leaf>), Error> {
    let (store, path) = (&conventions.store, sections[0].path.clone());
    let old = store.leaf(conventions.base.tree, &path)?.map(|leaf| store.side(leaf)).transpose()?;
    let new = match sections {
        [only] => only.apply_to(old.as_ref()).ok(),
        [deletion, addition] if deletion.new_mode.is_none() => {
            deletion.apply_to(old.as_ref()).and_then(|_| addition.apply_to(None)).ok()
        }
        _ => None,
    };
    let is_possible = |new: &Option<Side>| {
        *new != old
            && new.as_ref().is_none_or(|new| new.mode != Mode::Link || !new.bytes.is_empty())
    };
    let Some(new) = new.filter(is_possible) else { return Err(Error::DoesNotFit(path)) };
    let leaf = new.as_ref().map(|new| store.leaf_of(new)).transpose()?;
    Ok((FileChange { path, old, new }, leaf))
}
