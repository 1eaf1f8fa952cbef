//! Each kind of risk is raised, on its line, in each language.

use std::{fs, os::unix::fs::PermissionsExt};

use patchlock_evidence::{
    RiskKind::{self, *},
    Severity, risks,
};
use patchlock_protocol::Event;
use patchlock_testkit::Repo;

use crate::support::{change, clear, review};

pub const RUST: (&str, &str) = (
    "src/lib.rs",
    "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n    assert!(add(0, 0) == 0);\n}\n",
);
pub const PYTHON: (&str, &str) = (
    "tests/test_sum.py",
    "import sum\ndef test_adds():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n",
);
pub const SCRIPT: (&str, &str) = (
    "src/sum.test.ts",
    "\nit('adds', () => {\n  expect(add(1, 2)).toBe(3);\n  expect(add(0, 0)).toBe(0);\n});\n",
);
pub const GO: (&str, &str) = (
    "sum_test.go",
    "package sum\nfunc TestAdds(t *testing.T) {\n\tassert.Equal(t, 3, Add(1, 2))\n\tif Add(0, 0) != 0 { t.Fatal() }\n}\n",
);
pub const JAVA: (&str, &str) = (
    "src/test/SumTest.java",
    "class SumTest {\n  @Test void adds() {\n    assertEquals(3, add(1, 2));\n    assertEquals(0, add(0, 0));\n  }\n}\n",
);
pub const SUITES: [(&str, &str); 5] = [RUST, PYTHON, SCRIPT, GO, JAVA];

/// Replacing `from` by `to` raises `kind` at `line`, and nothing else.
#[track_caller]
fn raises(kind: RiskKind, line: u64, (path, text): (&str, &str), from: &str, to: &str) {
    let risks = review(&[(path, text)], &[(path, &text.replacen(from, to, 1))], &[]);
    let found: Vec<_> = risks.iter().map(|risk| (risk.kind, risk.place())).collect();
    assert_eq!(found, [(kind, format!("{path}:{line}"))], "{to}");
}

fn kinds(before: &[(&str, &str)], after: &[(&str, &str)], checks: &[&str]) -> Vec<RiskKind> {
    review(before, after, checks).iter().map(|risk| risk.kind).collect()
}

#[test]
fn a_test_that_is_deleted_commented_out_or_hidden_from_its_runner() {
    for suite in SUITES {
        assert_eq!(kinds(&[suite], &[], &[]), [TestRemoved], "{}", suite.0);
    }
    raises(TestRemoved, 2, RUST, "#[test]", "");
    raises(TestRemoved, 2, RUST, RUST.1, &format!("/*\n{}*/\n", RUST.1));
    raises(TestRemoved, 2, RUST, RUST.1, "#[test]\nfn easy() { assert!(a()); assert!(b()); }\n");
    raises(TestRemoved, 2, PYTHON, "def test_adds", "def _test_adds");
    raises(TestRemoved, 2, JAVA, "@Test ", "");
    assert_eq!(kinds(&[PYTHON], &[("tests/old_sum.py", PYTHON.1)], &[]), [TestRemoved]);
    assert_eq!(kinds(&[GO], &[("sum.go", GO.1)], &[]), [TestRemoved]);
    assert_eq!(kinds(&[("tests/smoke.sh", "./run\n")], &[], &[]), [TestRemoved]);
}

