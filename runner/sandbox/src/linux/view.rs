use std::path::{Component, Path, PathBuf};

use super::furnish::{self, Furnished};
use super::helper::{Ready, Starting};
use super::{Running, Scratch, host, store};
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
    _scratch: Scratch,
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
        // The helper loads and makes its namespaces while the view is being furnished.
        let helper = Starting::new(tier)?;
        let scratch = Scratch::create_in(&place).doing("make a temporary folder")?;
        let furnished = match Furnished::new(tier, spec, scratch.path()) {
            Err(error) if tier == Tier::Full && is_unsupported(&error) => {
                Err(Error::Start(format!("{} cannot hold an overlay: {error}", place.display())))
            }
            furnished => furnished.doing(format!("make a view in {}", place.display())),
        }?;
        let unused = Some(helper.build(&furnished.setup())?);
        let means = if tier == Tier::Full { "namespaces, seccomp" } else { "seccomp" };
        let probe =
            Probe { tier, why: format!("{means} and Landlock ABI {}", host::landlock_abi()) };
        let (checkout, setup_commands) = (spec.checkout.clone(), spec.setup.clone());
        Ok(Self { unused, furnished, checkout, setup_commands, probe, _scratch: scratch })
    }

    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    pub fn start(mut self, access: Access) -> Result<Running, Error> {
        let ready = match self.unused.take() {
            Some(ready) => ready,
            None => Starting::new(self.probe.tier)?.build(&self.furnished.setup())?,
        };
        Running::open(self, ready, access)
    }

    /// Nothing is listed beneath a folder for which `descend` is false.
    pub fn changes(&mut self, descend: &mut dyn FnMut(&Path) -> bool) -> Result<Changes, Error> {
        let repository = &*self.unmounted().areas.repository.store;
        store::changes(repository, descend).doing("list the view's changes")
    }

    pub fn edit(&mut self, edits: &[Edit]) -> Result<(), Error> {
        edits.iter().try_for_each(|edit| check_inside(edit.path()))?;
        for edit in edits {
            let repository = &mut self.unmounted().areas.repository.store;
            repository.edit(edit).doing(format!("change {:?} in the view", edit.path()))?;
        }
        Ok(())
    }

    /// Makes what is there now the baseline, with the caches and the home and temporary folders.
    pub fn keep(&mut self) -> Result<(), Error> {
        self.unmounted().keep().doing("keep the view")
    }

    /// Returns to the baseline: ignored files, `.git`, caches, home and temporary files too.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.unmounted().reset().doing("reset the view")
    }

    /// An overlay's layers may not change while it is mounted.
    fn unmounted(&mut self) -> &mut Furnished {
        self.unused = None;
        &mut self.furnished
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
        let real = resolve_readable(&path, &spec)
            .map_err(|why| Error::Setting(format!("--allow-read {}: {why}", path.display())))?;
        spec.readable.extend(std::path::absolute(&path).ok().filter(|named| *named != real));
        spec.readable.push(real);
    }
    spec.hidden = spec.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
    spec.cleanup.extend(furnish::removals(&spec.hidden, &spec.checkout));
    Ok(spec)
}

fn resolve_readable(path: &Path, spec: &Spec) -> Result<PathBuf, String> {
    let real = path.canonicalize().map_err(|error| error.to_string())?;
    let is_removed = |edit: &Edit| match edit {
        Edit::Remove(gone) => real.starts_with(spec.checkout.join(gone)),
        _ => false,
    };
    if real.parent().is_none() || real.starts_with("/proc") || real.starts_with("/dev") {
        Err("/, /proc and /dev cannot be opened; name a folder of files".into())
    } else if !real.is_dir() && !real.is_file() {
        Err("it is neither a file nor a folder".into())
    } else if spec.cleanup.iter().any(is_removed) {
        Err("what is uncommitted in the checkout never enters the view; name a copy outside it"
            .into())
    } else {
        Ok(real)
    }
}
