//! Errors, inside a 200 or not, and streams that end early.

use patchlock_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{PROTOCOLS, Scene, key};

#[test]
fn a_rate_limit_or_an_outage_is_retried_at_no_cost() {
    let delay = json!({ "status": "RESOURCE_EXHAUSTED", "details": [{ "retryDelay": "0.01s" }] });
    let scene = Scene::new(vec![
        Turn::rate_limit(),
        Turn::http_error(529, json!({ "type": "overloaded_error" })).header("retry-after", "0"),
        Turn::raw(502, "text/html", &["<h1>Bad gateway</h1>"]).header("retry-after-ms", "1"),
        Turn::http_error(429, delay),
        Turn::say("Done.").usage(10, 5),
    ]);
    scene.run("messages", &[]).exits(0).says("retrying in 0.0 s: HTTP 429: slow down");
    assert_eq!((scene.requests(), scene.micros()), (5, 15));
}

#[test]
fn an_outage_that_lasts_ends_the_run() {
    let scene = Scene::repeating(Turn::http_error(503, json!("down")).header("retry-after", "0"));
    scene.run("chat", &[]).exits(4).says("not available (HTTP 503: down)");
    assert_eq!((scene.requests(), scene.micros()), (6, 0));
}

#[test]
fn what_waiting_cannot_cure_is_not_retried() {
    let limit = json!({
        "type": "rate_limit_error",
        "details": { "error_code": "enforced_spend_limit_reached" },
    });
    let daily =
        json!({ "details": [{ "violations": [{ "quotaId": "RequestsPerDayPerProject" }] }] });
    for (status, error, code, advice) in [
        (429, json!({ "type": "insufficient_quota" }), 3, "add credit"),
        (429, json!({ "code": "project_spend_limit_exceeded" }), 3, "add credit"),
        (429, limit, 3, "add credit"),
        (429, daily, 3, "add credit"),
        (400, json!({ "type": "billing_error" }), 3, "add credit"),
        (402, json!({}), 3, "add credit"),
        (401, json!({ "message": "bad key" }), 3, "check PATCHLOCK_API_KEY"),
        (
            400,
            json!({ "details": [{ "reason": "API_KEY_INVALID" }] }),
            3,
            "check PATCHLOCK_API_KEY",
        ),
        (404, json!({ "code": "model_not_found" }), 2, "check --model"),
        (400, json!({ "message": "odd field" }), 4, "refused the request (HTTP 400: odd field)"),
    ] {
        let scene = Scene::repeating(Turn::http_error(status, error));
        scene.run("responses", &[]).exits(code).says(advice);
        assert_eq!((scene.requests(), scene.micros()), (1, 0), "{status} {advice}");
    }
    let scene =
        Scene::repeating(Turn::http_error(500, json!({})).header("x-should-retry", "false"));
    scene.run("responses", &[]).exits(4);
    assert_eq!(scene.requests(), 1);
}

#[test]
fn an_error_inside_a_200_is_an_error() {
    for protocol in PROTOCOLS {
        let scene = Scene::new(vec![
            Turn::stream_error(json!({ "type": "overloaded_error", "message": "busy" })),
            Turn::stream_error(json!({ "type": "invalid_request_error", "message": "odd" })),
        ]);
        scene.run(protocol, &[]).exits(4).says("s: busy").says("refused the request (odd)");
        assert_eq!(scene.requests(), 2, "{protocol}");
    }
}

#[test]
fn an_error_that_uses_up_the_budget_is_named_as_the_cause() {
    let scene = Scene::repeating(Turn::stream_error(
        json!({ "type": "overloaded_error", "message": "busy" }),
    ));
    scene.run("messages", &["--budget-usd", "0.015"]).exits(4).says("not available (busy)");
    assert_eq!(scene.requests(), 1);
}

#[test]
fn a_rate_limit_that_outlasts_the_run_is_named() {
    let scene =
        Scene::repeating(Turn::http_error(429, json!("slow")).header("retry-after", "3600"));
    scene.run("chat", &[]).exits(4).says("rate limit was reached (HTTP 429: slow)");
}

