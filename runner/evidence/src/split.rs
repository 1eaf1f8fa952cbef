//! Tells a patch's tests from its fix, so that the checks can run on the tests alone.

use std::ops::Range;

use patchlock_proposal::{Edit, FileChange, Mode};

use crate::{
    risks::is_test_path,
    syntax::{CFG_TEST, Class, Language},
};

/// Whether `files` change both tests and something else.
pub fn has_tests_and_fix(files: &[FileChange]) -> bool {
    let (mut has_tests, mut has_fix) = (false, false);
    for file in files {
        if let Some(Inline { old, new }) = Inline::of(file) {
            has_tests = true;
            has_fix |= !old.code().eq(new.code());
        } else if is_test_path(file.as_path()) {
            has_tests = true;
        } else {
            has_fix = true;
        }
    }
    has_tests && has_fix
}

/// Rust keeps tests in the file that they test. This is the old file with the new one's tests.
pub fn inline_tests(file: &FileChange) -> Option<Edit> {
    let Inline { old, new } = Inline::of(file)?;
    let text = format!("{}\n{}\n", old.code().collect::<Vec<_>>().join("\n"), new.tests());
    let executable = file.old.as_ref()?.mode == Mode::Executable;
    Some(Edit::File { path: file.as_path().to_owned(), bytes: text.into_bytes(), executable })
}

/// A Rust file, no test file by its path, whose test modules are new or changed.
struct Inline<'a> {
    old: RustFile<'a>,
    new: RustFile<'a>,
}

impl<'a> Inline<'a> {
    fn of(file: &'a FileChange) -> Option<Self> {
        if !file.path.ends_with(b".rs") || is_test_path(file.as_path()) {
            return None;
        }
        let [old, new] = [&file.old, &file.new].map(|side| {
            let side = side.as_ref().filter(|side| side.mode != Mode::Link)?;
            str::from_utf8(&side.bytes).ok().map(RustFile::new)
        });
        let (old, new) = (old?, new?);
        (!new.modules.is_empty() && old.tests() != new.tests()).then_some(Self { old, new })
    }
}

struct RustFile<'a> {
    text: &'a str,
    /// Each top-level `#[cfg(test)]` module, from its first attribute or comment to its end.
    modules: Vec<Range<usize>>,
}

impl<'a> RustFile<'a> {
    fn new(text: &'a str) -> Self {
        let (mut modules, mut item) = (Vec::new(), Vec::new());
        let (mut start, mut depth) = (None, 0);
        for token in Language::Rust.tokens(text) {
            let is_inner_comment = ["//!", "/*!"].iter().any(|open| token.text.starts_with(open));
            if !is_inner_comment {
                start.get_or_insert(token.offset);
            }
            if token.class == Class::Comment {
                continue;
            }
            depth += i64::from(token.text == "{") - i64::from(token.text == "}");
            if depth > 0 {
                continue;
            }
            item.push(token.text);
            let is_inner_attribute = token.text == "]" && item.starts_with(&["#", "!"]);
            if is_inner_attribute || matches!(token.text, ";" | "}") {
                if item.windows(CFG_TEST.len()).any(|words| words == CFG_TEST)
                    && matches!(item[..], [.., "mod", _, _])
                {
                    modules.extend(start.map(|start| start..token.offset + 1));
                }
                (start, item) = (None, Vec::new());
            }
        }
        Self { text, modules }
    }

    fn tests(&self) -> String {
        self.modules.iter().map(|module| &self.text[module.clone()]).collect::<Vec<_>>().join("\n")
    }

    /// What stands round the test modules.
    fn code(&self) -> impl Iterator<Item = &'a str> {
        let starts = [0].into_iter().chain(self.modules.iter().map(|module| module.end));
        let ends = self.modules.iter().map(|module| module.start).chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| self.text[start..end].trim()).filter(|s| !s.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use patchlock_proposal::Side;

    use super::*;

    fn change(old: &str, new: &str) -> FileChange {
        let id = "0".repeat(40).parse().unwrap();
        let side = |text: &str| Some(Side { mode: Mode::File, id, bytes: text.into() });
        FileChange { path: "src/lib.rs".into(), old: side(old), new: side(new) }
    }

    #[test]
    fn the_old_code_gets_the_new_test_modules_wherever_they_stand() {
        let tests = "/// Why.\n#[cfg(test)]\n#[allow(x)]\nmod tests { fn t() { \"}\"; } }";
        for (old, new, code) in [
            ("fn a() {}\n", format!("fn b() {{}}\n{tests}"), "fn a() {}"),
            ("#[cfg(test)] mod old;\nfn a() {}", format!("{tests} fn b() {{}}"), "fn a() {}"),
            ("//! A.\n#![x]\n#[cfg(test)] mod t {}", format!("#![y]\n{tests}"), "//! A.\n#![x]"),
        ] {
            let file = change(old, &new);
            let Some(Edit::File { bytes, .. }) = inline_tests(&file) else { panic!("{new}") };
            assert_eq!(String::from_utf8(bytes).unwrap(), format!("{code}\n{tests}\n"));
            assert!(has_tests_and_fix(&[file]));
        }
    }

    #[test]
    fn a_change_to_only_the_tests_or_only_the_code_has_nothing_to_compare() {
        let (code, tests) = ("fn a() {}\n", "#[cfg(test)]\nmod tests {}\n");
        assert!(!has_tests_and_fix(&[change(code, &format!("{code}\n{tests}"))]));
        assert!(!has_tests_and_fix(&[change(tests, &format!("{code}\n{tests}"))]));
        assert!(!has_tests_and_fix(&[change(code, "#[cfg(test)]\nfn helper() {}")]));
    }
}
