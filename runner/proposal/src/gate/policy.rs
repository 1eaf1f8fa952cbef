//! Which changes may leave at all, whatever the scanner finds.

use std::collections::HashSet;

use gix::ObjectId;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Reason, Rule, content, links, names};
use crate::{Error, FileChange, Mode, conventions::Conventions, paths, store::Store};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    opened: Globs,
    /// `None`: everything.
    writable: Option<Globs>,
}

impl Policy {
    /// `allow_paths` opens protected paths. If `only_paths` is not empty, nothing else may change.
    pub fn new(allow_paths: &[String], only_paths: &[String]) -> Result<Self, Error> {
        let writable = (!only_paths.is_empty()).then(|| Globs::new(only_paths)).transpose()?;
        Ok(Self { opened: Globs::new(allow_paths)?, writable })
    }

    /// Everything against `files`, which make `tree` of the base.
    pub(super) fn review(
        &self,
        conventions: &mut Conventions,
        tree: ObjectId,
        files: &[FileChange],
    ) -> Result<Vec<Reason>, Error> {
        let base = conventions.base.tree;
        let stand_ins = links::protected_targets(&conventions.store, base)?;
        let stand_ins = stand_ins.iter().map(|path| names::folded(path)).collect();
        let mut reasons = Vec::new();
        for file in files {
            let filtered = file.sides().any(|side| side.mode.is_file())
                && conventions.filter(&file.path)?.is_some();
            let reason = (self.review_place(file, &stand_ins).or(filtered.then_some(Rule::Filter)))
                .map(|rule| rule.at(&file.path))
                .or_else(|| content::review(file));
            reasons.extend(reason);
            reasons.extend(review_new_names(&conventions.store, base, tree, file)?);
        }
        let escaping = links::escaping(&conventions.store, base, tree, files)?;
        reasons.extend(escaping.iter().map(|link| Rule::EscapingLink.at(link)));
        Ok(reasons)
    }

    /// What no patch may hold, whatever is opened. Asked before a path is used for anything.
    pub(crate) fn review_path(path: &[u8]) -> Option<Reason> {
        let git = paths::prefixes(path).find(|prefix| names::is_git_folder(paths::split(prefix).1));
        let is_unsafe = path.len() > names::MAX_PATH_BYTES || !names::is_plain(path);
        git.map(|git| Rule::GitFolder.at(git)).or(is_unsafe.then(|| Rule::UnsafeName.at(path)))
    }

    fn review_place(&self, file: &FileChange, stand_ins: &HashSet<Vec<u8>>) -> Option<Rule> {
        let path = &file.path;
        let is_link = file.sides().any(|side| side.mode == Mode::Link);
        if self.writable.as_ref().is_some_and(|writable| !writable.cover(path)) {
            Some(Rule::OutsideRole)
        } else if self.opened.cover(path) {
            None
        } else if names::is_protected(path, is_link) {
            Some(Rule::ProtectedPath)
        } else {
            let stands_in =
                paths::prefixes(&names::folded(path)).any(|path| stand_ins.contains(path));
            stands_in.then_some(Rule::ProtectedTarget)
        }
    }
}

/// Names that the base already has are not the patch's doing: Linux has a file called `aux.c`.
fn review_new_names(
    store: &Store,
    base: ObjectId,
    tree: ObjectId,
    file: &FileChange,
) -> Result<Option<Reason>, Error> {
    if file.old.is_some() {
        return Ok(None);
    }
    let (mut before, mut after) = (Some(base), Some(tree));
    for prefix in paths::prefixes(&file.path) {
        let (name, folder) = (paths::split(prefix).1, after.expect("the tree holds the new file"));
        let known = before.map(|before| store.child(before, name)).transpose()?.flatten();
        if known.is_none() && names::is_reinterpreted(name) {
            return Ok(Some(Rule::UnsafeName.at(prefix)));
        }
        if known.is_none() && store.folded_names(folder)?[&names::folded(name)].len() > 1 {
            return Ok(Some(Rule::CaseCollision.at(prefix)));
        }
        before = known.and_then(|node| node.folder());
        after = store.child(folder, name)?.and_then(|node| node.folder());
    }
    Ok(None)
}

/// Globs from the repository's root. One that names a folder covers all that is beneath it.
#[derive(Clone, Debug, Default)]
struct Globs(GlobSet);

impl Globs {
    fn new(globs: &[String]) -> Result<Self, Error> {
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            let glob = glob.trim_start_matches("./").trim_matches('/');
            set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        }
        Ok(Self(set.build()?))
    }

    fn cover(&self, path: &[u8]) -> bool {
        !self.0.is_empty()
            && paths::prefixes(path).any(|path| self.0.is_match(paths::as_path(path)))
    }
}
