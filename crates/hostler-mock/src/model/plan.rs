//! Decides the reply from the conversation alone, so the server keeps no state between requests.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::http::StatusCode;
use serde_json::json;

use super::MODEL_NAME;
use super::conversation::{Conversation, Entry};
use super::failure::{ERROR_STATUSES, Failure, error_status};
use super::tools::{Action, Call};
use crate::script::{self, Arguments, Deltas, Problem, ScriptError};

// What every reply reports. The cached tokens are part of the input.
pub(super) const INPUT_TOKENS: u32 = 100;
pub(super) const CACHED_TOKENS: u32 = 40;
pub(super) const OUTPUT_TOKENS: u32 = 10;

const MAX_RESULT_CHARS: usize = 2000;

/// A reply has its parts in this order: thought, text, call.
pub(super) struct Reply {
    pub(super) id: String,
    pub(super) model: String,
    pub(super) thought: Option<String>,
    pub(super) text: Option<Deltas>,
    pub(super) call: Option<Call>,
    /// Drop the connection after the first text delta.
    pub(super) cut: bool,
    /// Also break off a reply that is not streamed.
    pub(super) cut_whole: bool,
}

impl Reply {
    pub(super) fn text_index(&self) -> usize {
        usize::from(self.thought.is_some())
    }

    pub(super) fn call_index(&self) -> usize {
        self.text_index() + usize::from(self.text.is_some())
    }
}

enum Directive {
    Say(Deltas),
    Think(String),
    Result,
    Recall,
    Handoff,
    Status(StatusCode),
    Cut { always: bool },
    Recollect { kept: String, lost: String },
    Call(Action),
}

/// `body` is the whole request, which `[[recall]]` searches.
pub(super) fn plan(conversation: &Conversation, body: &[u8]) -> Result<Reply, Failure> {
    let (script, results) = current_script(&conversation.history)?;
    let last_result = || {
        Deltas::one(results.last().map_or("ok".into(), |result| {
            format!("RESULT {}", result.chars().take(MAX_RESULT_CHARS).collect::<String>())
        }))
    };
    let model = conversation.model.as_deref().unwrap_or(MODEL_NAME).into();
    let mut reply = Reply {
        id: new_id(),
        model,
        thought: None,
        text: None,
        call: None,
        cut: false,
        cut_whole: false,
    };
    for directive in current_step(&script, results.len()) {
        match directive {
            Directive::Say(deltas) => reply.text = Some(deltas.clone()),
            Directive::Think(thought) => reply.thought = Some(thought.clone()),
            Directive::Result => reply.text = Some(last_result()),
            Directive::Recall => {
                reply.text = Some(Deltas::one(script::recall(&String::from_utf8_lossy(body))));
            }
            Directive::Handoff => {}
            Directive::Status(status) => return Err(Failure::scripted(*status)),
            Directive::Cut { always } => (reply.cut, reply.cut_whole) = (true, *always),
            Directive::Recollect { kept, lost } => {
                reply.thought = lost_thought(&script, &conversation.history);
                reply.text = Some(Deltas::one(if reply.thought.is_some() { lost } else { kept }));
            }
            Directive::Call(action) => match action.call(&conversation.tools) {
                Some(call) => reply.call = Some(call),
                None => reply.text = Some(Deltas::one("no such tool was offered")),
            },
        }
    }
    if reply.call.is_none() {
        reply.text.get_or_insert_with(last_result);
    }
    Ok(reply)
}

/// The script's first thought, unless it has come back unchanged.
fn lost_thought(script: &[Directive], history: &[Entry]) -> Option<String> {
    let thought = script.iter().find_map(|directive| match directive {
        Directive::Think(thought) => Some(thought),
        _ => None,
    })?;
    let is_it = |entry: &Entry| matches!(entry, Entry::Thought(text) if text == thought);
    (!history.iter().any(is_it)).then(|| thought.clone())
}

