//! The three model APIs, as codecs without IO.
//!
//! A codec writes a plain request and reads a whole reply. A stream's events are put together into that same whole
//! reply, so both ways give the same result.

pub(crate) mod address;
mod anthropic;
mod chat;
pub(crate) mod failure;
pub(crate) mod listing;
mod reader;
mod responses;
#[cfg(test)]
mod tests;

use hostler_protocol::{ErrorCategory, Failure, Usage};
use hostler_provider::Image;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) use self::reader::Reader;
use crate::Result;
use crate::conversation::{Answer, Message};

/// The way an endpoint is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// OpenAI Chat Completions.
    Chat,
}

pub(crate) type Body = Map<String, Value>;

pub(crate) struct Request<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub stream: bool,
    /// The most that the model can write, if that is known.
    pub output_limit: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Reply {
    pub answer: Answer,
    /// What may be shown of it.
    pub reasoning: String,
    pub stop: Stop,
    /// The plain counts, and all the endpoint's own figures as `raw`. Features read the rest from those.
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Stop {
    #[default]
    Done,
    /// It was cut short by a token limit.
    Limit,
    Refused,
}

/// A preview of a streamed reply.
#[derive(Debug, PartialEq)]
pub(crate) enum Delta {
    Text(String),
    Reasoning(String),
    /// An event that is no JSON, or lacks its API's form.
    Unreadable(String),
}

/// Puts a stream's events together.
trait Assembly: Send {
    fn add(&mut self, event: &Value, deltas: &mut Vec<Delta>) -> serde_json::Result<()>;

    /// Takes `[DONE]`.
    fn add_trailer(&mut self) {}

    /// Nothing more can follow.
    fn is_over(&self) -> bool;

    /// The reply as it would be without streaming. `None` if the stream had no proper end.
    fn whole(self: Box<Self>) -> Option<Value>;
}

impl Api {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Messages => "Anthropic Messages",
            Self::Responses => "OpenAI Responses",
            Self::Chat => "Chat Completions",
        }
    }

    pub(crate) fn write(self, request: &Request) -> Body {
        let mut body = match self {
            Self::Messages => anthropic::write(request),
            Self::Responses => responses::write(request),
            Self::Chat => chat::write(request),
        };
        // Some servers refuse an empty list.
        if request.tools.is_empty() {
            body.shift_remove("tools");
        }
        body
    }

    fn read(self, whole: Value) -> Result<Reply> {
        let reply = match self {
            Self::Messages => anthropic::read(whole),
            Self::Responses => responses::read(whole),
            Self::Chat => chat::read(whole),
        };
        reply.map_err(|error| {
            let message = format!("the reply is not that of the {} API: {error}", self.label());
            let hint = "check the provider's `kind` and `base_url`".to_owned();
            Failure::new(ErrorCategory::Protocol, message).with_hint(hint).into()
        })
    }

    fn assembly(self) -> Box<dyn Assembly> {
        match self {
            Self::Messages => Box::<anthropic::Events>::default(),
            Self::Responses => Box::<responses::Events>::default(),
            Self::Chat => Box::<chat::Chunks>::default(),
        }
    }
}

/// The fields of a `json!({…})`.
pub(crate) fn fields(object: Value) -> Body {
    if let Value::Object(fields) = object { fields } else { Body::new() }
}

fn view<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value)
}

fn append(object: &mut Body, field: &str, text: &str) {
    match object.get_mut(field) {
        Some(Value::String(known)) => known.push_str(text),
        _ => drop(object.insert(field.to_owned(), text.into())),
    }
}

/// A later event replaces what it gives, but not with a null.
fn update(object: &mut Body, newer: Body) {
    object.extend(newer.into_iter().filter(|(_, value)| !value.is_null()));
}

fn usage(raw: Option<Value>, input: &str, output: &str) -> Usage {
    let count = |name| raw.as_ref()?.get(name)?.as_u64();
    Usage::default().with_input_tokens(count(input)).with_output_tokens(count(output)).with_raw(raw)
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}
