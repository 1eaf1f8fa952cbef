//! Each rule of the gate: a change that trips it, and ordinary work nearby that does not.

use super::*;

fn token() -> String {
    let mut rng = fastrand::Rng::with_seed(7);
    format!("ghp_{}", (0..36).map(|_| rng.alphanumeric()).collect::<String>())
}

/// A script's text is in the journal, so it writes the token in two halves.
fn spelled(token: &str) -> String {
    format!("{}''{}", &token[..8], &token[8..])
}

fn assert_nowhere(repo: &Repo, finished: Finished, text: &str) {
    finished.never_says(text);
    assert_eq!(sh(repo, &format!("grep -rlF -- '{text}' ../out || true")), "");
}

#[test]
fn a_secret_anywhere_in_the_patch_withholds_it() {
    let token = token();
    let repo = repo(&format!("seq 20 > a.txt; echo {token} >> a.txt; echo {token} > old.txt"));
    proposes(&repo, "sed -i 1d a.txt");
    let secret = spelled(&token);
    for script in [
        format!("echo {secret} > new.txt"),
        "sed -i 20d a.txt".into(),
        "sed -i 21d a.txt".into(),
        "rm old.txt".into(),
        format!("touch {secret}"),
        format!("ln -s {secret} link"),
        format!("printf '\\0' > {secret}"),
    ] {
        let finished = run(&repo, &script).run().exits(10);
        assert_eq!(repo.patch(), None, "{script}");
        assert_nowhere(&repo, finished, &token);
    }
}

#[test]
fn one_bad_file_withholds_the_whole_patch_and_none_of_it_is_shown() {
    let repo = repo("echo one > a.txt");
    let finished =
        withholds(&repo, "echo $((6 * 7))harmless > a.txt; printf '\\0' > b", "binary at b");
    assert_nowhere(&repo, finished, "42harmless");
}

#[test]
fn binary_changes_are_withheld() {
    let repo =
        repo(r"printf 'a\0b' > old.bin; printf '*.lock -diff\n*.txt text\n' > .gitattributes");
    proposes(
        &repo,
        r"echo pinned > x.lock; printf '\033[1mbold\033[0m\f\1\n' > log.txt; chmod +x old.bin",
    );
    withholds(&repo, r"seq 9000 > late.txt; printf '\0' >> late.txt", "binary at late.txt");
    withholds(&repo, r"seq 9000 | gzip | tr -d '\0' > packed", "binary at packed");
    withholds(&repo, "echo text > old.bin", "binary at old.bin");
    withholds(&repo, "rm old.bin", "binary at old.bin");
}

#[test]
fn images_are_withheld_even_as_text() {
    let repo = repo("echo '<svg/>' > old.svg");
    proposes(
        &repo,
        "echo '<svg/>' > icon.svg.tsx; mkdir png; echo notes > png/README; ln -s old.svg new.svg",
    );
    withholds(&repo, "echo '<svg/>' > Logo.SVG", "image at Logo.SVG");
    withholds(&repo, "echo >> old.svg", "image at old.svg");
    withholds(&repo, "echo 'P1 1 1 0' > dot.pbm", "image at dot.pbm");
}

