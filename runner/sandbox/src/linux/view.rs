use std::path::{Component, Path, PathBuf};

use super::furnish::{self, Furnished};
use super::helper::{Helper, Ready};
use super::store::Store;
use super::{Running, Scratch, files, host};
use crate::error::Doing;
use crate::{Access, Changes, Edit, Error, Probe, Spec, Tier};

/// A disposable view of a checkout, in which nothing is running. Dropping it removes everything.
#[derive(Debug)]
pub struct View {
    /// The sandbox whose building was the probe. It serves the first start, unless the files
    /// change first.
    unused: Option<Ready>,
    pub(super) furnished: Furnished,
    pub(super) checkout: PathBuf,
    pub(super) setup_commands: Vec<String>,
    probe: Probe,
    scratch: Scratch,
}

/// Finds the best tier, or tries the wanted one, by starting a real sandbox.
pub fn probe(wanted: Option<Tier>) -> Result<Probe, Error> {
    let empty = Scratch::create().doing("make a temporary folder")?;
    let view =
        View::create(Spec { tier: wanted, checkout: empty.path().into(), ..Spec::default() })?;
    Ok(view.start(Access::default())?.stop()?.probe().clone())
}

impl View {
    pub fn create(spec: Spec) -> Result<Self, Error> {
        let spec = resolve(spec)?;
        let mut obstacles = Vec::new();
        for tier in spec.tier.map_or(vec![Tier::Full, Tier::Basic], |wanted| vec![wanted]) {
            match Self::create_in(tier, &spec) {
                Ok(mut view) => {
                    view.probe.why.extend(obstacles.pop().map(|obstacle| format!("; {obstacle}")));
                    return Ok(view);
                }
                Err(Error::Start(obstacle)) => {
                    obstacles.push(format!("the {tier} tier does not work here: {obstacle}"));
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::Unavailable(obstacles.join("; ")))
    }

    fn create_in(tier: Tier, spec: &Spec) -> Result<Self, Error> {
        host::check(tier, &spec.checkout).map_err(Error::Start)?;
        let place = host::scratch_place(tier, &spec.checkout).map_err(Error::Start)?;
        let scratch = Scratch::create_in(&place).doing("make a temporary folder")?;
        let furnished = match Furnished::new(tier, spec, scratch.path()) {
            Err(error) if tier == Tier::Full && is_unsupported(&error) => {
                Err(Error::Start(format!("{} cannot hold an overlay: {error}", place.display())))
            }
            furnished => furnished.doing(format!("make a view in {}", place.display())),
        }?;
        let unused = Some(Helper::start(&furnished.setup())?);
        let means = if tier == Tier::Full { "namespaces, seccomp" } else { "seccomp" };
        let probe =
            Probe { tier, why: format!("{means} and Landlock ABI {}", host::landlock_abi()) };
        let (checkout, setup_commands) = (spec.checkout.clone(), spec.setup.clone());
        Ok(Self { unused, furnished, checkout, setup_commands, probe, scratch })
    }

    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    pub fn start(mut self, access: Access) -> Result<Running, Error> {
        let ready =
            self.unused.take().map_or_else(|| Helper::start(&self.furnished.setup()), Ok)?;
        Running::open(self, ready, access)
    }

    /// Nothing is listed beneath a folder for which `descend` is false.
    pub fn changes(&mut self, descend: &mut dyn FnMut(&Path) -> bool) -> Result<Changes, Error> {
        let repository = self.repository();
        let mut changes = Changes { root: repository.root().to_owned(), ..Changes::default() };
        repository.compare(descend, &mut changes).doing("list the view's changes")?;
        changes.removed.sort();
        changes.written.sort();
        Ok(changes)
    }

    pub fn edit(&mut self, edits: &[Edit]) -> Result<(), Error> {
        edits.iter().try_for_each(|edit| check_inside(edit.path()))?;
        for edit in edits {
            self.repository().edit(edit).doing(format!("change {:?} in the view", edit.path()))?;
        }
        Ok(())
    }

    /// Makes what is there now the baseline, with the caches and the home and temporary folders.
    pub fn keep(&mut self) -> Result<(), Error> {
        self.stores().try_for_each(|store| store.keep(&|_| true)).doing("keep the view")
    }

    /// Returns to the baseline: ignored files, `.git`, caches, home and temporary files too.
    pub fn reset(&mut self) -> Result<(), Error> {
        let resetting = "reset the view";
        self.stores().try_for_each(|store| store.reset()).doing(resetting)?;
        files::clear(&self.scratch.path().join("shm")).doing(resetting)
    }

    fn stores(&mut self) -> impl Iterator<Item = &mut Box<dyn Store>> {
        // An overlay's layers may not change while it is mounted.
        self.unused = None;
        self.furnished.areas.iter_mut().map(|(_, store)| store)
    }

    fn repository(&mut self) -> &mut Box<dyn Store> {
        self.stores().next().expect("the repository is the first area")
    }
}

fn is_unsupported(error: &std::io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EOPNOTSUPP | libc::EPERM))
}

fn check_inside(path: &Path) -> Result<(), Error> {
    let plain = path.components().all(|part| matches!(part, Component::Normal(_)));
    if plain && path.file_name().is_some() { Ok(()) } else { Err(Error::OutsideView(path.into())) }
}

/// Checks the paths in `spec`, and frees the host's of links.
fn resolve(mut spec: Spec) -> Result<Spec, Error> {
    let relative = spec.warm.iter().chain(spec.git_files.iter().map(|(path, _)| path));
    relative
        .map(PathBuf::as_path)
        .chain(spec.cleanup.iter().map(Edit::path))
        .try_for_each(check_inside)?;
    for path in spec.git_objects.iter_mut().chain([&mut spec.checkout]) {
        *path = path.canonicalize().doing(format!("open {}", path.display()))?;
    }
    for path in std::mem::take(&mut spec.readable) {
        let refuse = |why| Error::Setting(format!("--allow-read {}: {why}", path.display()));
        let real = path.canonicalize().map_err(|error| refuse(error.to_string()))?;
        if real.parent().is_none() || real.starts_with("/proc") || real.starts_with("/dev") {
            return Err(refuse(
                "/, /proc and /dev cannot be opened; name a folder of files".into(),
            ));
        }
        if !real.is_dir() && !real.is_file() {
            return Err(refuse("it is neither a file nor a folder".into()));
        }
        let is_removed = |edit: &Edit| matches!(edit, Edit::Remove(gone) if real.starts_with(spec.checkout.join(gone)));
        if spec.cleanup.iter().any(is_removed) {
            return Err(refuse(
                "what is uncommitted in the checkout never enters the view; name a copy outside it"
                    .into(),
            ));
        }
        spec.readable.extend(std::path::absolute(&path).ok().filter(|named| *named != real));
        spec.readable.push(real);
    }
    spec.hidden = spec.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
    spec.cleanup.extend(furnish::removals(&spec.hidden, &spec.checkout));
    Ok(spec)
}
