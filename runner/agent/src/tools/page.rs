//! Shows a long text a page at a time.

const MAX_LINE_BYTES: usize = 2000;
/// Kept free for the note that says how to go on.
pub const NOTE_BYTES: usize = 200;

/// Numbered lines from `offset`, as many as `max_lines` and `max_bytes` allow. They must be
/// redacted already, because long ones are cut.
pub fn page<'a>(
    lines: impl Iterator<Item = (usize, &'a str)> + Clone,
    offset: Option<usize>,
    max_lines: Option<usize>,
    max_bytes: usize,
) -> String {
    let Some((last, _)) = lines.clone().last() else { return "[empty]".to_owned() };
    let offset = offset.unwrap_or(1);
    let room = max_bytes.saturating_sub(NOTE_BYTES);
    let mut text = String::new();
    for (shown, (number, line)) in lines.skip_while(|(number, _)| *number < offset).enumerate() {
        let row = format!("{number}\t{}\n", clip(line, MAX_LINE_BYTES.min(room / 2)));
        if shown > 0 && (Some(shown) == max_lines || text.len() + row.len() > room) {
            return format!("{text}[{last} lines in all; go on with offset {number}]");
        }
        text += &row;
    }
    if text.is_empty() { format!("[there are only {last} lines]") } else { text }
}

pub fn clip(line: &str, max_bytes: usize) -> String {
    let line = line.trim_end_matches('\n');
    match line.split_at(line.floor_char_boundary(max_bytes)) {
        (whole, "") => whole.to_owned(),
        (head, rest) => format!("{head}[… {} more bytes]", rest.len()),
    }
}

/// A line in pieces that no page cuts.
pub fn wrapped(line: &str) -> impl Iterator<Item = &str> + Clone {
    const PIECE_BYTES: usize = 900;
    let split = |text| str::split_at(text, str::floor_char_boundary(text, PIECE_BYTES));
    std::iter::successors(Some(split(line)), move |(_, rest)| {
        (!rest.is_empty()).then(|| split(rest))
    })
    .map(|(piece, _)| piece)
}
