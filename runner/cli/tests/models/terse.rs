//! Compatible servers leave out much that the makers' own send.

use patchlock_scripted_model::Turn;
use serde_json::{Value, json};

use crate::Scene;

const ARGUMENTS: &str = r#"{"command":"echo terse > a.txt"}"#;

/// With a comment, CRLF, no event names and no blank line at the end, cut into tiny chunks.
fn stream(events: &[Value]) -> Turn {
    let events: String = events.iter().map(|event| format!("\r\n\r\ndata:{event}")).collect();
    let text = format!(": keep-alive{events}");
    let chunks: Vec<_> =
        text.as_bytes().chunks(7).map(|chunk| str::from_utf8(chunk).unwrap()).collect();
    Turn::raw(200, "text/event-stream; charset=utf-8", &chunks)
}

fn whole(reply: &Value) -> Turn {
    Turn::raw(200, "application/json", &[&reply.to_string()])
}

/// Each reply reports ten tokens in and five out.
#[track_caller]
fn works(protocol: &str, call: Turn, answer: Turn) {
    let scene = Scene::new(vec![call, answer]);
    scene.run(protocol, &[]).exits(0);
    assert!(scene.repo.patch().unwrap().contains("+terse"));
    assert_eq!(scene.repo.result()["message"], "Done.");
    assert_eq!(scene.micros(), 30);
}

#[test]
fn responses_with_only_its_last_event_or_only_deltas() {
    let usage = json!({ "input_tokens": 10, "output_tokens": 5 });
    let call =
        json!({ "type": "function_call", "call_id": "c", "name": "shell", "arguments": ARGUMENTS });
    let response = json!({ "output": [call], "usage": usage });
    let answer = stream(&[
        json!({ "type": "response.output_text.delta", "delta": "Done." }),
        json!({ "type": "response.completed", "response": { "usage": usage } }),
    ]);
    works(
        "responses",
        stream(&[json!({ "type": "response.completed", "response": response })]),
        answer.clone(),
    );
    works("responses", whole(&response), answer);
}

#[test]
fn chat_with_no_index_id_or_done() {
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
    let reply = |field: &str, message: Value| {
        json!({
            "choices": [{ field: message, "finish_reason": "stop" }],
            "usage": usage,
        })
    };
    let call =
        json!({ "tool_calls": [{ "function": { "name": "shell", "arguments": ARGUMENTS } }] });
    let answer = json!({ "content": "Done.", "reasoning_content": "Hm." });
    works(
        "chat",
        stream(&[reply("delta", call.clone())]),
        stream(&[reply("delta", answer.clone())]),
    );
    works("chat", whole(&reply("message", call)), whole(&reply("message", answer)));
}

#[test]
fn messages_with_whole_blocks_and_usage_at_the_end() {
    let usage = json!({ "input_tokens": 10, "output_tokens": 5 });
    let input: Value = serde_json::from_str(ARGUMENTS).unwrap();
    let call = json!({ "type": "tool_use", "id": "c", "name": "shell", "input": input });
    let end =
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage });
    let answer = stream(&[
        json!({ "type": "content_block_delta", "delta": { "text": "Done." } }),
        end.clone(),
    ]);
    let blank = json!({ "type": "text", "text": "" });
    let message = json!({ "content": [blank, call], "stop_reason": "tool_use", "usage": usage });
    let start = json!({ "type": "content_block_start", "content_block": call });
    works("messages", stream(&[start, end]), answer.clone());
    works("messages", whole(&message), answer);
}
