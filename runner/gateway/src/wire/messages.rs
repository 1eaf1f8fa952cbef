//! Anthropic's Messages.

use http::{HeaderMap, HeaderValue};
use patchlock_protocol::{Provider, Usage};
use serde_json::{Map, Value, json};

use super::{Dialect, Draft, Ending, Opening, Terms, append, field, list, optional_count, text};
use crate::{Reply, ToolCall, ToolSpec, Turn, endpoint::Route};

const VERSION: &str = "2023-06-01";
const LEAST_THINKING_BUDGET: u64 = 1024;

pub(super) struct Messages;

impl Dialect for Messages {
    fn route(&self, _: &Terms) -> Route {
        Route { path: "messages".into(), query: None }
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn opening(&self, system: &str, tools: &[ToolSpec], _: Option<Provider>) -> Opening {
        let mut opening = Opening::with_tools(tools.iter().map(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.parameters,
            })
        }));
        // One cache entry ends here and serves other runs too. The other follows the conversation's
        // end by itself, so no marker has to move and change the bytes before it.
        let cache = json!({ "type": "ephemeral" });
        let system = json!([{ "type": "text", "text": system, "cache_control": cache }]);
        opening.fixed.push(("system", system));
        opening.settings.insert("cache_control".into(), cache);
        opening
    }

    fn items(&self, turn: &Turn, _: Option<&Turn>) -> Vec<Value> {
        let content = match turn {
            Turn::Assistant(reply) => return reply.native.clone(),
            Turn::User(text) => json!([{ "type": "text", "text": text }]),
            Turn::Results(results) => results
                .iter()
                .map(|result| {
                    json!({
                        "type": "tool_result", "tool_use_id": result.call_id,
                        "content": result.output, "is_error": result.is_error,
                    })
                })
                .collect(),
        };
        vec![json!({ "role": "user", "content": content })]
    }

    fn impose(&self, terms: &Terms, settings: &mut Map<String, Value>, headers: &mut HeaderMap) {
        headers.entry("anthropic-version").or_insert(HeaderValue::from_static(VERSION));
        settings.insert("model".into(), terms.model.id.as_str().into());
        settings.insert("stream".into(), terms.stream.into());
        settings.insert("max_tokens".into(), terms.output_cap.into());
        // A budget for thinking must stay below the cap.
        if let Some(thinking) = settings.get_mut("thinking")
            && thinking["budget_tokens"].as_u64().is_some_and(|budget| budget >= terms.output_cap)
        {
            match terms.output_cap / 2 {
                half @ LEAST_THINKING_BUDGET.. => thinking["budget_tokens"] = half.into(),
                _ => *thinking = json!({ "type": "disabled" }),
            }
        }
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => draft.loose = event["message"]["usage"].clone(),
            "content_block_start" => {
                draft.items.insert(index, event["content_block"].clone());
            }
            "content_block_delta" => {
                let block = draft.items.entry(index).or_insert_with(|| json!({ "type": "text" }));
                for name in ["text", "thinking", "signature", "partial_json"] {
                    append(block, name, &event["delta"][name]);
                }
            }
            "message_delta" => conclude(&event["usage"], &event["delta"]["stop_reason"], draft),
            "message_stop" => draft.close(),
            _ if event["content"].is_array() => {
                draft.items = (0..).zip(list(&event["content"]).iter().cloned()).collect();
                conclude(&event["usage"], &event["stop_reason"], draft);
            }
            _ => {}
        }
    }

    fn reply(&self, draft: Draft) -> Reply {
        let mut reply = Reply::default();
        let mut blocks = Vec::new();
        for mut block in draft.items.into_values() {
            match text(&block["type"]) {
                "tool_use" => reply.calls.push(complete_call(&mut block)),
                // Blank text is refused when replayed, and so is unsigned thinking.
                "text" if text(&block["text"]).trim().is_empty() => continue,
                "thinking" if text(&block["signature"]).is_empty() => continue,
                "text" => reply.text.push_str(text(&block["text"])),
                _ => {}
            }
            blocks.push(block);
        }
        if !blocks.is_empty() {
            reply.native.push(json!({ "role": "assistant", "content": blocks }));
        }
        reply
    }
}

/// Reads a `tool_use` block, and leaves it as it must be sent back.
fn complete_call(block: &mut Value) -> ToolCall {
    let streamed = block.as_object_mut().and_then(|fields| fields.shift_remove("partial_json"));
    let streamed = streamed.as_ref().filter(|json| !text(json).is_empty());
    let call = ToolCall::read(&block["id"], &block["name"], streamed.unwrap_or(&block["input"]));
    block["id"] = call.id.as_str().into();
    block["input"] = serde_json::from_str(call.replayable_arguments()).unwrap_or_default();
    call
}

/// Counts are running totals, so later ones replace those of `message_start`.
fn conclude(counts: &Value, stop_reason: &Value, draft: &mut Draft) {
    let given = counts.as_object().into_iter().flatten().filter(|(_, count)| !count.is_null());
    for (name, count) in given {
        *field(&mut draft.loose, name) = count.clone();
    }
    draft.usage = counts["output_tokens"].as_u64().and_then(|output| {
        Some(Usage {
            input: draft.loose["input_tokens"].as_u64()?,
            cache_read: optional_count(&draft.loose["cache_read_input_tokens"])?,
            cache_write: optional_count(&draft.loose["cache_creation_input_tokens"])?,
            output,
        })
    });
    draft.ending = Some(match text(stop_reason) {
        "" => return,
        "end_turn" | "tool_use" | "stop_sequence" => Ending::Finished,
        "max_tokens" => Ending::OutputCap,
        "model_context_window_exceeded" => Ending::ContextFull,
        reason @ "refusal" => Ending::Declined(reason.to_owned()),
        reason => Ending::Stopped(reason.to_owned()),
    });
}
