use crate::*;

fn places(findings: Vec<Finding>) -> Vec<String> {
    findings.iter().map(|finding| format!("{}:{}", finding.path, finding.line)).collect()
}

fn scan(patch: &str) -> Vec<String> {
    places(Scanner::default().scan_patch(patch.as_bytes()).unwrap())
}

#[test]
fn added_removed_and_context_lines_have_their_own_numbers() {
    let token = github_token();
    let patch = format!(
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -10,3 +20,3 @@\n {token}\n-{token}\n+fine\n \n\
         @@ -50 +60,2 @@\n-old\n\\ No newline at end of file\n+new\n+{token}\n\
         diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-{token}\n"
    );
    assert_eq!(scan(&patch), ["a:11", "a:20", "a:61", "gone:1"]);
    assert_eq!(scan(&patch.replace('\n', "\r\n")), scan(&patch));
    assert_eq!(places(Scanner::default().scan_additions(patch.as_bytes()).unwrap()), ["a:61"]);
}

#[test]
fn content_cannot_pose_as_a_header() {
    let content =
        format!("++ b/tests/elsewhere\n@@ -1 +900 @@\nsecret = \"{}\"", random(ALNUM, 32));
    let findings = Scanner::default().scan_patch(adding("real", &content).as_bytes()).unwrap();
    assert!(findings[0].blocks());
    assert_eq!(places(findings), ["real:3"]);
}

#[test]
fn quoted_and_spaced_names_are_read() {
    for (header, path) in
        [("\"b/na\\303\\257ve \\\"x\\\".txt\"", "naïve \"x\".txt"), ("b/two words\t", "two words")]
    {
        let patch = format!("--- /dev/null\n+++ {header}\n@@ -0,0 +1 @@\n+{}\n", github_token());
        assert_eq!(scan(&patch), [format!("{path}:1")]);
    }
}

#[test]
fn a_credential_in_a_path_is_found_and_not_repeated() {
    let token = github_token();
    let found = scan(&adding(&format!("keys/{token}"), "fine"));
    assert!(
        matches!(&found[..], [place] if place.starts_with("keys/") && !place.contains(&token)),
        "{found:?}"
    );
}

#[test]
fn a_commit_message_belongs_to_no_file() {
    let log = format!("{}\ncommit 1234\n\n    {}\n", adding("a", "fine"), github_token());
    assert_eq!(places(Scanner::default().scan_reader("-", log.as_bytes()).unwrap()), ["-:9"]);
}

#[test]
fn lines_are_counted_across_windows() {
    let content = format!(
        "{}{}\n{}\n{0}{2}",
        "an ordinary line\n".repeat(20_000),
        " ".repeat(BOUNDARY + 9),
        github_token()
    );
    assert_eq!(places(findings(&content)), ["file:20002", "file:40003"]);
    assert_eq!(scan(&adding("big", &content)), ["big:20002", "big:40003"]);
}

#[test]
fn a_line_that_is_edited_around_a_credential_is_one_finding() {
    let token = github_token();
    let removed = |new_line: &str| {
        let header = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n";
        let patch = format!("{header}-a {token}\n+{new_line}\n");
        let findings = Scanner::default().scan_patch(patch.as_bytes()).unwrap();
        Vec::from_iter(findings.iter().map(|finding| finding.removed))
    };
    assert_eq!(removed("b"), [true]);
    assert_eq!(removed(&format!("b {token}")), [false]);
}
