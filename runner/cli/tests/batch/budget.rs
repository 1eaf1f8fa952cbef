//! One budget, one key and one rate limit for all pairs.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Run;
use serde_json::json;

use crate::{Fleet, edit_or_finish, editing_model, prompts};

#[test]
fn parallel_pairs_and_resumptions_together_stay_within_the_budget() {
    let fleet = Fleet::numbered(12);
    // Each reply costs as much as its request allows, up to two cents.
    let model = ScriptedModel::answering(|request| {
        edit_or_finish(&request.text).usage(100, request.output_cap().unwrap().min(19_900))
    })
    .unwrap();
    let billed = || -> u64 {
        model.requests().iter().map(|request| 100 + request.output_cap().unwrap().min(19_900)).sum()
    };
    for _ in 0..2 {
        fleet.batch_on(&model, &prompts("0.2")).run().exits(5).says("raise `budget-usd`");
        assert!((150_000..=200_000).contains(&billed()), "{}", billed());
        assert_eq!(fleet.summary()["cost_micros"], billed());
    }
    assert!(fleet.column("outcome").contains(&"null".to_owned()));

    fleet.batch_on(&model, &prompts("5")).run().exits(0);
    assert_eq!(fleet.column("outcome"), ["proposed"; 12]);
    assert_eq!(fleet.summary()["cost_micros"], billed());
}

#[test]
fn a_bad_key_or_spent_credit_stops_the_batch_and_the_same_command_goes_on() {
    for (status, kind) in [(401, "invalid_api_key"), (429, "insufficient_quota")] {
        let fleet = Fleet::numbered(9);
        let refusal = move |_: &_| Turn::http_error(status, json!({"type": kind, "message": "no"}));
        let refusing = ScriptedModel::answering(refusal).unwrap();
        fleet
            .batch_on(&refusing, &prompts("9"))
            .args(["--jobs", "2"])
            .run()
            .exits(3)
            .says("Halted");
        assert!(refusing.requests().len() <= 2);
        fleet.batch_on(&editing_model(), &prompts("9")).run().exits(0).says("9 proposed");
    }
}

#[test]
fn a_rate_limit_holds_back_the_other_pairs_too() {
    const WAIT: Duration = Duration::from_secs(6);
    let (fleet, arrivals) = (Fleet::of(&["fast", "slow"]), Arc::new(Mutex::new(Vec::new())));
    let seen = arrivals.clone();
    let model = ScriptedModel::answering(move |_| {
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        match seen.len() {
            1 => Turn::http_error(429, json!({"type": "rate_limit_error"}))
                .header("retry-after", "6"),
            _ => Turn::say("Nothing to do."),
        }
    })
    .unwrap();
    let file = "budget-usd: 9\ntasks:
      - {id: a, repos: fast, prompt: Go.}
      - {id: b, repos: slow, prompt: Go., setup: sleep 3}";
    fleet.batch_on(&model, file).run().exits(0);
    let arrivals = arrivals.lock().unwrap();
    assert_eq!(arrivals.len(), 3);
    assert!(arrivals[1] - arrivals[0] >= WAIT);
}
