//! Makes dependency caches warm inside, and keeps them as they are outside.
//!
//! In `full`, a cache is mounted copy-on-write. In `basic` it is read-only, and the private home
//! folder gets a stand-in for it in the usual place.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{
    Plan, Request,
    credentials::may_hold_login,
    ecosystems::{Ecosystem, FOLDERS_FOR_CACHES, in_use},
    furnishing::Mirror,
    host::{Host, Place},
    variables::HOME_PROGRAMS,
};
use crate::{Tier, paths::listing};

/// Mirror depths: every folder is the mirror's own, or there is no mirror.
const WHOLE: u8 = u8::MAX;
const NONE: u8 = 0;

pub(super) const CARGO_HOME: Place = Place::moved_by("CARGO_HOME", ".cargo");
pub(super) const PNPM_HOME: &str = ".local/share/pnpm";

/// When pnpm finds that it cannot link from the home folder into the view, it starts an empty store
/// in the view, unless it is told where its store is. The second file is for pnpm 11.
const PNPM_SETTINGS: [(&str, &str); 2] = [
    (".config/pnpm/rc", "store-dir=~/.local/share/pnpm/store\n"),
    (".config/pnpm/config.yaml", "storeDir: ~/.local/share/pnpm/store\n"),
];

struct Cache {
    place: Place,
    /// The part of the tool's folder that holds packages and no login.
    part: &'static str,
    stand_in: StandIn,
}

enum StandIn {
    /// How deep the mirror must be its own for the tool to work offline, and to download.
    Mirrored { offline: u8, online: u8 },
    /// For a tool that links its cache's files into a project, where a mirror's links would not
    /// do. The supervisor replaces each by a copy first.
    Lent,
}

fn caches(ecosystem: Ecosystem) -> Vec<Cache> {
    let mirrored = |place, part, offline, online| Cache {
        place,
        part,
        stand_in: StandIn::Mirrored { offline, online },
    };
    let lent = |place, part| Cache { place, part, stand_in: StandIn::Lent };
    let gradle = Place::moved_by("GRADLE_USER_HOME", ".gradle");
    let (maven, pnpm) = (Place::fixed(".m2"), Place::fixed(PNPM_HOME));
    match ecosystem {
        Ecosystem::DotNet => {
            vec![mirrored(Place::moved_by("NUGET_PACKAGES", ".nuget/packages"), "", 1, 2)]
        }
        Ecosystem::Go => vec![mirrored(Place::moved_by("GOCACHE", ".cache/go-build"), "", 2, 2)],
        Ecosystem::Gradle => vec![
            mirrored(gradle, "caches/modules-2", WHOLE, WHOLE),
            mirrored(gradle, "wrapper", 4, 4),
        ],
        Ecosystem::Maven => {
            vec![mirrored(maven, "repository", WHOLE, WHOLE), mirrored(maven, "wrapper", 3, 3)]
        }
        Ecosystem::Npm => vec![
            mirrored(Place::moved_by("npm_config_cache", ".npm"), "_cacache", 1, WHOLE),
            mirrored(Place::moved_by("COREPACK_HOME", ".cache/node/corepack"), "", 3, 3),
            lent(Place::moved_by("YARN_CACHE_FOLDER", ".cache/yarn"), ""),
            // Only this layout is lent: a database in a later one would not open through a link.
            mirrored(pnpm, "store", NONE, NONE),
            lent(pnpm, "store/v10"),
        ],
        Ecosystem::Python => vec![
            mirrored(Place::moved_by("PIP_CACHE_DIR", ".cache/pip"), "", NONE, WHOLE),
            lent(Place::moved_by("UV_CACHE_DIR", ".cache/uv"), ""),
        ],
        Ecosystem::Cargo | Ecosystem::Ruby => Vec::new(),
    }
}

struct Warmer<'a> {
    host: &'a Host,
    request: &'a Request<'a>,
    plan: &'a mut Plan,
}

pub(super) fn warm(host: &Host, request: &Request, plan: &mut Plan) {
    let mut warmer = Warmer { host, request, plan };
    warmer.user_installs();
    for ecosystem in in_use(request.checkout, FOLDERS_FOR_CACHES) {
        caches(ecosystem).into_iter().for_each(|cache| warmer.cache(cache));
        match ecosystem {
            Ecosystem::Cargo => warmer.cargo(),
            Ecosystem::Go => warmer.go_modules(),
            // pnpm refuses a `node_modules` that was made from another store than the one it is told.
            Ecosystem::Npm if request.checkout.join(".pnpm-store").is_dir() => {}
            Ecosystem::Npm => warmer.plan.furnishings.settings.extend(PNPM_SETTINGS),
            _ => {}
        }
    }
}

