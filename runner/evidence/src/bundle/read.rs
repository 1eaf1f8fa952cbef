//! Reads a bundle that anyone may have made or changed.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use patchlock_protocol::Outcome;
use rustix::{
    fs::{Mode, OFlags},
    io::Errno,
};

use crate::{
    Digest, FORMAT_VERSION, Manifest, Part, RunResult,
    journal::{self, Broken, Journal},
    manifest::FILE_NAME as MANIFEST,
    text::shorten,
};

const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// A bundle in which every byte is as its signer left it. Anyone can be that signer:
/// [`crate::verify`] decides on trust.
pub struct Bundle {
    manifest: Manifest,
    result: RunResult,
    journal: Journal,
    parts: BTreeMap<Part, Vec<u8>>,
}

/// Its text can quote the bundle: print it as hostile.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("{} is not a bundle ({why}); give the folder that `run --out` made", folder.display())]
    NotABundle { folder: PathBuf, why: String },
    #[error(
        "the bundle has format version {0}, and this Patchlock reads {FORMAT_VERSION}; upgrade"
    )]
    Version(u64),
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("{0:?} was added: the manifest does not list it")]
    Added(OsString),
    #[error("{0} was changed: its SHA-256 is not the one in the manifest")]
    Changed(Part),
    #[error("{MANIFEST} was changed: it is not the one that the journal sealed")]
    Unsealed,
    #[error("{MANIFEST} names another signer or journal than {}", Part::Journal)]
    OtherJournal,
    #[error("{file}: {0}", file = Part::Journal)]
    Journal(#[from] Broken),
    #[error("{file} is not valid: {why}")]
    Invalid { file: &'static str, why: String },
    #[error("cannot read {file}: {error}")]
    Unreadable { file: &'static str, error: io::Error },
}

impl Bundle {
    /// Checks from the signatures outwards, so that the part named is the one that was changed.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, Damage> {
        let folder = folder.as_ref();
        let manifest = manifest(folder)?;
        let journal_bytes = read_part(folder, Part::Journal)?;
        let journal = journal::read(Digest::ZERO, &journal_bytes)?;
        if journal.seal != manifest.seal() {
            return Err(Damage::Unsealed);
        }
        if journal.signer != manifest.signer
            || manifest.files.get(&Part::Journal) != Some(&Digest::of(&journal_bytes))
        {
            return Err(Damage::OtherJournal);
        }

        let mut parts = BTreeMap::from([(Part::Journal, journal_bytes)]);
        for (&part, &digest) in manifest.files.iter().filter(|(part, _)| **part != Part::Journal) {
            let bytes = read_part(folder, part)?;
            if Digest::of(&bytes) != digest {
                return Err(Damage::Changed(part));
            }
            parts.insert(part, bytes);
        }
        refuse_unlisted(folder, &manifest)?;

        let file = Part::Result.file_name();
        let result = parts.get(&Part::Result).ok_or(Damage::Missing(file))?;
        let result = serde_json::from_slice(result).map_err(|error| invalid(file, error))?;
        let bundle = Self { manifest, result, journal, parts };
        bundle.is_consistent().then_some(bundle).ok_or(invalid(file, "it contradicts the manifest"))
    }

    pub fn result(&self) -> &RunResult {
        &self.result
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn patch(&self) -> Option<&[u8]> {
        self.part(Part::Patch)
    }

    pub fn part(&self, part: Part) -> Option<&[u8]> {
        self.parts.get(&part).map(Vec::as_slice)
    }

    pub fn manifest_bytes(&self) -> Vec<u8> {
        self.manifest.to_bytes()
    }

    pub fn journal_bytes(&self) -> &[u8] {
        &self.parts[&Part::Journal]
    }

    /// The SHA-256 of `manifest.json`, which fixes every byte of the bundle.
    pub fn digest(&self) -> Digest {
        Digest::of(self.manifest_bytes())
    }

    fn is_consistent(&self) -> bool {
        let has_patch = self.patch().is_some();
        let outcome_agrees = match self.result.outcome {
            Outcome::Proposed => has_patch,
            Outcome::ChecksFailed => true,
            _ => !has_patch,
        };
        outcome_agrees && [self.manifest.tree.is_some(), self.result.has_patch()] == [has_patch; 2]
    }
}

pub(super) fn manifest(folder: &Path) -> Result<Manifest, Damage> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u64,
    }

    fs::read_dir(folder).map_err(|error| not_a_bundle(folder, error))?;
    let bytes = match read_file(folder, MANIFEST, MAX_MANIFEST_BYTES) {
        Err(Damage::Missing(_)) if !folder.join(Part::Journal.file_name()).exists() => {
            return Err(not_a_bundle(folder, format!("it has no {MANIFEST}")));
        }
        read => read?,
    };
    let Versioned { version } = serde_json::from_slice(&bytes).map_err(|e| invalid(MANIFEST, e))?;
    if version != FORMAT_VERSION {
        return Err(Damage::Version(version));
    }
    let manifest: Manifest = serde_json::from_slice(&bytes).map_err(|e| invalid(MANIFEST, e))?;
    // With one spelling for each manifest, the seal covers its bytes and not only its meaning.
    if manifest.to_bytes() != bytes {
        return Err(Damage::Unsealed);
    }
    let is_id = |id: &String| matches!(id.len(), 40 | 64) && hex::decode(id).is_ok();
    if !is_id(&manifest.base) || !manifest.tree.iter().all(is_id) {
        return Err(invalid(MANIFEST, "its base or tree is not an object id"));
    }
    Ok(manifest)
}

fn refuse_unlisted(folder: &Path, manifest: &Manifest) -> Result<(), Damage> {
    for entry in fs::read_dir(folder).map_err(|error| not_a_bundle(folder, error))? {
        let name = entry.map_err(|error| not_a_bundle(folder, error))?.file_name();
        if name != MANIFEST && !manifest.files.keys().any(|part| name == part.file_name()) {
            return Err(Damage::Added(name));
        }
    }
    Ok(())
}

fn read_part(folder: &Path, part: Part) -> Result<Vec<u8>, Damage> {
    read_file(folder, part.file_name(), part.max_bytes())
}

/// Follows no link, and waits on no pipe or device.
fn read_file(folder: &Path, file: &'static str, max_bytes: u64) -> Result<Vec<u8>, Damage> {
    let unreadable = |error| Damage::Unreadable { file, error };
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let opened = match rustix::fs::open(folder.join(file), flags, Mode::empty()) {
        Err(Errno::NOENT) => return Err(Damage::Missing(file)),
        Err(Errno::LOOP) => return Err(invalid(file, "it is a link")),
        opened => File::from(opened.map_err(|errno| unreadable(errno.into()))?),
    };
    let metadata = opened.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(invalid(file, "it is not a regular file"));
    }
    if metadata.len() > max_bytes {
        return Err(invalid(file, format!("it is larger than {} MiB", max_bytes >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    opened.take(max_bytes).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn not_a_bundle(folder: &Path, why: impl ToString) -> Damage {
    Damage::NotABundle { folder: folder.to_owned(), why: why.to_string() }
}

/// A parser's message can quote the file.
fn invalid(file: &'static str, why: impl ToString) -> Damage {
    let mut why = why.to_string();
    shorten(&mut why, 200);
    Damage::Invalid { file, why }
}
