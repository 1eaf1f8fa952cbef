//! Reads a stopped view's changes, which are hostile, as `git add --all` would.

use std::{
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{
    Workbench,
    fingerprint::Fingerprint,
    suspects::{Fate, Suspect},
};
use crate::{
    Changes, Error, FileChange, MAX_PATCH_BYTES, Policy, Reason, Rule, Staged, StagedPatch,
    Withheld,
    conventions::{self, Comparison, Conventions},
    disk::OnDisk,
    patch,
    store::Leaf,
};

pub enum Verdict {
    Unchanged,
    Changed(FileChange),
    Refused(Reason),
    /// By itself. No other reason is given beside this one, since reading stops.
    TooLarge(Reason),
    /// Other files have made the patch too large already.
    Unread,
}

impl Workbench<'_> {
    pub fn stage(&mut self, changes: &Changes, policy: &Policy) -> Result<Staged, Error> {
        let suspects = self.suspects(changes)?;
        let (mut files, mut reasons, mut all_read) = (Vec::new(), Vec::new(), true);
        for verdict in self.verdicts(&changes.root, &suspects)? {
            match verdict {
                Verdict::Unchanged => {}
                Verdict::Changed(file) => files.push(file),
                Verdict::Refused(reason) => reasons.push(reason),
                Verdict::TooLarge(reason) => {
                    return Ok(Staged::Withheld(Withheld::new(vec![reason])));
                }
                // Files are read in any order, so the one to blame may still follow.
                Verdict::Unread => all_read = false,
            }
        }
        if !all_read {
            return Ok(Staged::Withheld(Rule::TooLarge.into()));
        }
        let Conventions { base, store, .. } = &self.conventions;
        if let Some(watch) = &self.watch {
            reasons.extend(watch.doubts(base, &files)?);
        }
        match store.edit(base.tree, &files) {
            // A refused path keeps its old entry, which may be in another's way.
            Err(Error::FileAndFolder(_)) if !reasons.is_empty() => {
                Ok(Staged::Withheld(Withheld::new(reasons)))
            }
            tree => {
                StagedPatch::judge(&self.conventions, policy, tree?, files, reasons, patch::write)
            }
        }
    }

    /// One for each suspect, whose files lie under `root`.
    pub(super) fn verdicts(
        &self,
        root: &Path,
        suspects: &[Suspect],
    ) -> Result<Vec<Verdict>, Error> {
        let leftovers = &self.leftovers;
        // The patch is at least this long. Once it is too long, nothing more is read.
        let least_size = AtomicUsize::new(0);
        conventions::map(self.conventions.base, suspects, |conventions, suspect| {
            if let Some(Some(leftover)) = leftovers.get(&suspect.path)
                && suspect.fate == Fate::Written
                && leftover.fits(root, &suspect.path)?
            {
                return Ok(Verdict::Unchanged);
            }
            if least_size.load(Relaxed) > MAX_PATCH_BYTES {
                return Ok(Verdict::Unread);
            }
            let verdict = verdict(conventions, root, suspect)?;
            if let Verdict::Changed(file) = &verdict {
                let size = least_patch_size(file);
                least_size.fetch_add(size, Relaxed);
                if size > MAX_PATCH_BYTES {
                    return Ok(Verdict::TooLarge(Rule::TooLarge.at(&file.path)));
                }
            }
            Ok(verdict)
        })
    }
}

fn least_patch_size(file: &FileChange) -> usize {
    let header = "diff --git a/ b/\nnew file mode 100644\n".len() + 2 * file.path.len();
    header + file.old_bytes().len().abs_diff(file.new_bytes().len())
}

fn verdict(
    conventions: &mut Conventions,
    root: &Path,
    suspect: &Suspect,
) -> Result<Verdict, Error> {
    let &Suspect { ref path, old, fate } = suspect;
    if let Some(reason) = Policy::review_path(path) {
        return Ok(Verdict::Refused(reason));
    }
    if let Some(submodule) = conventions.submodule_above(path)? {
        let only_touched = fate == Fate::Written && is_copy(conventions.base.root(), root, path)?;
        let refusal = Verdict::Refused(Rule::Submodule.at(submodule));
        return Ok(if only_touched { Verdict::Unchanged } else { refusal });
    }
    let on_disk = match fate {
        Fate::Written => OnDisk::at(root, path)?,
        Fate::Removed => OnDisk::Nothing,
    };
    let new = match on_disk {
        OnDisk::Content(content) => {
            let mode = content.mode;
            match (conventions.compare(path, content, old)?, old) {
                (Comparison::TooLarge, _) => return Ok(Verdict::TooLarge(Rule::TooLarge.at(path))),
                (Comparison::NeedsFilter, _) => return Ok(Verdict::Refused(Rule::Filter.at(path))),
                (Comparison::Differs(side), _) => Some(side),
                (Comparison::Same, Some(old)) if old.mode != mode => {
                    Some(conventions.store.side(Leaf { mode, ..old })?)
                }
                (Comparison::Same, _) => return Ok(Verdict::Unchanged),
            }
        }
        _ if old.is_none() => return Ok(Verdict::Unchanged),
        OnDisk::Special => return Ok(Verdict::Refused(Rule::SpecialFile.at(path))),
        OnDisk::Nothing | OnDisk::Folder => None,
    };
    let old = old.map(|old| conventions.store.side(old)).transpose()?;
    Ok(Verdict::Changed(FileChange { path: path.clone(), old, new }))
}

/// Whether the view's file at `path` is the same as the checkout's.
fn is_copy(checkout: &Path, view: &Path, path: &[u8]) -> Result<bool, Error> {
    Fingerprint::of(checkout, path)?.map_or(Ok(false), |original| original.fits(view, path))
}
