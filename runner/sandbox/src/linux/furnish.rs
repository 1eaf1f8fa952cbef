//! Lays out a view's scratch folder, and plans what its sandboxes see.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::mounts::Mounts;
use super::store::{Layers, Node, Original, PrivateCopy, Store};
use super::wire::{Setup, Source};
use super::{files, host, stale_crates};
use crate::environment::{self, Request};
use crate::{Edit, Spec, Tier};

/// Where the `full` tier shows what has no place of its own.
const OWN: &str = "/.patchlock";

/// A folder that a sandbox can write, and its path there.
pub type Area = (PathBuf, Box<dyn Store>);

#[derive(Debug)]
pub struct Furnished {
    /// The repository, the home folder, the temporary folder, then caches.
    pub areas: Vec<Area>,
    pub variables: Vec<(OsString, OsString)>,
    mounts: Option<Mounts>,
    setup: Setup,
}

impl Furnished {
    /// The paths in `spec` have been resolved.
    pub fn new(tier: Tier, spec: &Spec, scratch: &Path) -> io::Result<Self> {
        for folder in ["apart", "shm"] {
            fs::create_dir(scratch.join(folder))?;
        }
        let mut furnished = match tier {
            Tier::Full => full(spec, scratch),
            Tier::Basic => basic(spec, scratch),
        }?;
        furnished
            .variables
            .extend(spec.env.iter().map(|(name, value)| (name.into(), value.into())));
        furnished.setup.made = SystemTime::now();
        Ok(furnished)
    }

    pub fn setup(&self) -> Setup {
        let Some(mut mounts) = self.mounts.clone() else { return self.setup.clone() };
        for (at, store) in &self.areas {
            mounts.put(at, store.source());
            mounts.seal_beneath(at);
        }
        mounts.put_if_free("/var/tmp".as_ref(), Source::Link(self.setup.temp.clone()));
        Setup { mounts: mounts.parents_first(), ..self.setup.clone() }
    }
}

fn full(spec: &Spec, scratch: &Path) -> io::Result<Furnished> {
    let (checkout, own, temp) = (&spec.checkout, Path::new(OWN), Path::new("/tmp"));
    let mut mounts = Mounts::new();
    let is_taken = |home: &PathBuf| {
        home == temp || spec.readable.iter().chain([checkout]).any(|path| home.starts_with(path))
    };
    let home = environment::host_home().and_then(|home| mounts.follow(&home));
    let home = home.filter(|home| !is_taken(home)).unwrap_or_else(|| own.join("home"));
    let online = spec.online;
    let request = Request { checkout, root: checkout, home: &home, temp, overlays: true, online };
    let plan = environment::plan(&request);

    let mut readable: Vec<_> = (plan.readable.iter().chain(&spec.readable))
        .map(PathBuf::as_path)
        .chain([Path::new("/sys")])
        .filter_map(|path| mounts.follow(path))
        .collect();
    let (caches, foreign): (Vec<_>, Vec<_>) = (plan.overlaid.iter())
        .filter_map(|path| mounts.follow(path))
        .filter(|path| !path.starts_with(checkout) && !scratch.starts_with(path))
        .partition(|path| host::can_overlay(path));
    readable.extend(foreign);
    readable.into_iter().for_each(|path| mounts.put(path.clone(), Source::ReadOnly(path)));
    mounts.clear(checkout);

    let hidden = hidden(spec, &plan.hidden, scratch);
    let empty_file = scratch.join("empty");
    fs::write(&empty_file, "")?;
    let overlaid = |path: &Path| caches.iter().chain([checkout]).any(|top| path.starts_with(top));
    hidden.iter().filter(|path| !overlaid(path)).for_each(|path| mounts.mask(path, &empty_file));

    // One object folder can name another by its path, so each keeps its own where it can.
    let mut alternates = Vec::new();
    for (number, objects) in spec.git_objects.iter().enumerate() {
        let moved = || own.join(format!("objects-{number}"));
        alternates.push(if objects.starts_with(checkout) { moved() } else { objects.clone() });
        mounts.put(&alternates[number], Source::ReadOnly(objects.clone()));
    }
    let (own_binary, apart) = (own.join("patchlock"), own.join("apart"));
    if let Some(binary) = std::env::current_exe().ok().filter(|binary| binary.exists()) {
        mounts.put(&own_binary, Source::ReadOnly(binary));
    }
    mounts.put(&apart, Source::Writable(scratch.join("apart")));
    mounts.put("/dev/shm", Source::Writable(scratch.join("shm")));

    let mut repository = Layers::create(scratch.join("view"), Some(checkout))?;
    make_base(&mut repository, &spec.cleanup, spec, &alternates)?;
    let mut private_home = Layers::create(scratch.join("home"), None)?;
    plan.furnish(private_home.root())?;
    private_home.keep(&|_| true)?;
    let mut areas: Vec<Area> = vec![
        (checkout.clone(), Box::new(repository)),
        (home, Box::new(private_home)),
        (temp.into(), Box::new(Layers::create(scratch.join("tmp"), None)?)),
    ];
    for (number, cache) in caches.into_iter().enumerate() {
        let mut layers = Layers::create(scratch.join(format!("cache-{number}")), Some(&cache))?;
        removals(&hidden, &cache).try_for_each(|edit| layers.edit(&edit))?;
        layers.keep(&|_| true)?;
        areas.push((cache, Box::new(layers)));
    }

    let shared_memory = PathBuf::from("/dev/shm");
    let mut setup = common(Tier::Full, spec, scratch, &areas, shared_memory)?;
    // Nothing is mounted that may not be read, but for other commands' private homes.
    (setup.readable, setup.hidden) = (vec!["/".into()], vec![apart.clone()]);
    (setup.own_binary, setup.apart) = (own_binary, apart);
    Ok(Furnished { areas, variables: plan.variables, mounts: Some(mounts), setup })
}