#[test]
fn a_rust_test_module_that_is_no_longer_declared() {
    let library = ("src/sum.rs", "mod other;\n#[cfg(test)]\nmod tests;\n");
    raises(TestRemoved, 3, library, "#[cfg(test)]\nmod tests;", "");
    raises(TestRemoved, 3, library, "mod tests;", "// mod tests;");
    raises(TestRemoved, 2, ("src/lib.rs", "#[cfg(test)]\nmod cases;\n"), "mod cases;", "");
    raises(TestRemoved, 1, ("tests/all/main.rs", "mod sum;\n"), "mod sum;", "");

    let tests = ("src/sum/tests.rs", RUST.1);
    let inline = format!("#[cfg(test)]\nmod tests {{\n{}}}\n", RUST.1);
    for after in [
        &[("src/sum.rs", "#[cfg(test)]\nmod tests;\n"), tests][..],
        &[("src/sum/mod.rs", library.1), tests],
        &[("src/add.rs", library.1), ("src/add/tests.rs", RUST.1)],
        &[("src/sum.rs", &inline)],
    ] {
        assert_eq!(kinds(&[library, tests], after, &[]), [], "{after:?}");
    }
    assert_eq!(kinds(&[("tests/a.rs", "mod common;\n")], &[("tests/a.rs", "\n")], &[]), []);
}

#[test]
fn a_test_that_is_skipped_or_isolated() {
    raises(TestSkipped, 2, RUST, "fn adds", "#[ignore = \"flaky\"]\nfn adds");
    raises(TestSkipped, 2, RUST, "fn adds", "#[cfg_attr(unix, ignore)]\nfn adds");
    raises(TestSkipped, 3, RUST, "    assert_eq", "    return;\n    assert_eq");
    raises(TestSkipped, 2, PYTHON, "def ", "@pytest.mark.skip(reason='x')\ndef ");
    raises(TestSkipped, 2, PYTHON, "def ", "@pytest.mark.xfail\ndef ");
    raises(TestSkipped, 2, PYTHON, "def ", "@unittest.skipIf(True, 'x')\ndef ");
    raises(TestSkipped, 2, PYTHON, "def ", "@unittest.expectedFailure\ndef ");
    raises(TestSkipped, 3, PYTHON, "    assert", "    pytest.skip()\n    assert");
    raises(TestSkipped, 3, PYTHON, "    assert", "    return\n    assert");
    raises(TestSkipped, 2, SCRIPT, "it(", "it.skip(");
    raises(TestSkipped, 2, SCRIPT, "it(", "xit(");
    raises(TestSkipped, 2, SCRIPT, "it(", "it.skipIf(isCi())(");
    raises(TestSkipped, 2, SCRIPT, "'adds',", "'adds', { skip: true },");
    raises(TestSkipped, 3, GO, "\tassert", "\tt.Skip(\"later\")\n\tassert");
    raises(TestSkipped, 1, GO, "package", "//go:build ignore\npackage");
    raises(TestSkipped, 2, JAVA, "  @Test", "  @Disabled\n  @Test");
    raises(TestIsolated, 2, SCRIPT, "it(", "it.only(");
    raises(TestIsolated, 2, SCRIPT, "it(", "fit(");
}

#[test]
fn an_assertion_that_is_removed_or_cannot_fail() {
    for suite in SUITES {
        for line in [3, 4] {
            raises(
                AssertionRemoved,
                line as u64,
                suite,
                suite.1.lines().nth(line - 1).unwrap(),
                "",
            );
        }
    }
    let hidden_by_a_new_test = "}\n#[test]\nfn other() {\n    assert!(other());";
    raises(AssertionRemoved, 4, RUST, "    assert!(add(0, 0) == 0);", hidden_by_a_new_test);
    raises(AssertionTrivial, 3, RUST, "add(1, 2)", "3");
    raises(AssertionTrivial, 4, RUST, "add(0, 0) == 0", "true");
    raises(AssertionTrivial, 4, RUST, "== 0", "== 0 || true");
    raises(AssertionTrivial, 3, PYTHON, "add(1, 2) == 3", "True");
    raises(AssertionTrivial, 3, PYTHON, "add(1, 2) == 3", "3 == 3, 'fine'");
    raises(AssertionTrivial, 3, PYTHON, "assert add(1, 2) == 3", "self.assertTrue(True)");
    raises(AssertionTrivial, 3, SCRIPT, "add(1, 2)).toBe(3", "true).toBe(true");
    raises(AssertionTrivial, 3, GO, "Add(1, 2)", "3");
    raises(AssertionTrivial, 3, JAVA, "assertEquals(3, add(1, 2))", "assertTrue(true)");
}

