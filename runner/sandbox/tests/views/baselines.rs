//! What a view shows, what it reports as changed, and what it returns to.

use std::path::{Path, PathBuf};

use patchlock_sandbox::{Access, Edit, Error, Tier, View};

use crate::in_both_tiers;
use crate::scene::{LISTING, Scene, attempt, file, inside, is_refused, run_in, succeed};

in_both_tiers!(
    changes_rebuild_what_random_work_left,
    cleanup_and_git_replace_the_checkouts_own,
    reset_returns_to_what_was_kept,
    reset_without_a_keep_gives_the_first_home_back,
    a_change_that_keeps_size_and_time_is_seen,
    edits_never_follow_a_link,
    locked_and_deep_folders_are_removed,
    a_read_only_view_stays_as_it_is,
    hidden_paths_stay_hidden_beneath_readable_ones,
);

fn random_path(random: &mut fastrand::Rng) -> String {
    let parts: Vec<_> =
        (0..random.usize(1..=3)).map(|_| ["a", "b", "c"][random.usize(..3)]).collect();
    parts.join("/")
}

/// Steps that may fail, as when a file stands where a folder is needed.
fn random_work(random: &mut fastrand::Rng) -> String {
    let step = |_| {
        let (path, other, text) = (random_path(random), random_path(random), random.u16(..));
        match random.u8(..8) {
            0..=2 => format!("mkdir -p $(dirname {path}) && echo {text} >> {path}"),
            3 => format!("rm -rf {path}"),
            4 => format!("rm -rf {path} && mkdir {path}"),
            5 => format!("perl -e 'rename q({path}), q({other})'"),
            6 => format!("ln -sT /missing/{text} {path}"),
            _ => format!("chmod u+x {path}"),
        }
    };
    let steps: Vec<_> = (0..14).map(step).collect();
    format!("{{ set +e; {}; set -e; }} 2> /dev/null", steps.join("; "))
}

fn changes_rebuild_what_random_work_left(tier: Tier) {
    for seed in 0..8 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let scene = Scene::new(tier, &random_work(random));
        let (before, [setup, work]) = (scene.outside(LISTING), [0; 2].map(|_| random_work(random)));
        let (mut view, kept) = inside(scene.view(), &format!("{setup}; {LISTING}"));
        view.keep().unwrap();
        let (mut view, done) = inside(view, &format!("{work}; {LISTING}"));
        let expected =
            scene.outside(&format!("cp -a . ../plain; cd ../plain; {setup}; {work}; {LISTING}"));
        assert_eq!(done, expected, "seed {seed}");

        view.edit(&[Edit::Remove(random_path(random).into()), file(&random_path(random), "edit")])
            .unwrap();
        let (mut view, edited) = inside(view, LISTING);
        let changes = view.changes(&mut |_| true).unwrap();
        let mut rebuild = format!("cp -a . ../rebuilt; cd ../rebuilt; {setup}\n");
        rebuild.extend(changes.removed.iter().map(|path| format!("rm -r {path:?}\n")));
        for path in &changes.written {
            let source = changes.root.join(path);
            rebuild += &format!(
                "mkdir -p $(dirname {path:?}); cp -aT --remove-destination {source:?} {path:?}\n"
            );
        }
        assert_eq!(scene.outside(&(rebuild + LISTING)), edited, "seed {seed}: {changes:?}");

        view.reset().unwrap();
        assert_eq!(inside(view, LISTING).1, kept, "seed {seed}");
        assert_eq!(scene.outside(LISTING), before, "seed {seed}");
    }
}

fn cleanup_and_git_replace_the_checkouts_own(tier: Tier) {
    let script = "mkdir -p .git/objects notes; echo object > .git/objects/one
        for name in .git/config .env notes/draft dirty; do echo private > $name; done";
    let mut scene = Scene::new(tier, script);
    scene.spec.cleanup =
        vec![Edit::Remove(".env".into()), Edit::Remove("notes".into()), file("dirty", "base")];
    scene.spec.git_files = vec![("HEAD".into(), b"own".to_vec())];
    scene.spec.git_objects = vec![scene.spec.checkout.join(".git/objects")];
    let script = format!(
        "cat dirty .git/HEAD \"$(cat .git/objects/info/alternates)/one\"; ls -A
         grep -rs private . {:?} || true; echo more > .git/added",
        scene.spec.checkout
    );
    let (mut view, output) = inside(scene.view(), &script);
    assert_eq!(output, "baseownobject\n.git\ndirty\n");
    let changes = view.changes(&mut |_| true).unwrap();
    assert_eq!((changes.removed, changes.written), (vec![], vec![]));

    scene.spec.readable = vec![scene.spec.checkout.join(".env")];
    assert!(View::create(scene.spec).unwrap_err().to_string().contains("never enters the view"));
}

fn reset_returns_to_what_was_kept(tier: Tier) {
    let leave = |name| format!("for place in . ~ $TMPDIR; do echo > $place/{name}; done");
    let (scene, count) = (Scene::new(tier, ""), "ls . ~ $TMPDIR | grep -x -e kept -e later");
    let (mut view, _) = inside(scene.view(), &leave("kept"));
    view.keep().unwrap();
    let (mut view, _) = inside(view, &format!("{}; rm kept ~/kept", leave("later")));
    view.reset().unwrap();
    assert_eq!(inside(view, count).1, "kept\n".repeat(3));
}

