//! What an outside agent may ask of a provider: text, inline images, and tools that the agent runs
//! itself. Only those have a cost that can be bounded, and only those stay off the web.
//!
//! Providers add features all the time, so what is allowed is listed, and the rest never arrives.

use patchlock_protocol::Wire;
use serde_json::{Map, Value};

/// Stands for the name of a field where a member of the conversation is inspected.
pub(super) const ITEM: &str = "item";
/// An allowance for one image, whose tokens follow its area and not its bytes.
const IMAGE_TOKENS: u64 = 50_000;

/// Lists of names are separated by spaces.
pub(super) struct Policy {
    pub headers: &'static [&'static str],
    /// The large fields that stay the same through a conversation.
    pub fixed: &'static [&'static str],
    /// The other top-level fields that are passed on.
    settings: &'static str,
    /// Top-level fields that change the bill, outlive the call or reach the web. Unlisted fields
    /// are dropped; these are refused, so that the agent knows that it did not get them.
    refused: &'static str,
    vocabulary: Vocabulary,
    /// Fields that the provider takes as plain data, such as a tool's schema or arguments.
    data: &'static str,
}

enum Vocabulary {
    /// Every `type` must be one of these.
    Types(&'static str),
    /// Every field must be one of these: Gemini has no `type`, and two spellings of each name.
    Fields(&'static str),
}

const RESPONSES: Policy = Policy {
    headers: &["x-openai-internal-codex-responses-lite"],
    fixed: &["tools", "instructions"],
    settings: "include parallel_tool_calls prompt_cache_key reasoning temperature text \
               tool_choice top_p",
    refused: "background context_management conversation previous_response_id prompt \
              prompt_cache_options prompt_cache_retention service_tier store",
    vocabulary: Vocabulary::Types(
        "message agent_message input_text output_text refusal input_image reasoning summary_text \
         reasoning_text encrypted_content function function_call function_call_output custom \
         custom_tool_call custom_tool_call_output namespace additional_tools tool_search \
         tool_search_call tool_search_output grammar text json_object json_schema",
    ),
    data: "parameters arguments schema output_schema",
};

const CHAT: Policy = Policy {
    headers: &[],
    fixed: &["tools"],
    settings: "frequency_penalty parallel_tool_calls presence_penalty prompt_cache_key \
               reasoning_effort response_format seed stop temperature tool_choice top_p verbosity",
    refused: "audio modalities n prediction prompt_cache_options prompt_cache_retention \
              service_tier store web_search_options",
    vocabulary: Vocabulary::Types(
        "text refusal image_url function json_object json_schema ephemeral",
    ),
    data: "parameters arguments schema",
};

const MESSAGES: Policy = Policy {
    headers: &["anthropic-version", "anthropic-beta"],
    fixed: &["tools", "system"],
    settings: "cache_control context_management output_config stop_sequences temperature thinking \
               tool_choice top_k top_p",
    refused: "billing_policy compaction container fallbacks inference_geo mcp_servers \
              service_tier speed thread",
    vocabulary: Vocabulary::Types(
        "text image base64 thinking redacted_thinking tool_use tool_result custom \
         direct ephemeral json_schema auto any tool none enabled disabled adaptive all \
         clear_thinking_20251015 clear_tool_uses_20250919 thinking_turns tool_uses input_tokens",
    ),
    data: "input_schema input input_examples schema",
};

const GEMINI: Policy = Policy {
    headers: &[],
    fixed: &["tools", "systemInstruction"],
    settings: "generationConfig safetySettings toolConfig",
    refused: "cachedContent cached_content serviceTier service_tier store",
    vocabulary: Vocabulary::Fields(
        "tools systemInstruction generationConfig safetySettings toolConfig role parts text \
         thought thoughtSignature inlineData mimeType data functionCall functionResponse id name \
         functionDeclarations description functionCallingConfig mode allowedFunctionNames \
         category threshold temperature topP topK seed stopSequences maxOutputTokens \
         candidateCount presencePenalty frequencyPenalty responseMimeType thinkingConfig \
         includeThoughts thinkingLevel thinkingBudget",
    ),
    data: "args response parameters parametersJsonSchema responseSchema responseJsonSchema",
};

/// Wherever they stand, these name something that the provider would fetch or has stored.
const REFERENCES: &str = "file_id file_url file_data audio";

pub(super) fn of(wire: Wire) -> &'static Policy {
    match wire {
        Wire::Responses => &RESPONSES,
        Wire::Chat => &CHAT,
        Wire::Messages => &MESSAGES,
        Wire::Gemini => &GEMINI,
    }
}

/// A version or a feature's name. The one that is left out raises the price of long prompts.
pub(super) fn allows_header_word(word: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=64).contains(&word.len()) && word.bytes().all(is_plain) && !word.starts_with("context-1m")
}

