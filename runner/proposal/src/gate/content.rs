//! Rules about what a file holds.

use std::collections::HashSet;

use bstr::ByteSlice;
use patchlock_scanner::placeholders;

use super::{Reason, Rule};
use crate::{FileChange, Mode};

/// Formats that can be plain text are here too: a review shows the picture, not the text.
const IMAGE_EXTENSIONS: &[&str] = &[
    "apng", "avif", "bmp", "eps", "gif", "heic", "heif", "icns", "ico", "jpeg", "jpg", "jxl",
    "pbm", "pdf", "pgm", "png", "pnm", "ppm", "psd", "svg", "svgz", "tif", "tiff", "webp", "xbm",
    "xpm",
];

pub fn review(file: &FileChange) -> Option<Reason> {
    if file.sides().any(|side| side.mode == Mode::Submodule) {
        return Some(Rule::Submodule.at(&file.path));
    }
    if matches!((&file.old, &file.new), (Some(old), Some(new)) if old.bytes == new.bytes && old.mode.is_like(new.mode))
    {
        return None;
    }
    if has_image_name(file) && file.sides().any(|side| side.mode.is_file()) {
        return Some(Rule::Image.at(&file.path));
    }
    if file.sides().any(|side| is_binary(&side.bytes)) {
        return Some(Rule::Binary.at(&file.path));
    }
    if placeholders(&file.path).next().is_some() && file.old.is_none() {
        return Some(Rule::Placeholder.at(&file.path));
    }
    let line = new_placeholder(file)?;
    Some(Reason { line: Some(line), ..Rule::Placeholder.at(&file.path) })
}

fn has_image_name(file: &FileChange) -> bool {
    let extension = file.as_path().extension();
    extension
        .is_some_and(|found| IMAGE_EXTENSIONS.iter().any(|image| found.eq_ignore_ascii_case(image)))
}

/// A NUL anywhere, or as many control characters as compressed data has. Attributes have no say,
/// so a lock file marked `-diff` is text, and a binary marked `text` is not.
pub fn is_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: u8| byte < 0x08 || (0x0e..0x20).contains(&byte) && byte != 0x1b;
    // Counting in bytes lets the compiler use vector instructions.
    let count = |chunk: &[u8]| {
        chunk.iter().map(|&byte| u8::from(is_control(byte))).fold(0, u8::wrapping_add)
    };
    let controls: usize = bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum();
    controls > 0 && bytes.contains(&0) || controls >= 8 && controls > bytes.len() / 20
}

/// The line of the first placeholder that the file did not have before.
fn new_placeholder(file: &FileChange) -> Option<u64> {
    let new = &file.new.as_ref()?.bytes;
    let mut found = placeholders(new).peekable();
    found.peek()?;
    let old = file.old.as_ref().map_or(&[][..], |old| &old.bytes);
    let known: HashSet<_> = placeholders(old).map(|range| &old[range]).collect();
    let added = found.find(|range| !known.contains(&new[range.clone()]))?;
    Some(new[..added.start].find_iter("\n").count() as u64 + 1)
}
