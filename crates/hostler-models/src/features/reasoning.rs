//! Reasoning controls: the `thinking` option.

use std::collections::BTreeMap;

use hostler_protocol::{Notice, NoticeCode, OptionInfo, Thinking};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Abilities, count};
use crate::api::{self, Api, Body};

pub(crate) const LEVELS: &[&str] = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(super) struct Reasoning {
    setting: Option<Setting>,
    /// It is not known to be a model that never reasons.
    is_possible: bool,
}

enum Setting {
    Level(String),
    Budget(u32),
    Switch(bool),
}

/// Reads `capabilities.thinking`.
pub(super) fn kind<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Thinking>, D::Error> {
    match Thinking::deserialize(from)? {
        Thinking::Other(_) => {
            Err(serde::de::Error::custom(format!("one of {}", Thinking::NAMES.join(", "))))
        }
        kind => Ok(Some(kind)),
    }
}

pub(crate) fn levels(can: &Abilities) -> &[&'static str] {
    if can.levels.is_empty() { LEVELS } else { &can.levels }
}

/// For a model that no list describes.
pub(crate) fn option(configured: &Abilities) -> Option<OptionInfo> {
    OptionInfo::thinking(configured.thinking.as_ref()?, LEVELS, None)
}

impl Reasoning {
    /// The host has checked the value against what it knew of the model. The endpoint may know better by now.
    pub(super) fn new(
        listed: &Abilities,
        can: &Abilities,
        options: &BTreeMap<String, String>,
    ) -> (Self, Option<Notice>) {
        let wanted = options.get(OptionInfo::THINKING);
        let setting = wanted.and_then(|value| {
            let (kind, setting) = match (value.parse(), value.parse()) {
                (Ok(tokens), _) => (Thinking::Budget, Setting::Budget(tokens)),
                (_, Ok(on)) => (Thinking::Switch, Setting::Switch(on)),
                _ => (Thinking::Levels, Setting::Level(value.clone())),
            };
            listed.thinking.as_ref().is_none_or(|its| *its == kind).then_some(setting)
        });
        let notice = wanted.zip(listed.thinking.as_ref()).filter(|_| setting.is_none());
        let notice = notice.map(|(value, kind)| {
            let message = format!("the model's thinking takes `{kind}`, so `{value}` is left out");
            Notice::new(NoticeCode::OptionChanged, message)
        });
        (Self { setting, is_possible: can.thinking != Some(Thinking::None) }, notice)
    }

    pub(super) fn fields(&self, api: Api, body: &Body) -> Body {
        let Some(setting) = &self.setting else { return Body::new() };
        let off = json!({"thinking": {"type": "disabled"}});
        api::fields(match (api, setting) {
            (Api::Messages, Setting::Switch(false) | Setting::Budget(0)) => off,
            (Api::Messages, Setting::Level(level)) if level == "none" => off,
            (Api::Messages, Setting::Switch(true)) => json!({"thinking": {"type": "adaptive"}}),
            (Api::Messages, Setting::Level(level)) => {
                json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": level}})
            }
            (Api::Messages, Setting::Budget(tokens)) => {
                // The budget is part of `max_tokens`, which must leave room for an answer.
                let limit = body.get("max_tokens").and_then(Value::as_u64).unwrap_or(0);
                json!({
                    "thinking": {"type": "enabled", "budget_tokens": tokens},
                    "max_tokens": limit.max(u64::from(*tokens) + 4096),
                })
            }
            (Api::Responses, Setting::Level(level)) => {
                json!({"reasoning": {"effort": level, "summary": "auto"}})
            }
            (Api::Chat, Setting::Level(level)) => json!({"reasoning_effort": level}),
            // OpenAI has neither of these. The first is OpenRouter's, the second llama.cpp's and vLLM's.
            (_, Setting::Budget(tokens)) => json!({"reasoning": {"max_tokens": tokens}}),
            (_, Setting::Switch(on)) => json!({"chat_template_kwargs": {"enable_thinking": on}}),
        })
    }

    /// Asks for the reasoning in a form that can be sent back.
    pub(super) fn continuity_fields(&self, api: Api) -> Body {
        match api == Api::Responses && self.is_possible {
            true => api::fields(json!({"include": ["reasoning.encrypted_content"]})),
            false => Body::new(),
        }
    }
}

pub(super) fn tokens(api: Api, raw: &Value) -> Option<u64> {
    let place = match api {
        Api::Messages => "/output_tokens_details/thinking_tokens",
        Api::Responses => "/output_tokens_details/reasoning_tokens",
        Api::Chat => "/completion_tokens_details/reasoning_tokens",
    };
    count(raw, place)
}
