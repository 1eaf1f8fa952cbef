//! OpenAI's Responses, which Meta also speaks.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use http::HeaderMap;
use patchlock_protocol::Provider;
use serde_json::{Map, Value, json};

use super::{Dialect, Draft, Ending, Opening, Terms, append, list, split_usage, text};
use crate::{Reply, ToolCall, ToolSpec, Turn, endpoint::Route};

pub(super) struct Responses;

impl Dialect for Responses {
    fn route(&self, _: &Terms) -> Route {
        Route { path: "responses".into(), query: None }
    }

    fn history_field(&self) -> &'static str {
        "input"
    }

    fn opening(&self, system: &str, tools: &[ToolSpec], origin: Option<Provider>) -> Opening {
        let mut opening = Opening::with_tools(tools.iter().map(|tool| {
            let ToolSpec { name, description, parameters } = tool;
            // Strict mode, the default here, would make every parameter required.
            json!({
                "type": "function", "name": name, "description": description,
                "parameters": parameters, "strict": false,
            })
        }));
        opening.fixed.push(("instructions", system.into()));
        opening.settings.insert("include".into(), json!(["reasoning.encrypted_content"]));
        if origin == Some(Provider::Openai) {
            // Routes runs with the same prompt to the same cache.
            let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(system);
            let cache_key = format!("patchlock-{digest:x}");
            opening.settings.insert("prompt_cache_key".into(), cache_key.into());
        }
        opening
    }

    fn items(&self, turn: &Turn, _: Option<&Turn>) -> Vec<Value> {
        match turn {
            Turn::User(text) => vec![json!({
                "type": "message",
                "role": "user",
                "content": [{ "type": "input_text", "text": text }],
            })],
            Turn::Assistant(reply) => reply.native.clone(),
            Turn::Results(results) => results
                .iter()
                .map(|result| {
                    json!({
                        "type": "function_call_output",
                        "call_id": result.call_id,
                        "output": result.output,
                    })
                })
                .collect(),
        }
    }

    fn impose(&self, terms: &Terms, settings: &mut Map<String, Value>, _: &mut HeaderMap) {
        settings.insert("model".into(), terms.model.id.as_str().into());
        settings.insert("store".into(), false.into());
        settings.insert("stream".into(), terms.stream.into());
        settings.insert("max_output_tokens".into(), terms.output_cap.into());
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        match text(&event["type"]).strip_prefix("response.") {
            // The copy in `output_item.added` can be partial.
            Some("output_item.done") => draft.push(event["item"].clone()),
            Some("output_text.delta") => append(&mut draft.loose, "text", &event["delta"]),
            Some(status @ ("completed" | "incomplete" | "failed")) => {
                close(&event["response"], status, draft)
            }
            None if event["output"].is_array() => close(event, "completed", draft),
            _ => {}
        }
    }

    fn reply(&self, draft: Draft) -> Reply {
        let mut items: Vec<_> = draft.items.into_values().filter(Value::is_object).collect();
        let streamed = &draft.loose["text"];
        if streamed.is_string() && !items.iter().any(|item| item["type"] == "message") {
            let place = items.iter().take_while(|item| item["type"] == "reasoning").count();
            let content = json!([{ "type": "output_text", "text": streamed }]);
            items.insert(
                place,
                json!({ "type": "message", "role": "assistant", "content": content }),
            );
        }
        // Reasoning that the cap cut off from what it led to is refused when replayed.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}

        let has_calls = items.iter().any(|item| item["type"] == "function_call");
        let mut reply = Reply::default();
        let mut texts = Vec::new();
        for item in &mut items {
            if item["type"] == "function_call" {
                let id = item.get("call_id").unwrap_or(&item["id"]);
                let call = ToolCall::read(id, &item["name"], &item["arguments"]);
                item["call_id"] = call.id.as_str().into();
                item["arguments"] = call.replayable_arguments().into();
                reply.calls.push(call);
            } else if item["type"] == "message" {
                let parts = list(&item["content"]).iter();
                texts.push(parts.map(|part| text(&part["text"])).collect::<String>());
                // Meta refuses text before a call unless it is marked so.
                if has_calls && item["phase"].is_null() {
                    item["phase"] = "commentary".into();
                }
            }
        }
        Reply { text: texts.join("\n\n"), native: items, ..reply }
    }
}

fn close(response: &Value, status: &str, draft: &mut Draft) {
    let output = list(&response["output"]);
    if output.len() > draft.items.len() {
        draft.items = (0..).zip(output.iter().cloned()).collect();
    }
    let usage = &response["usage"];
    draft.usage = usage["output_tokens"].as_u64().and_then(|output| {
        split_usage(&usage["input_tokens"], &usage["input_tokens_details"], output)
    });
    let status = response["status"].as_str().filter(|_| status == "completed").unwrap_or(status);
    let parts = draft.items.values().flat_map(|item| list(&item["content"]));
    let refusal: String = parts.map(|part| text(&part["refusal"])).collect();
    draft.end(match (status, response["incomplete_details"]["reason"].as_str()) {
        ("completed", _) if !refusal.is_empty() => Ending::Declined(refusal),
        ("completed", _) => Ending::Finished,
        ("failed", _) => Ending::Failed("the response failed".into()),
        (_, Some("max_output_tokens")) => Ending::OutputCap,
        (status, reason) => Ending::Stopped(reason.unwrap_or(status).to_owned()),
    });
}
