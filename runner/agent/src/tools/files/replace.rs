//! Exact replacement and, when it fails, what the model needs in order to get it right.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::{document::Document, wire::MAX_FRAME_BYTES};
use crate::tools::page::page;

const MAX_PLACES_NAMED: usize = 10;
const MAX_LINES_COMPARED: usize = 40;
const MAX_HINT_BYTES: usize = 4096;

/// The document's new text, and the lines where it differs, in words.
pub fn replace(
    document: &Document,
    old: &str,
    new: &str,
    all: bool,
) -> Result<(String, String), String> {
    let (text, old) = (document.text(), old.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("`old` is empty. To create a file, use `write`.".to_owned());
    }
    if old == new {
        return Err("`old` and `new` are the same, so nothing was changed.".to_owned());
    }
    // Part of a placeholder is not text of the file, and changing it would lose the secret.
    let hidden: Vec<_> = patchlock_scanner::placeholders(text.as_bytes()).collect();
    let is_real = |place: &usize| !splits(&hidden, *place) && !splits(&hidden, place + old.len());
    let mut places: Vec<_> = text.match_indices(&old).map(|(at, _)| at).filter(is_real).collect();
    let Some(&first) = places.first() else { return Err(not_found(document, &old, new)) };
    // Matches that overlap are just as ambiguous.
    if !all && places.len() == 1 {
        places.extend(text.rfind(&old).filter(|last| *last != first && is_real(last)));
    }
    let lines = name_lines(document, &places);
    if places.len() > 1 && !all {
        return Err(format!(
            "Nothing was changed: `old` occurs {} times, at {lines}. Add neighbouring lines to \
             pick one, or set `all`.",
            places.len()
        ));
    }
    if places.len().saturating_mul(new.len()) > MAX_FRAME_BYTES {
        return Err("Nothing was changed: the file would be over 32 MiB.".to_owned());
    }
    let (mut edited, mut done) = (String::new(), 0);
    for place in places {
        edited.extend([&text[done..place], new]);
        done = place + old.len();
    }
    Ok((edited + &text[done..], lines))
}

/// Whether a cut at `at` would fall inside one of `spans`, which are in order.
fn splits(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start < at)
}

fn name_lines(document: &Document, places: &[usize]) -> String {
    let named = places.iter().take(MAX_PLACES_NAMED);
    let numbers: Vec<_> = named.map(|&place| document.line_number_at(place).to_string()).collect();
    let plural = if places.len() > 1 { "s" } else { "" };
    let more = if places.len() > numbers.len() { ", …" } else { "" };
    format!("line{plural} {}{more}", numbers.join(", "))
}

fn not_found(document: &Document, old: &str, new: &str) -> String {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let is_numbered =
        |line: &str| line.split_once('\t').is_some_and(|(n, _)| n.trim().parse::<u32>().is_ok());
    let cause = if old.lines().all(is_numbered) {
        " Leave out the line numbers that `read` adds."
    } else if document.text().contains(old) {
        " It matches only a part of a placeholder."
    } else if squeezed(document.text()).contains(&squeezed(old)) {
        " It differs only in white space."
    } else if !new.trim().is_empty() && document.text().contains(new) {
        " `new` is there, so this edit may have been made already."
    } else {
        ""
    };
    let hint = closest(document, old).map_or("Read the file again.".to_owned(), |number| {
        let count = old.lines().count().min(MAX_LINES_COMPARED) + 2;
        let shown = page(document.lines(), Some(number - 1), Some(count), MAX_HINT_BYTES);
        format!("The closest text is:\n{shown}")
    });
    format!("Nothing was changed: `old` is not in the file.{cause} {hint}")
}

/// The line from which the file shares the most words, line for line, with `old`.
fn closest(document: &Document, old: &str) -> Option<usize> {
    let mut rows_by_word: HashMap<&str, Vec<usize>> = HashMap::new();
    for (row, line) in old.lines().take(MAX_LINES_COMPARED).enumerate() {
        words(line).for_each(|word| rows_by_word.entry(word).or_default().push(row));
    }
    let mut scores: HashMap<usize, usize> = HashMap::new();
    for (number, line) in document.lines() {
        for word in words(line) {
            for row in rows_by_word.get(word).into_iter().flatten().filter(|&&row| row < number) {
                *scores.entry(number - row).or_default() += word.len();
            }
        }
    }
    scores.into_iter().max_by_key(|&(start, score)| (score, Reverse(start))).map(|(start, _)| start)
}

/// Each once, so that a long line cannot win by repeating one.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut words: Vec<_> = line.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    words.sort_unstable();
    words.dedup();
    words.into_iter().filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_all_works_up_to_the_size_of_a_file() {
        let document = Document::new("a\n".repeat(1000).into(), Vec::new());
        assert_eq!(replace(&document, "a", "bc", true).unwrap().0, "bc\n".repeat(1000));
        assert!(replace(&document, "a", &"b".repeat(40_000), true).unwrap_err().contains("32 MiB"));
    }

    #[test]
    fn each_failure_says_what_to_do() {
        let code =
            "fn one() {\n\tlet total = 1;\n}\n\nfn two() {\n\tlet sum = add(2, 3);\n}\n===\n";
        let document = Document::new(code.into(), Vec::new());
        for (old, new, advice) in [
            ("let", "const", "occurs 2 times, at lines 2, 6"),
            ("==", "=", "occurs 2 times"),
            (
                "fn two() {\n    let sum",
                "x",
                "only in white space. The closest text is:\n4\t\n5\tfn two",
            ),
            ("let sum = add(2, 4);", "x!", "6\t\tlet sum = add(2, 3);"),
            ("2\t\tlet total = 1;", "x", "Leave out the line numbers"),
            ("total = 0", "total = 1", "made already"),
            ("absent", "x!", "Read the file again"),
            ("", "x", "use `write`"),
            ("one", "one", "are the same"),
        ] {
            let error = replace(&document, old, new, false).unwrap_err();
            assert!(error.contains(advice), "{old:?}: {error}");
        }
    }
}
