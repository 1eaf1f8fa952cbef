//! Text on its way to the model, and on its way to people.

mod hidden;
mod markdown;
mod rewrite;
#[cfg(test)]
mod tests;

pub use hidden::{visible, without_invisible};
pub use markdown::{Markdown, title};

/// The end of `text`. Whole lines where it can, since part of a secret would not be recognised.
pub fn tail(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - max_bytes)..];
    end.split_once('\n').map_or(end, |(_, lines)| lines)
}
