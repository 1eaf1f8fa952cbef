//! Which changes may leave at all, whatever the scanner finds.

use std::collections::HashSet;

use gix::ObjectId;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Reason, Rule, content, links, names};
use crate::{
    Error, FileChange, Mode,
    conventions::{self, Conventions},
    paths,
    store::{Node, Store},
};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    opened: Globs,
    /// `None`: everything.
    writable: Option<Globs>,
}

impl Policy {
    /// `allow_paths` opens protected paths. If `only_paths` is not empty, nothing else may change.
    pub fn new(allow_paths: &[String], only_paths: &[String]) -> Result<Self, Error> {
        let writable = if only_paths.is_empty() { None } else { Some(Globs::new(only_paths)?) };
        Ok(Self { opened: Globs::new(allow_paths)?, writable })
    }

    /// What no patch may hold, whatever is opened. Asked before a path is used for anything.
    pub(crate) fn review_path(path: &[u8]) -> Option<Reason> {
        let is_git_folder = |prefix: &&[u8]| names::is_git_folder(paths::split(prefix).1);
        if let Some(git_folder) = paths::prefixes(path).find(is_git_folder) {
            return Some(Rule::GitFolder.at(git_folder));
        }
        let is_unsafe = path.len() > names::MAX_PATH_BYTES || !names::is_plain(path);
        is_unsafe.then(|| Rule::UnsafeName.at(path))
    }

    /// Everything against `files`, which make `tree` of the base.
    pub(super) fn review(
        &self,
        Conventions { base, store, .. }: &Conventions,
        tree: ObjectId,
        files: &[FileChange],
    ) -> Result<Vec<Reason>, Error> {
        let stand_ins = links::protected_targets(store, base.tree)?;
        let stand_ins = stand_ins.iter().map(|path| names::folded(path)).collect();
        let review_file = |conventions: &mut Conventions, file: &FileChange| {
            Ok(match self.review_place(file, &stand_ins) {
                Some(rule) => Some(rule.at(&file.path)),
                None if conventions.needs_filter(file)? => Some(Rule::Filter.at(&file.path)),
                None => content::review(file),
            })
        };
        let mut reasons: Vec<_> =
            conventions::map(base, files, review_file)?.into_iter().flatten().collect();
        for added in files.iter().filter(|file| file.old.is_none()) {
            reasons.extend(review_new_names(store, base.tree, tree, &added.path)?);
        }
        for link in links::escaping(store, base.tree, tree, files)? {
            reasons.push(Rule::EscapingLink.at(&link));
        }
        Ok(reasons)
    }

    /// `stand_ins` are the folded paths that protected ones link to.
    fn review_place(&self, file: &FileChange, stand_ins: &HashSet<Vec<u8>>) -> Option<Rule> {
        let path = &file.path;
        if self.writable.as_ref().is_some_and(|writable| !writable.cover(path)) {
            Some(Rule::OutsideRole)
        } else if self.opened.cover(path) {
            None
        } else if names::is_protected(path)
            || (file.involves(Mode::Link) && names::is_github_folder(path))
        {
            Some(Rule::ProtectedPath)
        } else if paths::prefixes(&names::folded(path)).any(|prefix| stand_ins.contains(prefix)) {
            Some(Rule::ProtectedTarget)
        } else {
            None
        }
    }
}

/// Names that the base already has are not the patch's doing: Linux has a file called `aux.c`.
fn review_new_names(
    store: &Store,
    base: ObjectId,
    tree: ObjectId,
    path: &[u8],
) -> Result<Option<Reason>, Error> {
    let (mut before, mut after) = (Some(base), Some(tree));
    for prefix in paths::prefixes(path) {
        let (name, folder) = (paths::split(prefix).1, after.expect("the tree holds the new file"));
        let known = match before {
            Some(before) => store.child(before, name)?,
            None => None,
        };
        if known.is_none() && names::is_reinterpreted(name) {
            return Ok(Some(Rule::UnsafeName.at(prefix)));
        }
        if known.is_none() && store.folded_names(folder)?[&names::folded(name)].len() > 1 {
            return Ok(Some(Rule::CaseCollision.at(prefix)));
        }
        before = known.and_then(Node::folder);
        after = store.child(folder, name)?.and_then(Node::folder);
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
