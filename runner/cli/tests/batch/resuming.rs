//! The same command, run again.

use std::{
    process::{Command, Stdio},
    sync::{Mutex, mpsc},
    time::Duration,
};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Run;

use crate::{Fleet, PAIR_MICROS, edit_or_finish, editing_model, prompts};

#[test]
fn only_pairs_whose_task_or_base_changed_are_paid_for_again() {
    let (fleet, model) = (Fleet::numbered(3), editing_model());
    let pairs_paid_after = |file: &str, flags: &[&str]| {
        fleet.batch_on(&model, file).args(flags).run().exits(0);
        model.requests().len() / 2
    };
    assert_eq!(pairs_paid_after(&prompts("9"), &["--limit", "1"]), 1);
    assert_eq!(pairs_paid_after(&prompts("9"), &[]), 3);
    assert_eq!(pairs_paid_after(&prompts("10"), &["--timeout", "1h", "--retry-failed"]), 3);
    fleet.commit("r1", "new.txt", "");
    assert_eq!(pairs_paid_after(&prompts("9"), &[]), 4);
    assert_eq!(pairs_paid_after(&prompts("9").replace("Add", "Append"), &[]), 7);
    assert_eq!(fleet.summary()["cost_micros"], 7 * PAIR_MICROS);
}

#[test]
fn a_failed_pair_is_run_again_only_when_asked() {
    let fleet = Fleet::of(&["a"]);
    let file = "tasks: [{id: t, repos: a, env: READY, command: 'test $READY && touch b'}]";
    fleet.batch(file).run().exits(4);
    fleet.batch(file).env("READY", "1").run().exits(4).says("agent_failed (earlier)");
    fleet.batch(file).env("READY", "1").arg("--retry-failed").run().exits(0);
}

#[test]
fn a_killed_batch_keeps_what_was_done_and_what_was_reserved() {
    let (fleet, (hanging, hangs)) = (Fleet::numbered(3), mpsc::channel());
    let answered = Mutex::new(0);
    let model = ScriptedModel::answering(move |request| {
        let mut answered = answered.lock().unwrap();
        *answered += 1;
        if *answered == 3 {
            hanging.send(()).unwrap();
            return Turn::hang();
        }
        edit_or_finish(&request.text)
    })
    .unwrap();
    let mut batch = fleet.batch_on(&model, &prompts("9"));
    let mut first = batch.args(["--jobs", "1"]).stderr(Stdio::null()).spawn().unwrap();
    hangs.recv_timeout(Duration::from_secs(120)).unwrap();

    batch.run().exits(2).says("another patchlock process is using out");
    first.kill().unwrap();
    first.wait().unwrap();

    batch.run().exits(0).says("t/r0 proposed (earlier)");
    assert_eq!(fleet.column("outcome"), ["proposed"; 3]);
    assert_eq!(model.requests().len(), 2 + 1 + 4);
    let lost = fleet.summary()["cost_micros"].as_u64().unwrap() - 3 * PAIR_MICROS;
    assert!(lost > model.requests()[2].output_cap().unwrap(), "{lost}");
}

#[test]
fn a_stopped_batch_says_how_to_go_on() {
    let (fleet, (hanging, hangs)) = (Fleet::numbered(1), mpsc::channel());
    let model = ScriptedModel::answering(move |_| {
        hanging.send(()).unwrap();
        Turn::hang()
    })
    .unwrap();
    let batch = fleet.batch_on(&model, &prompts("9")).stderr(Stdio::piped()).spawn().unwrap();
    hangs.recv_timeout(Duration::from_secs(120)).unwrap();
    Command::new("sh").args(["-c", &format!("kill {}", batch.id())]).run().exits(0);
    let stopped = batch.wait_with_output().unwrap();
    assert_eq!(stopped.status.code(), Some(143));
    assert!(String::from_utf8_lossy(&stopped.stderr).contains("the same command goes on"));
    fleet.batch_on(&editing_model(), &prompts("9")).run().exits(0).says("1 proposed");
}