fn reset_without_a_keep_gives_the_first_home_back(tier: Tier) {
    let scene = Scene::new(tier, "");
    let (mut view, _) = inside(scene.view(), "git config --global user.name Other; echo > ~/later");
    view.reset().unwrap();
    assert_eq!(inside(view, "test ! -e ~/later; git config user.name").1, "Patchlock\n");
}

fn a_change_that_keeps_size_and_time_is_seen(tier: Tier) {
    let scene =
        Scene::new(tier, "mkdir out; echo old | tee file out/file; touch -d 2001-01-01 file");
    let script = "echo new 1<> file; touch -d 2001-01-01 file; echo new > out/file";
    let (mut view, _) = inside(scene.view(), script);
    let changes = view.changes(&mut |folder| folder != Path::new("out")).unwrap();
    assert_eq!(changes.written, [PathBuf::from("file")]);
    view.reset().unwrap();
    assert_eq!(inside(view, "cat file out/file").1, "old\nold\n");
}

fn edits_never_follow_a_link(tier: Tier) {
    let scene = Scene::new(tier, "mkdir ../host; echo host | tee ../host/one ../host/two");
    let host = scene.beside("host");
    let (mut view, _) =
        inside(scene.view(), &format!("ln -s {host:?} folder; ln -s {host:?}/one file"));
    view.edit(&[Edit::Remove("folder/two".into()), file("file", "1"), file("folder/one", "2")])
        .unwrap();
    for path in ["../host/one", "/etc/hostname", ""] {
        assert!(matches!(view.edit(&[file(path, "")]), Err(Error::OutsideView(_))));
    }
    assert_eq!(inside(view, "cat file folder/*").1, "12");
    assert_eq!(run_in(&host, "cat one two"), "host\nhost\n");
}

fn locked_and_deep_folders_are_removed(tier: Tier) {
    let scene = Scene::new(tier, "");
    let script = r#"mkdir locked; echo text > locked/file; chmod 0 locked/file locked
        cd $TMPDIR; perl -e 'for (1..2100) { mkdir "d" and chdir "d" or die $! } chmod 0, "."'"#;
    let (mut view, _) = inside(scene.view(), script);
    let changes = view.changes(&mut |_| true).unwrap();
    assert_eq!(std::fs::read(changes.root.join(&changes.written[0])).unwrap(), b"text\n");
    let is_scratch =
        |above: &&Path| above.file_name().unwrap().to_string_lossy().starts_with("patchlock-");
    let scratch = changes.root.ancestors().find(is_scratch).unwrap();
    drop(view);
    assert!(!scratch.exists());
}

fn a_read_only_view_stays_as_it_is(tier: Tier) {
    let scene = Scene::new(tier, "echo old > file");
    let running = scene.view().start(Access { writable: false, ..Access::default() }).unwrap();
    let client = running.client();
    is_refused(&client, "echo new > \"$PWD/file\"", "the sandbox refused to write");
    for script in ["chmod +x file", "rm file", "mkdir new"] {
        assert_ne!(attempt(&client, script).0, 0, "{script}");
    }
    succeed(&client, "cp file $TMPDIR");
    let mut view = running.stop().unwrap();
    assert!(view.changes(&mut |_| true).unwrap().written.is_empty());
    inside(view, "echo new > file; chmod +x file; rm file; mkdir new");
}

fn hidden_paths_stay_hidden_beneath_readable_ones(tier: Tier) {
    let script = "mkdir -p out ../shown/keys ../other; echo open | tee ../shown/open ../other/file
        echo private | tee out/file ../shown/keys/key ../shown/login";
    let mut scene = Scene::new(tier, script);
    let (shown, other) = (scene.beside("shown"), scene.beside("other/file"));
    let search = format!("grep -rsh . . {shown:?} | sort");
    scene.spec.readable = vec![shown.clone()];
    assert_eq!(inside(scene.view(), &search).1, "open\nprivate\nprivate\nprivate\n");
    scene.spec.hidden =
        vec![shown.join("keys"), shown.join("login"), scene.spec.checkout.join("out")];
    let running = scene.start();
    assert_eq!(succeed(&running.client(), &search), "open\n");
    is_refused(&running.client(), &format!("cat {other:?}"), "--allow-read");

    scene.spec.readable = vec![scene.beside("missing")];
    let error = View::create(scene.spec).unwrap_err().to_string();
    assert!(error.starts_with("--allow-read") && error.contains("No such file"), "{error}");
}

#[test]
#[ignore = "needs root"]
fn root_works_on_another_users_checkout() {
    for tier in [Tier::Full, Tier::Basic] {
        let scene = Scene::new(
            tier,
            "mkdir folder; echo old > folder/file; chmod -R go= .; chown -R 4321:4321 .",
        );
        let script =
            "echo new >> folder/file; chmod +x folder/file; perl -e 'rename q(folder), q(moved)'
            tar c --owner 7 moved | tar x -C $TMPDIR; cat $TMPDIR/moved/file";
        assert_eq!(inside(scene.view(), script).1, "old\nnew\n");
        assert_eq!(scene.outside("cat folder/file"), "old\n");
    }
}
