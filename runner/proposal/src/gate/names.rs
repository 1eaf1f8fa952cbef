//! What a path's names mean, here and on other people's file systems.

use bstr::ByteSlice;
use gix::validate::path::{component, component_is_windows_device};
use unicode_normalization::UnicodeNormalization;

use crate::paths;

/// At any depth and in any letter case. `.git` is refused before these are asked.
pub const PROTECTED: &[&str] = &[
    ".agents",
    ".claude",
    ".codex",
    ".devcontainer",
    ".envrc",
    ".gemini",
    ".gitattributes",
    ".github/actions",
    ".github/workflows",
    ".gitmodules",
    ".husky",
    ".idea",
    ".mcp.json",
    ".muse",
    ".patchlock.yml",
    ".vscode",
    "AGENTS.md",
    "CLAUDE.md",
    "CODEOWNERS",
];

/// The most that macOS can open.
pub const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;

/// One spelling for all the names that a file system of macOS or Windows takes for the same.
pub fn folded(name: &[u8]) -> Vec<u8> {
    let Some(name) = name.to_str().ok().filter(|name| !name.is_ascii()) else {
        return name.to_ascii_lowercase();
    };
    // Going through upper case also joins letters such as the long s with their plain kin.
    let letters = name.nfd().filter(|c| !is_ignored_by_hfs(*c)).flat_map(char::to_uppercase);
    letters.flat_map(char::to_lowercase).collect::<String>().into_bytes()
}

fn is_ignored_by_hfs(c: char) -> bool {
    matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
}

/// Whether `path` is a protected one, or lies beneath one.
pub fn is_protected(path: &[u8]) -> bool {
    let path = bstr::join("/", paths::names(path).map(folded));
    paths::prefixes(&path).any(|prefix| PROTECTED.iter().any(|names| ends_in(prefix, names)))
}

/// Whether a link at `path` would put other workflows in the place of protected ones.
pub fn is_github_folder(path: &[u8]) -> bool {
    folded(paths::split(path).1) == b".github"
}

/// Whether the last whole names of `path` are `names`, in any ASCII case.
fn ends_in(path: &[u8], names: &str) -> bool {
    let (above, end) = path.split_at(path.len().saturating_sub(names.len()));
    end.eq_ignore_ascii_case(names.as_bytes()) && matches!(above, [] | [.., b'/'])
}

/// `.git`, or a spelling that HFS+ or NTFS reads as it.
pub fn is_git_folder(name: &[u8]) -> bool {
    let options =
        component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    matches!(component(name.into(), None, options), Err(component::Error::DotGitDir))
}

/// Whether the path stays beneath the folder that it is joined to.
pub fn is_plain(path: &[u8]) -> bool {
    paths::names(path).all(|name| !matches!(name, b"" | b"." | b".."))
}

/// Whether some system would reach another file by this name, or show it as another.
/// Characters that Windows merely rejects, such as `"` and `?`, pass.
pub fn is_reinterpreted(name: &[u8]) -> bool {
    let deceives = |c: char| {
        c.is_control()
            || matches!(c, ':' | '\\' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    name.len() > MAX_NAME_BYTES
        || name.chars().any(deceives)
        || matches!(name.last(), Some(b'.' | b' '))
        || component_is_windows_device(name.into())
        || is_short_alias(name)
}

/// NTFS also knows `.github` as `GITHUB~1`.
fn is_short_alias(name: &[u8]) -> bool {
    let Some((stem, [b'1'..=b'9', rest @ ..])) = name.split_once_str("~") else { return false };
    let shortens = |long: &str| {
        let long = long.trim_start_matches('.').split('.').next().unwrap_or_default();
        stem.eq_ignore_ascii_case(&long.as_bytes()[..long.len().min(6)])
    };
    matches!(rest, [] | [b'.', ..])
        && PROTECTED.iter().flat_map(|path| path.split('/')).any(shortens)
}