#[test]
fn a_refusal_is_no_answer() {
    let chat = json!({ "choices": [{ "message": { "refusal": "No." }, "finish_reason": "stop" }] });
    let content = json!([{ "type": "refusal", "refusal": "No." }]);
    let responses = json!({ "output": [{ "type": "message", "content": content }] });
    for (protocol, reply) in [("chat", chat), ("responses", responses)] {
        let scene = Scene::repeating(Turn::raw(200, "application/json", &[&reply.to_string()]));
        scene.run(protocol, &[]).exits(7).says("declined to answer (No.)");
    }
}

#[test]
fn a_closing_mark_alone_does_not_make_a_reply_whole() {
    let chat = json!({ "choices": [{ "delta": { "content": "It is safe to" } }] });
    let messages = json!({ "type": "content_block_delta", "delta": { "text": "It is safe to" } });
    for (protocol, start, mark) in
        [("chat", chat, "[DONE]"), ("messages", messages, r#"{"type":"message_stop"}"#)]
    {
        let events = format!("data: {start}\n\ndata: {mark}\n\n");
        let cut = Turn::raw(200, "text/event-stream", &[&events]);
        let scene = Scene::new(vec![cut, Turn::say("Whole.")]);
        scene.run(protocol, &[]).exits(0).says("ended early");
        assert_eq!(scene.repo.result()["message"], "Whole.");
    }
}

#[test]
fn the_calls_of_a_cut_stream_are_not_run_and_it_is_charged_in_full() {
    for protocol in PROTOCOLS {
        let cut = Turn::shell("echo > cut.txt").cut();
        let scene = Scene::new(vec![cut, Turn::shell("echo > whole.txt"), Turn::say("Done.")]);
        scene.run(protocol, &[]).exits(0).says("incomplete reply");
        let patch = scene.repo.patch().unwrap();
        assert!(patch.contains("whole.txt") && !patch.contains("cut.txt"), "{protocol}");
        assert!(scene.micros() > scene.model.requests()[0].output_cap().unwrap());
    }
}

#[test]
fn a_reply_that_never_comes_whole_is_incomplete() {
    let flood = "x".repeat(33 << 20);
    for (turn, why) in [
        (Turn::raw(200, "text/event-stream", &[": nothing\n\n"]), "ended early"),
        (Turn::raw(200, "text/event-stream", &["data: {\"choi"]), "not valid JSON"),
        (Turn::raw(200, "text/html", &["<html>Sign in</html>\n"]), "not a stream of events"),
        (Turn::raw(200, "application/json", &[&flood]), "larger than 32 MiB"),
    ] {
        let scene = Scene::repeating(turn);
        // The first attempt takes the whole budget, which must not be named as the cause.
        scene.run("chat", &["--budget-usd", "0.015"]).exits(8).says(why);
        assert_eq!((scene.requests(), scene.repo.patch()), (1, None));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedModel::start(vec![Turn::say("Done.")]).unwrap();
    let location = format!("{}/responses", elsewhere.base_url());
    let scene = Scene::repeating(Turn::raw(307, "text/plain", &[]).header("location", &location));
    scene.run("responses", &[]).exits(4).says("redirect");
    assert!(elsewhere.requests().is_empty());
    Scene::with(elsewhere).run("responses", &[]).exits(0);
}

#[test]
fn an_error_never_repeats_the_key() {
    let quoting =
        json!({ "type": "invalid_request_error", "message": format!("no such key: {}", key()) });
    let escaped = json!({ "error": quoting }).to_string().replace('-', r"\u002d");
    for turn in [
        Turn::http_error(401, quoting.clone()),
        Turn::raw(400, "application/json", &[&escaped]),
        Turn::stream_error(quoting),
    ] {
        let scene = Scene::repeating(turn);
        scene.run("messages", &[]).says("no such key").never_says(&key());
        assert!(!scene.repo.result().to_string().contains(&key()));
    }
}
