//! The gateway, against an agent that sends whatever it likes.

use patchlock_scripted_model::Turn;
use serde_json::{Value, json};

use crate::{Scene, key};

/// Each protocol's route, and its plainest request.
fn plain(protocol: &str) -> (&'static str, Value) {
    let said = json!([{ "role": "user", "content": "Hi" }]);
    match protocol {
        "responses" => {
            ("/v1/responses", json!({ "model": "scripted", "stream": true, "input": said }))
        }
        "chat" => (
            "/v1/chat/completions",
            json!({ "model": "scripted", "stream": true, "messages": said }),
        ),
        "messages" => {
            ("/v1/messages", json!({ "model": "scripted", "stream": true, "messages": said }))
        }
        _ => (
            "/v1beta/models/scripted:streamGenerateContent?alt=sse",
            json!({ "contents": [{ "role": "user", "parts": [{ "text": "Hi" }] }] }),
        ),
    }
}

/// A line of the agent's script, that sends the plain request with `more` laid over it.
fn post(protocol: &str, more: &Value) -> String {
    let (route, mut body) = plain(protocol);
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("post '{route}' <<< '{body}'")
}

const PROTOCOLS: [&str; 4] = ["responses", "chat", "messages", "gemini"];

#[test]
fn each_protocol_is_capped_and_metered_whether_streamed_or_not() {
    for protocol in PROTOCOLS {
        let streamed = post(protocol, &json!({ "max_tokens": 9_000_000 }));
        let whole =
            post(protocol, &json!({ "stream": false })).replace("streamGenerate", "generate");
        let scene = Scene::new(&format!("{streamed}; {whole}"), Turn::say("Hello.").usage(100, 11));
        scene.run(&["--protocol", protocol]).exits(0);
        assert!(scene.answer().contains("data: {") && scene.answer().ends_with('}'), "{protocol}");
        assert_eq!(scene.repo.result()["cost_usd"], 0.000222, "{protocol}");
        for request in scene.model.requests() {
            assert_eq!(request.output_cap(), Some(16_384), "{protocol}");
        }
    }
}

#[test]
fn only_the_run_s_token_route_and_model_are_served() {
    let agent = r#"
        status() { post "$@" -o /dev/null -w '%{http_code} ' <<< "{\"model\":\"$MODEL\"}"; }
        status /v1/responses
        TOKEN=${TOKEN%?}_ status /v1/responses
        TOKEN= status /v1/responses
        status /v1/files
        status /v1/responses/compact
        status /v1/chat/completions
        status /v1/responses -X DELETE
        MODEL=dearer status /v1/responses
        head -c 17M /dev/zero | post /v1/responses -o /dev/null -w '%{http_code}' || true"#;
    let scene = Scene::new(agent, Turn::say("Hello."));
    scene.run(&[]).exits(0).says("may use only the model scripted").says("larger than 16 MiB");
    assert!(scene.answer().starts_with("200 401 401 404 404 404 404 400"), "{}", scene.answer());
    assert_eq!(scene.model.requests().len(), 1);
}

#[test]
fn an_adapter_may_have_other_models_served_by_the_run_s() {
    let agent = post("gemini", &json!({})).replace("scripted", "dearer");
    let scene = Scene::adapted(&agent, json!({ "substitute-model": true }), Turn::say("Hello."));
    scene.run(&["--provider", "google"]).exits(0);
    assert_eq!(scene.model.requests()[0].path, "/v1/models/scripted:streamGenerateContent?alt=sse");
}

#[test]
fn only_listed_headers_and_fields_go_out_and_credentials_do_not() {
    let token = ["gh", "p_", "R7kQ2mZx9Lw4Tb8Vn3", "Hc6Yd1Js5Pf0GaUe2W"].concat();
    let more = json!({ "system": format!("found {token}"), "new_feature": true });
    let request = post("messages", &more).replace("ghp_", r"gh\u0070_");
    let headers =
        "-H 'anthropic-beta: effort-1, context-1m-2025' -H 'anthropic-workspace-id: other'";
    let scene = Scene::new(&request.replace("<<<", &format!("{headers} <<<")), Turn::say("Hello."));
    scene.run(&["--protocol", "messages"]).exits(0);

    let sent = &scene.model.requests()[0];
    assert_eq!(sent.header("anthropic-beta"), Some("effort-1"));
    assert_eq!(sent.header("anthropic-workspace-id"), None);
    assert_eq!(sent.header("authorization"), Some(format!("Bearer {}", key()).as_str()));
    assert!(sent.text.contains("found ") && !sent.text.contains(&token[4..]));
    assert!(!sent.text.contains("new_feature"));
}