impl Warmer<'_> {
    fn cache(&mut self, Cache { place, part, stand_in }: Cache) {
        let Some(folder) = self.host.folder(place) else { return };
        let [source, in_home]: [PathBuf; 2] =
            [&*folder, place.usual.as_ref()].map(|top| top.join(part).components().collect());
        match (self.request.tier, stand_in) {
            (Tier::Full, _) => {
                if self.show(source)
                    && let Some(variable) = place.variable
                {
                    self.plan.set(variable, folder);
                }
            }
            (Tier::Basic, StandIn::Mirrored { offline, online }) => {
                self.mirror(source, in_home, if self.request.online { online } else { offline });
            }
            (Tier::Basic, StandIn::Lent) => self.lend(&source, in_home),
        }
    }

    /// Shows `folder` at its own path, and says whether it could.
    fn show(&mut self, folder: PathBuf) -> bool {
        let can_show = self.host.can_show(&folder);
        match self.request.tier {
            Tier::Full if can_show => self.plan.overlaid.push(folder),
            Tier::Basic if can_show => self.plan.readable.push(folder),
            _ => {}
        }
        can_show
    }

    fn mirror(&mut self, source: PathBuf, in_home: PathBuf, depth: u8) {
        if depth != NONE && self.host.can_show(&source) {
            self.plan.readable.push(source.clone());
            self.plan.furnishings.mirrors.push(Mirror { source, in_home, depth });
        }
    }

    fn lend(&mut self, source: &Path, in_home: PathBuf) {
        if self.host.can_show(source)
            && let Ok(source) = source.canonicalize()
        {
            self.plan.lent.push(source.clone());
            self.mirror(source, in_home, 1);
        }
    }

    /// What `pip install --user`, `cargo install` and their kind have left, and may add to.
    fn user_installs(&mut self) {
        let Some(home) = &self.host.home else { return };
        let stand_in = StandIn::Mirrored { offline: 1, online: 3 };
        self.cache(Cache { place: Place::fixed(".local"), part: "lib", stand_in });
        if self.request.tier == Tier::Full && self.request.online {
            for programs in HOME_PROGRAMS {
                self.show(home.join(programs));
            }
            // pip has no other place to turn to while one of these is active.
            let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| self.host.path(name));
            for folder in active.into_iter().flatten() {
                self.show(folder);
            }
        }
    }

    /// Cargo rebuilds every dependency whose source has moved, so its folder stays where it is
    /// unless cargo may have to write to it and cannot.
    fn cargo(&mut self) {
        let Some(folder) = self.host.folder(CARGO_HOME) else { return };
        let (Request { tier, online, home, .. }, usual) = (*self.request, CARGO_HOME.usual);
        let settings = ["config.toml", "config"].map(|name| folder.join(name));
        let settings = settings.into_iter().find(|file| file.is_file());
        // Cargo stops at settings that it finds and may not read.
        let shareable = !settings.as_deref().is_some_and(may_hold_login);
        let settings = settings.filter(|_| shareable);
        self.plan.readable.extend(settings.clone());

        let registry = folder.join("registry");
        let suffices =
            || registry.is_dir() && (tier == Tier::Full || (!online && is_unpacked(&registry)));
        if folder == home.join(usual) || (shareable && suffices()) {
            self.show(folder.join("git"));
            self.show(registry);
            return self.plan.set("CARGO_HOME", folder);
        }
        let parts = [
            ("registry/cache", 2),
            ("registry/src", 2),
            ("registry/index", WHOLE),
            ("git/checkouts", 2),
            ("git/db", WHOLE),
        ];
        for (part, depth) in parts {
            self.mirror(folder.join(part), Path::new(usual).join(part), depth);
        }
        let link = |source| Mirror { source, in_home: ".cargo/config.toml".into(), depth: 0 };
        self.plan.furnishings.mirrors.extend(settings.map(link));
    }

    /// Go's build cache records where modules lie, so the same holds for these. When they must
    /// move, Go can read the old folder as a registry.
    fn go_modules(&mut self) {
        let under_gopath = || Some(self.host.paths("GOPATH").next()?.join("pkg/mod"));
        let folder = self.host.path("GOMODCACHE").or_else(under_gopath);
        let Some(folder) = folder.or_else(|| self.host.folder(Place::fixed("go/pkg/mod"))) else {
            return;
        };
        if !self.show(folder.clone()) {
            return;
        }
        if self.request.tier == Tier::Full || !self.request.online {
            return self.plan.set("GOMODCACHE", folder);
        }
        let planned = self.plan.variables.iter().find(|(name, _)| name == "GOPROXY");
        let next =
            planned.map_or(OsStr::new("https://proxy.golang.org,direct"), |(_, value)| value);
        let proxies = format!("file://{}/cache/download,{}", folder.display(), next.display());
        self.plan.set("GOPROXY", proxies);
    }
}

/// Whether cargo has unpacked all that it has downloaded. Caches restored in CI lack that part.
fn is_unpacked(registry: &Path) -> bool {
    listing(registry.join("cache")).all(|downloaded| {
        let unpacked = registry.join("src").join(downloaded.file_name());
        listing(downloaded.path()).count() <= listing(unpacked).count()
    })
}
