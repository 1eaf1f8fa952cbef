//! A real model file whose weights are set, not trained. Its one layer does nothing, so each token
//! follows from the last alone: a tool call after the user's turn, and an answer after its result.

pub const ANSWER: &str = "Greeted.";
const CALL: &str =
    "\n{\"name\": \"shell\", \"arguments\": {\"command\": \"echo hello > greeting.txt\"}}\n";
const END: &str = "<|im_end|>";
/// Each is followed by the next. Any other token is followed by the answer.
const CHAINS: [&[&str]; 2] =
    [&["<0x0A>", "<tool_call>", CALL, "</tool_call>", END], &[ANSWER, END]];

/// ChatML with tools. The prompt ends in a line feed unless a tool has just answered.
const TEMPLATE: &str = r#"
{%- if tools %}{{ '<|im_start|>system\n' + (tools | tojson) + '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
{{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- (call.function.arguments | tojson) + '}\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
{{- '<|im_start|>assistant\n' + ('\t' if messages[-1].role == 'tool' else '') }}
{%- endif %}"#;

const WIDTH: usize = 32;
const ALIGNMENT: usize = 32;

// The format's numbers for the types of values, and of tokens.
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const NORMAL: u32 = 1;
const CONTROL: u32 = 3;
const USER_DEFINED: u32 = 4;
const BYTE: u32 = 6;

/// Nearly a token for each byte, which is also the worst case that the gateway reserves for.
fn vocabulary() -> Vec<(String, u32)> {
    let control = ["<unk>", "<|im_start|>", END].map(|token| (token.to_owned(), CONTROL));
    let bytes = (0..=u8::MAX).map(|byte| (format!("<0x{byte:02X}>"), BYTE));
    let words =
        ["<tool_call>", CALL, "</tool_call>", ANSWER].map(|word| (word.to_owned(), USER_DEFINED));
    control.into_iter().chain(bytes).chain(words).chain([("\u{2581}".to_owned(), NORMAL)]).collect()
}

/// Names and weights. Every row is `WIDTH` long.
fn tensors(tokens: &[(String, u32)]) -> Vec<(String, Vec<f32>)> {
    let row = |token: &str| WIDTH * tokens.iter().position(|(text, _)| text == token).unwrap();
    let mut input: Vec<_> =
        (0..tokens.len() * WIDTH).map(|at| f32::from(at % WIDTH == 0)).collect();
    let mut output = vec![0.0; input.len()];
    output[row(ANSWER)] = 20.0;
    for (axis, pair) in (1..).zip(CHAINS.iter().flat_map(|chain| chain.windows(2))) {
        input[row(pair[0])] = 0.0;
        input[row(pair[0]) + axis] = 1.0;
        output[row(pair[1]) + axis] = 20.0;
    }
    let norms = ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"];
    let idle = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
    let mut tensors = vec![("token_embd".to_owned(), input), ("output".to_owned(), output)];
    tensors.extend(norms.map(|name| (name.to_owned(), vec![1.0; WIDTH])));
    tensors.extend(idle.map(|name| (format!("blk.0.{name}"), vec![0.0; WIDTH * WIDTH])));
    tensors
}

pub fn model() -> Vec<u8> {
    let tokens = vocabulary();
    let tensors = tensors(&tokens);
    let text = |text| [small(STRING), string(text)].concat();
    let number = |number: usize| [small(U32), small(number as u32)].concat();
    let array = |kind, items: Vec<Vec<u8>>| {
        [small(ARRAY), small(kind), size(items.len()), items.concat()].concat()
    };
    let metadata = [
        ("general.architecture", text("llama")),
        ("llama.context_length", number(32_768)),
        ("llama.embedding_length", number(WIDTH)),
        ("llama.feed_forward_length", number(WIDTH)),
        ("llama.block_count", number(1)),
        ("llama.attention.head_count", number(1)),
        (
            "llama.attention.layer_norm_rms_epsilon",
            [small(F32), small(1e-5_f32.to_bits())].concat(),
        ),
        ("tokenizer.ggml.model", text("llama")),
        (
            "tokenizer.ggml.tokens",
            array(STRING, tokens.iter().map(|(token, _)| string(token)).collect()),
        ),
        (
            "tokenizer.ggml.token_type",
            array(I32, tokens.iter().map(|&(_, kind)| small(kind)).collect()),
        ),
        ("tokenizer.chat_template", text(TEMPLATE.trim_start())),
    ];

    let mut file = [b"GGUF".to_vec(), small(3), size(tensors.len()), size(metadata.len())].concat();
    file.extend(metadata.into_iter().flat_map(|(name, value)| [string(name), value].concat()));
    let mut data = Vec::new();
    for (name, weights) in tensors {
        let shape = [small(2), size(WIDTH), size(weights.len() / WIDTH)].concat();
        file.extend(
            [string(&format!("{name}.weight")), shape, small(0), size(data.len())].concat(),
        );
        data.extend(weights.into_iter().flat_map(f32::to_le_bytes));
    }
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    [file, data].concat()
}

fn small(number: u32) -> Vec<u8> {
    number.to_le_bytes().into()
}

fn size(number: usize) -> Vec<u8> {
    (number as u64).to_le_bytes().into()
}

fn string(text: &str) -> Vec<u8> {
    [size(text.len()), text.into()].concat()
}
