//! A batch split over jobs that share nothing.

use std::fs;

use patchlock_testkit::Run;

use crate::{Fleet, PAIR_MICROS, editing_model, prompts};

#[test]
fn shards_cover_each_pair_once_and_merge_into_a_batch_that_resumes() {
    let (fleet, model) = (Fleet::numbered(12), editing_model());
    for shard in ["1", "2", "3"] {
        let mut batch = fleet.batch_on(&model, &prompts("3"));
        batch.args(["--shard", &format!("{shard}/3")]).run().exits(0);
        batch.arg("--dry-run").run().exits(0).says("at most $1.00");
        fs::rename(fleet.path("out"), fleet.path(shard)).unwrap();
    }
    assert_eq!(model.requests().len(), 2 * 12);

    let merge =
        |shards: &[&str]| fleet.patchlock(&["batch", "merge", "--out", "out"]).args(shards).run();
    merge(&["1", "1"]).exits(2).says("are the same shard");
    merge(&["1", "3"]).exits(4).says("shard 2/3 is missing");
    merge(&["3", "2", "1"]).exits(0).says("12 proposed");
    assert_eq!(fleet.summary()["cost_micros"], 12 * PAIR_MICROS);
    fleet.patchlock(&["verify", "out/t/r7", "--repo", "r7"]).run().exits(0);

    fleet.batch_on(&model, &prompts("3")).run().exits(0);
    assert_eq!(model.requests().len(), 2 * 12);
    assert_eq!(fleet.summary()["cost_micros"], 12 * PAIR_MICROS);
}

#[test]
fn a_shards_summary_cannot_lead_outside_its_folder_or_pass_off_a_changed_bundle() {
    let fleet = Fleet::of(&["a"]);
    fleet.batch("tasks: [{id: t, repos: a, command: touch b}]").run().exits(0);
    let merge = || fleet.patchlock(&["batch", "merge", "out", "--out", "merged"]).run();
    merge().exits(0);

    let summary = fleet.read("out/summary.json");
    fs::write(fleet.path("out/summary.json"), summary.replace("\"t\"", "\"..\"")).unwrap();
    merge().exits(2).says("`..` is no name");
    fs::write(fleet.path("out/summary.json"), summary).unwrap();
    fs::write(fleet.path("out/t/a/proposal.patch"), "changed").unwrap();
    merge().exits(2).says("proposal.patch");
}

#[test]
fn a_shard_that_does_not_exist_is_refused() {
    for shard in ["0/2", "3/2", "1/0", "2"] {
        Fleet::of(&[]).batch("").args(["--shard", shard]).run().exits(2).says("I from 1 to N");
    }
}
