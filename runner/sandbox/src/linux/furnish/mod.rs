//! Lays out a view's scratch folder, and plans what its sandboxes see.

mod basic;
mod full;
mod mounts;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::mounts::Mounts;
use super::store::Store;
use super::wire::{Setup, Source};
use super::{files, host, removal};
use crate::environment::Furnishings;
use crate::{Edit, Spec, Tier};

/// In the scratch folder: the homes of commands that run apart, and what stands for `/dev/shm`.
const APART: &str = "apart";
const SHARED_MEMORY: &str = "shm";

#[derive(Debug)]
pub struct Furnished {
    pub areas: Areas,
    pub variables: Vec<(OsString, OsString)>,
    /// What the home folder starts with, for as long as its store's baseline lacks that.
    unkept: Option<Furnishings>,
    /// All but the areas, whose layers change from start to start. `None` in `basic`.
    mounts: Option<Mounts>,
    setup: Setup,
}

/// The folders that a sandbox can write.
#[derive(Debug)]
pub struct Areas {
    pub repository: Area,
    home: Area,
    temp: Area,
    caches: Vec<Area>,
}

#[derive(Debug)]
pub struct Area {
    /// Its path inside the sandbox.
    at: PathBuf,
    pub store: Box<dyn Store>,
}

impl Furnished {
    /// The paths in `spec` have been resolved.
    pub fn new(tier: Tier, spec: &Spec, scratch: &Path) -> io::Result<Self> {
        fs::create_dir(scratch.join(APART))?;
        fs::create_dir(scratch.join(SHARED_MEMORY))?;
        let mut furnished = match tier {
            Tier::Full => full::furnish(spec, scratch)?,
            Tier::Basic => basic::furnish(spec, scratch)?,
        };
        let added = spec.env.iter().map(|(name, value)| (name.into(), value.into()));
        furnished.variables.extend(added);
        Ok(furnished)
    }

    pub fn setup(&self) -> Setup {
        let Some(mut mounts) = self.mounts.clone() else { return self.setup.clone() };
        for Area { at, store } in self.areas.iter() {
            mounts.put(at, store.source());
            mounts.seal_beneath(at);
        }
        mounts.put_if_free("/var/tmp".as_ref(), Source::Link(self.setup.temp.clone()));
        Setup { mounts: mounts.parents_first(), ..self.setup.clone() }
    }

    pub fn keep(&mut self) -> io::Result<()> {
        self.unkept = None;
        self.areas.iter_mut().try_for_each(|area| area.store.keep())
    }

    pub fn reset(&mut self) -> io::Result<()> {
        self.areas.iter_mut().try_for_each(|area| area.store.reset())?;
        if let Some(furnishings) = &self.unkept {
            furnishings.place(self.areas.home.store.root())?;
        }
        removal::clear(&self.setup.scratch.join(SHARED_MEMORY))
    }
}

impl Area {
    fn new(at: impl Into<PathBuf>, store: impl Store + 'static) -> Self {
        Self { at: at.into(), store: Box::new(store) }
    }
}

impl Areas {
    fn iter(&self) -> impl Iterator<Item = &Area> {
        [&self.repository, &self.home, &self.temp].into_iter().chain(&self.caches)
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Area> {
        [&mut self.repository, &mut self.home, &mut self.temp].into_iter().chain(&mut self.caches)
    }

    /// A plan in which these areas, once they are filled, are all that can be reached.
    fn setup(&self, tier: Tier, spec: &Spec, scratch: &Path) -> io::Result<Setup> {
        let (shared_memory, apart, own_binary) = match tier {
            Tier::Full => ("/dev/shm".into(), full::APART_INSIDE.into(), full::BINARY.into()),
            Tier::Basic => {
                (scratch.join(SHARED_MEMORY), scratch.join(APART), "/proc/self/exe".into())
            }
        };
        let mut writable = vec![self.home.at.clone(), self.temp.at.clone(), shared_memory.clone()];
        writable.extend(self.caches.iter().map(|cache| cache.at.clone()));
        Ok(Setup {
            tier,
            landlock_abi: host::landlock_abi(),
            scratch: scratch.to_owned(),
            made: SystemTime::now(),
            mounts: Vec::new(),
            checkout: spec.checkout.clone(),
            view: self.repository.at.clone(),
            readable: Vec::new(),
            hidden: Vec::new(),
            writable,
            apart,
            temp: self.temp.at.clone(),
            shared_memory,
            lenders: Vec::new(),
            own_binary,
            foreign_owner: rustix::process::geteuid().is_root() && !host::is_ours(&spec.checkout),
            wanted_limits: spec.limits,
            limits: host::within_means(spec.limits, scratch)?,
        })
    }
}

/// All that must stay unreadable, freed of links.
fn hidden(spec: &Spec, planned: &[PathBuf], scratch: &Path) -> Vec<PathBuf> {
    // Other runs' scratch folders lie beside this one.
    let beside = scratch.parent().filter(|parent| !spec.readable.iter().any(|path| path == parent));
    let named = planned.iter().chain(&spec.hidden).map(PathBuf::as_path);
    named.chain(beside).chain([scratch]).filter_map(|path| path.canonicalize().ok()).collect()
}

/// Edits that take out of `folder` those `paths` that lie beneath it.
pub fn removals(paths: &[PathBuf], folder: &Path) -> impl Iterator<Item = Edit> {
    let beneath = paths.iter().filter(move |path| *path != folder);
    beneath.filter_map(move |path| Some(Edit::Remove(path.strip_prefix(folder).ok()?.into())))
}

/// Turns a store of the checkout into one of the base, with a `.git` of its own.
fn make_base(
    store: &mut dyn Store,
    cleanup: &[Edit],
    spec: &Spec,
    alternates: &[PathBuf],
) -> io::Result<()> {
    cleanup.iter().try_for_each(|edit| store.edit(edit))?;
    store.edit(&Edit::Remove(".git".into()))?;
    if !spec.git_files.is_empty() {
        make_git(store, spec, alternates)?;
    }
    let edited = cleanup.iter().map(Edit::path).chain([Path::new(".git")]);
    store.keep_edited(&edited.filter_map(|path| path.iter().next()).collect())
}

fn make_git(store: &mut dyn Store, spec: &Spec, alternates: &[PathBuf]) -> io::Result<()> {
    let lines = alternates.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\n"].concat());
    let alternates = ("objects/info/alternates".into(), lines.collect());
    for (path, bytes) in spec.git_files.iter().cloned().chain([alternates]) {
        store.edit(&Edit::File { path: Path::new(".git").join(path), bytes, executable: false })?;
    }
    let git = store.root().join(".git");
    files::make_folder(&git.join("refs"))?;
    if let Some(index) = &spec.git_index {
        files::copy(&index.canonicalize()?, &git.join("index"))?;
    }
    Ok(())
}
