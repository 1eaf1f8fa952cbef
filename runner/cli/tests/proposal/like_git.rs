//! For random bases, random uncommitted work and random edits, four trees are the same: the one that
//! git records, the one that the checks see, and those that `git apply` and `patchlock apply` give.

use fastrand::Rng;

use super::*;

const NAMES: &[&[u8]] = &[
    b"a",
    b"a.txt",
    b"a-b",
    b"b.bat",
    b"c.raw",
    b"d.id",
    b"junk.log",
    b"with space",
    b" leading",
    b"-dash",
    b"*glob[1]?",
    b"dev",
    b"null",
    b"x b",
    "na\u{ef}ve \"x\".txt".as_bytes(),
    b"latin\xe9",
];

const LINES: &[&[u8]] = &[
    b"one",
    b"two",
    b"three",
    b"",
    b"  indented\t",
    b"caf\xe9",
    b"\xef\xbb\xbfbom",
    b"-- a/a.txt",
    b"++ b/a.txt",
    b"@@ -1 +1 @@",
    b"diff --git a/a b/a",
    b"\\ No newline at end of file",
    b"$Id$",
    b"lone\rreturn",
];

/// Committed with the files, or after them, so that CRLF files predate their rule.
const ATTRIBUTES: &[(&str, bool)] = &[
    ("", true),
    ("* text=auto", true),
    ("* text=auto", false),
    ("* text=auto eol=crlf", true),
    ("* text\n*.bat eol=crlf\n*.raw -text", true),
    ("[attr]dos text eol=crlf\n*.txt dos\na/** eol=lf\n*.raw binary\n*.id ident", true),
];

