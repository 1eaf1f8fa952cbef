//! Reads a stopped view's changes, which are hostile, as `git add --all` would.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bstr::BString;

use super::{Workbench, fingerprint::Fingerprint};
use crate::{
    Changes, Error, FileChange, MAX_PATCH_BYTES, Mode, Policy, Reason, Rule, Staged, StagedPatch,
    Withheld,
    conventions::{Comparison, Conventions},
    disk::OnDisk,
    error::At,
    gate::names::MAX_PATH_BYTES,
    parallel, patch, paths,
    store::{Leaf, Node},
};

/// A path that may differ from the base and is not ignored.
pub struct Suspect {
    pub path: BString,
    pub old: Option<Leaf>,
    /// If not, the path is gone.
    pub written: bool,
}

pub enum Verdict {
    Unchanged,
    Changed(Box<FileChange>, Option<Leaf>),
    Refused(Reason),
}

impl Workbench<'_> {
    pub fn stage(&mut self, changes: &Changes, policy: &Policy) -> Result<Staged, Error> {
        let suspects = self.suspects(changes)?;
        let verdicts = self.verdicts(&changes.root, &suspects)?;
        let (mut files, mut leaves, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        for (suspect, verdict) in suspects.iter().zip(verdicts) {
            match verdict {
                Verdict::Unchanged => {}
                Verdict::Refused(reason) if reason.rule == Rule::TooLarge.id() => {
                    return Ok(Staged::Withheld(Withheld::new(vec![reason])));
                }
                Verdict::Refused(reason) => reasons.push(reason),
                Verdict::Changed(file, new) => {
                    files.push(*file);
                    leaves.push([suspect.old, new]);
                }
            }
        }
        if let Some(watch) = &self.watch {
            let changed: Vec<_> = files.iter().zip(&leaves).collect();
            let doubts = self.conventions.map(&changed, |conventions, &(file, &[old, _])| {
                Ok(watch.doubt(conventions, file, old)?.map(|rule| rule.at(&file.path)))
            })?;
            reasons.extend(doubts.into_iter().flatten());
        }
        let Conventions { store, base, .. } = &self.conventions;
        let tree = match store.edit(base.tree, &files, leaves.iter().map(|[_, new]| *new)) {
            // A refused path keeps its old entry, which may be in another's way.
            Err(Error::FileAndFolder(_)) if !reasons.is_empty() => {
                return Ok(Staged::Withheld(Withheld::new(reasons)));
            }
            tree => tree?,
        };
        let write = |files: &[FileChange]| {
            let files: Vec<_> = files.iter().zip(leaves).collect();
            let section =
                |_: &mut (), &(file, leaves): &(_, [_; 2])| Ok(patch::write(file, leaves));
            Ok(parallel::map(&files, &mut (), || (), section)?.concat())
        };
        StagedPatch::judge(&mut self.conventions, policy, tree, files, reasons, write)
    }

    /// Sorted by path.
    pub(super) fn suspects(&mut self, changes: &Changes) -> Result<Vec<Suspect>, Error> {
        let written = changes.written.iter().map(|path| paths::as_bytes(path));
        for (folder, name) in written.clone().map(|path| paths::split(path)) {
            if name == b".gitignore" && Policy::review_path(folder).is_none() {
                self.conventions.notice_tool_folder(&changes.root, folder)?;
            }
        }
        let mut suspects: BTreeMap<_, _> =
            self.too_deep.drain(..).map(|folder| (folder, (None, true))).collect();
        let removed = changes.removed.iter().map(|path| (paths::as_bytes(path), false));
        for (path, written) in removed.chain(written.map(|path| (path, true))) {
            let Conventions { store, base, .. } = &self.conventions;
            let node = store.node(base.tree, path)?;
            let above = store.leaf_above(base.tree, path)?;
            let in_submodule = above.is_some_and(|(_, leaf)| leaf.mode == Mode::Submodule);
            let mut gone = |path, leaf| _ = suspects.entry(path).or_insert((Some(leaf), false));
            match (node, above) {
                (Some(node), _) => store.leaves(path.into(), node, &mut gone)?,
                (None, Some((above, leaf))) if !in_submodule => gone(above.into(), leaf),
                _ => {}
            }
            let old = node.and_then(Node::leaf);
            if (written || in_submodule) && (old.is_some() || !self.ignores(path, written)?) {
                suspects.insert(path.into(), (old, written));
            }
        }
        Ok(suspects
            .into_iter()
            .map(|(path, (old, written))| Suspect { path, old, written })
            .collect())
    }

    fn ignores(&mut self, path: &[u8], written: bool) -> Result<bool, Error> {
        if path.len() > MAX_PATH_BYTES {
            return Ok(false);
        }
        // What was removed may have been either.
        Ok(self.conventions.ignores_file(path)?
            || !written && self.conventions.ignores_folder(path)?)
    }

    pub(super) fn verdicts(
        &mut self,
        root: &Path,
        suspects: &[Suspect],
    ) -> Result<Vec<Verdict>, Error> {
        let leftovers = &self.leftovers;
        // The patch is at least this long. Once it is too long, nothing more is read.
        let least_size = AtomicUsize::new(0);
        let judge = |conventions: &mut Conventions, suspect: &Suspect| {
            let path = &suspect.path;
            if let Some(Some(left)) = leftovers.get(path)
                && suspect.written
                && left.fits(root, path)?
            {
                return Ok(Verdict::Unchanged);
            }
            if least_size.load(Relaxed) > MAX_PATCH_BYTES {
                return Ok(Verdict::Refused(Rule::TooLarge.into()));
            }
            let verdict = verdict(conventions, root, suspect)?;
            let Verdict::Changed(file, _) = &verdict else { return Ok(verdict) };
            let size = least_patch_size(file);
            least_size.fetch_add(size, Relaxed);
            Ok(if size > MAX_PATCH_BYTES {
                Verdict::Refused(Rule::TooLarge.at(path))
            } else {
                verdict
            })
        };
        self.conventions.map(suspects, judge)
    }
}

