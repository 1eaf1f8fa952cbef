//! Ordinary changes raise nothing.

use crate::{
    risks::{GO, JAVA, PYTHON, RUST, SCRIPT, SUITES},
    support::{Files, review},
};

#[track_caller]
fn quiet(before: Files, after: Files) {
    let checks = ["cargo test", "python3 tests/test_sum.py", "npm test"];
    assert_eq!(review(before, after, &checks), [], "{after:?}");
}

#[track_caller]
fn quiet_edit((path, text): (&str, &str), from: &str, to: &str) {
    quiet(&[(path, text)], &[(path, &text.replace(from, to))]);
}

#[track_caller]
fn quiet_addition((path, text): (&str, &str), added: &str) {
    quiet(&[(path, text)], &[(path, &format!("{text}{added}\n"))]);
}

#[test]
fn a_new_test_a_changed_expectation_and_a_renamed_test() {
    for suite in SUITES {
        quiet(&[], &[suite]);
        quiet_addition(suite, &suite.1.replace("dds", "ddsMore"));
        quiet_edit(suite, "3", "4");
        quiet_edit(suite, "dds", "ddsTwoNumbers");
    }
}

#[test]
fn a_moved_file_and_a_reformatted_one() {
    let marked = (
        "a/lib.rs",
        "#[allow(unused)] // \u{200b}\n#[ignore]\n#[test]\nfn a() { assert!(true); }\n",
    );
    for (path, text) in
        SUITES.into_iter().chain([marked, ("tests/run.sh", "a\n"), ("build.rs", "\n")])
    {
        quiet(&[(path, text)], &[(&format!("moved/{path}"), text)]);
        quiet_edit((path, text), "\n", "\r\n");
    }
    quiet_edit(marked, "fn a", "fn b");
    quiet_edit(RUST, "(add", "(\n        add");
    quiet_edit(SCRIPT, "'", "\"");
    let both = format!("{}{}", PYTHON.1, PYTHON.1.replace("adds", "other"));
    quiet(
        &[(PYTHON.0, &both)],
        &[PYTHON, ("tests/test_other.py", &PYTHON.1.replace("adds", "other"))],
    );
}

#[test]
fn a_mention_in_a_string_a_comment_or_a_document() {
    quiet_addition(
        RUST,
        "// Never add #[ignore] or #[allow(x)].\nconst A: &str = r#\"\n#[ignore]\n\"#;",
    );
    quiet_addition(
        PYTHON,
        "'''\n@pytest.mark.skip\nassert True  # noqa\n'''\n# why not noqa? pytest.skip()",
    );
    quiet_addition(SCRIPT, "const a = `it.only('x')`; // no it.skip( or eslint-disable here");
    quiet_addition(GO, "var a = `t.Skip() //nolint`");
    quiet_addition(JAVA, "/** Not {@code @Disabled} or @SuppressWarnings. */");
    quiet_addition(("README.md", ""), "Use `#[ignore]`, `it.only(` or `# noqa`.");
    quiet(&[("src/db.py", "def test_connection():\n    pass\n")], &[]);
    quiet_addition(("src/fit.js", ""), "items.skip(2); model.fit('x', y); query.only('id');");
}

#[test]
fn a_new_test_that_runs_only_where_it_can() {
    quiet_addition(
        PYTHON,
        "@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_link():\n    assert a()",
    );
    quiet_addition(
        GO,
        "func TestSlow(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}",
    );
    quiet_addition(SCRIPT, "it.runIf(isLinux)('links', () => { expect(a()).toBe(1) })");
    quiet_addition(RUST, "#[test]\n#[should_panic]\nfn overflows() { add(MAX, 1); }");
}

#[test]
fn an_upgrade_and_a_sibling_package() {
    let cargo = (
        "Cargo.toml",
        "[dependencies]\na = \"1\"\nb = { git = \"https://example.test/b\", rev = \"1\" }\n",
    );
    quiet_edit(cargo, "1", "2");
    quiet_addition(cargo, "c = { path = \"../c\" }\nd.workspace = true");
    quiet_edit(
        (
            "package.json",
            r#"{"version": "1", "scripts": {"docs": "x1"}, "dependencies": {"a": "^1"}}"#,
        ),
        "1",
        "2",
    );
    quiet_edit(("go.mod", "require example.test/a v1.0.0\n"), "a v1", "a/v2 v2");
    quiet_edit(("requirements.txt", "Left_Pad==1\n"), "Left_Pad==1", "left-pad>=2  # newer");
    quiet_addition(("yarn.lock", ""), "  resolved \"https://registry.yarnpkg.com/a/-/a-1.tgz\"");
}

#[test]
fn text_in_other_scripts_and_a_byte_order_mark() {
    quiet(&[], &[("notes.md", "\u{feff}naïve 👩\u{200d}💻 ❤\u{fe0f} می\u{200c}خواهم 日本語\n")]);
}
