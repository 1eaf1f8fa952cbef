//! Turns what a view says was written or removed into the paths that a patch could change.

use std::collections::BTreeMap;

use bstr::BString;

use super::Workbench;
use crate::{
    Changes, Error, Mode, Policy,
    conventions::Conventions,
    gate::names::MAX_PATH_BYTES,
    paths,
    store::{Leaf, Node},
};

/// A path that may differ from the base and is not ignored.
pub struct Suspect {
    pub path: BString,
    pub old: Option<Leaf>,
    pub fate: Fate,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Fate {
    Written,
    Removed,
}

type Suspects = BTreeMap<BString, (Option<Leaf>, Fate)>;

impl Workbench<'_> {
    /// Sorted by path.
    pub(super) fn suspects(&mut self, changes: &Changes) -> Result<Vec<Suspect>, Error> {
        for path in &changes.written {
            let (folder, name) = paths::split(paths::as_bytes(path));
            if name == b".gitignore" && Policy::review_path(folder).is_none() {
                self.conventions.notice_tool_folder(&changes.root, folder)?;
            }
        }
        let mut suspects = Suspects::new();
        suspects.extend(self.too_deep.drain(..).map(|folder| (folder, (None, Fate::Written))));
        for (paths, fate) in [(&changes.removed, Fate::Removed), (&changes.written, Fate::Written)]
        {
            for path in paths {
                self.add_suspects(&mut suspects, paths::as_bytes(path), fate)?;
            }
        }
        Ok(suspects.into_iter().map(|(path, (old, fate))| Suspect { path, old, fate }).collect())
    }

    /// Adds `path`, and what the base had in its place: beneath it, or where it needs a folder.
    fn add_suspects(
        &mut self,
        suspects: &mut Suspects,
        path: &[u8],
        fate: Fate,
    ) -> Result<(), Error> {
        let Conventions { store, base, .. } = &self.conventions;
        let mut displace = |path, leaf| {
            suspects.entry(path).or_insert((Some(leaf), Fate::Removed));
        };
        let node = store.node(base.tree, path)?;
        let mut in_submodule = false;
        if let Some(node) = node {
            store.leaves(path.into(), node, &mut displace)?;
        } else if let Some((above, leaf)) = store.leaf_above(base.tree, path)? {
            in_submodule = leaf.mode == Mode::Submodule;
            if !in_submodule {
                displace(above.into(), leaf);
            }
        }
        // A submodule's files are not in the base, so nothing above stands for their removal.
        let counts = fate == Fate::Written || in_submodule;
        let old = node.and_then(Node::leaf);
        if counts && (old.is_some() || !self.ignores(path, fate)?) {
            suspects.insert(path.into(), (old, fate));
        }
        Ok(())
    }

    fn ignores(&mut self, path: &[u8], fate: Fate) -> Result<bool, Error> {
        if path.len() > MAX_PATH_BYTES {
            return Ok(false);
        }
        // What was removed may have been a file or a folder.
        Ok(self.conventions.ignores_file(path)?
            || (fate == Fate::Removed && self.conventions.ignores_folder(path)?))
    }
}
