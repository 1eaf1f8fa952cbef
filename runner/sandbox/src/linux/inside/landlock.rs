//! The files that a command may read and write, as Landlock rules.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use crate::Tier;
use crate::linux::wire::{DEVICES, Setup};
use crate::paths::listing;

#[derive(Clone, Copy, Debug)]
enum Right {
    List,
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Acts for commands, so it gets their files and no others.
    Supervisor,
    /// Lies within its supervisor's domain.
    Command,
}

pub struct Grants {
    abi: ABI,
    tier: Tier,
    files: Vec<(OwnedFd, BitFlags<AccessFs>)>,
}

impl Grants {
    pub fn new(setup: &Setup, writable: &[PathBuf]) -> Self {
        let abi = ABI::from(i32::from(setup.landlock_abi.min(9)));
        let mut grants = Self { abi, tier: setup.tier, files: Vec::new() };
        for path in &setup.readable {
            grants.add_except(path, &setup.hidden);
        }
        grants.add(&setup.view, Right::Read);
        writable.iter().for_each(|path| grants.add(path, Right::Write));
        DEVICES.iter().for_each(|path| grants.add(path.as_ref(), Right::Write));
        grants
    }

    /// Landlock has no exceptions, so a folder with something hidden is granted entry by entry.
    fn add_except(&mut self, path: &Path, hidden: &[PathBuf]) {
        // These paths are all in one form, and bytes compare much faster than components.
        let may_lie_beneath = |hidden: &&PathBuf| {
            hidden.as_os_str().as_bytes().starts_with(path.as_os_str().as_bytes())
        };
        let beneath: Vec<_> = hidden
            .iter()
            .filter(may_lie_beneath)
            .filter(|hidden| hidden.starts_with(path))
            .cloned()
            .collect();
        if beneath.is_empty() {
            self.add(path, Right::Read);
        } else if !beneath.iter().any(|hidden| hidden == path) {
            self.add(path, Right::List);
            for entry in listing(path) {
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                    self.add_except(&entry.path(), &beneath);
                }
            }
        }
    }

    fn add(&mut self, path: &Path, right: Right) {
        self.files.extend(self.rule(path, right));
    }

    fn rule(&self, path: &Path, right: Right) -> Option<(OwnedFd, BitFlags<AccessFs>)> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut rights = match right {
            Right::List => AccessFs::ReadDir.into(),
            Right::Read => AccessFs::from_read(self.abi),
            Right::Write => {
                AccessFs::from_all(self.abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock)
            }
        };
        if !FileType::from_raw_mode(rustix::fs::fstat(&file).ok()?.st_mode).is_dir() {
            rights &= AccessFs::from_file(self.abi);
        }
        Some((file, rights))
    }

    /// Restricts the calling thread, and all that it starts.
    pub fn enforce(&self, role: Role) -> Result<(), RulesetError> {
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(self.abi))?;
        if role == Role::Command && self.tier == Tier::Basic {
            // Only the supervisor binds and connects.
            ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
            if self.abi >= ABI::V6 {
                ruleset = ruleset.scope(Scope::from_all(ABI::V6))?;
            }
        }
        // In the `basic` tier, most of what is here are the host's terminals.
        let has_terminals = role == Role::Supervisor || self.tier == Tier::Full;
        let terminals = ["/dev/ptmx", "/dev/pts"].into_iter().filter(|_| has_terminals);
        let terminals: Vec<_> =
            terminals.filter_map(|path| self.rule(path.as_ref(), Right::Write)).collect();
        let mut ruleset = ruleset.create()?;
        for (file, rights) in self.files.iter().chain(&terminals) {
            ruleset = ruleset.add_rule(PathBeneath::new(file, *rights))?;
        }
        ruleset.restrict_self().map(drop)
    }
}
