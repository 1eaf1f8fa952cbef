//! A newcomer's first minute.

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Run, patchlock};

use crate::KEY;

#[test]
fn the_demo_needs_no_key_and_shows_a_fix_and_a_withheld_leak() {
    let home = tempfile::tempdir().unwrap();
    let finished = patchlock!(home.path()).arg("demo").current_dir(home.path()).run().exits(0);
    finished
        .says("The model here is scripted")
        .says("check failed on the base")
        .says("check passed with the patch")
        .says("+  title=${title//[^a-z0-9 ]/}")
        .says("Patch withheld")
        .says("publish.sh:2")
        .never_says("4821907365510284");
}

#[test]
fn the_live_demo_uses_the_users_key_and_model() {
    let (home, model) = (tempfile::tempdir().unwrap(), vec![Turn::say("All is well.")]);
    let model = ScriptedModel::start(model).unwrap();
    let mut live = patchlock!(home.path());
    live.args(["demo", "--live"]).args(model.flags());
    live.run().exits(3).says("PATCHLOCK_API_KEY");
    live.env("PATCHLOCK_API_KEY", KEY).run().exits(0).says("All is well.");
    assert_eq!(model.requests()[0].header("authorization").unwrap(), format!("Bearer {KEY}"));
}