fn least_patch_size(FileChange { path, old, new }: &FileChange) -> usize {
    let [old, new] = [old, new].map(|side| side.as_ref().map_or(0, |side| side.bytes.len()));
    old.abs_diff(new) + 2 * path.len() + "diff --git a/ b/\nnew file mode 100644\n".len()
}

fn verdict(
    conventions: &mut Conventions,
    root: &Path,
    suspect: &Suspect,
) -> Result<Verdict, Error> {
    let &Suspect { ref path, old, written } = suspect;
    let refused = |rule: Rule| Ok(Verdict::Refused(rule.at(path)));
    if let Some(reason) = Policy::review_path(path) {
        return Ok(Verdict::Refused(reason));
    }
    if let Some(submodule) = conventions.submodule_above(path)? {
        let in_checkout = Fingerprint::of(conventions.base.root(), path)?.filter(|_| written);
        let same = in_checkout.map_or(Ok(false), |original| original.fits(root, path))?;
        return Ok(if same {
            Verdict::Unchanged
        } else {
            Verdict::Refused(Rule::Submodule.at(submodule))
        });
    }
    let found =
        if written { OnDisk::at(root, path).at(paths::as_path(path))? } else { OnDisk::Nothing };
    let new = match (found, old) {
        (OnDisk::Special, Some(_)) => return refused(Rule::SpecialFile),
        (OnDisk::Content(content), _) => {
            let mode = content.mode;
            match (conventions.compare(path, content, old)?, old) {
                (Comparison::TooLarge, _) => return refused(Rule::TooLarge),
                (Comparison::NeedsFilter, _) => return refused(Rule::Filter),
                (Comparison::Differs(side, leaf), _) => Some((side, leaf)),
                (Comparison::Same, Some(old)) if old.mode != mode => {
                    let leaf = Leaf { mode, id: old.id };
                    Some((conventions.store.side(leaf)?, leaf))
                }
                (Comparison::Same, _) => return Ok(Verdict::Unchanged),
            }
        }
        (_, Some(_)) => None,
        (_, None) => return Ok(Verdict::Unchanged),
    };
    let (new, leaf) = new.unzip();
    let old = old.map(|old| conventions.store.side(old)).transpose()?;
    Ok(Verdict::Changed(Box::new(FileChange { path: path.clone(), old, new }), leaf))
}
