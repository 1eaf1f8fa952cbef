//! What the user's index says about the files on disk.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

use gix::{
    filter::plumbing::eol::AutoCrlf,
    index::{
        Entry, State,
        entry::{Stat, stat::Time},
        write::{Extensions, Options},
    },
};

use crate::{Base, Error, Mode, conventions::Conventions, error::At, store::Leaf};

/// How many files are asked whether git gave them CRLF endings.
const SAMPLES: usize = 24;
const MAX_SAMPLE_BYTES: u32 = 256 << 10;

/// How git treats this checkout, beyond what the commit says.
#[derive(Clone, Copy)]
pub struct Habits {
    pub autocrlf: AutoCrlf,
    /// False on a file system that has no executable bit.
    pub trusts_modes: bool,
}

impl Habits {
    pub fn of(base: &Base, index: &State) -> Self {
        let repo = base.repo.to_thread_local();
        let config = repo.config_snapshot();
        let configured = config.boolean("core.autocrlf") == Some(true)
            || config.string("core.autocrlf").is_some_and(|value| value == "input");
        let autocrlf = match (shows_crlf(base, index), configured) {
            (true, _) => AutoCrlf::Enabled,
            (false, true) => AutoCrlf::Input,
            (false, false) => AutoCrlf::Disabled,
        };
        Self { autocrlf, trusts_modes: config.boolean("core.fileMode") != Some(false) }
    }
}

/// `core.autocrlf` is usually set in the global configuration, which is never read. It shows all
/// the same: the index records each file's size on disk.
fn shows_crlf(base: &Base, index: &State) -> bool {
    let mut without = Conventions::with_autocrlf(base, AutoCrlf::Disabled);
    let mut with = Conventions::with_autocrlf(base, AutoCrlf::Enabled);
    let mut was_converted = |entry: &Entry| -> Result<bool, Error> {
        let size = entry.stat.size as usize;
        if without.store.size(entry.id)? >= size as u64 {
            return Ok(false);
        }
        let (path, blob) = (entry.path(index), without.store.bytes(entry.id)?);
        Ok(with.for_checkout(path, Mode::File, blob.clone())?.len() == size
            && without.for_checkout(path, Mode::File, blob)?.len() != size)
    };
    (index.entries().iter().step_by(index.entries().len() / SAMPLES + 1))
        .filter(|entry| entry.stat.size <= MAX_SAMPLE_BYTES)
        .any(|entry| was_converted(entry).unwrap_or(false))
}

/// For use as a cache of what is on disk: a missing or damaged index counts as empty.
pub fn index_or_empty(repo: &gix::Repository) -> State {
    read_index(repo, &repo.index_path()).unwrap_or_else(|_| State::new(repo.object_hash()))
}

/// Like git, this does not verify the index's checksum.
pub fn read_index(repo: &gix::Repository, path: &Path) -> Result<State, Error> {
    let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
    Ok(gix::index::File::at_or_default(path, repo.object_hash(), true, options)?.into())
}

/// Gix's own `File::write_to` hashes each field by itself, which takes twice as long.
pub fn write_index(index: &State, out: impl Write) -> Result<(), Error> {
    let extensions =
        Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let hashing = gix::hash::io::Write::new(out, index.object_hash());
    let mut buffered = BufWriter::with_capacity(256 << 10, hashing);
    index.write_to(&mut buffered, Options { extensions, skip_hash: false })?;
    let mut hashing = buffered.into_inner().at("git's index")?;
    hashing.inner.write_all(hashing.hash.try_finalize()?.as_slice()).at("git's index")
}

/// `None` for a sparse index's folder.
pub fn leaf_of(entry: &Entry) -> Option<Leaf> {
    Some(Leaf { mode: Mode::of(entry.mode.to_tree_entry_mode()?.kind())?, id: entry.id })
}

pub fn index_mode(mode: Mode) -> gix::index::entry::Mode {
    gix::objs::tree::EntryMode::from(mode.kind()).into()
}

/// As an index keeps it: in 32 bits, and without the device, which git ignores.
pub fn index_stat(stat: &rustix::fs::Stat) -> Stat {
    Stat {
        mtime: Time { secs: stat.st_mtime as u32, nsecs: stat.st_mtime_nsec as u32 },
        ctime: Time { secs: stat.st_ctime as u32, nsecs: stat.st_ctime_nsec as u32 },
        dev: 0,
        ino: stat.st_ino as u32,
        uid: stat.st_uid,
        gid: stat.st_gid,
        size: stat.st_size as u32,
    }
}

/// Whether the file is certainly as it was when git recorded `entry`. One that was written in the
/// same clock tick as the index may have changed since, with the same timestamps.
pub fn is_untouched(entry: &Entry, now: &Stat, index: &State) -> bool {
    Stat { dev: 0, ..entry.stat } == *now && now.ctime.max(now.mtime) < index.timestamp()
}
