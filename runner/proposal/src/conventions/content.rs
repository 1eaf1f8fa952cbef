//! Between a file as git stores it and as a checkout shows it: line endings, `ident` and encodings.
//! No filter program is known to the pipeline, so none can run.

use bstr::ByteSlice;
use gix::{
    attrs::{StateRef, search::Outcome},
    filter::plumbing::{
        Pipeline, eol,
        pipeline::{CrlfRoundTripCheck, Options},
    },
};
use sha2::{Digest, Sha256};

use super::Conventions;
use crate::{Base, Error, FileChange, Mode, Side, disk::Content, paths, store::Leaf};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Filter {
    Lfs,
    Other,
}

/// How the content on disk relates to a leaf's. Modes are the caller's to compare.
pub enum Comparison {
    Same,
    /// As git would store it.
    Differs(Side),
    /// Only a filter program, or an encoding that is not built in, could say what git would store.
    NeedsFilter,
    /// It outgrew the leaf by so much that it was not read.
    TooLarge,
}

/// A checkout's form of a file is at most this many times the stored one, in UTF-32 with CRLF.
const MAX_EXPANSION: u64 = 8;
/// No patch can add more: a file with CRLF endings shrinks to half at best when git stores it.
const MAX_GROWTH: u64 = 2 * crate::MAX_PATCH_BYTES as u64;

impl Conventions<'_> {
    /// The program that git would pass the file at `path` through.
    pub fn filter(&mut self, path: &[u8]) -> Result<Option<Filter>, Error> {
        let folder = self.folder(paths::split(path).0)?;
        if !self.attribute_names.iter().any(|(name, _)| name == "filter") {
            return Ok(None);
        }
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&self.attribute_names, ["filter"]);
        folder.fill_attributes(path, &self.attribute_names, &mut outcome);
        Ok(outcome.iter_selected().find_map(|found| match found.assignment.state {
            StateRef::Value(name) if name.as_bstr() == "lfs" => Some(Filter::Lfs),
            StateRef::Value(_) => Some(Filter::Other),
            _ => None,
        }))
    }

    /// Whether the change is to a file that git would pass through a program.
    pub fn needs_filter(&mut self, file: &FileChange) -> Result<bool, Error> {
        Ok(file.involves_a_file() && self.filter(&file.path)?.is_some())
    }

    pub fn compare(
        &mut self,
        path: &[u8],
        content: Content,
        old: Option<Leaf>,
    ) -> Result<Comparison, Error> {
        let mode = content.mode;
        let old = old.filter(|old| old.mode != Mode::Submodule).map(|old| old.id);
        if mode.is_file() && self.filter(path)?.is_some() {
            let same = match old {
                Some(id) => is_stored_as(content, &self.store.bytes(id)?)?,
                None => false,
            };
            return Ok(if same { Comparison::Same } else { Comparison::NeedsFilter });
        }
        if content.size > MAX_GROWTH {
            let old_size = old.map_or(Ok(0), |id| self.store.size(id))?;
            if content.size - MAX_GROWTH > old_size * MAX_EXPANSION {
                return Ok(Comparison::TooLarge);
            }
        }
        let mut side = self.store.new_side(mode, content.into_bytes()?)?;
        // Bytes that equal the commit's are no change, even if git would normalise them today.
        if mode.is_file() && Some(side.id) != old {
            match self.for_git(path, &side.bytes, old) {
                Ok(None) => {}
                Ok(Some(stored)) => side = self.store.new_side(mode, stored)?,
                Err(Error::Git(_)) => return Ok(Comparison::NeedsFilter),
                Err(other) => return Err(other),
            }
        }
        Ok(if Some(side.id) == old { Comparison::Same } else { Comparison::Differs(side) })
    }

    /// `None` if git stores `bytes` as they are.
    fn for_git(
        &mut self,
        path: &[u8],
        bytes: &[u8],
        old: Option<gix::ObjectId>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let folder = self.folder(paths::split(path).0)?;
        let pipeline = self.pipeline.get_or_insert_with(|| checkouts_pipeline(self.base));
        let converted = pipeline.convert_to_git(
            bytes,
            paths::as_path(path),
            &mut |_, outcome| folder.fill_attributes(path, &self.attribute_names, outcome),
            // `text=auto` leaves a file alone that was committed with CRLF.
            &mut |buffer| {
                let stored =
                    old.map(|id| self.store.repo.try_find_object(id)).transpose()?.flatten();
                Ok(stored.map(|stored| *buffer = stored.detach().data))
            },
        )?;
        Ok(converted.as_bytes().filter(|stored| *stored != bytes).map(<[u8]>::to_vec))
    }

    /// What git would write to the checkout, short of running a filter.
    pub fn for_checkout(
        &mut self,
        path: &[u8],
        mode: Mode,
        stored: Vec<u8>,
    ) -> Result<Vec<u8>, Error> {
        if !mode.is_file() {
            return Ok(stored);
        }
        let folder = self.folder(paths::split(path).0)?;
        let pipeline = self.pipeline.get_or_insert_with(|| checkouts_pipeline(self.base));
        let converted = pipeline.convert_to_worktree(
            &stored,
            path.into(),
            &mut |_, outcome| folder.fill_attributes(path, &self.attribute_names, outcome),
            Default::default(),
        )?;
        let shown = converted.as_bytes().filter(|_| converted.is_changed()).map(<[u8]>::to_vec);
        drop(converted);
        Ok(shown.unwrap_or(stored))
    }
}

fn checkouts_pipeline(base: &Base) -> Pipeline {
    pipeline(base, base.habits().autocrlf)
}

pub(super) fn pipeline(base: &Base, auto_crlf: eol::AutoCrlf) -> Pipeline {
    let options = Options {
        eol_config: eol::Configuration { auto_crlf, eol: Some(eol::Mode::Lf) },
        crlf_roundtrip_check: CrlfRoundTripCheck::Skip,
        ..Options::default()
    };
    Pipeline::new(Default::default(), base.tree.kind(), options)
}

/// Whether `content` is `stored` itself, or the file that `stored` is a Git LFS pointer to.
fn is_stored_as(content: Content, stored: &[u8]) -> Result<bool, Error> {
    let field = |name| stored.lines().find_map(|line| line.strip_prefix(name));
    let pointer = field(&b"size "[..]).zip(field(b"oid sha256:"));
    let wanted = pointer.filter(|(size, _)| *size == content.size.to_string().as_bytes());
    if wanted.is_none() && content.size != stored.len() as u64 {
        return Ok(false);
    }
    let digest = content.sha256()?;
    Ok(wanted.is_some_and(|(_, oid)| oid == hex::encode(digest).as_bytes())
        || digest[..] == Sha256::digest(stored)[..])
}
