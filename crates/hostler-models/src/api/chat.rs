//! OpenAI Chat Completions, as the many servers that copy it speak it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Assembly, Body, Delta, Reply, Request, Stop};
use super::{append, data_url, fields, update, usage, view};
use crate::conversation::{Answer, Call, Message, Part, text_of};

/// In a reply's message, but not for a request's.
const REPLY_ONLY: &[&str] = &["annotations", "audio", "function_call", "refusal"];

pub(super) fn write(request: &Request) -> Body {
    let tools = request.tools.iter().map(|tool| {
        let function =
            json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
    });
    let system = json!({"role": "system", "content": request.system});
    let messages = [system].into_iter().chain(request.messages.iter().flat_map(messages));
    fields(json!({
        "model": request.model,
        "messages": messages.collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "stream": request.stream,
    }))
}

fn messages(message: &Message) -> Vec<Value> {
    match message {
        Message::User { results, parts } => {
            // A tool's message can only be text.
            let images = results.iter().flat_map(|result| &result.parts);
            let said: Vec<_> =
                images.filter(|part| matches!(part, Part::Image(_))).chain(parts).collect();
            let results = results.iter().map(|it| {
                json!({"role": "tool", "tool_call_id": it.call_id, "content": text_of(&it.parts)})
            });
            let content = match said.as_slice() {
                [] => None,
                [Part::Text(text)] => Some(json!(text)),
                several => Some(several.iter().copied().map(part).collect()),
            };
            results.chain(content.map(|it| json!({"role": "user", "content": it}))).collect()
        }
        Message::Model(Answer { native, .. }) if !native.is_empty() => native.clone(),
        Message::Model(Answer { text, calls, .. }) => {
            let mut message = fields(json!({"role": "assistant", "content": text}));
            if !calls.is_empty() {
                let calls = calls.iter().map(|call| Value::from(tool_call(call)));
                message.insert("tool_calls".to_owned(), calls.collect());
            }
            vec![message.into()]
        }
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": data_url(image)}}),
    }
}

fn tool_call(call: &Call) -> Body {
    let function = json!({"name": call.name, "arguments": call.valid_arguments()});
    fields(json!({"id": call.id, "type": "function", "function": function}))
}

/// A whole reply, or a chunk of one.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    message: Option<Said>,
    delta: Option<Said>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Said {
    content: Option<Content>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    /// OpenRouter's signed and encrypted reasoning.
    reasoning_details: Option<Vec<Body>>,
    tool_calls: Option<Vec<ToolCall>>,
    #[serde(flatten)]
    opaque: Body,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<ContentPart>),
}

#[derive(Deserialize)]
struct ContentPart {
    #[serde(default)]
    text: String,
}

#[derive(Default, Deserialize)]
struct ToolCall {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
    /// Such as Gemini's `extra_content`.
    #[serde(flatten)]
    opaque: Body,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// Should be a string of JSON, but some servers give the object.
    arguments: Option<Value>,
}

impl Said {
    fn take_text(&mut self) -> String {
        let content = match self.content.take() {
            Some(Content::Text(text)) => text,
            Some(Content::Parts(parts)) => parts.into_iter().map(|part| part.text).collect(),
            None => String::new(),
        };
        content + &self.refusal.take().unwrap_or_default()
    }

    /// Each with its field. Servers that have both fields give the same text twice.
    fn take_reasoning(&mut self) -> Vec<(&'static str, String)> {
        [("reasoning_content", self.reasoning_content.take()), ("reasoning", self.reasoning.take())]
            .into_iter()
            .filter_map(|(field, text)| Some((field, text.filter(|text| !text.is_empty())?)))
            .collect()
    }
}

impl ToolCall {
    fn into_call(self) -> (Call, Body) {
        let Function { name, arguments } = self.function.unwrap_or_default();
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        let (id, name) = (self.id.unwrap_or_default(), name.unwrap_or_default());
        (Call { id, name, arguments }, self.opaque)
    }
}

