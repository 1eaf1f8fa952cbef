//! The gate. Policy reads the tree, the scanner reads the patch's bytes, and only then is there a
//! [`ClearedPatch`], which nothing outside this file can construct or change.

pub(crate) mod content;
pub(crate) mod links;
pub(crate) mod names;
mod policy;
mod withheld;

use gix::ObjectId;
use patchlock_scanner::{Finding, Level, Scanner};

pub use names::PROTECTED;
pub use policy::Policy;
pub use withheld::{Reason, Rule, Withheld};

use crate::{
    Error, FileChange,
    conventions::Conventions,
    patch::{self, FilePatch},
};

pub const MAX_PATCH_BYTES: usize = 16 << 20;

#[must_use]
#[derive(Debug)]
pub enum Staged {
    NoChange,
    Withheld(Withheld),
    Ready(StagedPatch),
}

/// Scans a patch, every byte of it. Any failure withholds the patch.
pub trait Inspector {
    fn inspect(&mut self, patch: &[u8]) -> Result<Vec<Finding>, String>;
}

impl Inspector for &Scanner {
    fn inspect(&mut self, patch: &[u8]) -> Result<Vec<Finding>, String> {
        self.scan_patch(patch).map_err(|error| error.to_string())
    }
}

/// A patch that the policy allows and nobody has scanned. It shows its bytes to an [`Inspector`] only.
pub struct StagedPatch {
    bytes: Vec<u8>,
    base: String,
    tree: String,
    files: Vec<FileChange>,
}

impl StagedPatch {
    /// Judges `files`, which are sorted by path and make `tree` of the base. `bytes` gives their
    /// patch, and `reasons` is what was found on the way here.
    pub(crate) fn judge(
        conventions: &Conventions,
        policy: &Policy,
        tree: ObjectId,
        files: Vec<FileChange>,
        mut reasons: Vec<Reason>,
        bytes: impl FnOnce(&[FileChange]) -> Vec<u8>,
    ) -> Result<Staged, Error> {
        reasons.extend(policy.review(conventions, tree, &files)?);
        if !reasons.is_empty() {
            return Ok(Staged::Withheld(Withheld::new(reasons)));
        }
        if files.is_empty() {
            return Ok(Staged::NoChange);
        }
        let bytes = bytes(&files);
        if bytes.len() > MAX_PATCH_BYTES {
            return Ok(Staged::Withheld(Rule::TooLarge.into()));
        }
        let base = conventions.base.commit();
        Ok(Staged::Ready(Self { bytes, base, tree: tree.to_string(), files }))
    }

    pub fn clear(self, inspector: &mut dyn Inspector) -> Result<ClearedPatch, Withheld> {
        let findings = inspector.inspect(&self.bytes).map_err(Withheld::scanner_failed)?;
        let (advisories, blocking): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|finding| finding.level == Level::Advise);
        if !blocking.is_empty() {
            return Err(Withheld::new(blocking.into_iter().map(Reason::from).collect()));
        }
        Ok(ClearedPatch { patch: self, advisories })
    }
}

impl std::fmt::Debug for StagedPatch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("StagedPatch").field("tree", &self.tree).finish_non_exhaustive()
    }
}

/// A patch that passed the gate: the only kind that can be published or applied.
#[derive(Debug)]
pub struct ClearedPatch {
    patch: StagedPatch,
    advisories: Vec<Finding>,
}

impl ClearedPatch {
    /// Exactly what was scanned.
    pub fn bytes(&self) -> &[u8] {
        &self.patch.bytes
    }

    /// The id of the commit that the patch applies to.
    pub fn base(&self) -> &str {
        &self.patch.base
    }

    /// The id of the tree that results.
    pub fn tree(&self) -> &str {
        &self.patch.tree
    }

    /// Sorted by path.
    pub fn files(&self) -> &[FileChange] {
        &self.patch.files
    }

    /// The bytes, parsed and sorted by path.
    pub fn sections(&self) -> Vec<FilePatch<'_>> {
        let mut sections = patch::parse(self.bytes()).expect("only a well-formed patch is staged");
        sections.sort_by(|a, b| a.path.cmp(&b.path));
        sections
    }

    /// Findings that do not block, for the reviewer.
    pub fn advisories(&self) -> &[Finding] {
        &self.advisories
    }
}
