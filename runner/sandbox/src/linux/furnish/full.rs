//! The `full` tier: everything is mounted at its usual path, and changes land in overlays.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use super::{APART, Area, Areas, Furnished, SHARED_MEMORY, hidden, make_base, removals};
use crate::environment::{self, Plan, Request};
use crate::linux::host;
use crate::linux::store::{Layers, Store};
use crate::linux::wire::{Setup, Source};
use crate::paths::is_within;
use crate::{Spec, Tier};

// What has no place of its own on the host.
pub const APART_INSIDE: &str = "/.patchlock/apart";
pub const BINARY: &str = "/.patchlock/patchlock";
const SPARE_HOME: &str = "/.patchlock/home";
const OBJECTS: &str = "/.patchlock/objects";

const TEMP: &str = "/tmp";

pub fn furnish(spec: &Spec, scratch: &Path) -> io::Result<Furnished> {
    let checkout = &spec.checkout;
    let mut mounts = Mounts::new();
    let home = home(spec, &mut mounts);
    let plan = environment::plan(&Request {
        tier: Tier::Full,
        checkout,
        root: checkout,
        home: &home,
        temp: TEMP.as_ref(),
        online: spec.online,
    });
    let caches = show_host(&mut mounts, &plan, spec, scratch);

    let hidden = hidden(spec, &plan.hidden, scratch);
    let empty_file = scratch.join("empty");
    fs::write(&empty_file, "")?;
    // What is hidden in an overlay is removed from it instead.
    for path in
        hidden.iter().filter(|path| !path.starts_with(checkout) && !is_within(path, &caches))
    {
        mounts.mask(path, &empty_file);
    }
    show_own(&mut mounts, scratch);

    let mut repository = Layers::create(scratch.join("view"), Some(checkout))?;
    make_base(&mut repository, &spec.cleanup, spec, &show_objects(&mut mounts, spec))?;
    // Until something is kept in it, the home folder needs no overlay.
    let private_home = Layers::create(scratch.join("home"), None)?;
    plan.furnishings.place(private_home.root())?;
    let areas = Areas {
        repository: Area::new(checkout, repository),
        home: Area::new(home, private_home),
        temp: Area::new(TEMP, Layers::create(scratch.join("tmp"), None)?),
        caches: overlay_caches(&caches, &hidden, scratch)?,
    };
    // Nothing is mounted that may not be read, but for other commands' private homes.
    let setup = Setup {
        readable: vec!["/".into()],
        hidden: vec![APART_INSIDE.into()],
        ..areas.setup(Tier::Full, spec, scratch)?
    };
    let Plan { variables, furnishings, .. } = plan;
    Ok(Furnished { areas, variables, unkept: Some(furnishings), mounts: Some(mounts), setup })
}

/// The host's own path if that is free, since build outputs record it.
fn home(spec: &Spec, mounts: &mut Mounts) -> PathBuf {
    let is_taken = |home: &PathBuf| {
        home == TEMP || home.starts_with(&spec.checkout) || is_within(home, &spec.readable)
    };
    let home = environment::host_home().and_then(|home| mounts.follow(&home));
    home.filter(|home| !is_taken(home)).unwrap_or_else(|| SPARE_HOME.into())
}

/// Shows what is only read, and gives the caches that can have an overlay.
fn show_host(mounts: &mut Mounts, plan: &Plan, spec: &Spec, scratch: &Path) -> Vec<PathBuf> {
    let named = plan.readable.iter().chain(&spec.readable).map(PathBuf::as_path);
    let readable: Vec<_> =
        named.chain([Path::new("/sys")]).filter_map(|path| mounts.follow(path)).collect();
    let (caches, foreign): (Vec<_>, Vec<_>) = (plan.overlaid.iter())
        .filter_map(|path| mounts.follow(path))
        .filter(|path| !path.starts_with(&spec.checkout) && !scratch.starts_with(path))
        .partition(|path| host::can_overlay(path));
    for path in readable.into_iter().chain(foreign) {
        mounts.put(path.clone(), Source::ReadOnly(path));
    }
    mounts.clear(&spec.checkout);
    caches
}

fn show_own(mounts: &mut Mounts, scratch: &Path) {
    if let Some(binary) = std::env::current_exe().ok().filter(|binary| binary.exists()) {
        mounts.put(BINARY, Source::ReadOnly(binary));
    }
    mounts.put(APART_INSIDE, Source::Writable(scratch.join(APART)));
    mounts.put("/dev/shm", Source::Writable(scratch.join(SHARED_MEMORY)));
}

/// Gives the paths inside. One object folder can name another by its path, so each keeps its own
/// where it can.
fn show_objects(mounts: &mut Mounts, spec: &Spec) -> Vec<PathBuf> {
    let show = |(number, objects): (usize, &PathBuf)| {
        let is_covered = objects.starts_with(&spec.checkout);
        let at = if is_covered { format!("{OBJECTS}-{number}").into() } else { objects.clone() };
        mounts.put(&at, Source::ReadOnly(objects.clone()));
        at
    };
    spec.git_objects.iter().enumerate().map(show).collect()
}

fn overlay_caches(caches: &[PathBuf], hidden: &[PathBuf], scratch: &Path) -> io::Result<Vec<Area>> {
    let overlay = |(number, cache): (usize, &PathBuf)| {
        let mut layers = Layers::create(scratch.join(format!("cache-{number}")), Some(cache))?;
        removals(hidden, cache).try_for_each(|edit| layers.edit(&edit))?;
        layers.keep()?;
        Ok(Area::new(cache, layers))
    };
    caches.iter().enumerate().map(overlay).collect()
}