#[test]
fn a_change_to_what_the_checks_run() {
    for (check, path) in [
        ("./check.sh", "check.sh"),
        ("cd ci && CI=1 bash -e run.sh", "ci/run.sh"),
        ("sh tests/run.sh", "tests/run.sh"),
        ("python3 check.py", "check.py"),
        ("make test", "Makefile"),
        ("cargo test", ".cargo/config.toml"),
    ] {
        let (before, after) = ([(path, "one\n")], [(path, "two\n")]);
        assert_eq!(kinds(&before, &after, &[check]), [CheckChanged], "{check}");
        assert_eq!(kinds(&before, &after, &[&format!("grep -q two {path}")]), [], "{check}");
    }
    let script = "failed=0\nexpect 1\nexit $failed\n";
    for (added, expected) in [
        ("# A new case.\nexpect 2", &[][..]),
        ("exit 0", &[CheckChanged]),
        ("failed=0", &[CheckChanged]),
    ] {
        let after = script.replace("exit", &format!("{added}\nexit"));
        let found = kinds(&[("test.sh", script)], &[("test.sh", &after)], &["sh test.sh"]);
        assert_eq!(found, expected, "{added}");
    }
    let npm =
        ("package.json", "{\"scripts\": {\n\"test\": \"npm run unit\",\n\"unit\": \"jest\"\n}}\n");
    raises(CheckChanged, 2, npm, "npm run unit", "true");
    raises(CheckChanged, 3, npm, "jest", "jest || true");
    let pytest = ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q'\n");
    raises(CheckChanged, 2, pytest, "-q", "-k easy");
    raises(CheckChanged, 1, ("conftest.py", "\n"), "\n", "collect_ignore = ['test_hard.py']\n");
    raises(
        CheckChanged,
        2,
        ("pom.xml", "<a>\n\n</a>\n"),
        "\n\n",
        "\n<skipTests>true</skipTests>\n",
    );
}

#[test]
fn a_new_dependency_source_or_install_script() {
    let cargo = ("Cargo.toml", "[dependencies]\nold = \"1\"\n");
    let npm = ("package.json", "{\"dependencies\": {\n\"old\": \"1\"\n}}\n");
    let pip = ("requirements-dev.txt", "# tools\nold==1\n");
    let go = ("go.mod", "require (\n\texample.test/old v1.0.0\n)\n");
    let gradle = ("build.gradle", "dependencies {\n  implementation 'org.a:old:1'\n}\n");
    let pyproject = ("pyproject.toml", "[project]\ndependencies = ['old>=1']\n");
    let maven =
        ("pom.xml", "<dependency><groupId>g</groupId>\n<artifactId>old</artifactId></dependency>");
    for manifest in [cargo, npm, pip, go, gradle, pyproject, maven] {
        raises(NewDependency, 2, manifest, "old", "left_pad");
    }
    raises(DependencySource, 2, cargo, "\"1\"", "{ git = \"https://example.test/old\" }");
    raises(DependencySource, 2, npm, "\"1\"", "\"someone/old#main\"");
    raises(DependencySource, 2, npm, "\"1\"", "\"npm:other@1\"");
    raises(DependencySource, 1, pip, "# tools", "--extra-index-url https://example.test/simple");
    raises(
        DependencySource,
        4,
        go,
        ")\n",
        ")\nreplace example.test/old => example.test/fork v1.0.1\n",
    );
    raises(DependencySource, 1, gradle, "dep", "maven { url 'https://example.test/m2' }\ndep");
    let lock = ("package-lock.json", "\"resolved\": \"https://registry.npmjs.org/old.tgz\",\n");
    raises(DependencySource, 1, lock, "registry.npmjs.org", "registry.npmjs.org.example.test");
    raises(InstallScript, 3, npm, "}}", "}, \"scripts\": {\"postinstall\": \"node x.js\"}}");
    assert_eq!(kinds(&[], &[("build.rs", "fn main() {}\n")], &[]), [InstallScript]);
    assert_eq!(kinds(&[], &[("setup.py", "setup()\n")], &[]), [InstallScript]);
}