#[test]
fn what_changes_the_bill_or_reaches_the_web_is_refused() {
    let link = "https://pictures.invalid/a.png";
    let said = |part: Value| json!([{ "role": "user", "content": [part] }]);
    let responses = vec![
        json!({ "service_tier": "priority" }),
        json!({ "background": true }),
        json!({ "store": true }),
        json!({ "previous_response_id": "resp_1" }),
        json!({ "reasoning": { "mode": "pro" } }),
        json!({ "tools": [{ "type": "web_search" }] }),
        json!({ "tools": [{ "type": "tool_search" }] }),
        json!({ "input": [{ "type": "additional_tools", "tools": [{ "type": "mcp" }] }] }),
        json!({ "input": [{ "id": "msg_stored" }] }),
        json!({ "input": said(json!({ "type": "input_image", "image_url": link })) }),
        json!({ "input": said(json!({ "type": "input_image", "file_id": "file_1" })) }),
        json!({ "input": said(json!({ "type": "input_file", "file_url": link })) }),
    ];
    let chat = vec![
        json!({ "n": 8 }),
        json!({ "web_search_options": {} }),
        json!({ "modalities": ["text", "audio"] }),
        json!({ "messages": said(json!({ "type": "image_url", "image_url": { "url": link } })) }),
    ];
    let linked = json!({ "type": "url", "url": link });
    let messages = vec![
        json!({ "speed": "fast" }),
        json!({ "mcp_servers": [{ "url": link }] }),
        json!({ "cache_control": { "type": "ephemeral", "ttl": "1h" } }),
        json!({ "context_management": { "edits": [{ "type": "compact_20260112" }] } }),
        json!({ "tools": [{ "type": "web_fetch_20250910", "name": "web_fetch" }] }),
        json!({ "messages": said(json!({ "type": "image", "source": linked })) }),
    ];
    let gemini = vec![
        json!({ "cachedContent": "stored" }),
        json!({ "generationConfig": { "candidateCount": 8 } }),
        json!({ "generationConfig": { "max_output_tokens": 9_000_000 } }),
        json!({ "tools": [{ "googleSearch": {} }] }),
        json!({ "tools": [{ "url_context": {} }] }),
        json!({ "contents": [{ "parts": [{ "fileData": { "fileUri": link } }] }] }),
        json!({ "contents": [{ "parts": [{ "inlineData": { "mimeType": "video/mp4" } }] }] }),
    ];
    for (protocol, refused) in PROTOCOLS.into_iter().zip([responses, chat, messages, gemini]) {
        let harmless = json!({ "service_tier": "auto", "store": false, "n": 1 });
        let lines = refused.iter().chain([&harmless]).map(|more| post(protocol, more) + "; echo\n");
        let scene = Scene::new(&lines.collect::<String>(), Turn::say("Hello."));
        scene.run(&["--protocol", protocol]).exits(0).says("the gateway refused a request");
        for (more, reply) in refused.iter().zip(scene.answer().lines()) {
            assert!(reply.contains("could change the bill or reach the web"), "{more}: {reply}");
        }
        assert_eq!(scene.model.requests().len(), 1, "{protocol}");
    }
}

#[test]
fn an_inline_image_is_reserved_for_by_more_than_its_bytes() {
    let image = json!({ "type": "input_image", "image_url": "data:image/png;base64,AAAA" });
    let agent = post("responses", &json!({ "input": [{ "role": "user", "content": [image] }] }));
    Scene::new(&agent, Turn::say("A wall.").usage(30_000, 3)).run(&[]).exits(0);
}

#[test]
fn parallel_requests_together_stay_within_the_budget() {
    for protocol in PROTOCOLS {
        let agent = format!("for _ in {{1..12}}; do {} & done; wait", post(protocol, &json!({})));
        let scene = Scene::new(&agent, Turn::say("On and on").at_output_cap());
        scene.run(&["--protocol", protocol, "--budget-usd", "0.06"]).exits(5).says("--budget-usd");
        let requests = scene.model.requests();
        let billed =
            requests.iter().map(|sent| sent.text.len() as u64 / 4 + sent.output_cap().unwrap());
        let billed: u64 = billed.sum();
        assert!((30_000..=60_000).contains(&billed), "{protocol}: {billed}");
        assert!(scene.repo.result()["cost_usd"].as_f64().unwrap() <= 0.06);
    }
}

