//! The edits that bring a view back to the base, or to the base plus a patch.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use bstr::BString;

use super::{
    Workbench,
    fingerprint::Fingerprint,
    from_view::Verdict,
    suspects::{Fate, Suspect},
};
use crate::{
    Changes, ClearedPatch, Edit, Error, FileChange, Mode, Policy, Side,
    conventions::Conventions,
    paths,
    store::{Leaf, Node},
};

impl Workbench<'_> {
    /// The edits that put tracked files back as the base has them. Files that setup made stay,
    /// and enter a later patch only if their content changes.
    pub fn after_setup(&mut self, changes: &Changes) -> Result<Vec<Edit>, Error> {
        let mut tracked = Vec::new();
        for suspect in self.suspects(changes)? {
            // Fetching what Git LFS points to is what setup is for.
            let fetched = suspect.fate == Fate::Written
                && suspect.old.is_some()
                && self.conventions.filter(&suspect.path)?.is_some();
            if suspect.old.is_some() && !fetched {
                tracked.push(suspect);
            } else {
                self.leave(&changes.root, suspect)?;
            }
        }
        self.undo(&changes.root, &tracked)
    }

    /// After checks have run on the base plus `patch`: the edits that take back all that they
    /// wrote, except what is ignored.
    pub fn undo_litter(
        &mut self,
        changes: &Changes,
        patch: &ClearedPatch,
    ) -> Result<Vec<Edit>, Error> {
        let patched: HashSet<_> = patch.files().iter().map(|file| &file.path).collect();
        let mut litter = Vec::new();
        for suspect in self.suspects(changes)? {
            let path = &suspect.path;
            if patched.contains(path) {
                continue;
            }
            if self.leftovers.contains_key(path)
                || self.conventions.submodule_above(path)?.is_some()
            {
                self.leave(&changes.root, suspect)?;
            } else {
                litter.push(suspect);
            }
        }
        let mut edits = self.undo(&changes.root, &litter)?;
        edits.extend(self.edits(patch, &|_| true)?);
        Ok(edits)
    }

    fn leave(&mut self, root: &Path, Suspect { path, fate, .. }: Suspect) -> Result<(), Error> {
        if fate == Fate::Written && Policy::review_path(&path).is_none() {
            let fingerprint = Fingerprint::of(root, &path)?;
            self.leftovers.insert(path, fingerprint);
        }
        Ok(())
    }

    fn undo(&mut self, root: &Path, suspects: &[Suspect]) -> Result<Vec<Edit>, Error> {
        let (mut removals, mut writes) = (Vec::new(), Vec::new());
        for (suspect, verdict) in suspects.iter().zip(self.verdicts(root, suspects)?) {
            match (verdict, suspect.old) {
                (Verdict::Unchanged, _) | (_, Some(Leaf { mode: Mode::Submodule, .. })) => {}
                (_, None) => removals.push(Edit::remove(&suspect.path)),
                (_, Some(old)) => {
                    let old = self.conventions.store.side(old)?;
                    writes.push(self.write(&suspect.path, old)?);
                }
            }
        }
        removals.append(&mut writes);
        Ok(removals)
    }

    /// The edits that turn the base into the base plus those files of `patch` that `keep` chooses.
    pub fn edits(
        &mut self,
        patch: &ClearedPatch,
        keep: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<Edit>, Error> {
        let files: Vec<_> = patch.files().iter().filter(|file| keep(file.as_path())).collect();
        let mut removals = BTreeSet::new();
        let mut emptied = HashMap::new();
        for deleted in files.iter().filter(|file| file.new.is_none()) {
            // A checkout has no empty folders.
            let mut gone = &deleted.path[..];
            for folder in paths::folders_above(&deleted.path) {
                if self.is_emptied(folder, &files, &mut emptied)? {
                    gone = folder;
                    break;
                }
            }
            removals.insert(gone);
        }
        let mut edits: Vec<_> = removals.into_iter().map(Edit::remove).collect();
        for file in files {
            edits.extend(file.new.clone().map(|new| self.write(&file.path, new)).transpose()?);
        }
        Ok(edits)
    }

    /// Whether `files` delete all that the base has in `folder`, and add nothing there.
    fn is_emptied(
        &self,
        folder: &[u8],
        files: &[&FileChange],
        known: &mut HashMap<BString, bool>,
    ) -> Result<bool, Error> {
        if let Some(&emptied) = known.get(bstr::BStr::new(folder)) {
            return Ok(emptied);
        }
        let Conventions { store, base, .. } = &self.conventions;
        let prefix = paths::join(folder, b"");
        let inside = &files[files.partition_point(|file| file.path < prefix)..];
        let inside = &inside[..inside.partition_point(|file| file.path.starts_with(&prefix))];
        let mut emptied = inside.iter().all(|file| file.new.is_none());
        let id = store.folder(base.tree, folder)?.expect("the base holds what a patch deletes");
        for entry in &store.tree(id)?.entries {
            let path = paths::join(folder, &entry.filename);
            emptied = emptied
                && match Node::of(entry) {
                    Node::Folder(_) => self.is_emptied(&path, inside, known)?,
                    Node::Leaf(_) => inside.binary_search_by(|file| file.path.cmp(&path)).is_ok(),
                };
        }
        known.insert(folder.into(), emptied);
        Ok(emptied)
    }

    fn write(&mut self, path: &[u8], Side { mode, bytes, .. }: Side) -> Result<Edit, Error> {
        Ok(Edit::write(path, mode, self.conventions.for_checkout(path, mode, bytes)?))
    }
}