impl Policy {
    /// Whether a top-level field is passed on, or dropped.
    pub fn passes_on(&self, name: &str, value: &Value) -> Result<bool, String> {
        let is_default = match value {
            Value::String(word) => has("auto default standard standard_only", word),
            Value::Array(items) => items.iter().all(|item| item == "text"),
            other => other.is_null() || *other == false || *other == 1,
        };
        if has(self.refused, name) && !is_default {
            return Err(not_allowed(name));
        }
        Ok(has(self.settings, name))
    }

    /// Refuses anything unlisted in a field or an [`ITEM`]. Returns what its images may cost.
    pub fn inspect(&self, name: &str, value: &Value) -> Result<u64, String> {
        if name != ITEM {
            return self.inspect_field(name, value);
        }
        // With none of these, Responses reads it as a reference to something stored.
        if ["type", "role", "parts"].iter().all(|name| value[name].is_null()) {
            return Err(not_allowed("a message with no type or role"));
        }
        self.inspect_value(value)
    }

    fn inspect_value(&self, value: &Value) -> Result<u64, String> {
        match value {
            Value::Array(items) => items.iter().map(|item| self.inspect_value(item)).sum(),
            Value::Object(fields) => self.inspect_object(fields),
            _ => Ok(0),
        }
    }

    fn inspect_object(&self, fields: &Map<String, Value>) -> Result<u64, String> {
        let is = |name, word: &str| fields.get(name).is_some_and(|value| value == word);
        if is("type", "tool_search") && !is("execution", "client") {
            return Err(not_allowed("the provider's own tool_search"));
        }
        let fields =
            fields.iter().filter(|(name, value)| !value.is_null() && !has(self.data, name));
        fields.map(|(name, value)| self.inspect_field(name, value)).sum()
    }

    fn inspect_field(&self, name: &str, value: &Value) -> Result<u64, String> {
        let word = value.as_str().unwrap_or_default();
        let image = |allowed: bool| allowed.then_some(IMAGE_TOKENS);
        let plain = |allowed: bool| allowed.then_some(0);
        let tokens = match (&self.vocabulary, name) {
            (Vocabulary::Fields(fields), _) if !has(fields, name) => None,
            (Vocabulary::Types(types), "type") if !has(types, word) => {
                return Err(not_allowed(&format!("type {}", short(word))));
            }
            (_, "image_url") if value.is_object() => Some(0),
            (_, "image_url" | "url") => image(word.starts_with("data:image/")),
            (_, "media_type" | "mimeType") => image(word.starts_with("image/")),
            // A longer life in the cache, more replies, or a dearer way to reason.
            (_, "ttl") => plain(word == "5m"),
            (_, "candidateCount") => plain(*value == 1),
            (_, "reasoning") => plain(value["mode"].is_null() || value["mode"] == "standard"),
            _ => plain(!has(REFERENCES, name)),
        };
        Ok(tokens.ok_or_else(|| not_allowed(short(name)))? + self.inspect_value(value)?)
    }
}

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// The agent chose the name, and it will be shown.
fn short(name: &str) -> &str {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain && name.len() <= 48 { name } else { "an unknown name" }
}

fn not_allowed(what: &str) -> String {
    format!("{what} is not allowed here, since it could change the bill or reach the web")
}
