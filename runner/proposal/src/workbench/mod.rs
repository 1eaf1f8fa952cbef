//! Turns what changed in a view into a staged patch, and a patch back into edits of a view.
//!
//! New objects live in memory, and the work is in proportion to the change.

mod edits;
mod fingerprint;
mod from_patch;
mod from_view;
mod suspects;

use std::{collections::HashMap, path::Path};

use bstr::BString;

use crate::{Base, Error, Watch, conventions::Conventions, gate::names::MAX_PATH_BYTES, paths};

pub struct Workbench<'base> {
    conventions: Conventions<'base>,
    /// What setup or checks left in the view and no edit can put back. Each stays out of a patch
    /// as long as it fits its fingerprint.
    leftovers: HashMap<BString, Option<fingerprint::Fingerprint>>,
    /// New folders that [`Self::descends`] found too deep to list. Each withholds the next patch.
    too_deep: Vec<BString>,
    watch: Option<Watch>,
}

impl<'base> Workbench<'base> {
    pub fn new(base: &'base Base) -> Result<Self, Error> {
        let mut conventions = Conventions::new(base);
        // A base whose rules cannot be read should fail now, before any money is spent.
        conventions.ignores_folder(b"")?;
        Ok(Self { conventions, leftovers: HashMap::new(), too_deep: Vec::new(), watch: None })
    }

    /// For a view that was made from the checkout.
    pub fn watch(&mut self, watch: Watch) {
        self.watch = Some(watch);
    }

    /// False only if nothing beneath `folder` can enter a patch.
    pub fn descends(&mut self, folder: &Path) -> bool {
        let folder = paths::as_bytes(folder);
        let Conventions { store, base, .. } = &self.conventions;
        // After an error, the folder is listed: staging meets the same error, and reports it.
        if !matches!(store.node(base.tree, folder), Ok(None)) {
            return true;
        }
        if folder.len() > MAX_PATH_BYTES {
            self.too_deep.push(folder.into());
            return false;
        }
        !self.conventions.ignores_folder(folder).unwrap_or(false)
    }
}
