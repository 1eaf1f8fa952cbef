//! The survey trusts the index. For the few files of a patch, this makes sure that what the view
//! took from the checkout was the commit's content and nothing else.

use std::{
    collections::HashSet,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{
    Base, Edit, Error, FileChange, Reason, Rule,
    conventions::{self, Comparison, Conventions},
    disk::OnDisk,
};

#[derive(Clone, Debug)]
pub struct Watch {
    since: SystemTime,
    /// The view does not show the checkout at these paths.
    covered: HashSet<PathBuf>,
    /// Whether later edits of the checkout show through the view.
    pub live: bool,
}

impl Watch {
    pub(super) fn new(since: SystemTime, cleanup: &[Edit]) -> Self {
        let covered = cleanup.iter().map(|edit| edit.path().to_owned()).collect();
        Self { since, covered, live: true }
    }

    /// Why any of `files` could hold something of the checkout's own.
    pub(crate) fn doubts(&self, base: &Base, files: &[FileChange]) -> Result<Vec<Reason>, Error> {
        let rules =
            conventions::map(base, files, |conventions, file| self.doubt(conventions, file))?;
        Ok(rules
            .into_iter()
            .zip(files)
            .filter_map(|(rule, file)| Some(rule?.at(&file.path)))
            .collect())
    }

    fn doubt(
        &self,
        conventions: &mut Conventions,
        file: &FileChange,
    ) -> Result<Option<Rule>, Error> {
        let (root, path) = (conventions.base.root(), file.as_path());
        let Ok(found) = root.join(path).symlink_metadata() else { return Ok(None) };
        if found.is_dir() || path.ancestors().any(|path| self.covered.contains(path)) {
            return Ok(None);
        }
        // Nothing records whether the agent took its copy before or after an edit, so any counts.
        let since = self.since.duration_since(UNIX_EPOCH).unwrap_or_default();
        let since = (since.as_secs() as i64, since.subsec_nanos().into());
        if (found.ctime(), found.ctime_nsec()) > since {
            return Ok(self.live.then_some(Rule::CheckoutChanged));
        }
        let Some(stored) = &file.old else { return Ok(None) };
        let on_disk = || OnDisk::at(root, &file.path);
        // Nearly always so, and far cheaper to see than what git would store.
        if let OnDisk::Content(content) = on_disk()?
            && content.size == stored.bytes.len() as u64
            && content.into_bytes()? == stored.bytes
        {
            return Ok(None);
        }
        let OnDisk::Content(content) = on_disk()? else { return Ok(None) };
        Ok(match conventions.compare(&file.path, content, Some(stored.leaf()))? {
            Comparison::Same => None,
            _ => Some(Rule::CheckoutDiffers),
        })
    }
}
