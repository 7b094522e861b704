//! The directives that show up as tool calls.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::new_id;
use super::processes::{self, read_limited};
use super::session::{Text, Update};
use super::turn::Turn;

pub(super) fn ask(turn: &Turn, command: &str) -> io::Result<()> {
    let call = ToolCall::execute(turn, command)?;
    let choice = call.ask()?;
    call.update(status(allows(&choice)), output(&choice))?;
    turn.say(&format!("permission: {choice}"))
}

pub(super) fn shell(turn: &Turn, command: &str) -> io::Result<()> {
    ToolCall::execute(turn, command)?.if_allowed(|| {
        let ran = processes::run(command, &turn.session.cwd, &turn.cancel)?;
        let mut fields = output(&ran.output);
        fields["rawOutput"] = json!({"exitCode": ran.status.code()});
        Ok((ran.status.success(), fields))
    })
}

pub(super) fn read(turn: &Turn, path: &str) -> io::Result<()> {
    let file = turn.session.cwd.join(path);
    let call = ToolCall::start(turn, "read", &format!("Read {path}"), about_file(&file))?;
    let mut content = None;
    call.if_allowed(|| Ok((true, output(content.insert(read_limited(File::open(&file)?)?)))))?;
    content.map_or(Ok(()), |content| turn.say(&content))
}

pub(super) fn write(turn: &Turn, path: &str, text: &str) -> io::Result<()> {
    let file = turn.session.cwd.join(path);
    let old = File::open(&file).and_then(read_limited).ok();
    let diff =
        json!([{"type": "diff", "path": file.to_string_lossy(), "oldText": old, "newText": text}]);
    let mut fields = about_file(&file);
    fields["content"] = diff.clone();
    ToolCall::start(turn, "edit", &format!("Write {path}"), fields)?.if_allowed(|| {
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&file, text)?;
        Ok((true, json!({"content": diff})))
    })
}

pub(super) fn wait(turn: &Turn, pause: Duration) -> io::Result<()> {
    let call = ToolCall::start(turn, "other", "Wait", json!({}))?;
    call.update(IN_PROGRESS, json!({}))?;
    call.update(status(!turn.cancel.within(pause)), json!({}))
}

pub(super) fn big(turn: &Turn, bytes: usize) -> io::Result<()> {
    let call = ToolCall::start(turn, "read", "Read big.txt", json!({}))?;
    call.update(status(true), output(&"x".repeat(bytes)))
}

pub(super) fn snapshots(turn: &Turn, count: usize) -> io::Result<()> {
    let call = ToolCall::execute(turn, "snapshots")?;
    let mut so_far = String::new();
    for line in (0..count).take_while(|_| !turn.cancel.is_set()) {
        so_far.push_str(&format!("line {line}\n"));
        // Not stored: the last update holds all of it.
        let fields = call.changes(IN_PROGRESS, output(&so_far));
        turn.peer.write(&turn.session.encode(Update::ToolCallChange(&fields))?)?;
    }
    call.update(status(!turn.cancel.is_set()), output(&so_far))
}

const IN_PROGRESS: &str = "in_progress";

fn status(succeeded: bool) -> &'static str {
    if succeeded { "completed" } else { "failed" }
}

fn allows(choice: &str) -> bool {
    matches!(choice, "allow" | "always")
}

fn output(text: &str) -> Value {
    json!({"content": [{"type": "content", "content": Text { text }}]})
}

fn about_file(file: &Path) -> Value {
    let path = file.to_string_lossy();
    json!({"locations": [{"path": path}], "rawInput": {"path": path}})
}

struct ToolCall<'a> {
    turn: &'a Turn<'a>,
    id: String,
    announced: Value,
}

#[derive(Deserialize)]
struct Permission {
    outcome: Outcome,
}

#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Outcome {
    Selected { option_id: String },
    Cancelled,
}

impl<'a> ToolCall<'a> {
    fn start(turn: &'a Turn<'a>, kind: &str, title: &str, mut fields: Value) -> io::Result<Self> {
        fields["kind"] = kind.into();
        fields["title"] = title.into();
        let mut call = Self { turn, id: new_id("call"), announced: Value::Null };
        call.announced = call.changes("pending", fields);
        turn.send(Update::ToolCall(&call.announced))?;
        Ok(call)
    }

    fn execute(turn: &'a Turn<'a>, command: &str) -> io::Result<Self> {
        Self::start(turn, "execute", command, json!({"rawInput": {"command": command}}))
    }

    /// The id of the option that the client chose, or else `cancelled` or `error`.
    fn ask(&self) -> io::Result<String> {
        let params = json!({
            "sessionId": self.turn.session.id,
            "toolCall": self.announced,
            "options": [
                {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
                {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
                {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
            ],
        });
        let answer = self.turn.peer.request("session/request_permission", &params)?;
        Ok(match answer.ok().and_then(|result| serde_json::from_value(result).ok()) {
            Some(Permission { outcome: Outcome::Selected { option_id } }) => option_id,
            Some(Permission { outcome: Outcome::Cancelled }) => "cancelled".into(),
            None => "error".into(),
        })
    }

    /// Asks, and if allowed ends the call with what `work` returns: success, and fields to report.
    fn if_allowed(self, work: impl FnOnce() -> io::Result<(bool, Value)>) -> io::Result<()> {
        if !allows(&self.ask()?) || self.turn.cancel.is_set() {
            return self.update(status(false), output("not allowed"));
        }
        self.update(IN_PROGRESS, json!({}))?;
        let (succeeded, fields) =
            work().unwrap_or_else(|error| (false, output(&error.to_string())));
        self.update(status(succeeded), fields)
    }

    fn update(&self, status: &str, fields: Value) -> io::Result<()> {
        self.turn.send(Update::ToolCallChange(&self.changes(status, fields)))
    }

    fn changes(&self, status: &str, mut fields: Value) -> Value {
        fields["toolCallId"] = self.id.as_str().into();
        fields["status"] = status.into();
        fields
    }
}
