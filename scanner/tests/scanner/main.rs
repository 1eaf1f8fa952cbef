//! The scanner through its public interface. Every credential here is drawn at run time.

mod catalogue;
mod context;
mod diffs;
mod evasion;
mod fuzz;
mod limits;
mod options;
mod redaction;

use fastrand::Rng;
use patchlock_scanner::{Finding, Options, Scanner};

const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";

/// Where the first window of a long input ends, if it has no line break.
const BOUNDARY: usize = 256 << 10;

fn draw(rng: &mut Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| char::from(*rng.choice(alphabet.as_bytes()).unwrap())).collect()
}

fn random(alphabet: &str, length: usize) -> String {
    draw(&mut Rng::with_seed(length as u64), alphabet, length)
}

fn github_token() -> String {
    format!("ghp_{}", random(ALNUM, 36))
}

fn knowing(key: &str) -> Scanner {
    Scanner::new(Options { known: vec![key], ..Options::default() }).unwrap()
}

fn findings(text: impl AsRef<[u8]>) -> Vec<Finding> {
    Scanner::default().scan("file", text.as_ref()).unwrap()
}

/// The rules that block `text`.
fn blocked_by(scanner: &Scanner, text: impl AsRef<[u8]>) -> Vec<String> {
    let findings = scanner.scan("file", text.as_ref()).unwrap();
    findings.into_iter().filter(Finding::blocks).map(|finding| finding.rule).collect()
}

fn blocked(text: impl AsRef<[u8]>) -> Vec<String> {
    blocked_by(&Scanner::default(), text)
}

/// A patch that creates `path`.
fn adding(path: &str, content: &str) -> String {
    let lines = String::from_iter(content.lines().map(|line| format!("+{line}\n")));
    let count = content.lines().count();
    format!(
        "diff --git a/{path} b/{path}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{count} @@\n{lines}"
    )
}

fn wrapped(text: &str, width: usize, separator: &str) -> String {
    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
    Vec::from_iter(lines).join(separator)
}