#[test]
fn an_agent_that_ignores_a_limit_is_stopped() {
    let agent = format!("while true; do {}; done", post("responses", &json!({})));
    let scene = Scene::new(&agent, Turn::rate_limit());
    scene.run(&["--max-requests", "5"]).exits(5).says("--max-requests");
    assert_eq!(scene.model.requests().len(), 5);
}

#[test]
fn a_reply_streams_before_it_ends_and_hanging_up_costs_the_reservation() {
    let agent = post("chat", &json!({})).replace("<<<", "--no-buffer <<<");
    let scene = Scene::new(&format!("grep -m1 -o Let < <({agent})"), Turn::hang());
    scene.run(&["--protocol", "chat", "--timeout", "60s"]).exits(0);
    assert_eq!(scene.answer(), "Let");
    assert!(scene.repo.result()["cost_usd"].as_f64().unwrap() > 0.016);
}

#[test]
fn the_key_never_comes_back() {
    let complaint =
        json!({ "type": "invalid_request_error", "message": format!("echo {}", key()) });
    let escaped = json!({ "error": complaint }).to_string().replace('-', r"\u002d");
    let event = format!("data: {escaped}\n\n");
    // The agent itself looks, since whatever it printed would be redacted once more.
    let request = post("chat", &json!({})).replace("<<<", "--include <<<");
    let search = format!("grep -c -e {} -e u002d reply; rm reply", &key()[9..15]);
    let agent = format!("{request} > reply; grep -c echo reply; {search}");
    for turn in [
        Turn::http_error(400, complaint.clone()).header("x-echo", &key()),
        Turn::raw(400, "text/plain", &["echo ", &key()]),
        Turn::raw(200, "application/json", &[&escaped]),
        Turn::raw(200, "text/event-stream", &event.split_inclusive("u002d").collect::<Vec<_>>()),
        Turn::stream_error(complaint),
    ] {
        let scene = Scene::new(&agent, turn);
        scene.run(&["--protocol", "chat"]).exits(0);
        assert_eq!(scene.answer(), "1\n0");
    }
}

#[test]
fn a_key_that_comes_in_several_events_ends_the_run() {
    for protocol in PROTOCOLS {
        let scene = Scene::new(&post(protocol, &json!({})), Turn::say(key()));
        scene.run(&["--protocol", protocol]).exits(7).says("spelled out the key");
    }
}

#[test]
fn the_start_of_a_key_that_is_spelled_slowly_is_held_back() {
    // The reply stalls, so the run goes on and the agent can tell what came before the ping.
    let received = |text: &str| {
        let delta = |letter| json!({ "type": "content_block_delta", "delta": { "text": letter } });
        let events = text.chars().map(delta).chain([json!({ "type": "ping" })]);
        let request = post("messages", &json!({})).replace("<<<", "--no-buffer <<<");
        let agent = format!(r#"sed -n '/ping/q; s/.*"text":"\(.\)".*/\1/p' < <({request})"#);
        let scene = Scene::new(&agent, stream(events).stall());
        scene.run(&["--protocol", "messages", "--timeout", "60s"]).exits(0);
        scene.answer().replace('\n', "")
    };
    let start = &key()[..15];
    assert_eq!(received(&format!("See {start} here")), format!("See {start}"));
    assert_eq!(received(&format!("See {start}")), "See");
}

#[test]
fn the_run_ends_before_the_end_of_a_key_that_is_spelled_slowly() {
    let spelling = |field: &str, text: &str| {
        let event = |letter| json!({ "choices": [{ "delta": { field: letter } }] });
        Scene::new(&post("chat", &json!({})), stream(text.chars().map(event)))
    };
    spelling("content", &key()[..15]).run(&["--protocol", "chat"]).exits(8).says("ended early");
    for (field, piece) in [("content", &key()[..16]), ("reasoning_content", &key()[4..])] {
        spelling(field, piece).run(&["--protocol", "chat"]).exits(7).says("spelled out the key");
    }
}

fn stream(events: impl Iterator<Item = Value>) -> Turn {
    let events: String = events.map(|event| format!("data: {event}\n\n")).collect();
    Turn::raw(200, "text/event-stream", &[&events])
}