pub(super) fn read(whole: Value) -> serde_json::Result<Reply> {
    let Completion { choices, usage: figures } = serde_json::from_value(whole)?;
    let Some(Choice { message: Some(mut said), finish_reason, .. }) =
        choices.into_iter().flatten().next()
    else {
        return Err(serde::de::Error::custom("it has no choice with a message"));
    };
    let (text, reasoning) = (said.take_text(), said.take_reasoning());
    let mut native = fields(json!({"role": "assistant", "content": text}));
    native.extend(reasoning.iter().map(|(field, text)| ((*field).to_owned(), json!(text))));
    let details = said.reasoning_details.filter(|details| !details.is_empty());
    native.extend(details.map(|details| ("reasoning_details".to_owned(), details.into())));
    said.opaque.retain(|field, _| !REPLY_ONLY.contains(&field.as_str()));
    update(&mut native, said.opaque);

    let (mut calls, mut native_calls) = (Vec::<Call>::new(), Vec::new());
    for (mut call, opaque) in said.tool_calls.into_iter().flatten().map(ToolCall::into_call) {
        if call.id.is_empty() || calls.iter().any(|earlier| earlier.id == call.id) {
            call.id = format!("{}_call{}", call.id, calls.len());
        }
        let mut native_call = tool_call(&call);
        update(&mut native_call, opaque);
        native_calls.push(native_call);
        calls.push(call);
    }
    if !calls.is_empty() {
        native.insert("tool_calls".to_owned(), native_calls.into());
    }
    Ok(Reply {
        answer: Answer { native: vec![native.into()], text, calls },
        reasoning: reasoning.into_iter().next().map(|(_, text)| text).unwrap_or_default(),
        stop: match finish_reason.as_deref() {
            Some("length") => Stop::Limit,
            Some("content_filter") => Stop::Refused,
            _ => Stop::Done,
        },
        usage: usage(figures, "prompt_tokens", "completion_tokens"),
    })
}

#[derive(Default)]
pub(super) struct Chunks {
    message: Body,
    details: Vec<Body>,
    calls: Vec<(Option<u64>, Call, Body)>,
    usage: Option<Value>,
    finish_reason: Option<String>,
    is_done: bool,
}

impl Chunks {
    /// Servers repeat or leave out any of index, id and name. A new id always starts a new call.
    fn add_call(&mut self, piece: ToolCall) {
        let (index, (new, opaque)) = (piece.index, piece.into_call());
        let is_it = |(its_index, call, _): &&mut (Option<u64>, Call, Body)| {
            let ids_fit = new.id.is_empty() || call.id.is_empty() || call.id == new.id;
            let is_next = !new.name.is_empty()
                && !new.arguments.is_empty()
                && !call.arguments.is_empty()
                && call.input().is_ok();
            ids_fit && (index.is_none() || index == *its_index) && !(new.id.is_empty() && is_next)
        };
        let Some((_, call, known)) = self.calls.iter_mut().rfind(is_it) else {
            return self.calls.push((index, new, opaque));
        };
        for (known, new) in [(&mut call.id, new.id), (&mut call.name, new.name)] {
            if known.is_empty() {
                *known = new;
            }
        }
        call.arguments.push_str(&new.arguments);
        update(known, opaque);
    }

    /// Text comes in pieces under one index. An encrypted block comes whole.
    fn add_detail(&mut self, mut piece: Body) {
        let continues = |last: &&mut Body| {
            !piece.contains_key("data")
                && ["type", "index"].iter().all(|field| last.get(*field) == piece.get(*field))
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            return self.details.push(piece);
        };
        for field in ["text", "summary", "signature"] {
            if let Some(Value::String(text)) = piece.shift_remove(field) {
                append(last, field, &text);
            }
        }
        update(last, piece);
    }
}

impl Assembly for Chunks {
    fn add(&mut self, event: &Value, deltas: &mut Vec<Delta>) -> serde_json::Result<()> {
        let Completion { choices, usage } = view(event)?;
        self.usage = usage.or(self.usage.take());
        let mut choices = choices.into_iter().flatten();
        let Some(choice) = choices.find(|it| it.index.unwrap_or(0) == 0) else { return Ok(()) };
        let finish_reason = choice.finish_reason.filter(|reason| !reason.is_empty());
        self.finish_reason = finish_reason.or(self.finish_reason.take());
        let mut said = choice.delta.unwrap_or_default();
        let (text, reasoning) = (said.take_text(), said.take_reasoning());
        reasoning.iter().for_each(|(field, text)| append(&mut self.message, field, text));
        deltas.extend(reasoning.into_iter().next().map(|(_, text)| Delta::Reasoning(text)));
        append(&mut self.message, "content", &text);
        deltas.push(Delta::Text(text));
        said.reasoning_details.into_iter().flatten().for_each(|piece| self.add_detail(piece));
        said.tool_calls.into_iter().flatten().for_each(|piece| self.add_call(piece));
        update(&mut self.message, said.opaque);
        Ok(())
    }

    fn add_trailer(&mut self) {
        self.is_done = true;
    }

    fn is_over(&self) -> bool {
        self.is_done
    }

    fn whole(self: Box<Self>) -> Option<Value> {
        let calls = self.calls.into_iter().map(|(_, Call { id, name, arguments }, mut call)| {
            call.extend(fields(
                json!({"id": id, "function": {"name": name, "arguments": arguments}}),
            ));
            call
        });
        let mut message = self.message;
        message.insert("tool_calls".to_owned(), calls.collect());
        message.insert("reasoning_details".to_owned(), self.details.into());
        (self.is_done || self.finish_reason.is_some()).then(|| {
            let choice = json!({"message": message, "finish_reason": self.finish_reason});
            json!({"choices": [choice], "usage": self.usage})
        })
    }
}