fn basic(spec: &Spec, scratch: &Path) -> io::Result<Furnished> {
    let checkout = &spec.checkout;
    // Some tools name things after the folder that they run in.
    let root = scratch.join("view").join(checkout.file_name().unwrap_or("view".as_ref()));
    let (home, temp, online) = (scratch.join("home"), scratch.join("tmp"), spec.online);
    let request =
        Request { checkout, root: &root, home: &home, temp: &temp, overlays: false, online };
    let plan = environment::plan(&request);

    let left_out = |edits: &[Edit]| -> BTreeSet<_> {
        let paths = edits.iter().map(Edit::path).chain([Path::new(".git")]);
        paths.map(|path| checkout.join(path)).collect()
    };
    let removed = left_out(&spec.cleanup);
    // Python checks its byte code against the sources, wherever they lie.
    let warm: Vec<_> = (spec.warm.iter().map(|folder| checkout.join(folder)))
        .filter(|folder| !folder.ends_with("__pycache__"))
        .filter(|folder| !folder.ancestors().any(|above| removed.contains(above)))
        .filter(|folder| folder.canonicalize().is_ok_and(|real| real == *folder && real.is_dir()))
        .collect();
    let mut edits = environment::relocations(checkout, &root, &spec.warm);
    edits.extend(warm.iter().flat_map(|folder| stale_crates::refresh(checkout, folder)));
    // Last, so that the cleanup decides for any file that both name.
    edits.extend(spec.cleanup.iter().cloned());
    let original = Original::new(left_out(&edits), &warm);

    fs::create_dir(scratch.join("view"))?;
    let kept = |name| scratch.join("kept").join(name);
    let mut repository = PrivateCopy::create(root.clone(), kept("view"), original.read(checkout)?)?;
    make_base(&mut repository, &edits, spec, &spec.git_objects)?;
    let empty = |at: &Path, name| PrivateCopy::create(at.into(), kept(name), Node::empty_folder());
    let (mut private_home, private_temp) = (empty(&home, "home")?, empty(&temp, "tmp")?);
    plan.furnish(&home)?;
    private_home.keep(&|_| true)?;
    let areas: Vec<Area> = vec![
        (root, Box::new(repository)),
        (home, Box::new(private_home)),
        (temp, Box::new(private_temp)),
    ];

    let mut setup = common(Tier::Basic, spec, scratch, &areas, scratch.join("shm"))?;
    setup.readable = (plan.readable.iter().chain(&spec.readable))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| !path.starts_with(checkout))
        .chain(["/proc".into(), "/sys".into(), setup.own_binary.clone()])
        .chain(spec.git_objects.iter().chain(&warm).cloned())
        .collect();
    setup.hidden = hidden(spec, &plan.hidden, scratch);
    setup.hidden.push(checkout.clone());
    let is_warm = |path: &PathBuf| warm.iter().any(|folder| path.starts_with(folder));
    setup.hidden.extend(removed.into_iter().filter(is_warm));
    setup.lenders = original.lenders.into_iter().collect();
    Ok(Furnished { areas, variables: plan.variables, mounts: None, setup })
}

fn common(
    tier: Tier,
    spec: &Spec,
    scratch: &Path,
    areas: &[Area],
    shared_memory: PathBuf,
) -> io::Result<Setup> {
    Ok(Setup {
        tier,
        landlock_abi: host::landlock_abi(),
        scratch: scratch.to_owned(),
        made: SystemTime::now(),
        mounts: Vec::new(),
        checkout: spec.checkout.clone(),
        view: areas[0].0.clone(),
        readable: Vec::new(),
        hidden: Vec::new(),
        writable: areas[1..].iter().map(|(at, _)| at).chain([&shared_memory]).cloned().collect(),
        apart: scratch.join("apart"),
        temp: areas[2].0.clone(),
        shared_memory,
        lenders: Vec::new(),
        own_binary: "/proc/self/exe".into(),
        foreign_owner: rustix::process::geteuid().is_root() && !host::is_ours(&spec.checkout),
        wanted_limits: spec.limits,
        limits: host::within_means(spec.limits, scratch)?,
    })
}

/// Other runs' scratch folders lie beside this one.
fn hidden(spec: &Spec, planned: &[PathBuf], scratch: &Path) -> Vec<PathBuf> {
    let beside = scratch.parent().filter(|parent| !spec.readable.iter().any(|path| path == parent));
    (planned.iter().chain(&spec.hidden).map(PathBuf::as_path).chain(beside).chain([scratch]))
        .filter_map(|path| path.canonicalize().ok())
        .collect()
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
    let git = Path::new(".git");
    let file = |path: &Path, bytes| Edit::File { path: git.join(path), bytes, executable: false };
    let mut edits = vec![Edit::Remove(git.into())];
    if !spec.git_files.is_empty() {
        let lines =
            alternates.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\n"].concat());
        edits.push(file("objects/info/alternates".as_ref(), lines.collect()));
        edits.extend(spec.git_files.iter().map(|(path, bytes)| file(path, bytes.clone())));
    }
    cleanup.iter().chain(&edits).try_for_each(|edit| store.edit(edit))?;
    if !spec.git_files.is_empty() {
        files::make_folder(&store.root().join(".git/refs"))?;
        if let Some(index) = &spec.git_index {
            files::copy(&index.canonicalize()?, &store.root().join(".git/index"))?;
        }
    }
    let tops = cleanup.iter().chain(&edits).filter_map(|edit| edit.path().iter().next());
    let touched: HashSet<_> = tops.map(Path::new).collect();
    store.keep(&|name| touched.contains(name))
}
