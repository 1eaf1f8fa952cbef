//! Which model to call, where, and at what price.

use std::str::FromStr;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Micros;

#[derive(
    Clone, Copy, Debug, Default, Eq, PartialEq, Deserialize, Serialize, ValueEnum, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    Meta,
    Openai,
    Anthropic,
    Google,
}

impl Provider {
    pub const ALL: [Self; 4] = [Self::Meta, Self::Openai, Self::Anthropic, Self::Google];

    pub fn base_url(self) -> &'static str {
        match self {
            Self::Meta => "https://api.meta.ai/v1",
            Self::Openai => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com/v1",
            Self::Google => "https://generativelanguage.googleapis.com/v1beta",
        }
    }

    /// As `--provider` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Meta => "meta",
            Self::Openai => "openai",
            Self::Anthropic => "anthropic",
            Self::Google => "google",
        }
    }

    pub fn wire(self) -> Wire {
        match self {
            Self::Meta | Self::Openai => Wire::Responses,
            Self::Anthropic => Wire::Messages,
            Self::Google => Wire::Gemini,
        }
    }

    /// The provider's usual variable, read only when the origin is the provider's own.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Meta => "MODEL_API_KEY",
            Self::Openai => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Google => "GEMINI_API_KEY",
        }
    }
}

/// A wire protocol.
#[derive(
    Clone,
    Copy,
    Debug,
    Eq,
    Ord,
    PartialEq,
    PartialOrd,
    Deserialize,
    Serialize,
    ValueEnum,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    Responses,
    Chat,
    Messages,
    Gemini,
}

impl Wire {
    /// As `--protocol` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
            Self::Gemini => "gemini",
        }
    }
}

/// What a million tokens cost.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize)]
pub struct Price {
    pub input: Micros,
    pub output: Micros,
    pub cache_read: Option<Micros>,
    pub cache_write: Option<Micros>,
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split(',').map(str::parse).collect::<Result<Vec<Micros>, _>>().as_deref() {
            Ok(&[input, output, ref cache @ ..]) if cache.len() <= 2 => Ok(Self {
                input,
                output,
                cache_read: cache.first().copied(),
                cache_write: cache.get(1).copied(),
            }),
            _ => Err("expected IN,OUT in US dollars per million tokens, such as 1.25,4.25, \
                      then optionally the prices of a cache read and a cache write"),
        }
    }
}

/// As the user gave it. The gateway fills in defaults and refuses what it cannot price.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ModelChoice {
    pub provider: Provider,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub wire: Option<Wire>,
    pub price: Option<Price>,
    pub context_tokens: Option<u64>,
    /// The user accepts a model whose provider trains on its traffic.
    pub allow_training: bool,
}