/// The newest user text that holds directives, and the tool results since.
fn current_script(history: &[Entry]) -> Result<(Vec<Directive>, Vec<&str>), ScriptError> {
    let mut script = Vec::new();
    let mut results = Vec::new();
    let mut newest = true;
    for entry in history.iter().rev() {
        match entry {
            Entry::ToolResult(result) => results.push(result.as_str()),
            Entry::Thought(_) => {}
            Entry::User(text) => script = parse(text, std::mem::take(&mut newest))?,
        }
        if !script.is_empty() {
            break;
        }
    }
    results.reverse();
    if let Some(at) = script.iter().position(|directive| matches!(directive, Directive::Handoff)) {
        let is_handoff =
            |entry: &Entry| matches!(entry, Entry::User(text) if text.contains("<handoff>"));
        let later = script.split_off(at);
        if history.iter().any(is_handoff) {
            script = later;
        }
    }
    Ok((script, results))
}

/// A step ends with a call, and each result moves the script on by one step.
fn current_step(script: &[Directive], results: usize) -> &[Directive] {
    let mut steps = script.split_inclusive(|directive| matches!(directive, Directive::Call(_)));
    let closing = steps.clone().next_back().filter(|s| !matches!(s, [.., Directive::Call(_)]));
    steps.nth(results).or(closing).unwrap_or_default()
}

/// Agents add text of their own, which may hold the likes of `[[bin]]`. So an unknown verb is only
/// taken for a mistake if it has arguments and is in the `newest` text.
fn parse(text: &str, newest: bool) -> Result<Vec<Directive>, ScriptError> {
    let mut script = Vec::new();
    let all = script::scan(text);
    let start = all.iter().rposition(|written| written.verb == "anew").map_or(0, |at| at + 1);
    for written in all.into_iter().skip(start) {
        let is_meant = newest && !written.argument.is_empty();
        match written.parse(read_directive) {
            Err(error) if error.problem == Problem::Unknown && !is_meant => {}
            directive => script.push(directive?),
        }
    }
    Ok(script)
}

fn read_directive(verb: &str, arguments: &mut Arguments) -> Result<Directive, Problem> {
    Ok(match verb {
        "say" => {
            let text = arguments.rest();
            Directive::Say(Deltas::listed(
                text.split_inclusive(char::is_whitespace),
                Duration::ZERO,
            ))
        }
        "stream" => Directive::Say(Deltas::numbered(arguments)?),
        "clock" => Directive::Say(Deltas::clock(arguments)?),
        "think" => Directive::Think(arguments.text("TEXT")?),
        "result" => Directive::Result,
        "recall" => Directive::Recall,
        "handoff" => Directive::Handoff,
        "status" => Directive::Status(arguments.value("CODE", ERROR_STATUSES, error_status)?),
        "cut" => match arguments.rest().trim() {
            word @ ("" | "always") => Directive::Cut { always: !word.is_empty() },
            other => return Err(Problem::Extra(other.into())),
        },
        "recollect" => {
            Directive::Recollect { kept: arguments.word("KEPT")?, lost: arguments.word("LOST")? }
        }
        _ => Directive::Call(read_action(verb, arguments)?),
    })
}

fn read_action(verb: &str, arguments: &mut Arguments) -> Result<Action, Problem> {
    Ok(match verb {
        "shell" => Action::Shell(arguments.text("COMMAND")?),
        "read" => Action::Read(arguments.word("PATH")?),
        "write" => Action::Write { path: arguments.word("PATH")?, text: arguments.rest() },
        "edit" => Action::Edit {
            path: arguments.word("PATH")?,
            old: arguments.word("OLD")?,
            new: arguments.rest(),
        },
        "tool" => {
            let name = arguments.word("NAME")?;
            let input = match arguments.rest().trim() {
                "" => json!({}),
                text => serde_json::from_str(text)
                    .map_err(|error| Problem::invalid("JSON", format!("valid ({error})"), text))?,
            };
            Action::Named { name, input }
        }
        _ => return Err(Problem::Unknown),
    })
}

/// Unique across restarts too, because a resumed agent merges messages that share an id.
fn new_id() -> String {
    static SERIAL: AtomicU64 = AtomicU64::new(1);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{:x}{:04}", now.as_millis(), SERIAL.fetch_add(1, Ordering::Relaxed))
}
