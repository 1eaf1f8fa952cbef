//! The `basic` tier: what can be written is a copy, and Landlock guards the rest where it lies.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{Area, Areas, Furnished, hidden, make_base};
use crate::environment::{self, Plan, Request};
use crate::linux::store::{Node, Original, PrivateCopy, Store};
use crate::linux::wire::Setup;
use crate::paths::{is_direct, is_within};
use crate::{Edit, Spec, Tier};

pub fn furnish(spec: &Spec, scratch: &Path) -> io::Result<Furnished> {
    let checkout = &spec.checkout;
    let [view, home, temp, kept] = ["view", "home", "tmp", "kept"].map(|name| scratch.join(name));
    // Some tools name things after the folder that they run in.
    let root = view.join(checkout.file_name().unwrap_or("view".as_ref()));
    let plan = environment::plan(&Request {
        tier: Tier::Basic,
        checkout,
        root: &root,
        home: &home,
        temp: &temp,
        online: spec.online,
    });
    let removed = left_out(checkout, &spec.cleanup);
    let warm = warm_folders(spec, &removed);

    let mut edits = environment::virtual_environments(checkout, &root, &spec.warm);
    edits.extend(environment::pnpm_records(checkout, &home, &spec.warm));
    edits.extend(warm.iter().flat_map(|folder| environment::stale_crates(checkout, folder)));
    // Last, so that the cleanup decides for any file that both name.
    edits.extend(spec.cleanup.iter().cloned());
    let original = Original::new(left_out(checkout, &edits), &warm);

    fs::create_dir(view)?;
    fs::create_dir(&kept)?;
    let mut repository = PrivateCopy::create(&root, &kept, original.read(checkout)?)?;
    make_base(&mut repository, &edits, spec, &spec.git_objects)?;
    let mut private_home = PrivateCopy::create(&home, &kept, Node::empty_folder())?;
    plan.furnishings.place(&home)?;
    private_home.keep()?;
    let areas = Areas {
        repository: Area::new(root, repository),
        home: Area::new(home, private_home),
        temp: Area::new(&temp, PrivateCopy::create(&temp, &kept, Node::empty_folder())?),
        caches: Vec::new(),
    };

    let mut hidden = hidden(spec, &plan.hidden, scratch);
    hidden.push(checkout.clone());
    hidden.extend(removed.into_iter().filter(|path| is_within(path, &warm)));
    let setup = Setup {
        readable: readable(spec, &plan, warm),
        hidden,
        lenders: original.lenders.into_iter().chain(plan.lent).collect(),
        ..areas.setup(Tier::Basic, spec, scratch)?
    };
    Ok(Furnished { areas, variables: plan.variables, unkept: None, mounts: None, setup })
}

/// The checkout's paths that the copy does without, since `edits` remove or replace them.
fn left_out(checkout: &Path, edits: &[Edit]) -> BTreeSet<PathBuf> {
    let paths = edits.iter().map(Edit::path).chain([Path::new(".git")]);
    paths.map(|path| checkout.join(path)).collect()
}

/// The checkout's folders that may be read where they lie.
fn warm_folders(spec: &Spec, removed: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    (spec.warm.iter().map(|folder| spec.checkout.join(folder)))
        // Python checks its byte code against the sources, wherever they lie.
        .filter(|folder| !folder.ends_with("__pycache__"))
        .filter(|folder| !folder.ancestors().any(|above| removed.contains(above)))
        .filter(|folder| is_direct(folder) && folder.is_dir())
        .collect()
}

fn readable(spec: &Spec, plan: &Plan, warm: Vec<PathBuf>) -> Vec<PathBuf> {
    (plan.readable.iter().chain(&spec.readable))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| !path.starts_with(&spec.checkout))
        .chain(["/proc", "/sys", "/proc/self/exe"].map(PathBuf::from))
        .chain(spec.git_objects.iter().cloned())
        .chain(warm)
        .collect()
}
