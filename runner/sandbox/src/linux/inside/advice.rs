//! Why something was refused, and what would allow it.

use std::path::Path;

use super::places::{Place, Places};
use super::refusals::Refusal;
use crate::Tier;
use crate::linux::wire::{Complaint, Setup};

const ALLOW_READ: &str = "it is outside the view; --allow-read PATH lets it be read";
pub const ALLOW_HOST: &str =
    "the only way out is the proxy in $HTTPS_PROXY, which --allow-host HOST opens";
const USE_THE_VIEW: &str = "that is the real checkout; use the same path within the view";
pub const USE_TMPDIR: &str = "that folder is the host's, and no setting opens it; \
    write ${TMPDIR:-/tmp} in its place";
pub const NOT_OURS: &str = "it belongs to the host, and no setting allows that";
pub const NO_PTRACE: &str =
    "this host forbids pidfd_getfd; start its container with --cap-add SYS_PTRACE";

/// Whether programs take `folder` for granted, whatever `$TMPDIR` says.
pub fn is_usual_temporary(folder: &Path) -> bool {
    ["/tmp", "/var/tmp", "/dev/shm"].map(Path::new).contains(&folder)
}

pub fn refusal_to_write(setup: &Setup, places: &Places, path: &Path) -> Refusal {
    Refusal::new(format!("to write {}", path.display()), on_writing(setup, places, path))
}

pub fn on_writing(setup: &Setup, places: &Places, path: &Path) -> &'static str {
    if path.starts_with(&setup.view) {
        "the view is read-only in this mode; use $TMPDIR, or --mode fix"
    } else if path.starts_with(&setup.checkout) {
        USE_THE_VIEW
    } else if path.ancestors().any(is_usual_temporary) && places.of(path) == Place::Outside {
        USE_TMPDIR
    } else {
        "only the view, $HOME and $TMPDIR can be changed"
    }
}

fn on_reading(setup: &Setup, path: &Path) -> &'static str {
    if path.starts_with(&setup.checkout) {
        USE_THE_VIEW
    } else if is_usual_temporary(path) {
        // To open it would show every other program's files.
        USE_TMPDIR
    } else {
        ALLOW_READ
    }
}

/// The refusal behind a command's complaint, if that is the sandbox's doing.
pub fn explain(setup: &Setup, places: &Places, complaint: &Complaint) -> Option<Refusal> {
    let to_show = |path: &Path, advice| Refusal::new(format!("to show {}", path.display()), advice);
    // The client has seen that the path exists on the host.
    let is_kept_out = |path: &Path| match path.canonicalize() {
        Ok(real) => places.of(&real) == Place::Outside,
        Err(_) => !path.starts_with(&setup.view),
    };
    match complaint {
        Complaint::Read(path) if is_kept_out(path) => Some(to_show(path, on_reading(setup, path))),
        // In `basic`, what was written to `/dev/shm` can be read only with `shm_open`.
        Complaint::Missing(path) => {
            let written = setup.in_shared_memory(path)?;
            (written != *path && written.exists()).then(|| to_show(path, USE_TMPDIR))
        }
        Complaint::Create(path) if places.of(path) != Place::Writable => {
            Some(refusal_to_write(setup, places, path))
        }
        // In `basic` the supervisor has already named the file or the address.
        Complaint::Write if setup.tier == Tier::Full => {
            let view_is_writable = places.of(&setup.view) == Place::Writable;
            let likely = if view_is_writable { Path::new("/") } else { &setup.view };
            Some(Refusal::new("to write a file".into(), on_writing(setup, places, likely)))
        }
        Complaint::Network if setup.tier == Tier::Full => {
            Some(Refusal::new("a direct connection".into(), ALLOW_HOST))
        }
        _ => None,
    }
}