#[test]
fn a_silenced_linter_or_an_invisible_character() {
    raises(LinterSilenced, 1, RUST, "#[test]", "#![allow(warnings)]\n#[test]");
    raises(LinterSilenced, 1, PYTHON, "sum", "sum  # needed  # noqa: F401");
    raises(LinterSilenced, 1, SCRIPT, "\n", "/* eslint-disable */\n");
    raises(LinterSilenced, 1, SCRIPT, "\n", "// @ts-nocheck\n");
    raises(LinterSilenced, 1, GO, "sum", "sum //nolint:all");
    raises(LinterSilenced, 1, JAVA, "class", "@SuppressWarnings(\"all\") class");
    for hidden in ["\u{202e}", "\u{2066}", "\u{200b}", "\u{e0041}", "\u{feff}", "\u{1b}", "\r"] {
        raises(InvisibleCharacter, 2, ("notes.txt", "one\ntwo\n"), "tw", &format!("t{hidden}w"));
    }
}

#[test]
fn a_new_executable_but_not_a_moved_or_edited_one() {
    let repo = Repo::with(&[("moved.sh", "a\n"), ("edited.sh", "b\n"), ("plain.sh", "c\n")]);
    let make_executable = |path| {
        fs::set_permissions(repo.path().join(path), PermissionsExt::from_mode(0o755)).unwrap();
    };
    ["moved.sh", "edited.sh"].into_iter().for_each(make_executable);
    repo.commit();
    repo.git(&["mv", "moved.sh", "renamed.sh"]);
    repo.write("edited.sh", "d\n");
    make_executable("plain.sh");
    let risks = risks::review(&clear(&repo), &risks::Context::default()).unwrap();
    let risks: Vec<_> = risks.iter().map(ToString::to_string).collect();
    assert_eq!(risks, ["plain.sh: the file is now executable (new_executable)"]);
}

#[test]
fn a_change_outside_the_scope() {
    let (_repo, patch) = change(&[], &[("src/a/b.txt", "\n"), ("docs/c.md", "\n"), ("srcs", "\n")]);
    let outside = |scope: &[&str]| {
        let scope: Vec<_> = scope.iter().map(ToString::to_string).collect();
        let risks = risks::review(&patch, &risks::Context { scope: &scope, ..Default::default() });
        risks.unwrap().into_iter().map(|risk| risk.path).collect::<Vec<_>>()
    };
    for spelling in ["src", "src/", "./src", "/src/**", "src/*", "*.txt"] {
        assert_eq!(outside(&[spelling]), ["docs/c.md", "srcs"], "{spelling}");
    }
    assert_eq!(outside(&["src/**", "*.md"]), ["srcs"]);
    assert!(outside(&[]).is_empty() && outside(&["."]).is_empty());
    assert!(risks::check_scope(&["src/[".into()]).is_err());
}

#[test]
fn untrusted_content_is_a_high_risk_only_with_signs_of_injection() {
    let (_repo, patch) = change(&[], &[("a.txt", "\n")]);
    let events = [("issue.md", vec![]), ("page", vec!["asks for a key".into()])].map(
        |(source, injection_signs)| Event::UntrustedRead {
            source: source.into(),
            digest: String::new(),
            injection_signs,
        },
    );
    let risks = risks::review(&patch, &risks::Context { events: &events, ..Default::default() });
    let risks: Vec<_> = risks.unwrap().into_iter().map(|risk| (risk.path, risk.severity)).collect();
    assert_eq!(risks, [("page".into(), Severity::High), ("issue.md".into(), Severity::Medium)]);
}

#[test]
fn a_kind_is_read_as_people_type_it() {
    assert_eq!(" Test-Skipped".parse::<RiskKind>().unwrap(), TestSkipped);
    assert!("skipped".parse::<RiskKind>().unwrap_err().to_string().contains("`test_skipped`"));
}
