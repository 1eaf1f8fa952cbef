//! Ignored folders that are too large to copy, and outputs that record where they were made.

use patchlock_sandbox::{Edit, Tier};

use crate::in_both_tiers;
use crate::scene::{Scene, inside};

in_both_tiers!(
    a_large_folder_can_be_changed_and_the_original_is_not,
    what_cleanup_removes_from_a_large_folder_cannot_be_read,
);

const SNAPSHOT: &str = "find . -printf '%p %m %s %T@ %C@\n' | sort";

fn large(tier: Tier, script: &str) -> Scene {
    let mut scene = Scene::new(tier, &format!("mkdir big; truncate -s 40M big/blob\n{script}"));
    scene.spec.warm = vec!["big".into()];
    scene
}

fn a_large_folder_can_be_changed_and_the_original_is_not(tier: Tier) {
    let scene =
        large(tier, "for n in {1..12}; do mkdir -p big/$n/in; echo old > big/$n/in/file; done");
    let before = scene.outside(SNAPSHOT);
    let work = "echo more >> big/1/in/file; echo new > big/2/in/new; rm big/3/in/file
        mkdir -p big/4/in/a/b; chmod +x big/5/in/file; touch big/6/in/file; mv big/7/in/file big/7/moved
        (cd big/8/in; echo new > file); cp big/1/in/file big/9/in/; ln big/10/in/file big/10/in/hard
        rm -r big/11/in; sed -i s/old/new/ big/12/in/file
        find -L big/*/ -type f -perm -100; find -L big/*/ -type d | sort; grep -R . big/*/ | sort";
    let (mut view, output) = inside(scene.view(), work);
    assert_eq!(scene.outside(SNAPSHOT), before);
    view.reset().unwrap();
    assert_eq!(inside(view, "cat big/*/in/*").1, "old\n".repeat(12));
    assert_eq!(output, scene.outside(work));
}

fn what_cleanup_removes_from_a_large_folder_cannot_be_read(tier: Tier) {
    let mut scene = large(
        tier,
        "mkdir big/package; echo private > big/package/.env; echo open > big/package/index",
    );
    let secret = scene.spec.checkout.join("big/package/.env");
    let script = format!(
        "ln -s {secret:?} link; touch -c link; cat big/package/.env link 2>&1 | grep -x private; cat big/package/index"
    );
    let script = format!("set +e; exec 2> /dev/null; {script}");
    assert_eq!(inside(scene.view(), &script).1, "private\nprivate\nopen\n");
    scene.spec.cleanup = vec![Edit::Remove("big/package/.env".into())];
    assert_eq!(inside(scene.view(), &script).1, "open\n");
}

#[test]
fn in_basic_a_large_folder_is_not_copied() {
    let scene = large(Tier::Basic, "mkdir big/@scope own; ln -s ../../own big/@scope/own");
    let script = "test -L big/blob; echo edited > own/index; cat big/@scope/own/index";
    assert_eq!(inside(scene.view(), script).1, "edited\n");
}

#[test]
fn in_basic_an_editable_install_leads_into_the_view() {
    let script = r#"/usr/bin/python3 -m venv --without-pip ../env; mv ../env .; mkdir source; echo 'print("old")' > source/own.py
        echo "$PWD/source" > "$(echo env/lib/*/site-packages)/own.pth""#;
    let mut scene = Scene::new(Tier::Basic, script);
    scene.spec.warm = vec!["env".into()];
    let script = "sed -i s/old/new/ source/own.py; env/bin/python -c 'import own'";
    assert_eq!(inside(scene.view(), script).1, "new\n");
}

#[test]
fn in_basic_only_crates_that_hold_the_checkouts_path_are_built_again() {
    let script = r#"mkdir src; echo data > data; touch src/lib.rs
        printf '[package]\nname = "own"\nedition = "2021"\n' > Cargo.toml
        echo 'fn main() { print!("{}", std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap()) }' > src/main.rs
        cargo build --offline --target-dir target; truncate -s 40M target/blob"#;
    let checkout = tempfile::tempdir().unwrap();
    crate::scene::run_in(checkout.path(), script);
    let mut scene = Scene::new(Tier::Basic, "");
    (scene.spec.checkout, scene.spec.warm) = (checkout.path().into(), vec!["target".into()]);
    let (_, output) = inside(scene.view(), "cargo build --offline --lib; cargo run --offline");
    let built = output.lines().map(|line| line.split_whitespace().next().unwrap());
    assert!(built.eq(["Finished", "Compiling", "Finished", "Running", "data"]), "{output}");
}

#[test]
fn in_basic_a_package_manager_finds_no_links() {
    let script = r#"mkdir -p node_modules/one; truncate -s 40M node_modules/one/blob
        echo '{"name": "one", "version": "1.0.0"}' > node_modules/one/package.json
        echo '{"name": "own", "dependencies": {"one": "1.0.0"}}' > package.json"#;
    let mut scene = Scene::new(Tier::Basic, script);
    scene.spec.warm = vec!["node_modules".into()];
    let install =
        "npm install --offline --no-audit --silent; grep -A1 node_modules package-lock.json";
    let (_, output) = inside(scene.view(), &format!("test -L node_modules/one; {install}"));
    assert_eq!(output, scene.outside(install));
}