#[test]
fn every_protected_path_is_withheld_at_any_depth_in_any_case_until_opened() {
    let repo = repo("echo one > a.txt");
    let paths = patchlock_proposal::PROTECTED
        .iter()
        .flat_map(|name| [name.to_string(), format!("deep/{}/x", name.to_uppercase())]);
    let script: String = paths
        .clone()
        .map(|path| format!("mkdir -p $(dirname {path}); echo '#' > {path}\n"))
        .collect();
    run(&repo, &script).run().exits(10);
    let result = repo.result().to_string();
    for path in paths {
        assert!(
            result.contains(&format!(r#""rule":"protected-path","path":"{path}""#)),
            "{path}: {result}"
        );
    }
    run(&repo, &script).args(["--allow-path", "**"]).run().exits(0);
    assert_patch_is_like_git(&repo, &script);
}

#[test]
fn protection_covers_look_alikes_and_deletions_but_not_neighbours() {
    let repo = repo("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml");
    proposes(
        &repo,
        "mkdir workflows; touch workflows/a .github/dependabot.yml .gitignore AGENTS.md.txt docs.idea",
    );
    withholds(&repo, "rm -r .github", "protected-path at .github/workflows/ci.yml");
    withholds(
        &repo,
        "chmod +x .github/workflows/ci.yml",
        "protected-path at .github/workflows/ci.yml",
    );
    withholds(&repo, "mkdir sub; ln -s other sub/.GitHub", "protected-path at sub/.GitHub");
    withholds(&repo, "touch AGENT\u{17f}.md", "protected-path at AGENT\u{17f}.md");
    withholds(&repo, "touch .env\u{200c}rc", "protected-path at .env\u{200c}rc");
}

#[test]
fn allow_path_opens_only_what_it_names() {
    let repo = repo("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml");
    let script = "echo '#' >> .github/workflows/ci.yml";
    for glob in [
        ".github/workflows",
        ".github/workflows/",
        "./.github/**",
        ".github/workflows/*.{yml,yaml}",
    ] {
        run(&repo, script).args(["--allow-path", glob]).run().exits(0);
    }
    let other =
        run(&repo, &format!("{script}; touch AGENTS.md")).args(["--allow-path", ".github"]).run();
    assert_withheld(&repo, other, "protected-path at AGENTS.md");
    run(&repo, script).args(["--allow-path", "a[b"]).run().exits(2).says("a[b");
}

#[test]
fn what_a_protected_link_points_to_is_protected() {
    let repo = repo(
        "mkdir docs skills .claude; touch docs/{rules,other}.md skills/a; ln -s docs/rules.md CLAUDE.md; ln -s ../skills .claude/skills",
    );
    proposes(&repo, "echo more >> docs/other.md");
    withholds(&repo, "echo obey >> docs/rules.md", "protected-target at docs/rules.md");
    withholds(&repo, "echo obey > skills/new", "protected-target at skills/new");
}

#[test]
fn no_git_folder_passes_even_if_everything_is_opened() {
    let repo = repo("echo /deps > .gitignore");
    proposes(&repo, "git init -q deps/x; touch .gitkeep x.git");
    for folder in ["sub/.git", ".GIT", "git~1", ".git ", ".g\u{200c}it", ".git::$INDEX_ALLOCATION"]
    {
        let script = format!("mkdir -p '{folder}'; touch '{folder}/config'");
        let finished = run(&repo, &script).args(["--allow-path", "**"]).run();
        assert_withheld(&repo, finished, &format!("git-folder at {folder}"));
    }
}

#[test]
fn names_that_a_system_would_reinterpret_are_withheld_unless_the_base_has_them() {
    let repo = repo(r"mkdir con; touch aux.c con/a $'tab\there' 'old:name'");
    proposes(
        &repo,
        r#"echo x | tee aux.c con/b $'tab\there' console.c 'what?' 'a "b"' backup~1.txt; rm old:name"#,
    );
    for name in
        ["nul", "COM1.txt", "a:stream", "dot.", "space ", r"back\slash", "GITHUB~1", "AGENTS~1.MD"]
    {
        withholds(&repo, &format!("touch '{name}'"), &format!("unsafe-name at {name}"));
    }
    withholds(&repo, r"touch $'a\nb'", r"unsafe-name at a\nb");
    withholds(&repo, r"touch $'a\033[2J'", r"unsafe-name at a\u{1b}[2J").never_says("\x1b[2J");
    withholds(&repo, "touch a\u{202e}txt.sh", r"unsafe-name at a\u{202e}txt.sh");
}

#[test]
fn a_very_deep_path_is_withheld() {
    let repo = repo("echo one > a.txt");
    let script = |depth| format!("p=$(printf 'd/%.0s' $(seq {depth})); mkdir -p $p; touch ${{p}}f");
    proposes(&repo, &script(500));
    run(&repo, &script(1500)).run().exits(10).says("unsafe-name at d/d/");
    let beyond_path_max =
        "n=$(printf '%0200d' 0); for _ in $(seq 30); do mkdir $n; cd $n; done; : > f";
    for tier in TIERS {
        run_on(tier, &repo, beyond_path_max).exits(10).says("unsafe-name at 000");
    }
}

#[test]
fn names_that_collide_on_a_case_insensitive_system_are_withheld() {
    let repo = repo("mkdir src; echo a | tee README src/a xt_mark.h xt_MARK.h caf\u{e9}");
    proposes(&repo, "mv README readme; echo b >> xt_MARK.h");
    withholds(&repo, "touch readme", "case-collision at readme");
    withholds(&repo, "mkdir SRC; touch SRC/b", "case-collision at SRC");
    withholds(&repo, "touch cafe\u{301}", "case-collision at cafe\u{301}");
}

#[test]
fn links_that_leave_the_tree_are_withheld() {
    let repo = repo(
        "mkdir -p d/e; touch d/e/f; ln -s /etc/hostname old; ln -s later/.. waiting; ln -s .. d/up",
    );
    proposes(
        &repo,
        "ln -s ../../d/e/f d/e/inside; ln -s nothing dangling; ln -s loop loop; ln -s d/up/d via",
    );
    for target in [
        "/etc/hostname",
        "../x",
        "d/../../repo",
        ".git/config",
        "d/up/..",
        "D/UP/..",
        "old",
        r"..\x",
    ] {
        withholds(&repo, &format!("ln -s '{target}' link"), "escaping-link at link");
    }
    withholds(&repo, "ln -s . later", "escaping-link at waiting");
}

#[test]
fn special_files_are_never_opened() {
    let repo = repo("echo one > a.txt");
    run(&repo, "mkfifo pipe; echo two >> a.txt").run().exits(0);
    assert_eq!(patched_paths(&repo), ["a.txt"]);
    withholds(&repo, "rm a.txt; mkfifo a.txt", "special-file at a.txt");
}

#[test]
fn submodules_can_be_built_but_not_changed() {
    let repo = repo(WITH_SUBMODULE);
    for tier in TIERS {
        let script = "test ! -e lib/.git; test -z \"$(git status -s)\"; cp lib/lib.c lib/lib.o; touch lib/lib.c; echo two >> a.txt";
        run_on(tier, &repo, script).exits(0);
        assert_eq!(patched_paths(&repo), ["a.txt"]);
        for script in [
            "echo more >> lib/lib.c",
            "touch lib/new.c",
            "rm lib/lib.c",
            "rm -r lib",
            "rm -r lib; touch lib",
        ] {
            assert_withheld(&repo, run_on(tier, &repo, script), "submodule at lib");
        }
    }
}

#[test]
fn a_patch_over_16_mib_is_withheld() {
    let repo = repo(
        "for i in $(seq 17); do head -c 1M /dev/zero | tr '\\0' ' '; echo $i; done > big.txt; seq 9 >> big.txt",
    );
    run(&repo, "echo last >> big.txt").run().exits(0);
    assert!(repo.patch().unwrap().len() < 1000);
    withholds(&repo, "cp big.txt copy.txt", "too-large at copy.txt");
    // The second thread starts at `m`, and is done with it long before the first has reached it.
    let among_many = "for i in $(seq 300); do seq 9000 | tee a$i > z$i; done; cp big.txt m";
    withholds(&repo, among_many, "too-large at m");
    withholds(&repo, "truncate -s 3G sparse", "too-large at sparse");
    withholds(&repo, "head -9 big.txt | tee one > two", "too-large");
    withholds(&repo, "tr ' ' . < big.txt > dots; mv dots big.txt", "too-large");
}

#[test]
fn a_redaction_placeholder_never_enters_a_patch() {
    let placeholder = |tag| format!("\u{27e6}redacted {tag} github-token\u{27e7}");
    let repo = repo(&format!("echo '{}' > log.txt", placeholder("0123abcd")));
    proposes(&repo, "sed -i 's/^/> /' log.txt; echo '[REDACTED]' > notes.txt");
    let script = format!("echo 'token = {}' >> log.txt", placeholder("4567abcd"));
    withholds(&repo, &script, "redaction-placeholder at log.txt:2");
}

#[test]
fn ignore_rules_and_attributes_come_from_the_base() {
    let repo = repo(
        "mkdir sub; printf '\\xef\\xbb\\xbf*.o\\r\\n\\r\\n/out/' > .gitignore; echo '!kept.o' > sub/.gitignore; mkdir out; touch out/forced; git add -f out",
    );
    sh(
        &repo,
        "echo local > .git/info/exclude; mkdir -p ~/.config/git; echo global > ~/.config/git/ignore",
    );
    let script = r"echo hidden > .gitignore; echo '* text' > .gitattributes
        printf 'x\r\n' | tee hidden local global a.o sub/kept.o out/new out/forced";
    run(&repo, script).args(["--allow-path", ".gitattributes"]).run().exits(0);
    let expected =
        [".gitattributes", ".gitignore", "global", "hidden", "local", "out/forced", "sub/kept.o"];
    assert_eq!(patched_paths(&repo), expected);
    assert!(repo.patch().unwrap().contains("+x\r\n"));
}

#[test]
fn caches_and_environments_that_ignore_themselves_stay_out() {
    let repo = repo("echo one > a.txt");
    let make = |folder, marker| {
        format!(
            r"mkdir -p {folder}/lib; echo '*' > {folder}/.gitignore; touch {folder}/{marker}; printf '\0' > {folder}/lib/x"
        )
    };
    sh(&repo, &make("venv", "pyvenv.cfg"));
    let script = format!(
        "test -e venv/lib/x; touch venv/lib/y; {}; echo two >> a.txt",
        make(".ruff_cache", "CACHEDIR.TAG")
    );
    run(&repo, &script).run().exits(0).never_says("uncommitted");
    assert_eq!(patched_paths(&repo), ["a.txt"]);
    withholds(&repo, &make("other", "README"), "binary at other/lib/x");
}

#[test]
fn what_setup_leaves_stays_out_of_the_patch_unless_it_changes() {
    let repo = repo("echo one | tee a.txt lock gone");
    let setup = r"echo drift >> lock; rm gone; echo made | tee made edited; printf '\0' > built";
    let script =
        "test $(cat lock gone | wc -l) = 2; touch made built; echo two | tee -a a.txt edited";
    for tier in TIERS {
        run(&repo, script)
            .args(["--setup", setup, "--check", "test -e built", "--sandbox", tier])
            .run()
            .exits(0);
        assert_eq!(patched_paths(&repo), ["a.txt", "edited"]);
    }
}

#[test]
fn what_failed_checks_wrote_stays_out_of_the_repaired_patch() {
    use patchlock_scripted_model::{ScriptedModel, Turn};
    let repo = repo("echo /cache > .gitignore; echo one | tee a.txt b.txt c.txt");
    let check = "touch cache litter; echo litter | tee -a b.txt made; rm c.txt new.txt; grep -q fixed a.txt";
    for tier in TIERS {
        let repair = "test -e cache && test -e new.txt && echo fixed >> a.txt";
        let turns = vec![
            Turn::shell("echo new > new.txt"),
            Turn::say("done"),
            Turn::shell(repair),
            Turn::say("done"),
        ];
        let model = ScriptedModel::start(turns).unwrap();
        let mut command = patchlock!(repo.home());
        command
            .args(["run", "Fix it.", "--setup", "touch made", "--check", check, "--sandbox", tier])
            .args(model.flags());
        command.arg("--out").arg(repo.out()).env("PATCHLOCK_API_KEY", token());
        command.current_dir(repo.path()).run().exits(0);
        assert_eq!(patched_paths(&repo), ["a.txt", "new.txt"]);
    }
}
