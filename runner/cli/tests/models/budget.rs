//! Money is reserved before it is spent.

use std::sync::atomic::{AtomicU64, Ordering};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Run;

use crate::{PROTOCOLS, Scene};

/// Calls tools for ever, and is rate-limited on every other request.
fn endless() -> Scene {
    let count = AtomicU64::new(0);
    let script = move |_: &_| match count.fetch_add(1, Ordering::Relaxed) {
        even if even % 2 == 0 => Turn::rate_limit(),
        odd => Turn::shell(format!("seq {odd} 300 | tee a.txt")),
    };
    Scene::with(ScriptedModel::answering(script).unwrap())
}

#[test]
fn a_loop_with_rate_limits_ends_at_the_request_cap_retries_included() {
    let scene = endless();
    scene.run("responses", &["--max-requests", "7"]).exits(5).says("--max-requests");
    assert_eq!((scene.requests(), scene.repo.patch()), (7, None));
    assert_eq!(scene.repo.result()["requests"], 7);
}

#[test]
fn a_loop_with_rate_limits_ends_within_the_budget() {
    for protocol in PROTOCOLS {
        let scene = endless();
        scene.run(protocol, &["--budget-usd", "0.03"]).exits(5).says("--budget-usd");
        assert!((15_000..=30_000).contains(&scene.micros()), "{protocol}: {}", scene.micros());
    }
}

#[test]
fn a_wait_for_a_rate_limit_ends_at_the_time_limit() {
    let scene =
        Scene::repeating(Turn::raw(429, "text/plain", &["busy"]).header("retry-after", "300"));
    scene.run("chat", &["--timeout", "4s"]).exits(6).says("--timeout");
    assert!(scene.requests() <= 1);
    assert_eq!(scene.micros(), 0);
}

#[test]
fn nothing_is_sent_if_the_worst_case_does_not_fit() {
    let scene = Scene::repeating(Turn::say("Done."));
    scene.run("responses", &["--budget-usd", "0.001"]).exits(5).says("could cost");
    assert_eq!((scene.requests(), scene.micros()), (0, 0));
    scene.run("responses", &[]).exits(0);
}

#[test]
fn the_output_cap_is_lowered_to_what_the_budget_pays_for() {
    for protocol in PROTOCOLS {
        let scene = Scene::repeating(Turn::say("And on and on").at_output_cap());
        let flags =
            ["--model", "m", "--price", "0,1000", "--budget-usd", "0.5", "--protocol", protocol];
        scene.command().args(flags).run().exits(5).says("in the middle of a reply");
        assert_eq!(scene.model.requests()[0].output_cap(), Some(500), "{protocol}");
        assert_eq!((scene.requests(), scene.micros()), (1, 500_000));
    }
}

#[test]
fn a_reply_with_no_usage_is_charged_its_reservation() {
    for protocol in PROTOCOLS {
        let scene = Scene::repeating(Turn::say("Done.").without_usage());
        scene.run(protocol, &[]).exits(0).says("no usage reported");
        let request = &scene.model.requests()[0];
        let worst_case = request.text.len() as u64 + request.output_cap().unwrap();
        assert!(scene.micros() >= worst_case, "{protocol}");
    }
}

#[test]
fn usage_beyond_the_reservation_stops_the_run_and_is_reported_in_full() {
    for protocol in PROTOCOLS {
        let scene = Scene::repeating(Turn::shell("echo > a.txt").usage(1_000_000, 10));
        scene.run(protocol, &[]).exits(9).says("could cost at most");
        assert_eq!((scene.requests(), scene.micros(), scene.repo.patch()), (1, 1_000_010, None));
    }
}

#[test]
fn a_long_conversation_is_reserved_for_by_its_tokens_and_not_its_bytes() {
    let count = AtomicU64::new(0);
    let script = move |request: &patchlock_scripted_model::Recorded| {
        let turn = match count.fetch_add(1, Ordering::Relaxed) {
            round @ ..12 => Turn::shell(format!("seq {round}0000 {round}2000")),
            _ => Turn::say("Done."),
        };
        let cached = request.text.len() as u64 / 4;
        turn.tokens(patchlock_scripted_model::Tokens { cached, output: 10, ..Default::default() })
    };
    let scene = Scene::with(ScriptedModel::answering(script).unwrap());
    let flags = ["--model", "m", "--price", "1,1,0,1", "--budget-usd", "0.09"];
    scene.command().args(flags).run().exits(0);
    assert!(scene.model.requests().pop().unwrap().text.len() > 90_000);
}
