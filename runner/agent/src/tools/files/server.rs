//! The `tool` command. It runs inside the sandbox, with no more rights than the agent's shell.

use std::{
    fs,
    io::{self, ErrorKind},
    os::unix::ffi::OsStrExt,
    path::Path,
    sync::mpsc,
};

use ignore::{DirEntry, WalkBuilder, WalkState, overrides::OverrideBuilder};

use super::{
    document::BYTE_ORDER_MARK,
    wire::{self, Answer, MAX_FRAME_BYTES, Request},
};

/// A listing that would be longer leaves out its second level.
const MAX_LISTED: usize = 400;
/// Wide, so that wrapping splits neither a credential nor a line of code.
const PAGE_COLUMNS: usize = 1500;

type Reply = Result<Vec<u8>, Box<dyn std::error::Error>>;

/// Answers requests on the standard streams until they end.
pub fn serve_files() -> io::Result<()> {
    loop {
        let (request, body) = match wire::receive(io::stdin().lock()) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            received => received?,
        };
        let (answer, body): (Answer, _) = match serve(request, &body) {
            Ok(body) => (Ok(()), body),
            Err(error) => (Err(error.to_string()), Vec::new()),
        };
        wire::send(io::stdout().lock(), &answer, &body)?;
    }
}

fn serve(request: Request, body: &[u8]) -> Reply {
    match request {
        Request::Load { path } => {
            Ok(load(path.as_ref()).map_err(|error| format!("Cannot read {path}: {error}."))?)
        }
        Request::Store { path } => {
            store(path.as_ref(), body).map_err(|error| format!("Cannot write {path}: {error}."))?;
            Ok(Vec::new())
        }
        Request::Search { pattern, path, glob } => {
            search(&pattern, &walker(path, glob.as_deref())?)
        }
        Request::List { path, glob: None } => Ok(list_two_levels(walker(path, None)?)),
        Request::List { path, glob } => Ok(list_files(&walker(path, glob.as_deref())?)),
        Request::RenderHtml => {
            let renderer = html2text::config::plain().raw_mode(true).allow_width_overflow();
            Ok(renderer.no_link_wrapping().string_from_read(body, PAGE_COLUMNS)?.into_bytes())
        }
    }
}

fn load(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    // Opening a pipe or a device could wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file; for a folder, use `list`"));
    }
    if metadata.len() > MAX_FRAME_BYTES as u64 {
        return Err(io::Error::other("it is over 32 MiB; use `shell`"));
    }
    let bytes = fs::read(path)?;
    if memchr::memchr(0, &bytes).is_some() {
        return Err(io::Error::other("it is binary or UTF-16; use `shell`"));
    }
    Ok(bytes)
}

/// In place, so that the file keeps its mode and a link stays a link.
fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is not a file"));
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}

fn walker(path: Option<String>, glob: Option<&str>) -> Result<WalkBuilder, String> {
    let root = path.unwrap_or_else(|| ".".to_owned());
    fs::metadata(&root).map_err(|error| format!("Cannot open {root}: {error}."))?;
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).git_global(false).require_git(false);
    walker.filter_entry(|entry| entry.file_name() != ".git");
    if let Some(glob) = glob {
        let only = OverrideBuilder::new(".").add(glob).and_then(|globs| globs.build());
        walker.overrides(only.map_err(|error| error.to_string())?);
    }
    Ok(walker)
}

fn search(pattern: &str, walker: &WalkBuilder) -> Reply {
    let regex = wire::line_regex(pattern)?;
    let (found, paths) = mpsc::channel();
    walker.build_parallel().run(|| {
        let (found, regex) = (found.clone(), regex.clone());
        Box::new(move |entry| {
            if let Ok(entry) = entry
                && entry.file_type().is_some_and(|kind| kind.is_file())
                && let Ok(bytes) = load(entry.path())
                && regex.is_match(bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&bytes))
            {
                found.send(name(&entry)).ok();
            }
            WalkState::Continue
        })
    });
    Ok(sorted(paths.try_iter().collect()))
}

fn list_two_levels(mut walker: WalkBuilder) -> Vec<u8> {
    let entries = walker.max_depth(Some(2)).build().flatten();
    let mut entries: Vec<_> =
        entries.filter(|entry| entry.depth() > 0 || !is_folder(entry)).collect();
    if entries.len() > MAX_LISTED {
        entries.retain(|entry| entry.depth() == 1);
    }
    sorted(entries.iter().map(name).collect())
}

fn list_files(walker: &WalkBuilder) -> Vec<u8> {
    let files = walker.build().flatten().filter(|entry| !is_folder(entry));
    sorted(files.map(|entry| name(&entry)).collect())
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn name(entry: &DirEntry) -> Vec<u8> {
    let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
    [path.as_os_str().as_bytes(), if is_folder(entry) { b"/\0" } else { b"\0" }].concat()
}

fn sorted(mut names: Vec<Vec<u8>>) -> Vec<u8> {
    names.sort_unstable();
    names.concat()
}
