//! Makes dependency caches warm inside, and keeps them as they are outside.
//!
//! With overlays, a cache is mounted copy-on-write. Without, it is read-only, and the private home
//! folder gets a mirror of it in the usual place.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use super::{
    Plan, Request,
    credentials::may_hold_login,
    ecosystems::{Ecosystem, FOLDERS_FOR_CACHES, in_use},
    furnishing::Furnishing,
    host::Host,
    variables::HOME_PROGRAMS,
};

/// Mirror depths: every folder is the mirror's own, or there is no mirror.
const WHOLE: u8 = u8::MAX;
const NONE: u8 = 0;

/// The variable that moves a tool's folder, if any, and the folder's usual place in the home folder.
type Place = (&'static str, &'static str);

pub(super) const CARGO_HOME: Place = ("CARGO_HOME", ".cargo");
const GRADLE_HOME: Place = ("GRADLE_USER_HOME", ".gradle");
const MAVEN_HOME: Place = ("", ".m2");

/// A tool's folder; the part of it that holds packages and no login; and how deep a mirror must be
/// its own for the tool to work offline, and to download.
type Cache = (Place, &'static str, (u8, u8));

fn caches(ecosystem: Ecosystem) -> &'static [Cache] {
    match ecosystem {
        Ecosystem::DotNet => &[(("NUGET_PACKAGES", ".nuget/packages"), "", (1, 2))],
        Ecosystem::Go => &[(("GOCACHE", ".cache/go-build"), "", (2, 2))],
        Ecosystem::Gradle => {
            &[(GRADLE_HOME, "caches/modules-2", (WHOLE, WHOLE)), (GRADLE_HOME, "wrapper", (4, 4))]
        }
        Ecosystem::Maven => {
            &[(MAVEN_HOME, "repository", (WHOLE, WHOLE)), (MAVEN_HOME, "wrapper", (3, 3))]
        }
        // pnpm, Yarn and uv link their caches' files into a project, where a link would not do.
        Ecosystem::Npm => &[
            (("npm_config_cache", ".npm"), "_cacache", (1, WHOLE)),
            (("COREPACK_HOME", ".cache/node/corepack"), "", (3, 3)),
            (("YARN_CACHE_FOLDER", ".cache/yarn"), "", (NONE, NONE)),
            (("", ".local/share/pnpm"), "store", (NONE, NONE)),
        ],
        Ecosystem::Python => &[
            (("PIP_CACHE_DIR", ".cache/pip"), "", (NONE, WHOLE)),
            (("UV_CACHE_DIR", ".cache/uv"), "", (NONE, NONE)),
        ],
        Ecosystem::Cargo | Ecosystem::Ruby => &[],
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
        caches(ecosystem).iter().for_each(|cache| warmer.cache(cache));
        match ecosystem {
            Ecosystem::Cargo => warmer.cargo(),
            Ecosystem::Go => warmer.go_modules(),
            _ => {}
        }
    }
}

impl Warmer<'_> {
    fn cache(&mut self, &((variable, usual), part, (offline, online)): &Cache) {
        let Some(folder) = self.host.tool_folder(variable, usual) else { return };
        let depth = if self.request.online { online } else { offline };
        let within = |folder: &Path| folder.join(part).components().collect::<PathBuf>();
        if !self.request.overlays {
            self.mirror(within(&folder), within(usual.as_ref()), depth);
        } else if self.in_place(within(&folder)) && !variable.is_empty() {
            self.plan.set(variable, folder);
        }
    }

    /// Shows `folder` at its own path, if it exists.
    fn in_place(&mut self, folder: PathBuf) -> bool {
        let Plan { overlaid, readable, .. } = self.plan;
        let shown = self.host.can_show(&folder);
        if self.request.overlays { overlaid } else { readable }.extend(shown.then_some(folder));
        shown
    }

    fn mirror(&mut self, source: PathBuf, in_home: PathBuf, depth: u8) {
        if depth != NONE && self.host.can_show(&source) {
            self.plan.readable.push(source.clone());
            self.plan.furnishings.push((in_home, Furnishing::Mirror { source, depth }));
        }
    }

    /// What `pip install --user`, `cargo install` and their kind have left, and may add to.
    fn user_installs(&mut self) {
        let Some(home) = &self.host.home else { return };
        self.cache(&(("", ".local"), "lib", (1, 3)));
        if self.request.overlays && self.request.online {
            for programs in HOME_PROGRAMS {
                self.in_place(home.join(programs));
            }
            // pip has no other place to turn to while one of these is active.
            let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| self.host.path(name));
            for folder in active.into_iter().flatten() {
                self.in_place(folder);
            }
        }
    }

    /// Cargo rebuilds every dependency whose source has moved, so its folder stays where it is
    /// unless cargo may have to write to it and cannot.
    fn cargo(&mut self) {
        let (variable, usual) = CARGO_HOME;
        let Some(folder) = self.host.tool_folder(variable, usual) else { return };
        let Request { overlays, online, home, .. } = *self.request;
        let settings = ["config.toml", "config"].map(|name| folder.join(name));
        let settings = settings.into_iter().find(|file| file.is_file());
        // Cargo stops at settings that it finds and may not read.
        let shareable = !settings.as_deref().is_some_and(may_hold_login);
        let settings = settings.filter(|_| shareable);
        self.plan.readable.extend(settings.clone());

        let registry = folder.join("registry");
        let suffices = || registry.is_dir() && (overlays || (!online && is_unpacked(&registry)));
        if folder == home.join(usual) || (shareable && suffices()) {
            self.in_place(folder.join("git"));
            self.in_place(registry);
            self.plan.set(variable, folder);
            return;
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
        let link = |source| (".cargo/config.toml".into(), Furnishing::Mirror { source, depth: 0 });
        self.plan.furnishings.extend(settings.map(link));
    }

    /// Go's build cache records where modules lie, so the same holds for these. When they must
    /// move, Go can read the old folder as a registry.
    fn go_modules(&mut self) {
        let under_gopath = || Some(self.host.paths("GOPATH").next()?.join("pkg/mod"));
        let folder = self.host.path("GOMODCACHE").or_else(under_gopath);
        let Some(folder) = folder.or_else(|| self.host.tool_folder("", "go/pkg/mod")) else {
            return;
        };
        if !self.in_place(folder.clone()) {
            return;
        }
        if self.request.overlays || !self.request.online {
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
    let count = |folder: PathBuf| fs::read_dir(folder).map_or(0, Iterator::count);
    let mut sources = fs::read_dir(registry.join("cache")).into_iter().flatten().flatten();
    sources
        .all(|source| count(source.path()) <= count(registry.join("src").join(source.file_name())))
}
