//! Rules about what a file holds.

use std::{cell::LazyCell, collections::HashSet};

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
    let rule = if file.involves(Mode::Submodule) {
        Rule::Submodule
    } else if changes_only_the_executable_bit(file) {
        return None;
    } else if has_image_name(file) && file.involves_a_file() {
        Rule::Image
    } else if is_binary(file.old_bytes()) || is_binary(file.new_bytes()) {
        Rule::Binary
    } else if file.old.is_none() && placeholders(&file.path).next().is_some() {
        Rule::Placeholder
    } else {
        let line = new_placeholder(file.old_bytes(), file.new_bytes())?;
        return Some(Reason { line: Some(line), ..Rule::Placeholder.at(&file.path) });
    };
    Some(rule.at(&file.path))
}

fn changes_only_the_executable_bit(file: &FileChange) -> bool {
    let (Some(old), Some(new)) = (&file.old, &file.new) else { return false };
    old.id == new.id && old.mode.is_like(new.mode)
}

fn has_image_name(file: &FileChange) -> bool {
    let extension = file.as_path().extension().unwrap_or_default();
    IMAGE_EXTENSIONS.iter().any(|image| extension.eq_ignore_ascii_case(image))
}

/// A NUL anywhere, or as many control characters as compressed data has. Attributes have no say,
/// so a lock file marked `-diff` is text, and a binary marked `text` is not.
pub fn is_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: u8| byte < 0x08 || ((0x0e..0x20).contains(&byte) && byte != 0x1b);
    // Counting in bytes lets the compiler use vector instructions.
    let count = |chunk: &[u8]| {
        chunk.iter().map(|&byte| u8::from(is_control(byte))).fold(0, u8::wrapping_add)
    };
    let controls: usize = bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum();
    (controls > 0 && bytes.contains(&0)) || (controls >= 8 && controls > bytes.len() / 20)
}

/// The line of the first placeholder that the file did not have before.
fn new_placeholder(old: &[u8], new: &[u8]) -> Option<u64> {
    let known = LazyCell::new(|| placeholders(old).map(|at| &old[at]).collect::<HashSet<_>>());
    let added = placeholders(new).find(|at| !known.contains(&new[at.clone()]))?;
    Some(new[..added.start].find_iter("\n").count() as u64 + 1)
}