/// A word of bash with exactly these bytes.
fn word(bytes: &[u8]) -> String {
    format!("$'{}'", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

struct Dice {
    rng: Rng,
    /// Few for each case, so that edits meet each other.
    names: Vec<&'static [u8]>,
}

impl Dice {
    fn path(&mut self) -> String {
        let depth = self.rng.choice([1, 1, 2, 2, 3]).unwrap();
        let names: Vec<_> = (0..depth).map(|_| *self.rng.choice(&self.names).unwrap()).collect();
        word(&names.join(&b'/'))
    }

    fn text(&mut self) -> String {
        let endings = self.rng.choice([&["\n"][..], &["\n"], &["\r\n"], &["\n", "\r\n"]]).unwrap();
        let mut text = Vec::new();
        for _ in 0..self.rng.choice([0, 1, 3, 30]).unwrap() {
            text.extend(*self.rng.choice(LINES).unwrap());
            text.extend(self.rng.choice(endings).unwrap().bytes());
        }
        if self.rng.u8(..4) == 0 {
            text.extend(b"no newline");
        }
        word(&text)
    }

    fn write(&mut self) -> String {
        format!("room {0}; printf %s {1} > ./{0}", self.path(), self.text())
    }

    fn edit(&mut self) -> String {
        let (path, other, line) = (self.path(), self.path(), self.rng.u8(1..30));
        let pick = format!("pick {}", self.rng.u8(..));
        match self.rng.u8(..11) {
            0 | 1 => self.write(),
            2 => format!("room {path}; ln -s -- {other} ./{path}"),
            3 => format!("{pick}; rm -f \"$f\""),
            4 => format!("room {path}"),
            5 => {
                format!("{pick}; if [ -x \"$f\" ]; then chmod -x \"$f\"; else chmod +x \"$f\"; fi")
            }
            6 => format!("{pick}; mv \"$f\" moving; room {path}; mv moving ./{path}"),
            7 => format!("{pick}; printf %s {} >> \"$f\"", self.text()),
            8 => format!("{pick}; sed -i -e '{line}d' -e '2s/^/new /' \"$f\""),
            9 => format!("{pick}; sed -i 's/\\r*$/\\r/' \"$f\""),
            _ => format!("{pick}; sed -i 's/\\r$//' \"$f\""),
        }
    }

    fn script(&mut self, writes: usize, edits: usize) -> String {
        let mut steps: Vec<_> = (0..writes).map(|_| self.write()).collect();
        steps.extend((0..edits).map(|_| self.edit()));
        format!("{HELPERS}\n{}", steps.join("\n"))
    }
}

/// `room` clears the way for a new file, and `pick` sets `f` to an existing one. `unloop` removes
/// links that lead to themselves, which `git apply` cannot replace with a folder.
const HELPERS: &str = r#"export LC_ALL=C
room() {
    local above=. name names; IFS=/ read -ra names <<< "$1"
    for name in "${names[@]::${#names[@]}-1}"; do
        above=$above/$name
        if [ -L "$above" ] || [ ! -d "$above" ]; then rm -f "$above"; mkdir "$above"; fi
    done
    rm -rf "./$1"
}
unloop() {
    find . -type l | while IFS= read -r link; do
        if stat -L "$link" 2>&1 | grep -q 'Too many levels'; then rm "$link"; fi
    done
}
pick() {
    mapfile -t all < <(find . -name '.git*' -prune -o -type f -print | sort)
    if [ ${#all[@]} = 0 ]; then : > last; all=(last); fi
    f=${all[$1 % ${#all[@]}]}
}"#;

fn case(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let (attributes, from_the_start) = rng.choice(ATTRIBUTES).unwrap();
    let mut dice = Dice { names: rng.choose_multiple(NAMES.iter().copied(), 5), rng };
    let rules = format!("printf %s {} > .gitattributes", word(attributes.as_bytes()));
    let repo =
        repo(&format!("echo '*.log' > .gitignore; {}", if *from_the_start { &rules } else { "" }));
    let check_out =
        "git commit -qm base --allow-empty; git rm -rqf .; git clean -qfdx; git reset -q --hard";
    sh(
        &repo,
        &format!(
            "{}\nunloop; git add -A; {rules}; git add .gitattributes; {check_out}",
            dice.script(8, 5)
        ),
    );

    if !seed.is_multiple_of(3) {
        // An ignored file would stay in the view, where the script could pick it.
        let stage = if seed % 3 == 1 { "git add -A" } else { "" };
        sh(
            &repo,
            &format!(
                "{}\n{stage}\nfind . -name junk.log -prune -exec rm -rf {{}} +",
                dice.script(0, 5)
            ),
        );
    }
    let script = dice.script(0, 8);
    let recorded = tree_in_clone(&repo, &format!("{script}\ngit add --all"));
    let check = format!("git add --all && test $(git write-tree) = {recorded}");
    let starts_clean = "git diff --exit-code HEAD; test -z \"$(git status --porcelain)\"";
    let before = snapshot(&repo);
    let mut command = run(&repo, &format!("{starts_clean}\n{script}"));
    command.args(["--check", &check, "--sandbox", TIERS[seed as usize % 2]]).run().exits(0);
    assert_eq!(snapshot(&repo), before);
    if recorded == repo.git(&["rev-parse", "HEAD^{tree}"]) {
        return assert_eq!(repo.result()["outcome"], "no_change");
    }

    assert_eq!(tree_in_clone(&repo, "git apply --index ../out/proposal.patch"), recorded);
    tree_in_clone(&repo, ":");
    let clone = repo.beside("clone");
    apply_in(&repo, &clone).exits(0);
    assert_eq!(sh_in(&repo, &clone, "git write-tree"), recorded);
    let from_disk =
        "rm .git/index; git read-tree HEAD; git add --all; git fsck >&2; git write-tree";
    assert_eq!(sh_in(&repo, &clone, from_disk), recorded);
}

fn cases(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        eprintln!("seed {seed}");
        case(seed);
    }
}

#[test]
fn hunks_far_into_a_long_file_are_those_that_git_writes() {
    let repo = repo("seq 1000 > a.txt; (seq 500; yes same | head -300; seq 500) > b.txt");
    proposes(&repo, "sed -i -e 400d -e '407s/^/x/' -e '600a new' a.txt; sed -i 600d b.txt");
    // Git abbreviates ids, and names a function after each hunk's numbers.
    let plain = |patch: &str| sh(&repo, &format!("{patch} | grep -v ^index | sed 's/ @@.*//'"));
    assert_eq!(plain("cat ../out/proposal.patch"), plain("git -C ../clone diff --cached"));
}

#[test]
fn random_edits_give_the_tree_that_git_records() {
    cases(0..24);
}

#[test]
#[ignore = "needs a minute"]
fn many_more_random_edits_give_the_tree_that_git_records() {
    cases(24..150);
}
